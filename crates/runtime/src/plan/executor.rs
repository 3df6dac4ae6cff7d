//! The layer that runs plans.

use super::memo::PlanKey;
use super::{Plan, Variant};
use crate::cache::Cache;
use crate::launch::PipelineSet;
use crate::memory::Memory;
use crate::tuner::Tuner;
use std::sync::{Arc, Mutex, OnceLock};

/// The variants that have run, in order.
pub type DispatchLog = Arc<Mutex<Vec<Variant>>>;

pub struct Executor {
    pub variants: Cache<Variant, Arc<PipelineSet>>,
    pub plans: Cache<PlanKey, Arc<Plan>>,
    pub tuner: OnceLock<Tuner>,
    pub dispatch_log: Option<DispatchLog>,
    /// It comes last, so that no pipeline outlives the device.
    memory: Arc<Memory>,
}

impl Executor {
    pub fn new(memory: Arc<Memory>, dispatch_log: Option<DispatchLog>) -> Self {
        Self {
            variants: Cache::new(256),
            plans: Cache::new(256),
            tuner: OnceLock::new(),
            dispatch_log,
            memory,
        }
    }

    pub fn memory(&self) -> &Arc<Memory> {
        &self.memory
    }
}
