//! The copies that bring data and marks back to the host through a staging buffer.

use super::contents::BYTES_PER_THREAD;
use super::marker::MARK_BYTES;
use super::marks::{ExpectedMarks, LOST_WORK, QUEUE_SLOTS};
use super::segments::{self, Segment};
use crate::Result;
use crate::device::{BufferRange, Device, for_each_in_parallel};
use futures_channel::oneshot;

/// Uploads and downloads go in pieces of this size, so that staging memory stays small and the
/// host works on one piece while the GPU copies another.
pub const PIECE_BYTES: usize = 16 << 20;

/// The room that a staging buffer needs behind its data.
const MAX_MARK_BYTES: u64 = QUEUE_SLOTS * MARK_BYTES;

/// A buffer that the host can map, with room for some data and for the marks behind it.
#[derive(Clone)]
pub struct StagingBuffer {
    buffer: wgpu::Buffer,
}

impl StagingBuffer {
    pub fn new(device: &Device, data_bytes: u64) -> Result<Self> {
        let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        let buffer = device.create_buffer("wgsure download", data_bytes + MAX_MARK_BYTES, usage)?;
        Ok(Self { buffer })
    }

    pub fn has_room_for(&self, data_bytes: u64) -> bool {
        self.buffer.size() >= data_bytes + MAX_MARK_BYTES
    }

    /// Hands the data of the mapped buffer to `take`, and unmaps it. The device fails unless
    /// `marks` lie behind the data.
    pub fn read(
        &self,
        device: &Device,
        data_bytes: u64,
        marks: &ExpectedMarks,
        take: impl FnOnce(&[u8]),
    ) -> Result<()> {
        let view = self
            .buffer
            .get_mapped_range(..data_bytes + marks.bytes())
            .map_err(|error| device.fail(error))?;
        let (data, found_marks) = view.split_at(data_bytes as usize);
        if !marks.confirm(found_marks) {
            return Err(device.fail(LOST_WORK));
        }
        take(data);
        drop(view);
        self.buffer.unmap();
        Ok(())
    }
}

/// Fills `target` from the start of `data`. Most of the time goes to the page faults of a new target,
/// which threads take in parallel.
pub fn copy_in_parallel(data: &[u8], target: &mut [u8]) {
    let sources = data[..target.len()].chunks(BYTES_PER_THREAD);
    let parts = target.chunks_mut(BYTES_PER_THREAD).zip(sources);
    for_each_in_parallel(parts, |(part, source)| part.copy_from_slice(source));
}

/// The end of a submission that brings data back.
pub struct Download {
    pub sources: Vec<BufferRange>,
    pub staging: StagingBuffer,
    pub on_mapped: Option<oneshot::Sender<Result<(), wgpu::BufferAsyncError>>>,
}

impl Download {
    /// Appends the copies to `segments`, and has the staging buffer mapped once `encoder` has run.
    /// The marks are copied last, so that they also show that the copies of the data ran.
    pub fn append_to(
        self,
        segments: &mut Vec<Segment>,
        marks: Vec<BufferRange>,
        encoder: &mut wgpu::CommandEncoder,
    ) {
        let staging = &self.staging.buffer;
        let data_end = segments::append_gather(segments, self.sources, staging, 0);
        let marks_end = segments::append_gather(segments, marks, staging, data_end);
        let on_mapped = self.on_mapped;
        encoder.map_buffer_on_submit(staging, wgpu::MapMode::Read, ..marks_end, move |result| {
            if let Some(sender) = on_mapped {
                _ = sender.send(result);
            }
        });
    }
}
