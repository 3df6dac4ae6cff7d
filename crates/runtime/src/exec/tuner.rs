//! The autotuner: it looks a task up among its choices, and holds a trial for one that is new.

use super::choices::Choices;
use super::runner::Runner;
use super::trial;
use crate::device::lock;
use crate::memory::Memory;
use crate::{Error, Result};
use std::path::Path;
use std::sync::{Arc, Mutex};
use wgsure_plan::{Op, Task, TensorDesc, Tuning};

/// The choices for one device.
pub struct Tuner {
    /// It is locked during a trial, since two would spoil each other's times.
    choices: Mutex<Choices>,
    /// The same device with batches of its own, so that trials stay out of the caller's.
    runner: Runner,
}

impl Tuner {
    pub fn new(trial_memory: Arc<Memory>, folder: &Path) -> Result<Self> {
        let info = trial_memory.device().info();
        if !info.features.contains(&"timestamps") {
            return Err(Error::Unsupported(format!(
                "{} has no timestamp queries to tune by",
                info.name
            )));
        }
        let choices = Choices::open(folder, info).map_err(|error| {
            Error::Argument(format!(
                "cannot keep tunings in {}: {error}; name another folder",
                folder.display()
            ))
        })?;
        Ok(Self {
            choices: Mutex::new(choices),
            runner: Runner::new(trial_memory, None),
        })
    }

    /// Returns the fastest tuning of `task`, or the default if the task cannot be tried.
    pub fn tuning<O: Op>(&self, task: &Task<O>) -> Result<Tuning<O::Params>> {
        let device = self.runner.profile();
        let default = Tuning::pinned_by(device);
        if task.inputs.iter().any(TensorDesc::is_empty) {
            return Ok(default);
        }
        let Some(trial) = task.op.trial(&task.inputs, &task.outputs) else {
            return Ok(default);
        };
        let tunings = task.tunings(device);
        let task_name = format!("{task:?}");
        let mut choices = lock(&self.choices);
        if let Some(name) = choices.get(&task_name)
            && let Some(known) = tunings.iter().find(|tuning| format!("{tuning:?}") == name)
        {
            return Ok(known.clone());
        }
        let outcome = trial::fastest(&self.runner, task, &trial, &tunings);
        self.runner.memory().free_idle_buffers();
        match outcome {
            Ok(fastest) => {
                choices.add(task_name, format!("{fastest:?}"));
                Ok(fastest.clone())
            }
            // The trial needs a second set of operands, which the task itself does not.
            Err(Error::OutOfMemory { .. } | Error::TooLarge(_)) => Ok(default),
            Err(error) => Err(error),
        }
    }
}
