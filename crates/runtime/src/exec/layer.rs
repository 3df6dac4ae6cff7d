//! The one executor of every built-in operation.

use super::call_key::{BorrowedKey, CallKey};
use super::prepared::PreparedSchedule;
use super::rehearsal::{NewCall, Rehearsals};
use super::runner::{DispatchLog, Runner};
use super::tuner::Tuner;
use super::view::View;
use crate::memory::Memory;
use crate::{Error, Result};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use wgsure_plan::{Cache, Op, Scalars, Schedule, TensorDesc};

const MAX_CACHED_SCHEDULES: usize = 1_024;

/// The schedules that a device has run, and its autotuner.
pub struct Executor {
    schedules: Cache<CallKey, Arc<PreparedSchedule>>,
    tuner: OnceLock<Tuner>,
    rehearsals: Rehearsals,
    /// It comes last, so that no pipeline outlives the device.
    runner: Runner,
}

impl Executor {
    pub fn new(memory: Arc<Memory>, dispatch_log: Option<DispatchLog>) -> Self {
        Self {
            schedules: Cache::new(MAX_CACHED_SCHEDULES),
            tuner: OnceLock::new(),
            rehearsals: Rehearsals::default(),
            runner: Runner::new(memory, dispatch_log),
        }
    }

    pub fn memory(&self) -> &Arc<Memory> {
        self.runner.memory()
    }

    /// Tunes each new piece from now on. Trials run in `trial_memory`, which must be another memory
    /// layer on this device, and the choices are kept in `folder`.
    pub fn start_tuning(&self, trial_memory: Arc<Memory>, folder: &Path) -> Result<()> {
        if self.tuner.set(Tuner::new(trial_memory, folder)?).is_err() {
            return Err(Error::Argument(
                "this `Gpu` tunes already; ask only once".into(),
            ));
        }
        self.schedules.clear();
        Ok(())
    }

    /// Tells whether the schedule of a call is cached.
    pub fn has_schedule<O: Op>(&self, op: &O, inputs: &[View<'_>]) -> bool {
        self.schedules.get(&BorrowedKey::new(op, inputs)).is_some()
    }

    /// Validates a call, and returns its schedule. A warm call finds it in the cache, and so
    /// neither validates nor plans. A failure is not kept, since memory that ran out may be there
    /// next time.
    pub fn schedule<O: Op>(&self, op: &O, inputs: &[View<'_>]) -> Result<Arc<PreparedSchedule>> {
        self.runner.require_own(inputs)?;
        let key = BorrowedKey::new(op, inputs);
        if let Some(schedule) = self.schedules.get(&key) {
            return Ok(schedule);
        }
        let key = key.to_owned();
        let schedule = self.new_schedule(op, key.inputs())?;
        let outputs = schedule.outputs.clone();
        match self.rehearsals.offer(NewCall { key, schedule }) {
            Some(call) => self.keep(call),
            // A rehearsed call needs its outputs, and records nothing.
            None => Ok(Arc::new(PreparedSchedule {
                outputs,
                pieces: Vec::new(),
            })),
        }
    }

    fn keep(&self, call: NewCall) -> Result<Arc<PreparedSchedule>> {
        let schedule = Arc::new(self.runner.prepare(call.schedule)?);
        self.schedules.insert(call.key, schedule.clone());
        Ok(schedule)
    }

    /// Rehearses `work`, and then proves and builds all its launches in parallel.
    pub fn prepare(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let memory = self.memory();
        // A recording that never runs leaves the caller's tensors as they were, and an error in
        // each new result.
        let calls = memory
            .queue()
            .discarding(|| self.rehearsals.collect(work))?;
        self.runner.build(calls.iter().map(|call| &call.schedule))?;
        for call in calls {
            self.keep(call)?;
        }
        memory.device().save_pipeline_cache();
        Ok(())
    }

    fn new_schedule<O: Op>(&self, op: &O, inputs: &[TensorDesc]) -> Result<Schedule> {
        let device = self.runner.profile();
        match self.tuner.get() {
            Some(tuner) => Schedule::tuned(op, inputs, device, |task| tuner.tuning(task)),
            None => Schedule::new(op, inputs, device),
        }
    }

    /// Records `schedule` on the `inputs` that it was returned for. A message calls an output
    /// `what`.
    pub fn record(
        &self,
        schedule: &PreparedSchedule,
        inputs: &[View<'_>],
        scalars: &Scalars,
        what: &str,
        outputs: &[View<'_>],
    ) -> Result<()> {
        let expected = schedule.outputs();
        if !outputs.iter().map(View::desc).eq(expected) {
            return Err(output_mismatch(what, outputs, expected));
        }
        self.runner.require_own(outputs)?;
        self.runner.record(schedule, inputs, outputs, scalars)
    }
}

fn output_mismatch(what: &str, outputs: &[View<'_>], expected: &[TensorDesc]) -> Error {
    for (output, expected) in outputs.iter().zip(expected) {
        if let Err(error) = output.desc().require_shape(what, expected.shape()) {
            return error;
        }
    }
    let given: Vec<&TensorDesc> = outputs.iter().map(View::desc).collect();
    Error::Argument(format!("the operation writes {expected:?}, not {given:?}"))
}
