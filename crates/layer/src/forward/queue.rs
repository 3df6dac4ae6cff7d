//! The queue, where writes and submissions meet in one order.

use super::device::Shared;
use super::encoder::CommandBuffer;
use super::errors::catching;
use super::ray_tracing::Blas;
use super::submission::Submission;
use super::surface::Acquired;
use super::texture::real_texels;
use super::{Real, Wrapped, wgpu};
use crate::postponing::{locked, when_unlocked};
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::sync::Arc;
use wgpu::custom::*;
use wgsure_plan::{WORD_BYTES, lock};

const MAX_KEPT_SUBMISSIONS: usize = 1_024;

/// The real indices of the last submissions. A back end must give a number for each, and wgpu does not
/// tell its own.
#[derive(Default)]
pub struct Submissions {
    latest: VecDeque<wgpu::SubmissionIndex>,
    count: u64,
}

impl Submissions {
    fn add(&mut self, real: wgpu::SubmissionIndex) -> u64 {
        if self.latest.len() == MAX_KEPT_SUBMISSIONS {
            self.latest.pop_front();
        }
        self.latest.push_back(real);
        self.count += 1;
        self.count
    }

    /// For one that is no longer kept this returns the oldest that is, which ends after it.
    pub fn real(&self, number: u64) -> Option<wgpu::SubmissionIndex> {
        let forgotten = self.count - self.latest.len() as u64;
        self.latest
            .get(number.saturating_sub(forgotten + 1) as usize)
            .cloned()
    }
}

pub struct Queue {
    real: wgpu::Queue,
    shared: Arc<Shared>,
}

debug_as_real!(Queue);

impl Queue {
    pub fn new(shared: Arc<Shared>) -> Self {
        let real = shared.queue.clone();
        Self { real, shared }
    }

    /// Checks the dispatches of `buffers`, and submits them. Returns `None` if the device is lost.
    fn check_and_submit(
        &self,
        buffers: &mut dyn Iterator<Item = DispatchCommandBuffer>,
    ) -> Option<u64> {
        let Shared {
            device, watcher, ..
        } = &*self.shared;
        // The iterator may run code of the application's, so it is drained before the lock is taken.
        let buffers: SmallVec<[_; 2]> = buffers.map(CommandBuffer::take).collect();
        let mut submission = Submission::new(device, watcher);
        let (number, error) = locked(&self.shared.order, |()| {
            let (real, error) = catching(device, || {
                buffers
                    .into_iter()
                    .for_each(|buffer| submission.play(buffer));
                if submission.panic.is_some() {
                    return None;
                }
                let real = self.real.submit(submission.buffers.drain(..));
                before_31! {
                    let real = Some(real);
                }
                real
            });
            if error.is_some() || submission.panic.is_some() {
                submission.undo();
            }
            (
                real.map(|real| lock(&self.shared.submissions).add(real)),
                error,
            )
        });
        watcher.save_if_due();
        if let Some(error) = error {
            self.shared.errors.raise(error);
        }
        if let Some(diagnostic) = submission.panic {
            panic!("wgsure: {diagnostic}");
        }
        number
    }

    fn write_staged(
        &self,
        buffer: &DispatchBuffer,
        offset: u64,
        staged: &DispatchQueueWriteBuffer,
    ) {
        let Staged(data) = staged.as_custom().expect("this queue made it");
        self.write_buffer(buffer, offset, data);
    }
}

impl QueueInterface for Queue {
    fn write_buffer(&self, buffer: &DispatchBuffer, offset: u64, data: &[u8]) {
        let buffer = buffer.wrapper();
        let error = locked(&self.shared.order, |()| {
            let ((), error) = catching(&self.shared.device, || {
                self.real.write_buffer(&buffer.real, offset, data)
            });
            if error.is_none() {
                let bytes = buffer.contents.range(offset, Some(data.len() as u64));
                buffer.contents.write(bytes, data);
            }
            error
        });
        if let Some(error) = error {
            self.shared.errors.raise(error);
        }
    }

    fn validate_write_buffer(
        &self,
        buffer: &DispatchBuffer,
        offset: u64,
        size: wgpu::BufferSize,
    ) -> Option<()> {
        let real = buffer.real();
        let is_valid = real.usage().contains(wgpu::BufferUsages::COPY_DST)
            && (offset | size.get()).is_multiple_of(WORD_BYTES)
            && offset
                .checked_add(size.get())
                .is_some_and(|end| end <= real.size());
        // wgpu validates only on the way to a view, which it then writes. So it is asked just for the
        // error.
        if !is_valid {
            drop(self.real.write_buffer_with(real, offset, size));
        }
        is_valid.then_some(())
    }

    fn create_staging_buffer(&self, size: wgpu::BufferSize) -> Option<DispatchQueueWriteBuffer> {
        Some(DispatchQueueWriteBuffer::custom(Staged(
            vec![0; usize::try_from(size.get()).ok()?],
        )))
    }

    fn write_texture(
        &self,
        texture: wgpu::TexelCopyTextureInfo<'_>,
        data: &[u8],
        layout: wgpu::TexelCopyBufferLayout,
        size: wgpu::Extent3d,
    ) {
        self.real
            .write_texture(real_texels(texture), data, layout, size);
    }

    fn on_submitted_work_done(&self, callback: BoxSubmittedWorkDoneCallback) {
        self.real.on_submitted_work_done(|| when_unlocked(callback));
    }

    fn compact_blas(&self, blas: &DispatchBlas) -> (Option<u64>, DispatchBlas) {
        let real = self.real.compact_blas(blas.real());
        (real.handle(), Blas::wrap(real))
    }

    fn present(&self, detail: &DispatchSurfaceOutputDetail) {
        if let Some(texture) = Acquired::take(detail) {
            self.real.present(texture);
        }
    }

    forward! {
        fn get_timestamp_period(&self) -> f32;
    }

    since_31! {
        fn write_staging_buffer(
            &self,
            buffer: &DispatchBuffer,
            offset: u64,
            staged: DispatchQueueWriteBuffer,
        ) {
            self.write_staged(buffer, offset, &staged);
        }

        fn submit(&self, buffers: &mut dyn Iterator<Item = DispatchCommandBuffer>) -> Option<u64> {
            self.check_and_submit(buffers)
        }

        fn present_with_damage(
            &self,
            detail: &DispatchSurfaceOutputDetail,
            damage: &[wgpu::wgt::Rect<u32>],
        ) {
            if let Some(texture) = Acquired::take(detail) {
                self.real.present_with_damage(texture, damage);
            }
        }
    }

    before_31! {
        fn write_staging_buffer(
            &self,
            buffer: &DispatchBuffer,
            offset: u64,
            staged: &DispatchQueueWriteBuffer,
        ) {
            self.write_staged(buffer, offset, staged);
        }

        fn submit(&self, buffers: &mut dyn Iterator<Item = DispatchCommandBuffer>) -> u64 {
            self.check_and_submit(buffers).expect("wgpu 30 numbers every submission")
        }
    }
}

/// The memory that `write_buffer_with` lends. It is ours, so that it can be read.
struct Staged(Vec<u8>);

impl std::fmt::Debug for Staged {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} staged bytes", self.0.len())
    }
}

impl QueueWriteBufferInterface for Staged {
    fn len(&self) -> usize {
        self.0.len()
    }

    unsafe fn write_slice(&mut self) -> wgpu::WriteOnly<'_, [u8]> {
        wgpu::WriteOnly::from_mut(self.0.as_mut_slice())
    }
}
