//! Parts of a storage, and how one that cannot be bound where it lies passes through scratch memory.

use crate::Result;
use crate::cache::lock;
use crate::storage::Storage;
use std::ops::Range;
use std::sync::Arc;

/// Runs of bytes of one storage, whatever their type. A kernel sees them end to end.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub(crate) storage: &'a Storage,
    offset: u64,
    run_bytes: u64,
    /// The count and the step of the runs, in two levels, outermost first.
    repeats: [(u64, u64); 2],
    element_bytes: u64,
}

impl<'a> Region<'a> {
    pub(crate) fn leading(storage: &'a Storage, bytes: u64, element_bytes: usize) -> Self {
        Self {
            storage,
            offset: 0,
            run_bytes: bytes,
            repeats: [(1, 0); 2],
            element_bytes: element_bytes as u64,
        }
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.run_bytes * self.repeats[0].0 * self.repeats[1].0
    }

    /// From its first byte to its last, as the storage's ledger counts them.
    pub(crate) fn hull(&self) -> Range<u64> {
        let start = self.storage.extent().start + self.offset;
        if self.bytes() == 0 {
            return start..start;
        }
        let last_run: u64 = self
            .repeats
            .iter()
            .map(|&(count, step)| (count - 1) * step)
            .sum();
        start..start + last_run + self.run_bytes
    }

    /// Some elements of a whole tensor, taken as one row. What lies past its end is left out.
    pub fn span(self, elements: Range<usize>) -> Self {
        let [start, end] = [elements.start, elements.end]
            .map(|at| (at as u64 * self.element_bytes).min(self.run_bytes));
        Self {
            offset: start,
            run_bytes: end - start,
            ..self
        }
    }

    /// A block of a whole tensor, taken to have the shape `[_, rows, columns]`.
    pub fn block(
        self,
        [rows, columns]: [usize; 2],
        [layers, of_rows, of_columns]: [Range<usize>; 3],
    ) -> Self {
        let bytes = |elements: usize| elements as u64 * self.element_bytes;
        let mut run_bytes = bytes(of_columns.len());
        let mut repeats = [
            (layers.len() as u64, bytes(rows * columns)),
            (of_rows.len() as u64, bytes(columns)),
        ];
        for level in [1, 0] {
            if repeats[level].1 == run_bytes && repeats[1].0 * u64::from(level == 0) <= 1 {
                run_bytes *= std::mem::replace(&mut repeats[level].0, 1);
            }
        }
        Self {
            offset: bytes((layers.start * rows + of_rows.start) * columns + of_columns.start),
            run_bytes,
            repeats,
            ..self
        }
    }

    /// Each stretch that lies in one buffer: the buffer, the offset in it and the length.
    pub(crate) fn stretches(self) -> impl Iterator<Item = (&'a wgpu::Buffer, u64, u64)> {
        let [outer, inner] = self.repeats;
        let runs = (0..outer.0)
            .flat_map(move |i| (0..inner.0).map(move |j| self.offset + i * outer.1 + j * inner.1));
        runs.flat_map(move |start| self.storage.stretches(start..start + self.run_bytes))
    }

    /// Its buffer and offset, if a binding can take it as it lies.
    pub(crate) fn window(self) -> Option<(&'a wgpu::Buffer, u64)> {
        let alignment = self
            .storage
            .gpu
            .shared
            .limits
            .min_storage_buffer_offset_alignment
            .into();
        let (buffer, offset, bytes) = self
            .storage
            .stretches(self.offset..self.offset + self.run_bytes)
            .next()?;
        (bytes == self.bytes() && (offset == 0 || offset.is_multiple_of(alignment)))
            .then_some((buffer, offset))
    }

    /// Whether they are views of one tensor, or bytes that two tensors share in a caller's buffer.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.storage.extent(), other.storage.extent());
        std::ptr::eq(self.storage, other.storage)
            || self.storage.shares_buffer(other.storage)
                && ours.start < theirs.end
                && theirs.start < ours.end
    }
}

/// A region as a binding takes it: where it lies, or else in a copy.
pub struct Staged<'a> {
    region: Region<'a>,
    copy: Option<Arc<Storage>>,
}

impl<'a> Staged<'a> {
    /// `must_move` is for one whose buffer another binding writes, which wgpu forbids even at other offsets.
    pub fn new(region: Region<'a>, is_read: bool, must_move: bool) -> Result<Self> {
        let is_dry_run = region.storage.gpu.shared.profile.dry_run.is_some();
        if is_dry_run || region.bytes() == 0 || !must_move && region.window().is_some() {
            return Ok(Self { region, copy: None });
        }
        let staged = Self {
            region,
            copy: Some(Storage::stale(&region.storage.gpu, region.bytes())?),
        };
        if is_read {
            staged.transfer(false).map(|()| staged)
        } else {
            Ok(staged)
        }
    }

    pub fn is_copy(&self) -> bool {
        self.copy.is_some()
    }

    pub fn bound(&self) -> Region<'_> {
        self.copy
            .as_deref()
            .map_or(self.region, |copy| Region::leading(copy, copy.bytes, 4))
    }

    pub fn write_back(&self) -> Result<()> {
        self.transfer(true)
    }

    fn transfer(&self, is_back: bool) -> Result<()> {
        let (Some(copy), shared) = (&self.copy, &self.region.storage.gpu.shared) else {
            return Ok(());
        };
        let (mut batch, mut packed) = (lock(&shared.batch), 0);
        for (buffer, offset, bytes) in self.region.stretches() {
            let (scattered, together) = ((buffer, offset), (&copy.buffers[0], packed));
            let [from, to] = if is_back {
                [together, scattered]
            } else {
                [scattered, together]
            };
            batch.copy(shared, [self.region.storage, copy], from, to, bytes)?;
            packed += bytes;
        }
        Ok(())
    }
}
