//! Finds out whether an application's encoders have run, and in which order.
//!
//! wgpu's callback tells neither. It comes for an encoder that wgpu has rejected too, and on
//! whichever thread polls, so one callback can overtake another. The GPU tells both. Each recording
//! has a *receipt*: a slot for the mark of each of its command buffers. A pass also advances a clock,
//! and stores the time beside its mark.
//!
//! To read a receipt back in every frame would cost a third of a small frame. So they are *collected*
//! together, by the next download or by a later recording.

use super::loan::{Loan, LoanGuard};
use super::marker::{MARK_BYTES, Mark, RECEIPT_SLOTS};
use super::marks::LOST_WORK;
use crate::device::{BufferRange, Device, Failure};
use crate::{Error, Result};
use bytemuck::{Pod, Zeroable};
use smallvec::SmallVec;
use std::collections::BTreeMap;
use wgpu::BufferUsages;

const STATUS_BYTES: u64 = size_of::<u32>() as u64;

/// What the host must note once a recording is seen to have run.
pub trait Effect: Send {
    /// Returns the buffer in whose first word the work reports a bad element, if it has one.
    fn status_buffer(&self) -> Option<&wgpu::Buffer>;

    /// `status` is that word. This may be called from one of wgpu's callbacks, so it must not wait
    /// for the GPU.
    fn apply(self: Box<Self>, status: Option<u32>);
}

/// What a slot holds. Slot 0 is the clock, and has only a time.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Stored {
    number: u32,
    time: u32,
}

/// A slot as the host knows it. A number's low half is its slot, and its high half counts the uses.
#[derive(Clone, Copy)]
struct Slot {
    number: u32,
    /// The number that it holds until `number` is stored.
    last_stored: u32,
}

impl Slot {
    fn index(self) -> usize {
        (u64::from(self.number) % RECEIPT_SLOTS) as usize
    }

    fn for_next_use(mut self) -> Self {
        loop {
            self.number = self.number.wrapping_add(RECEIPT_SLOTS as u32);
            if self.number != self.last_stored {
                return self;
            }
        }
    }
}

/// A recording of which it is not yet known whether it ran.
struct Receipt {
    slots: SmallVec<[Slot; 2]>,
    passes: u32,
    effects: Vec<Box<dyn Effect>>,
    loan_guard: LoanGuard,
}

/// The receipts of a queue that have not been collected.
pub struct Receipts {
    buffer: wgpu::Buffer,
    /// They are listed by the order in which they were issued.
    open: BTreeMap<u64, Receipt>,
    issued: u64,
    free_slots: Vec<Slot>,
    /// The slots below this one have been given out at some time.
    used_slots: u32,
    /// The time of the last pass whose effects were applied.
    time: u32,
    /// A recording that ran only in part fails the device.
    failure: Failure,
}

/// The copies that bring back the receipts which are open at one moment.
pub struct Collection {
    /// The slots come first, and then each status word.
    pub sources: Vec<BufferRange>,
    listed: Vec<Listed>,
}

struct Listed {
    id: u64,
    /// Whether wgpu had finished with the encoder, which then never runs if it has not yet.
    was_done: bool,
    /// The position of its first status word among those of the collection.
    first_status: usize,
}

/// What a collection has brought back.
struct Found<'a> {
    slots: &'a [u8],
    statuses: &'a [u8],
}

impl Found<'_> {
    fn slot(&self, index: usize) -> Stored {
        let size = size_of::<Stored>();
        bytemuck::pod_read_unaligned(&self.slots[index * size..][..size])
    }

    fn status(&self, index: usize) -> u32 {
        let size = size_of::<u32>();
        bytemuck::pod_read_unaligned(&self.statuses[index * size..][..size])
    }
}

impl Collection {
    pub fn bytes(&self) -> u64 {
        self.sources.iter().map(|source| source.bytes).sum()
    }
}

impl Receipts {
    /// Creates them. The caller must zero [`buffer`](Self::buffer), since wgpu would do that in the
    /// first submission that uses it, which may be rejected.
    pub fn new(device: &Device) -> Result<Self> {
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        Ok(Self {
            buffer: device.create_buffer("wgsure receipts", RECEIPT_SLOTS * MARK_BYTES, usage)?,
            open: BTreeMap::new(),
            issued: 0,
            free_slots: Vec::new(),
            used_slots: 1,
            time: 0,
            failure: device.failure(),
        })
    }

    pub fn buffer(&self) -> &wgpu::Buffer {
        &self.buffer
    }

    /// Returns how many receipts only wait to be collected.
    pub fn done(&self) -> usize {
        let is_done = |receipt: &&Receipt| receipt.loan_guard.loan().is_done();
        self.open.values().filter(is_done).count()
    }

