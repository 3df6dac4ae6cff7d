//! The parts of a storage that an operation reads or writes.

use super::storage::{Origin, Storage};
use crate::device::BufferRange;
use crate::launch::BoundBuffer;
use std::ops::Range;
use wgsure_plan::admission::Extent;
use wgsure_plan::{Repeat, Runs, TensorDesc};

/// Equally long runs of bytes in one storage, whatever their type. A kernel sees them end to end.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub(super) storage: &'a Storage,
    /// Where the first run starts, counted from the start of the storage.
    offset: u64,
    run_bytes: u64,
    /// How the run repeats. It is empty if there is one run.
    repeats: &'a [Repeat],
}

impl<'a> Region<'a> {
    /// Returns the first `bytes` of a storage.
    pub(super) fn prefix(storage: &'a Storage, bytes: u64) -> Self {
        Self {
            storage,
            offset: 0,
            run_bytes: bytes,
            repeats: &[],
        }
    }

    /// Returns the first `bytes` of the same storage. They may reach past its end, into the 256
    /// bytes that every pooled buffer has.
    pub fn storage_prefix(self, bytes: u64) -> Self {
        Self::prefix(self.storage, bytes)
    }

    /// Returns `runs` of the same storage. Like a [`TensorDesc`], they count from the storage's
    /// start.
    pub fn with_runs(self, runs: &'a Runs) -> Self {
        Self {
            storage: self.storage,
            offset: runs.offset,
            run_bytes: runs.run_bytes,
            repeats: &runs.repeats,
        }
    }

    /// Returns the bytes of the same storage from the first element of `view` to its last.
    pub fn with_span_of(self, view: &TensorDesc) -> Self {
        let span = Runs::of_span(view);
        Self {
            offset: span.offset,
            ..self.storage_prefix(span.run_bytes)
        }
    }

    pub fn bytes(&self) -> u64 {
        self.run_bytes * Repeat::run_count(self.repeats)
    }

    /// Returns whether it lies in a buffer of the application's.
    pub fn is_external(&self) -> bool {
        self.storage.external_buffer().is_some()
    }

    #[inline]
    pub fn shares_buffer(&self, other: &Self) -> bool {
        self.storage.buffers[0] == other.storage.buffers[0]
    }

    /// Returns whether the two may share bytes, in one storage or in an external buffer.
    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        // Each call asks this of every pair of bindings, and nearly all lie in buffers of their
        // own.
        self.shares_buffer(other) && self.hulls_meet(other)
    }

    #[inline(never)]
    fn hulls_meet(&self, other: &Self) -> bool {
        let ours = self.hull();
        let theirs = other.hull();
        ours.start.max(theirs.start) < ours.end.min(theirs.end)
    }

    /// Returns the bytes from its first to its last, as the storage's ledger counts them.
    pub(super) fn hull(&self) -> Range<u64> {
        let start = self.storage.start() + self.offset;
        let last_run = Repeat::run_count(self.repeats) - 1;
        start..start + Repeat::start_of_run(self.repeats, last_run) + self.run_bytes
    }

    /// Returns its bytes in order, in parts that each lie in one buffer.
    pub(super) fn buffer_ranges(self) -> impl Iterator<Item = BufferRange<&'a wgpu::Buffer>> {
        (0..Repeat::run_count(self.repeats)).flat_map(move |run| {
            let start = self.offset + Repeat::start_of_run(self.repeats, run);
            self.storage.buffer_ranges(start..start + self.run_bytes)
        })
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
        let first_part = self.storage.first_buffer_range(&first_run)?;
        (first_part.bytes == self.bytes()).then_some(first_part)
    }

    fn is_pooled(&self) -> bool {
        matches!(self.storage.origin, Origin::Pool { .. })
    }
}
