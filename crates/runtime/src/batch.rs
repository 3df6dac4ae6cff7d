//! Work that is recorded but not yet submitted. This file alone touches the queue.

use crate::Result;
use crate::dispatch::Checked;
use crate::gpu::{Shared, count, scoped};
use crate::storage::Storage;
use std::collections::VecDeque;

const MAX_DISPATCHES: usize = 256;
/// wgpu holds a staging copy of each upload until it is submitted.
const MAX_UPLOAD_BYTES: usize = 64 << 20;
/// Beyond this many submissions in flight the host waits, so that memory stays flat.
const MAX_IN_FLIGHT: usize = 16;

enum Command {
    Dispatch(Checked),
    Clear(wgpu::Buffer),
}

pub struct Batch {
    /// Counts from 1; 0 stands for no batch.
    pub id: u64,
    commands: Vec<Command>,
    uniforms: Vec<u8>,
    uploaded_bytes: usize,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
    /// While timing: the start and end of each pass.
    pub timestamps: Option<Vec<wgpu::QuerySet>>,
}

impl Default for Batch {
    fn default() -> Self {
        Self {
            id: 1,
            commands: Vec::new(),
            uniforms: Vec::new(),
            uploaded_bytes: 0,
            in_flight: VecDeque::new(),
            timestamps: None,
        }
    }
}

impl Batch {
    pub const UNIFORM_BYTES: usize = 1 << 20;

    /// Submits the batch unless another command with `uniform_bytes` fits.
    pub fn make_room(&mut self, shared: &Shared, uniform_bytes: usize) -> Result<()> {
        if self.commands.len() >= MAX_DISPATCHES || self.uniforms.len() + uniform_bytes > Self::UNIFORM_BYTES {
            self.submit(shared, |_| {})?;
        }
        shared.health()
    }

    /// The offset in the uniform buffer at which `words` will be.
    pub fn add_uniform(&mut self, shared: &Shared, words: &[u32]) -> u64 {
        let offset = self.uniforms.len();
        self.uniforms.extend_from_slice(bytemuck::cast_slice(words));
        self.uniforms.resize(
            self.uniforms.len().next_multiple_of(shared.limits.min_uniform_buffer_offset_alignment as usize),
            0,
        );
        offset as u64
    }

    pub fn dispatch(&mut self, checked: Checked) {
        self.commands.push(Command::Dispatch(checked));
    }

    pub fn clear(&mut self, shared: &Shared, storage: &Storage) -> Result<()> {
        self.make_room(shared, 0)?;
        storage.mark_used(self.id);
        self.commands.push(Command::Clear(storage.buffer.clone()));
        Ok(())
    }

    pub fn upload(&mut self, shared: &Shared, storage: &Storage, contents: &[u8]) -> Result<()> {
        for (offset, part) in (0..).step_by(MAX_UPLOAD_BYTES).zip(contents.chunks(MAX_UPLOAD_BYTES)) {
            // An upload runs before the commands of its batch, and must not overtake them.
            if storage.last_batch() == self.id || self.uploaded_bytes + part.len() > MAX_UPLOAD_BYTES {
                self.submit(shared, |_| {})?;
            }
            self.uploaded_bytes += part.len();
            scoped(&shared.device, || shared.queue.write_buffer(&storage.buffer, offset, part))
                .map_err(|error| shared.fail(error))?;
        }
        shared.health()
    }

    /// Submits the batch, followed by what `copies` records.
    pub fn submit(
        &mut self,
        shared: &Shared,
        copies: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> Result<wgpu::SubmissionIndex> {
        let submitted = shared.health().and_then(|()| {
            let work = || {
                if !self.uniforms.is_empty() {
                    shared.queue.write_buffer(&shared.uniforms, 0, &self.uniforms);
                }
                let mut encoder = shared
                    .device
                    .create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("wgsure batch") });
                self.encode(shared, &mut encoder);
                copies(&mut encoder);
                shared.queue.submit([encoder.finish()])
            };
            scoped(&shared.device, work).map_err(|error| shared.fail(error))?.ok_or_else(|| shared.fail("it was lost"))
        });
        self.commands.clear();
        self.uniforms.clear();
        (self.id, self.uploaded_bytes) = (self.id + 1, 0);
        let submission = submitted?;
        count(&shared.tally.submissions);
        self.in_flight.push_back(submission.clone());
        if self.in_flight.len() > MAX_IN_FLIGHT {
            self.in_flight.pop_front().map_or(Ok(()), |oldest| shared.wait(oldest))?;
        }
        Ok(submission)
    }

    fn encode(&mut self, shared: &Shared, encoder: &mut wgpu::CommandEncoder) {
        for run in self.commands.chunk_by(|a, b| matches!((a, b), (Command::Dispatch(_), Command::Dispatch(_)))) {
            if let [Command::Clear(buffer)] = run {
                encoder.clear_buffer(buffer, 0, None);
                continue;
            }
            let timestamp_writes = self.timestamps.as_mut().map(|sets| {
                let descriptor =
                    wgpu::QuerySetDescriptor { label: Some("wgsure timing"), ty: wgpu::QueryType::Timestamp, count: 2 };
                let query_set = sets.push_mut(shared.device.create_query_set(&descriptor));
                wgpu::ComputePassTimestampWrites {
                    query_set,
                    beginning_of_pass_write_index: Some(0),
                    end_of_pass_write_index: Some(1),
                }
            });
            let mut pass =
                encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some("wgsure"), timestamp_writes });
            for command in run {
                if let Command::Dispatch(checked) = command {
                    checked.encode(&shared.device, &mut pass);
                }
            }
        }
    }
}
