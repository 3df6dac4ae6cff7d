//! Evidence that submitted work ran.
//!
//! wgpu's word is not enough. On Metal it signals the fence without reading a command buffer's
//! status, so work that the system killed looks done. On DX12 the fence of a removed device reads
//! as done. Our buffers are recycled, so what they hold then is an earlier result.
//!
//! wgpu cuts a submission into command buffers: one for the uploads, one for each pass, and one for
//! the copies between two passes. Metal may kill any of them and run the rest. So each ends by
//! storing a mark, a number that is never used again, in a slot of its own. A download brings back
//! the marks that are not yet confirmed, behind its data.
//!
//! Marks reach the GPU as the last upload of their submission, so they also vouch for the uploads
//! before them. The command buffers that wgpu adds hold only barriers, and the zeroing of new
//! memory, which nothing relies on.

use super::marker::{BOUND_SLOTS, MARK_BYTES, Mark};
use crate::Result;
use crate::device::{BufferRange, Device};
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use wgpu::BufferUsages;

/// The number of the queue's marks that can be out before a download has confirmed them.
pub const QUEUE_SLOTS: u64 = 4_096;

/// The cause with which a device fails when a mark is missing.
pub const LOST_WORK: &str = "work that it reported as done did not run to its end. Most likely the system's watchdog killed a long \
     dispatch, or the GPU was reset or removed; make a new `Gpu`, and split long kernels into shorter dispatches";

/// A ring of slots, and the marks that have been given out for it.
pub struct MarkRing {
    slots: wgpu::Buffer,
    next: u64,
    /// The host has seen every mark below this one.
    first_unconfirmed: Arc<AtomicU64>,
}

impl MarkRing {
    pub fn new(device: &Device) -> Result<Self> {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let slots = device.create_buffer("wgsure marks", QUEUE_SLOTS * MARK_BYTES, usage)?;
        // A random start keeps the marks apart from whatever recycled memory holds, another ring's
        // marks included. It lies between 2^62 and 2^63, far from zero and from overflow.
        let random = RandomState::new().hash_one(());
        let first = ((1 << 62) | (random >> 2)).next_multiple_of(QUEUE_SLOTS);
        Ok(Self {
            slots,
            next: first,
            first_unconfirmed: Arc::new(AtomicU64::new(first)),
        })
    }

    pub fn slots(&self) -> &wgpu::Buffer {
        &self.slots
    }

    /// Returns how many more marks can be given out before one would overwrite an unconfirmed one.
    pub fn free_slots(&self) -> u64 {
        let unconfirmed = self.next - self.first_unconfirmed.load(Ordering::Relaxed);
        QUEUE_SLOTS.saturating_sub(unconfirmed)
    }

    /// Returns a new mark, which the caller must store in its slot.
    pub fn take(&mut self) -> Mark<'_> {
        let number = self.next;
        self.next += 1;
        Mark {
            number,
            slots: &self.slots,
            slot: number % QUEUE_SLOTS,
            bound_slots: BOUND_SLOTS,
        }
    }

    /// Returns the marks that have been given out and are not yet confirmed.
    pub fn expected(&self) -> ExpectedMarks {
        ExpectedMarks {
            numbers: self.first_unconfirmed.load(Ordering::Relaxed)..self.next,
            first_unconfirmed: self.first_unconfirmed.clone(),
        }
    }

    /// Returns where `marks` lie. That is two ranges if they wrap around the end of the ring.
    pub fn ranges_of(&self, marks: &ExpectedMarks) -> Vec<BufferRange> {
        let offset = marks.numbers.start % QUEUE_SLOTS * MARK_BYTES;
        let bytes_before_end = marks.bytes().min(self.slots.size() - offset);
        let mut ranges = vec![BufferRange {
            buffer: self.slots.clone(),
            offset,
            bytes: bytes_before_end,
        }];
        if bytes_before_end < marks.bytes() {
            ranges.push(BufferRange {
                buffer: self.slots.clone(),
                offset: 0,
                bytes: marks.bytes() - bytes_before_end,
            });
        }
        ranges
    }
}

/// The marks that must come back from the GPU.
pub struct ExpectedMarks {
    numbers: Range<u64>,
    first_unconfirmed: Arc<AtomicU64>,
}

impl ExpectedMarks {
    pub fn bytes(&self) -> u64 {
        (self.numbers.end - self.numbers.start) * MARK_BYTES
    }

    /// Returns whether any download has brought them all back.
    pub fn are_confirmed(&self) -> bool {
        self.first_unconfirmed.load(Ordering::Relaxed) >= self.numbers.end
    }

    /// Returns whether `found` holds them all. If so, later downloads need not bring them back.
    pub fn confirm(&self, found: &[u8]) -> bool {
        let found = found
            .chunks_exact(MARK_BYTES as usize)
            .map(bytemuck::pod_read_unaligned::<u64>);
        let are_all_found = found.eq(self.numbers.clone());
        if are_all_found {
            self.first_unconfirmed
                .fetch_max(self.numbers.end, Ordering::Relaxed);
        }
        are_all_found
    }
}
