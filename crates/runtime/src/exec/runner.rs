//! Runs schedules on one device, whatever operation they come from.

use super::prepared::{PreparedPiece, PreparedSchedule, PreparedStep};
use super::recorder::Recorder;
use super::view::View;
use crate::device::{lock, map_in_parallel};
use crate::launch::{PipelineSet, admit};
use crate::memory::Memory;
use crate::{Error, Result};
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex};
use wgsure_plan::{Cache, Piece, Plan, Profile, Scalars, Schedule, Step, Variant, Wiring};

const MAX_CACHED_VARIANTS: usize = 512;

/// The variants that have run, in order.
pub type DispatchLog = Arc<Mutex<Vec<Variant>>>;

/// A device's memory, and the built-in shaders that have been linked for it.
pub struct Runner {
    variants: Cache<Variant, Arc<PipelineSet>>,
    dispatch_log: Option<DispatchLog>,
    /// It comes last, so that no pipeline outlives the device.
    memory: Arc<Memory>,
}

impl Runner {
    pub fn new(memory: Arc<Memory>, dispatch_log: Option<DispatchLog>) -> Self {
        Self {
            variants: Cache::new(MAX_CACHED_VARIANTS),
            dispatch_log,
            memory,
        }
    }

    pub fn memory(&self) -> &Arc<Memory> {
        &self.memory
    }

    pub fn profile(&self) -> &Profile {
        self.memory.device().profile()
    }

    /// Links and wires every step. The pipelines are built when a launch first needs them.
    pub fn prepare(&self, schedule: Schedule) -> Result<PreparedSchedule> {
        let mut steps_of_plans: FxHashMap<*const Plan, Arc<[PreparedStep]>> = FxHashMap::default();
        let mut pieces = Vec::new();
        for piece in schedule.pieces {
            let plan = Arc::as_ptr(&piece.plan);
            let steps = match steps_of_plans.get(&plan) {
                Some(steps) => steps.clone(),
                None => piece
                    .plan
                    .steps
                    .iter()
                    .map(|step| self.prepare_step(step))
                    .collect::<Result<_>>()?,
            };
            steps_of_plans.insert(plan, steps.clone());
            pieces.push(PreparedPiece { piece, steps });
        }
        let outputs = schedule.outputs;
        Ok(PreparedSchedule { outputs, pieces })
    }

    /// Proves every launch of `schedules` and builds its pipeline, with a thread to a variant. The
    /// error is that of the first variant that fails.
    pub fn build<'a>(&self, schedules: impl Iterator<Item = &'a Schedule>) -> Result<()> {
        let mut steps_by_variant: Vec<Vec<(&Piece, &Step)>> = Vec::new();
        let mut positions: FxHashMap<&Variant, usize> = FxHashMap::default();
        for piece in schedules.flat_map(|schedule| &schedule.pieces) {
            for step in &piece.plan.steps {
                let position = *positions.entry(&step.variant).or_insert_with(|| {
                    steps_by_variant.push(Vec::new());
                    steps_by_variant.len() - 1
                });
                steps_by_variant[position].push((piece, step));
            }
        }
        let outcomes = map_in_parallel(&steps_by_variant, |steps| {
            let mut steps = steps.iter();
            steps.try_for_each(|(piece, step)| self.build_step(piece, step))
        });
        outcomes.into_iter().collect()
    }

    /// Takes each launch of a step as far as its pipeline. It has sizes in place of buffers, so it
    /// cannot be bound, and the real one passes admission again.
    fn build_step(&self, piece: &Piece, step: &Step) -> Result<()> {
        let PreparedStep { pipelines, wiring } = self.prepare_step(step)?;
        for part in &wiring.parts {
            let arguments = piece.placeholders(&wiring, pipelines.program(), part.origin)?;
            let launch = admit(
                self.memory.launcher(),
                &pipelines,
                part.workgroups,
                &arguments,
            )?;
            if launch.has_workgroups() {
                self.memory.retrying_after_reclaim(|| launch.compile())?;
            }
        }
        Ok(())
    }

    fn prepare_step(&self, step: &Step) -> Result<PreparedStep> {
        let variant = &step.variant;
        let pipelines = self.variants.get_or_make(variant, || {
            let program = variant.program(self.profile())?.generalising();
            PipelineSet::new(self.memory.launcher(), &variant.path(), program).map(Arc::new)
        })?;
        let wiring = Wiring::new(step, pipelines.program(), self.profile())?;
        Ok(PreparedStep { pipelines, wiring })
    }

    /// Fails unless all of `views` are on this device.
    pub fn require_own(&self, views: &[View<'_>]) -> Result<()> {
        let is_own = |view: &View<'_>| std::ptr::eq(view.memory, &*self.memory);
        if views.iter().all(is_own) {
            Ok(())
        } else {
            Err(Error::MixedDevices)
        }
    }

    /// Records `schedule` on operands of this device that have the descriptions it was made for.
    pub fn record(
        &self,
        schedule: &PreparedSchedule,
        inputs: &[View<'_>],
        outputs: &[View<'_>],
        scalars: &Scalars,
    ) -> Result<()> {
        let mut recorder = Recorder::new(&self.memory, inputs, outputs, scalars)?;
        for piece in &schedule.pieces {
            if let Some(log) = &self.dispatch_log {
                let steps = &piece.piece.plan.steps;
                lock(log).extend(steps.iter().map(|step| step.variant.clone()));
            }
            recorder.record(piece)?;
        }
        Ok(())
    }
}