    /// Issues a receipt for a recording of `segments` command buffers, of which `passes` are passes.
    /// There must be at least one. Returns the receipt's id.
    pub fn issue(
        &mut self,
        segments: usize,
        passes: usize,
        effects: Vec<Box<dyn Effect>>,
        loan_guard: LoanGuard,
    ) -> Result<u64> {
        let unused = (RECEIPT_SLOTS - u64::from(self.used_slots)) as usize;
        if segments > self.free_slots.len() + unused {
            return Err(Error::TooLarge(format!(
                "recordings that have not run may have {RECEIPT_SLOTS} passes and runs of copies in \
                 all; submit each encoder before you record more"
            )));
        }
        let receipt = Receipt {
            slots: (0..segments).map(|_| self.take_slot()).collect(),
            passes: passes as u32,
            effects,
            loan_guard,
        };
        self.issued += 1;
        self.open.insert(self.issued, receipt);
        Ok(self.issued)
    }

    fn take_slot(&mut self) -> Slot {
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.used_slots += 1;
            Slot {
                number: self.used_slots - 1,
                last_stored: 0,
            }
        });
        slot.for_next_use()
    }

    /// Returns the mark that each command buffer of a recording must store.
    pub fn marks(&self, id: u64) -> impl Iterator<Item = Mark<'_>> {
        self.open[&id].slots.iter().map(|slot| Mark {
            number: slot.number.into(),
            slots: &self.buffer,
            slot: slot.index() as u64,
            bound_slots: RECEIPT_SLOTS,
        })
    }

    pub fn loan(&self, id: u64) -> Option<&Loan> {
        Some(self.open.get(&id)?.loan_guard.loan())
    }

    /// Closes the receipt of a recording that never runs.
    pub fn void(&mut self, id: u64) {
        if let Some(receipt) = self.open.remove(&id) {
            self.free_slots.extend(receipt.slots);
        }
    }

    /// Returns the copies that collect the open receipts, if there are any.
    pub fn collection(&self) -> Option<Collection> {
        if self.open.is_empty() {
            return None;
        }
        let start_of = |buffer: &wgpu::Buffer, bytes| BufferRange {
            buffer: buffer.clone(),
            offset: 0,
            bytes,
        };
        let mut sources = vec![start_of(
            &self.buffer,
            u64::from(self.used_slots) * MARK_BYTES,
        )];
        let mut listed = Vec::new();
        for (&id, receipt) in &self.open {
            listed.push(Listed {
                id,
                was_done: receipt.loan_guard.loan().is_done(),
                first_status: sources.len() - 1,
            });
            for effect in &receipt.effects {
                sources.extend(
                    effect
                        .status_buffer()
                        .map(|status| start_of(status, STATUS_BYTES)),
                );
            }
        }
        Some(Collection { sources, listed })
    }

    /// Settles a collection that was submitted before any later receipt was issued. If the clock has
    /// passes that no receipt accounts for, then their marks were lost on the way to the GPU.
    pub fn settle(&mut self, collection: &Collection, bytes: &[u8]) {
        if !self.try_to_settle(collection, bytes) {
            self.failure.set(LOST_WORK);
        }
    }

    /// Applies the effects of the recordings that have run, in that order, and ends their loans.
    /// Returns `false`, and does nothing, unless they account for all that `bytes` show.
    pub fn try_to_settle(&mut self, collection: &Collection, bytes: &[u8]) -> bool {
        let (slots, statuses) = bytes.split_at(collection.sources[0].bytes as usize);
        let found = Found { slots, statuses };
        let now = found.slot(0).time;
        let elapsed = now.wrapping_sub(self.time);
        if elapsed.cast_signed() < 0 {
            // A later collection has been settled already.
            return true;
        }
        let mut ran = Vec::new();
        let mut rejected = Vec::new();
        let mut passes = 0;
        for listed in &collection.listed {
            let Some(receipt) = self.open.get(&listed.id) else {
                continue;
            };
            let stored = receipt.slots.iter().map(|slot| found.slot(slot.index()));
            let is_marked = |slot: &&Slot| found.slot(slot.index()).number == slot.number;
            match receipt.slots.iter().filter(is_marked).count() {
                0 if listed.was_done => rejected.push(listed.id),
                0 => {}
                marked if marked < receipt.slots.len() => return false,
                _ => {
                    // A copy stores no time, and the first pass's serves for the whole recording.
                    let time = stored.map(|stored| stored.time).find(|&time| time != 0);
                    ran.push((time.unwrap_or(0).wrapping_sub(self.time), listed));
                    passes += receipt.passes;
                }
            }
        }
        if passes != elapsed {
            return false;
        }
        self.time = now;
        ran.sort_unstable_by_key(|&(time, _)| time);
        for (_, listed) in ran {
            self.apply(listed, &found);
        }
        for id in rejected {
            self.void(id);
        }
        true
    }

    fn apply(&mut self, listed: &Listed, found: &Found) {
        let receipt = self.open.remove(&listed.id).expect("it was just seen");
        let mut statuses = (listed.first_status..).map(|index| found.status(index));
        for effect in receipt.effects {
            let status = effect.status_buffer().and_then(|_| statuses.next());
            effect.apply(status);
        }
        for Slot { number, .. } in receipt.slots {
            self.free_slots.push(Slot {
                number,
                last_stored: number,
            });
        }
        // Other work may use the tensors from here on, so the effects must come first.
        drop(receipt.loan_guard);
    }
}
