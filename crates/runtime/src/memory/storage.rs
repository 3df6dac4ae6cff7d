//! The buffers behind a tensor and its views.

use super::ledger::Ledger;
use crate::device::BufferRange;
use crate::queue::Loan;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

/// Consecutive bytes on a device, which may be spread over several buffers.
pub struct Storage {
    pub buffers: SmallVec<[wgpu::Buffer; 1]>,
    pub origin: Origin,
    pub bytes: u64,
    /// The id of the memory layer that made it.
    pub memory_id: u64,
    /// Whether the application has been given its buffer.
    pub is_exposed: AtomicBool,
    last_batch: AtomicU64,
    /// It counts the writes, unless the ledger of an external buffer does.
    writes: AtomicU64,
    /// Most storages never need one.
    ledger: OnceLock<Arc<Ledger>>,
}

/// Where the buffers of a storage come from.
#[derive(Clone, Copy)]
pub enum Origin {
    /// They are the pool's. Each but the last holds `bytes_per_buffer`, the most that can be bound.
    Pool { bytes_per_buffer: u64 },
    /// The one buffer is kept for a table.
    Table,
    /// The one buffer is the application's, and the storage starts at `offset` in it.
    External { offset: u64 },
}

impl Storage {
    /// Creates a storage that has no buffers yet.
    pub fn new(memory_id: u64, origin: Origin, bytes: u64) -> Self {
        Self {
            buffers: SmallVec::new(),
            origin,
            bytes,
            memory_id,
            is_exposed: AtomicBool::new(false),
            last_batch: AtomicU64::new(0),
            writes: AtomicU64::new(0),
            ledger: OnceLock::new(),
        }
    }

    pub fn with_ledger(mut self, ledger: Arc<Ledger>) -> Self {
        self.ledger = OnceLock::from(ledger);
        self
    }

    pub fn external_buffer(&self) -> Option<&wgpu::Buffer> {
        match self.origin {
            Origin::External { .. } => Some(&self.buffers[0]),
            Origin::Pool { .. } | Origin::Table => None,
        }
    }

    /// Returns where it starts in an external buffer, and 0 for any other storage.
    pub fn start(&self) -> u64 {
        match self.origin {
            Origin::External { offset } => offset,
            Origin::Pool { .. } | Origin::Table => 0,
        }
    }

    /// Returns all its bytes, as its ledger counts them.
    pub fn extent(&self) -> Range<u64> {
        self.prefix(self.bytes)
    }

    /// Returns its first `bytes`, as its ledger counts them.
    pub fn prefix(&self, bytes: u64) -> Range<u64> {
        self.start()..self.start() + bytes
    }

    /// Returns the parts of `bytes` that each lie in one buffer. `bytes` count from its own start.
    pub fn buffer_ranges(
        &self,
        mut bytes: Range<u64>,
    ) -> impl Iterator<Item = BufferRange<&wgpu::Buffer>> {
        std::iter::from_fn(move || {
            let range = self.first_buffer_range(&bytes)?;
            bytes.start += range.bytes;
            Some(range)
        })
    }

    /// Returns as much of `bytes` as lies in the buffer in which they start, unless they are empty.
    pub fn first_buffer_range(&self, bytes: &Range<u64>) -> Option<BufferRange<&wgpu::Buffer>> {
        if bytes.is_empty() {
            return None;
        }
        let length = bytes.end - bytes.start;
        let Origin::Pool { bytes_per_buffer } = self.origin else {
            return Some(BufferRange {
                buffer: &self.buffers[0],
                offset: self.start() + bytes.start,
                bytes: length,
            });
        };
        // Nearly every range starts in the first buffer, and the test saves it a division.
        let index = if bytes.start < bytes_per_buffer {
            0
        } else {
            bytes.start / bytes_per_buffer
        };
        let offset = bytes.start - index * bytes_per_buffer;
        Some(BufferRange {
            buffer: &self.buffers[index as usize],
            offset,
            bytes: length.min(bytes_per_buffer - offset),
        })
    }

    /// Returns its ledger, which is created if need be.
    pub fn ledger(&self) -> &Arc<Ledger> {
        self.ledger.get_or_init(Arc::default)
    }

    pub fn ledger_if_any(&self) -> Option<&Arc<Ledger>> {
        self.ledger.get()
    }

    /// Returns the id of the last batch that used it, or 0.
    pub fn last_batch(&self) -> u64 {
        self.last_batch.load(Ordering::Relaxed)
    }

    /// Notes that the batch with this id uses it. The batch must be locked, unless the storage is
    /// new.
    pub fn set_last_batch(&self, batch: u64) {
        self.last_batch.store(batch, Ordering::Relaxed);
    }

    /// Returns the count of the writes to it. All tensors in one external buffer share theirs.
    pub fn writes(&self) -> &AtomicU64 {
        match self.origin {
            Origin::External { .. } => &self.ledger().writes,
            Origin::Pool { .. } | Origin::Table => &self.writes,
        }
    }

    pub fn note_write(&self) {
        self.writes().fetch_add(1, Ordering::Relaxed);
    }

    pub fn lend(&self, loan: &Loan) {
        self.ledger().lend(self.extent(), loan);
    }

    pub fn is_lent(&self) -> bool {
        self.ledger_if_any()
            .is_some_and(|ledger| ledger.is_lent(&self.extent()))
    }
}
