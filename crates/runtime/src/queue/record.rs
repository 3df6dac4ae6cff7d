//! Puts work into an application's encoder. The application may submit that encoder late, or drop
//! it, and wgpu may reject it.

use super::commands::CommandList;
use super::layer::Queue;
use super::loan::{Loan, LoanGuard};
use super::receipt::{BLANK_HEADER, Receipt};
use super::recording::Recording;
use super::timestamps::PassGrouping;
use super::{quota, segments};
use crate::launch::UniformBuffers;
use crate::{Error, Result};
use std::sync::atomic::Ordering;

impl Queue {
    /// Puts the commands that `work` records on this thread into `encoder`. If `work` fails, the
    /// encoder is left as it was.
    pub fn record<T>(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let loan_guard = self.sequencer.new_loan();
        let scope = RecordingScope::enter(self, loan_guard.loan())?;
        let value = work()?;
        if let Some(recording) = scope.leave() {
            self.encode_recording(recording, loan_guard, encoder)?;
        }
        Ok(value)
    }

    /// Runs `work`, and drops the commands that it records on this thread.
    pub fn discarding<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let loan_guard = self.sequencer.new_loan();
        let _scope = RecordingScope::enter(self, loan_guard.loan())?;
        if let Some(recording) = self.batch().recordings.of_this_thread() {
            recording.is_discarded = true;
        }
        work()
    }

    /// Tells whether this thread is [`discarding`](Self::discarding) what it records.
    pub fn is_discarding(&self) -> bool {
        self.batch()
            .recordings
            .of_this_thread()
            .is_some_and(|recording| recording.is_discarded)
    }

    fn encode_recording(
        &self,
        recording: Recording,
        loan_guard: LoanGuard,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<()> {
        let Recording {
            loan,
            mut list,
            effects,
            ..
        } = recording;
        let device = self.device();
        for buffer in &list.external_buffers {
            device.require_alive(buffer)?;
        }
        let mut segments = segments::split(&mut list.commands, PassGrouping::Shared);
        let uniforms = &mut list.uniforms;
        let receipt = Receipt::begin(self.launcher(), &self.marker, uniforms, &mut segments)?;
        let receipt = self
            .sequencer
            .enrol(device, &loan, receipt, uniforms, &mut segments)?;
        let command_buffers = quota::take_command_buffers(device, &segments)?;
        self.submit_prerequisites(uniforms, receipt)?;

        #[cfg(test)]
        self.batch().submitter.watchdog().cut(&mut segments);
        device.failing_on_error(|| segments::encode(&segments, encoder, None))?;
        // wgpu maps the buffers of a submission before it says that the work is done.
        encoder.map_buffer_on_submit(receipt.buffer(), wgpu::MapMode::Read, .., |_| {});
        let sequencer = self.sequencer.clone();
        encoder.on_submitted_work_done(move || {
            drop(command_buffers);
            sequencer.complete(loan_guard, effects);
        });
        Ok(())
    }

    /// Submits all that must run before a recording: its uniforms, its blank receipt and the batch.
    fn submit_prerequisites(&self, uniforms: &UniformBuffers, receipt: &Receipt) -> Result<()> {
        let device = self.device();
        let mut batch = self.batch();
        let submitter = &mut batch.submitter;
        submitter.upload_uniforms(device, uniforms)?;
        if let Some(last_run) = self.sequencer.take_buffer_to_zero() {
            submitter.upload_before_submit(device, last_run, 0, &0u64.to_ne_bytes())?;
        }
        let header = bytemuck::bytes_of(&BLANK_HEADER);
        submitter.upload_before_submit(device, receipt.buffer(), 0, header)?;
        batch.submit()?;
        Ok(())
    }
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
        let list = CommandList::new(UniformBuffers::single_use(queue.device())?);
        queue
            .batch()
            .recordings
            .start_on_this_thread(loan.clone(), list);
        queue.recording_threads.fetch_add(1, Ordering::Relaxed);
        Ok(Self { queue })
    }

    /// Ends the recording and returns it, unless it has ended already.
    fn leave(&self) -> Option<Recording> {
        let recording = self.queue.batch().recordings.end_on_this_thread()?;
        self.queue.recording_threads.fetch_sub(1, Ordering::Relaxed);
        Some(recording)
    }
}

impl Drop for RecordingScope<'_> {
    fn drop(&mut self) {
        self.leave();
    }
}
