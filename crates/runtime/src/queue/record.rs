//! Puts work into an application's encoder. The application may submit that encoder late, or drop
//! it, and wgpu may reject it.

use super::batch::Batch;
use super::commands::CommandList;
use super::contents::Contents;
use super::frames::{Chore, Frames, InEncoder};
use super::layer::Queue;
use super::loan::{Loan, LoanGuard};
use super::receipts::Receipts;
use super::recording::Recording;
use super::segments::Segment;
use super::timestamps::PassGrouping;
use super::{quota, segments};
use crate::device::lock;
use crate::launch::UniformBuffers;
use crate::{Error, Result};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

impl Queue {
    /// Puts the commands that `work` records on this thread into `encoder`. If `work` fails, the
    /// encoder is left as it was.
    pub fn record<T>(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let loan_guard = LoanGuard::default();
        let scope = RecordingScope::enter(self, loan_guard.loan())?;
        let (value, recording) = scope.run(work)?;
        self.encode_recording(recording, loan_guard, encoder)?;
        Ok(value)
    }

    /// Runs `work`, and drops the commands that it records on this thread.
    pub fn discarding<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let loan_guard = LoanGuard::default();
        let scope = RecordingScope::enter(self, loan_guard.loan())?;
        // The GPU will never touch what the work drops, so later results of the work may have it.
        loan_guard.loan().note_done();
        if let Some(recording) = self.batch().recordings.of_this_thread() {
            recording.is_discarded = true;
        }
        scope.run(work).map(|(value, _)| value)
    }

    fn encode_recording(
        &self,
        recording: Recording,
        loan_guard: LoanGuard,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<()> {
        let Recording {
            mut list, effects, ..
        } = recording;
        let device = self.device();
        let mut segments = segments_of_recording(&mut list);
        let passes = segments.iter().filter(|segment| segment.is_pass).count();
        let command_buffers = quota::take_command_buffers(device, &segments)?;

        // A download must find every receipt that was issued before it is submitted, so the batch
        // stays locked from here on.
        let mut batch = self.batch();
        let frames = self.frames(&mut batch)?;
        let chore = lock(frames).take_chore();
        if chore == Chore::Download {
            self.collect_receipts(&mut batch)?;
        }
        batch.submit_any_commands()?;

        let receipt = lock(frames)
            .receipts
            .issue(segments.len(), passes, effects, loan_guard)?;
        let mut in_encoder = InEncoder {
            frames: frames.clone(),
            receipt,
            list: None,
            carried: None,
            was_submitted: false,
            _command_buffers: command_buffers,
        };
        let CommandList {
            commands, uniforms, ..
        } = in_encoder.list.insert(list);
        for (segment, mark) in segments
            .iter_mut()
            .zip(lock(frames).receipts.marks(receipt))
        {
            self.marker.end(segment, &mark, self.launcher(), uniforms)?;
        }
        if chore == Chore::CollectInEncoder {
            let carried = lock(frames).collect_in(device, receipt, uniforms, &mut segments)?;
            in_encoder.carried = Some(carried);
        }
        batch.submitter.upload_uniforms(device, uniforms)?;
        #[cfg(test)]
        batch.submitter.watchdog().cut(&mut segments);
        drop(batch);

        // wgpu judges these commands only when the application finishes its encoder.
        segments::encode(&segments, encoder, None);
        segments::recycle(segments, commands);
        // wgpu maps the buffers of a submission before it says that the work is done.
        if let Some(carried) = &in_encoder.carried {
            encoder.map_buffer_on_submit(&carried.staging, wgpu::MapMode::Read, .., |_| {});
        }
        encoder.on_submitted_work_done(move || in_encoder.note_done());
        Ok(())
    }

    /// Returns what recordings share, which the first of them creates.
    fn frames(&self, batch: &mut Batch) -> Result<&Arc<Mutex<Frames>>> {
        if let Some(frames) = self.frames.get() {
            return Ok(frames);
        }
        let receipts = Receipts::new(self.device())?;
        let zeros = vec![0; receipts.buffer().size() as usize];
        batch.upload(receipts.buffer(), 0, Contents::Bytes(&zeros))?;
        Ok(self
            .frames
            .get_or_init(|| Arc::new(Mutex::new(Frames::new(receipts)))))
    }
}

/// Empties `list` into segments that start with copies and have a pass. The first mark then tells a
/// recording whose pass was killed from one that wgpu rejected, and the pass tells the time.
fn segments_of_recording(list: &mut CommandList) -> Vec<Segment> {
    let mut segments = segments::split(&mut list.commands, PassGrouping::Shared);
    let empty = |is_pass| Segment {
        is_pass,
        commands: Vec::new(),
    };
    if segments.first().is_none_or(|first| first.is_pass) {
        segments.insert(0, empty(false));
    }
    if segments.len() == 1 {
        segments.push(empty(true));
    }
    segments
}

/// While it lives, the commands of this thread go into a recording.
struct RecordingScope<'a> {
    queue: &'a Queue,
}

impl<'a> RecordingScope<'a> {
    fn enter(queue: &'a Queue, loan: &Loan) -> Result<Self> {
        if queue.is_recording() {
            return Err(Error::Argument(
                "this thread is already recording; neither `record` nor `prepare` can be called within \
                 the other, or within itself".into(),
            ));
        }
        let spare = queue
            .frames
            .get()
            .and_then(|frames| lock(frames).take_list());
        let list = match spare {
            Some(list) => list,
            None => CommandList::new(UniformBuffers::new(queue.device(), 0)?),
        };
        queue
            .batch()
            .recordings
            .start_on_this_thread(loan.clone(), list);
        queue.recording_threads.fetch_add(1, Ordering::Relaxed);
        Ok(Self { queue })
    }

    /// Runs `work`, ends the recording, and returns both.
    fn run<T>(self, work: impl FnOnce() -> Result<T>) -> Result<(T, Recording)> {
        let device = self.queue.device();
        let outcome = work();
        let recording = self.end().expect("only this scope ends it");
        std::mem::forget(self);
        // A destroyed buffer explains more than the error that it may have led to.
        for buffer in &recording.list.external_buffers {
            device.require_still_alive(buffer)?;
        }
        Ok((outcome?, recording))
    }

    fn end(&self) -> Option<Recording> {
        self.queue.recording_threads.fetch_sub(1, Ordering::Relaxed);
        self.queue.batch().recordings.end_on_this_thread()
    }
}

impl Drop for RecordingScope<'_> {
    fn drop(&mut self) {
        self.end();
    }
}
