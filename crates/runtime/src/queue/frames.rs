//! What one recording hands on to later ones, so that a frame creates nothing: the receipts, the
//! lists with their buffers of uniforms, and the buffer through which a recording collects receipts.

use super::commands::{CommandList, store_number};
use super::marker::MARK_BYTES;
use super::quota::Share;
use super::receipts::{Collection, Receipts};
use super::segments::{self, Segment};
use crate::Result;
use crate::device::{Device, lock};
use crate::launch::UniformBuffers;
use std::sync::{Arc, Mutex};
use wgpu::BufferUsages;

/// A recording collects the receipts once this many wait for that.
const COLLECTED_AT: usize = 16;
/// If recordings keep failing to, since theirs are not submitted, a download does it at this many.
const OVERDUE_AT: usize = 256;
/// wgpu holds uploads until the next submission. One is made after this many encoders were dropped.
const MAX_DROPPED: usize = 64;
const MAX_SPARE_LISTS: usize = 32;

pub struct Frames {
    pub receipts: Receipts,
    spare_lists: Vec<CommandList>,
    spare_staging: Option<wgpu::Buffer>,
    /// Whether an encoder that collects receipts is on its way.
    is_collecting: bool,
    dropped_in_a_row: usize,
}

/// What is due before or with the next recording.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Chore {
    None,
    CollectInEncoder,
    Download,
}

/// A collection at the end of a recording. The receipt's id is stored last, behind the data, to show
/// that the copies ran.
pub struct Carried {
    collection: Collection,
    pub staging: wgpu::Buffer,
}

/// A recording that is in an encoder. The encoder's callback owns this, and wgpu drops that with the
/// encoder.
pub struct InEncoder {
    pub frames: Arc<Mutex<Frames>>,
    pub receipt: u64,
    /// Its commands have been encoded, but the GPU has yet to read its uniforms.
    pub list: Option<CommandList>,
    pub carried: Option<Carried>,
    pub was_submitted: bool,
    pub _command_buffers: Share,
}

impl Frames {
    pub fn new(receipts: Receipts) -> Self {
        Self {
            receipts,
            spare_lists: Vec::new(),
            spare_staging: None,
            is_collecting: false,
            dropped_in_a_row: 0,
        }
    }

    pub fn take_list(&mut self) -> Option<CommandList> {
        self.spare_lists.pop()
    }

    pub fn take_chore(&mut self) -> Chore {
        let done = self.receipts.done();
        if done >= OVERDUE_AT || self.dropped_in_a_row >= MAX_DROPPED {
            self.dropped_in_a_row = 0;
            Chore::Download
        } else if done >= COLLECTED_AT && !self.is_collecting {
            Chore::CollectInEncoder
        } else {
            Chore::None
        }
    }

    /// Ends `segments`, which belong to the open `receipt`, with the copies of a collection.
    pub fn collect_in(
        &mut self,
        device: &Device,
        receipt: u64,
        uniforms: &mut UniformBuffers,
        segments: &mut Vec<Segment>,
    ) -> Result<Carried> {
        let collection = self.receipts.collection().expect("a receipt is open");
        let bytes = collection.bytes() + MARK_BYTES;
        let staging = match self.spare_staging.take() {
            Some(spare) if spare.size() >= bytes => spare,
            _ => {
                let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
                device.create_buffer("wgsure collection", bytes.next_power_of_two(), usage)?
            }
        };
        let end = segments::append_gather(segments, collection.sources.clone(), &staging, 0);
        segments::append(
            segments,
            store_number(device, uniforms, receipt, &staging, end)?,
        );
        self.is_collecting = true;
        Ok(Carried {
            collection,
            staging,
        })
    }

    /// Settles what a recording has brought back. Whatever is amiss is left to a download to judge,
    /// since a later recording may just have run before this one.
    fn receive(&mut self, carried: Carried, receipt: u64) {
        let Ok(view) = carried.staging.get_mapped_range(..) else {
            return;
        };
        let (data, seal) = view.split_at(carried.collection.bytes() as usize);
        if seal.starts_with(&receipt.to_ne_bytes()) {
            self.receipts.try_to_settle(&carried.collection, data);
        }
        drop(view);
        carried.staging.unmap();
        self.spare_staging = Some(carried.staging);
    }
}

impl InEncoder {
    /// Is called when wgpu says that the encoder is done, which it also says of one that it rejected.
    pub fn note_done(mut self) {
        self.was_submitted = true;
    }
}

impl Drop for InEncoder {
    fn drop(&mut self) {
        let mut frames = lock(&self.frames);
        if let Some(mut list) = self.list.take()
            && frames.spare_lists.len() < MAX_SPARE_LISTS
        {
            list.clear();
            frames.spare_lists.push(list);
        }
        frames.is_collecting &= self.carried.is_none();
        if !self.was_submitted {
            frames.dropped_in_a_row += 1;
            frames.receipts.void(self.receipt);
            return;
        }
        frames.dropped_in_a_row = 0;
        if let Some(loan) = frames.receipts.loan(self.receipt) {
            loan.note_done();
        }
        if let Some(carried) = self.carried.take() {
            frames.receive(carried, self.receipt);
        }
    }
}
