//! The parts of a storage that an operation reads or writes.

use super::storage::{Origin, Storage};
use crate::arguments::Extent;
use crate::device::BufferRange;
use crate::launch::BoundBuffer;
use std::ops::Range;

/// Equally long runs of bytes in one storage, whatever their type. A kernel sees them end to end.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub(super) storage: &'a Storage,
    /// Where the first run starts, counted from the start of the storage.
    offset: u64,
    run_bytes: u64,
    /// How a run repeats to make a layer.
    inner: Repeat,
    /// How a layer repeats to make the region.
    outer: Repeat,
    element_bytes: u64,
}

#[derive(Clone, Copy)]
struct Repeat {
    count: u64,
    stride_bytes: u64,
}

impl Repeat {
    const ONCE: Self = Self {
        count: 1,
        stride_bytes: 0,
    };

    fn offsets(self) -> impl Iterator<Item = u64> {
        (0..self.count).map(move |index| index * self.stride_bytes)
    }

    fn last_offset(self) -> u64 {
        (self.count - 1) * self.stride_bytes
    }
}

impl<'a> Region<'a> {
    /// Returns the first `bytes` of a storage.
    pub(super) fn prefix(storage: &'a Storage, bytes: u64, element_bytes: usize) -> Self {
        Self {
            storage,
            offset: 0,
            run_bytes: bytes,
            inner: Repeat::ONCE,
            outer: Repeat::ONCE,
            element_bytes: element_bytes as u64,
        }
    }

    /// Returns the first `bytes` of the same storage, as words. They may reach past its end, into the
    /// 256 bytes that every pooled buffer has.
    pub fn storage_prefix(self, bytes: u64) -> Self {
        Self::prefix(self.storage, bytes, size_of::<u32>())
    }

    /// Returns some elements of a whole tensor, taken as one row. What lies past its end is left out.
    pub fn span(self, elements: Range<usize>) -> Self {
        let byte_at = |element: usize| (element as u64 * self.element_bytes).min(self.run_bytes);
        Self {
            offset: byte_at(elements.start),
            run_bytes: byte_at(elements.end) - byte_at(elements.start),
            ..self
        }
    }

    /// Returns a block of a whole tensor, taken to have the shape `[_, rows, columns]`.
    pub fn block(
        self,
        [rows, columns]: [usize; 2],
        [layers, of_rows, of_columns]: [Range<usize>; 3],
    ) -> Self {
        let bytes = |elements: usize| elements as u64 * self.element_bytes;
        let block = Self {
            offset: bytes((layers.start * rows + of_rows.start) * columns + of_columns.start),
            run_bytes: bytes(of_columns.len()),
            inner: Repeat {
                count: of_rows.len() as u64,
                stride_bytes: bytes(columns),
            },
            outer: Repeat {
                count: layers.len() as u64,
                stride_bytes: bytes(rows * columns),
            },
            ..self
        };
        block.with_adjacent_runs_joined()
    }

    fn with_adjacent_runs_joined(mut self) -> Self {
        if self.inner.stride_bytes == self.run_bytes {
            self.run_bytes *= self.inner.count;
            self.inner = Repeat::ONCE;
        }
        if self.inner.count <= 1 && self.outer.stride_bytes == self.run_bytes {
            self.run_bytes *= self.outer.count;
            self.outer = Repeat::ONCE;
        }
        self
    }

    pub fn bytes(&self) -> u64 {
        self.run_bytes * self.inner.count * self.outer.count
    }

    pub fn is_pooled(&self) -> bool {
        matches!(self.storage.origin, Origin::Pool { .. })
    }

    /// Returns whether it lies in a buffer of the application's.
    pub fn is_external(&self) -> bool {
        self.storage.external_buffer().is_some()
    }

    pub fn shares_buffer(&self, other: &Self) -> bool {
        self.storage.buffers[0] == other.storage.buffers[0]
    }

    /// Returns whether the two are views of one tensor, or of two tensors that share bytes in an
    /// external buffer.
    pub fn overlaps(&self, other: &Self) -> bool {
        if std::ptr::eq(self.storage, other.storage) {
            return true;
        }
        let ours = self.storage.extent();
        let theirs = other.storage.extent();
        self.shares_buffer(other) && ours.start < theirs.end && theirs.start < ours.end
    }

    /// Returns the bytes from its first to its last, as the storage's ledger counts them.
    pub(super) fn hull(&self) -> Range<u64> {
        let start = self.storage.start() + self.offset;
        if self.bytes() == 0 {
            return start..start;
        }
        let last_run = start + self.outer.last_offset() + self.inner.last_offset();
        start..last_run + self.run_bytes
    }

    /// Returns its bytes in order, in parts that each lie in one buffer.
    pub(super) fn buffer_ranges(self) -> impl Iterator<Item = BufferRange<&'a wgpu::Buffer>> {
        let layer_starts = self.outer.offsets().map(move |layer| self.offset + layer);
        let run_starts =
            layer_starts.flat_map(move |layer| self.inner.offsets().map(move |run| layer + run));
        run_starts.flat_map(move |start| self.storage.buffer_ranges(start..start + self.run_bytes))
    }
}

impl Extent for Region<'_> {
    fn bytes(&self) -> u64 {
        Region::bytes(self)
    }

    fn overlaps(&self, other: &Self) -> bool {
        Region::overlaps(self, other)
    }
}

impl BoundBuffer for Region<'_> {
    fn range(&self) -> Option<BufferRange<&wgpu::Buffer>> {
        let first_run = self.offset..self.offset + self.run_bytes;
        let first_part = self.storage.buffer_ranges(first_run).next()?;
        (first_part.bytes == self.bytes()).then_some(first_part)
    }
}
