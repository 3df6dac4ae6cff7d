//! Proof that submitted work ran.
//!
//! wgpu's word is not enough. On Metal it signals the fence without reading a command buffer's status, so work
//! that the system killed looks done. On DX12 the fence of a removed device reads as done. Our buffers are
//! recycled, so what they hold then is an earlier result.
//!
//! wgpu cuts a submission into command buffers: one for the uploads, one for each pass, and one for each run of
//! copies. Metal may kill any of them and run the rest. So each ends by storing a mark, a number that is never
//! used again, in a slot of its own. A read brings back the marks that are not yet proved, behind its data.
//!
//! Marks reach the GPU as the last upload of their submission, so they also vouch for the uploads before them.
//! The command buffers that wgpu adds hold only barriers, and the zeroing of new memory, which nothing relies on.

use crate::commands::{Command, Commands, Run, Stretch};
use crate::gpu::{Shared, create_buffer};
use crate::witness::BOUND_SLOTS;
use crate::{Error, Result};
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use wgpu::BufferUsages;

pub const MARK_BYTES: u64 = size_of::<u64>() as u64;

/// A ring of slots, and the marks that have been given out for it.
pub struct Marks {
    slots: wgpu::Buffer,
    next: u64,
    /// Every mark below this one has been seen by the host.
    first_unproved: Arc<AtomicU64>,
}

impl Marks {
    pub fn new(device: &wgpu::Device, least_slots: u64) -> Result<Self> {
        let capacity = least_slots.max(BOUND_SLOTS).next_power_of_two();
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let slots = create_buffer(device, "wgsure marks", capacity * MARK_BYTES, usage)?;
        // A random start keeps the marks apart from whatever recycled memory holds, another ring's marks included.
        let first =
            (RandomState::new().hash_one(capacity) >> 2 | 1 << 62).next_multiple_of(capacity);
        Ok(Self {
            slots,
            next: first,
            first_unproved: Arc::new(AtomicU64::new(first)),
        })
    }

    pub fn slots(&self) -> &wgpu::Buffer {
        &self.slots
    }

    fn capacity(&self) -> u64 {
        self.slots.size() / MARK_BYTES
    }

    /// How many more can be given out before one would overwrite a mark that is not yet proved.
    pub fn room(&self) -> u64 {
        self.capacity()
            .saturating_sub(self.next - self.first_unproved.load(Ordering::Relaxed))
    }

    /// A new mark, which the caller must store in its slot.
    pub fn take(&mut self) -> Mark {
        let mark = Mark {
            number: self.next,
            slot: self.next % self.capacity(),
        };
        self.next += 1;
        mark
    }

    /// Ends each run with the command that stores its mark. The marks join the uniforms of `commands`.
    pub fn end_each(
        &mut self,
        shared: &Shared,
        commands: &mut Commands,
        runs: &mut [Run],
    ) -> Result<()> {
        for run in runs {
            let mark = self.take();
            run.commands.push(if run.is_pass {
                Command::Dispatch(shared.witness().storing(
                    shared,
                    commands,
                    mark.number,
                    &self.slots,
                    mark.slot,
                )?)
            } else {
                commands.storing(shared, mark.number, &self.slots, mark.offset())?
            });
        }
        Ok(())
    }

    /// What the marks given out so far must read, and where they lie.
    pub fn proof(&self) -> (Proof, Vec<Stretch>) {
        let marks = self.first_unproved.load(Ordering::Relaxed)..self.next;
        let offset = marks.start % self.capacity() * MARK_BYTES;
        let proof = Proof {
            marks,
            first_unproved: self.first_unproved.clone(),
        };
        let bytes = proof.bytes().min(self.slots.size() - offset);
        let mut stretches = vec![Stretch {
            buffer: self.slots.clone(),
            offset,
            bytes,
        }];
        if bytes < proof.bytes() {
            stretches.push(Stretch {
                buffer: self.slots.clone(),
                offset: 0,
                bytes: proof.bytes() - bytes,
            });
        }
        (proof, stretches)
    }
}

pub struct Mark {
    pub number: u64,
    slot: u64,
}

impl Mark {
    /// Where its slot lies in the ring.
    pub fn offset(&self) -> u64 {
        self.slot * MARK_BYTES
    }
}

/// The marks that must come back from the GPU.
pub struct Proof {
    marks: Range<u64>,
    first_unproved: Arc<AtomicU64>,
}

impl Proof {
    pub fn bytes(&self) -> u64 {
        (self.marks.end - self.marks.start) * MARK_BYTES
    }

    /// Whether these marks have all been seen, by any read.
    pub fn was_met(&self) -> bool {
        self.first_unproved.load(Ordering::Relaxed) >= self.marks.end
    }

    /// Whether `found` holds them all. If so, later reads need not bring them back.
    pub fn is_met_by(&self, found: &[u8]) -> bool {
        let found = found
            .chunks_exact(MARK_BYTES as usize)
            .map(bytemuck::pod_read_unaligned::<u64>);
        let is_met = found.eq(self.marks.clone());
        if is_met {
            self.first_unproved
                .fetch_max(self.marks.end, Ordering::Relaxed);
        }
        is_met
    }
}

/// What a device fails with when a mark is missing.
pub fn lost_work() -> Error {
    Error::Device(
        "work that it reported as done did not run to its end. Most likely the system's watchdog killed a long \
         dispatch, or the GPU was reset or removed; make a new `Gpu`, and split long kernels into shorter dispatches"
            .into(),
    )
}
