//! Work that goes into a caller's encoder. The caller may submit that encoder late, or drop it, and wgpu
//! may reject it.

use crate::cache::lock;
use crate::commands::{self, Commands};
use crate::effect::Effect;
use crate::gpu::scoped;
use crate::loan::{Lender, Loan};
use crate::{Error, Gpu, Result, callers, quota};
use std::sync::atomic::Ordering;
use std::thread::{self, ThreadId};

/// What one thread has recorded so far.
pub struct Recording {
    pub thread: ThreadId,
    pub loan: Loan,
    pub commands: Commands,
    pub effects: Vec<Effect>,
}

impl Gpu {
    /// Records the operations that `work` calls on this thread into your encoder, in place of submitting
    /// them. They pass the checker as ever. If `work` fails, the encoder is left as it was.
    ///
    /// Until you submit or drop the encoder, the tensors that it uses can only go into further recordings;
    /// to read or write one, or to use it in other work, is an error.
    ///
    /// If the work never runs, the tensors that you gave it keep their contents. To read a result that it
    /// made, or anything computed from one, is an error.
    ///
    /// Metal limits how much may wait to be submitted. Past some 400 recordings, or 680 passes in one, this is
    /// [`Error::TooLarge`] there.
    pub fn record<T>(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let lender = self.shared.sequencer.lend();
        let scope = Scope::enter(self, &lender.0)?;
        let value = work()?;
        if let Some(recording) = scope.take() {
            self.encode(recording, lender, encoder)?;
        }
        Ok(value)
    }

    pub(crate) fn is_recording(&self) -> bool {
        self.shared.recording_threads.load(Ordering::Relaxed) > 0
            && lock(&self.shared.batch)
                .recording_of_this_thread()
                .is_some()
    }

    fn encode(
        &self,
        recording: Recording,
        lender: Lender,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<()> {
        let shared = &self.shared;
        let Recording {
            mut commands,
            effects,
            loan,
            ..
        } = recording;
        for used in &commands.callers {
            callers::require_alive(shared, &used.buffer)?;
        }
        let mut runs = commands.take_runs(false);
        let receipt = shared
            .sequencer
            .sign(shared, &mut commands, &mut runs, &loan)?;
        let command_buffers = quota::command_buffers(shared, &runs)?;
        {
            let mut batch = lock(&shared.batch);
            batch.prepare(shared, &commands, receipt)?;
            batch.watchdog.cut(&mut runs);
        }
        scoped(&shared.device, || commands::encode(&runs, encoder, None))
            .map_err(|error| shared.fail(error))?;
        // wgpu maps the buffers of a submission before it says that the work is done.
        encoder.map_buffer_on_submit(receipt, wgpu::MapMode::Read, .., |_| {});
        let sequencer = shared.sequencer.clone();
        encoder.on_submitted_work_done(move || {
            drop(command_buffers);
            sequencer.complete(lender, effects);
        });
        Ok(())
    }
}

/// While it lives, the calls of this thread go into a recording.
struct Scope<'a>(&'a Gpu);

impl<'a> Scope<'a> {
    fn enter(gpu: &'a Gpu, loan: &Loan) -> Result<Self> {
        let shared = &gpu.shared;
        if gpu.is_recording() {
            return Err(Error::Argument(
                "this thread is already recording; record into one encoder at a time".into(),
            ));
        }
        shared.sequencer.backlog.settle_if_long(shared);
        let commands = Commands::new(&shared.device, true)?;
        let recording = Recording {
            thread: thread::current().id(),
            loan: loan.clone(),
            commands,
            effects: Vec::new(),
        };
        lock(&shared.batch).recordings.push(recording);
        shared.recording_threads.fetch_add(1, Ordering::Relaxed);
        Ok(Self(gpu))
    }

    fn take(&self) -> Option<Recording> {
        let mut batch = lock(&self.0.shared.batch);
        let at = batch.place_of_this_threads_recording()?;
        self.0
            .shared
            .recording_threads
            .fetch_sub(1, Ordering::Relaxed);
        Some(batch.recordings.swap_remove(at))
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        self.take();
    }
}
