//! Proves, compares and times the candidates for one task. The data are small whole numbers, whose
//! sums are exact in any order, so a result is right only if it is equal.

use super::compare::CompareOp;
use super::prepared::PreparedSchedule;
use super::runner::Runner;
use super::view::View;
use crate::device::{block_on, map_in_parallel};
use crate::memory::{Allocation, Memory};
use crate::queue::PassGrouping;
use crate::{Error, Result};
use std::time::{Duration, Instant};
use wgsure_plan::{Op, Plan, Scalars, Schedule, Task, TensorDesc, Trial, TrialData, Tuning};

/// The default kernel is held to the formula at this many outputs, and at the last.
const FORMULA_SAMPLES: usize = 64;
/// An idle GPU lowers its clock, and takes a while to raise it.
const WARM_UP: Duration = Duration::from_millis(200);
/// A timing repeats a kernel until it has taken about this many seconds, or has run [`MAX_RUNS`]
/// times.
const TIMED_SECONDS: f64 = 1e-3;
const MAX_RUNS: f64 = 50.0;
const ROUNDS: usize = 3;
/// A smaller gain over the default is taken for noise.
const LEAST_GAIN: f64 = 1.02;

/// Returns the fastest of `tunings` that is right. The first of them is the default.
pub fn fastest<'t, O: Op>(
    runner: &Runner,
    task: &Task<O>,
    trial: &Trial,
    tunings: &'t [Tuning<O::Params>],
) -> Result<&'t Tuning<O::Params>> {
    let plans = distinct_plans(runner, task, tunings)?;
    if plans.len() == 1 {
        return Ok(&tunings[0]);
    }
    let bench = Bench::new(runner, task, &trial.scalars)?;
    let mut prepared = bench.prepare_all(&plans)?.into_iter();
    let default = prepared.next().expect("the default is among the plans")?;
    let trusted = bench.trusted_result(&default, trial)?;
    if bench.compare(&default, &trusted).is_err() {
        return Err(Error::Device(format!(
            "two runs of {task:?} disagree; run `wgsure verify`"
        )));
    }

    let mut entrants = vec![Entrant::new(&tunings[0], default)];
    for (candidate, schedule) in plans[1..].iter().zip(prepared) {
        let tuning = candidate.tuning;
        match schedule.and_then(|schedule| bench.compare(&schedule, &trusted).map(|()| schedule)) {
            Ok(schedule) => entrants.push(Entrant::new(tuning, schedule)),
            Err(error @ Error::Element { .. }) => {
                log::warn!("{task:?}: {tuning:?} is wrong: {error}")
            }
            Err(error) => log::debug!("{task:?}: {tuning:?} is left out: {error}"),
        }
    }
    bench.time_all(&mut entrants)?;

    let mut best = &entrants[0];
    let mut time_to_beat = best.seconds / LEAST_GAIN;
    for entrant in &entrants {
        log::info!(
            "{task:?}: {:.1} µs with {:?}",
            entrant.seconds * 1e6,
            entrant.tuning
        );
        if entrant.seconds < time_to_beat {
            best = entrant;
            time_to_beat = entrant.seconds;
        }
    }
    Ok(best.tuning)
}

struct Candidate<'t, P> {
    tuning: &'t Tuning<P>,
    plan: Plan,
}

/// A candidate that has given the right result.
struct Entrant<'t, P> {
    tuning: &'t Tuning<P>,
    schedule: PreparedSchedule,
    /// Its best time so far.
    seconds: f64,
}

impl<'t, P> Entrant<'t, P> {
    fn new(tuning: &'t Tuning<P>, schedule: PreparedSchedule) -> Self {
        let seconds = f64::INFINITY;
        Self {
            tuning,
            schedule,
            seconds,
        }
    }
}

/// Plans each of `tunings`, and keeps the first of those that give the same plan.
fn distinct_plans<'t, O: Op>(
    runner: &Runner,
    task: &Task<O>,
    tunings: &'t [Tuning<O::Params>],
) -> Result<Vec<Candidate<'t, O::Params>>> {
    let mut candidates: Vec<Candidate<'t, O::Params>> = Vec::new();
    for tuning in tunings {
        let plan = task.plan(runner.profile(), tuning)?;
        if candidates.iter().all(|other| other.plan != plan) {
            candidates.push(Candidate { tuning, plan });
        }
    }
    Ok(candidates)
}

/// Mixes the bits of `index`, so that neighbours have nothing in common.
fn scrambled(index: usize) -> usize {
    let mixed = (index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as usize
}

type Buffer<'a> = Allocation<&'a Memory>;

/// The made-up operands of one task.
struct Bench<'a, O> {
    runner: &'a Runner,
    task: &'a Task<O>,
    scalars: &'a Scalars,
    values: Vec<f32>,
    /// It holds `values`, and each input is a prefix of it.
    inputs: Buffer<'a>,
    result: Buffer<'a>,
    comparison: PreparedSchedule,
}

impl<'a, O: Op> Bench<'a, O> {
    fn new(runner: &'a Runner, task: &'a Task<O>, scalars: &'a Scalars) -> Result<Self> {
        let count = task.inputs.iter().map(TensorDesc::span).max().unwrap_or(0);
        let value = |index| [-2.0, -1.0, 1.0, 2.0][scrambled(index) % 4];
        let values: Vec<f32> = (0..count).map(value).collect();
        let memory: &Memory = runner.memory();
        let comparison = Schedule::new(&CompareOp, &task.outputs, runner.profile())?;
        Ok(Self {
            runner,
            task,
            scalars,
            inputs: Allocation::holding(memory, bytemuck::cast_slice(&values))?,
            values,
            result: Allocation::holding(memory, bytemuck::cast_slice(&spoilt(task)))?,
            comparison: runner.prepare(comparison)?,
        })
    }

    fn memory(&self) -> &'a Memory {
        self.runner.memory()
    }

    fn view<'v>(&'v self, buffer: &'v Buffer<'_>, desc: &'v TensorDesc) -> View<'v> {
        View::new(self.memory(), buffer.prefix(desc.span_bytes()), desc)
    }

    fn as_output<'v>(&'v self, buffer: &'v Buffer<'_>) -> [View<'v>; 1] {
        [self.view(buffer, &self.task.outputs[0])]
    }

    fn run(&self, schedule: &PreparedSchedule, output: &Buffer<'_>) -> Result<()> {
        let inputs: Vec<View<'_>> = self
            .task
            .inputs
            .iter()
            .map(|desc| self.view(&self.inputs, desc))
            .collect();
        self.runner
            .record(schedule, &inputs, &self.as_output(output), self.scalars)
    }

    /// Prepares each candidate and runs it once, on several threads, since proofs and pipelines
    /// take most of a trial's time.
    fn prepare_all(
        &self,
        candidates: &[Candidate<'_, O::Params>],
    ) -> Result<Vec<Result<PreparedSchedule>>> {
        let discarded =
            Allocation::uninitialized(self.memory(), self.task.outputs[0].span_bytes())?;
        Ok(map_in_parallel(candidates, |candidate| {
            let schedule =
                Schedule::of_task(self.task, candidate.plan.clone(), self.runner.profile())?;
            let schedule = self.runner.prepare(schedule)?;
            self.run(&schedule, &discarded)?;
            Ok(schedule)
        }))
    }

    /// Returns the result of `schedule`, once some of it has been found equal to the formula's.
    fn trusted_result(&self, schedule: &PreparedSchedule, trial: &Trial) -> Result<Buffer<'a>> {
        let trusted = Allocation::holding(self.memory(), bytemuck::cast_slice(&spoilt(self.task)))?;
        self.run(schedule, &trusted)?;
        let actual: Vec<f32> = block_on(trusted.read(self.task.outputs[0].span_bytes()))?;
        let data = TrialData {
            values: &self.values,
            old_output: CompareOp::SPOILT,
        };
        let samples = (0..FORMULA_SAMPLES).map(|sample| scrambled(sample) % actual.len());
        for index in samples.chain([actual.len() - 1]) {
            let expected = (trial.formula)(index, &data);
            if actual[index] != expected as f32 {
                return Err(Error::Device(format!(
                    "it gives {} for element {index} of {:?}, not {expected}; run `wgsure verify`",
                    actual[index], self.task
                )));
            }
        }
        Ok(trusted)
    }

    /// Fails unless `schedule` gives exactly the `trusted` result.
    fn compare(&self, schedule: &PreparedSchedule, trusted: &Buffer<'_>) -> Result<()> {
        let outcome = self.run_and_compare(schedule, trusted);
        if outcome.is_err() {
            // An upload clears the deferred error, which would otherwise be laid to the next
            // candidate.
            self.result
                .write(bytemuck::cast_slice(&spoilt(self.task)))?;
        }
        outcome
    }

    fn run_and_compare(&self, schedule: &PreparedSchedule, trusted: &Buffer<'_>) -> Result<()> {
        self.run(schedule, &self.result)?;
        let result = self.as_output(&self.result);
        self.runner.record(
            &self.comparison,
            &self.as_output(trusted),
            &result,
            &Scalars::new(),
        )?;
        // The comparison's error covers the whole result, and surfaces when any element of it is
        // read.
        let _first: Vec<f32> = block_on(self.result.read(size_of::<f32>() as u64))?;
        Ok(())
    }

    /// Times the entrants in rounds, so that a change of the clock falls on all of them.
    fn time_all(&self, entrants: &mut [Entrant<'_, O::Params>]) -> Result<()> {
        let start = Instant::now();
        let mut runs = 1;
        while start.elapsed() < WARM_UP && !self.memory().device().info().is_software {
            let seconds = self.seconds(&entrants[0].schedule, runs)?;
            runs = (TIMED_SECONDS / seconds).clamp(1.0, MAX_RUNS) as u32;
        }
        for _ in 0..ROUNDS {
            for entrant in &mut *entrants {
                entrant.seconds = entrant.seconds.min(self.seconds(&entrant.schedule, runs)?);
            }
        }
        Ok(())
    }

    /// Returns the GPU time of one run, as the mean of `runs`.
    fn seconds(&self, schedule: &PreparedSchedule, runs: u32) -> Result<f64> {
        let work = || (0..runs).try_for_each(|_| self.run(schedule, &self.result));
        let timed = self
            .memory()
            .queue()
            .time_passes(PassGrouping::Shared, work)?;
        let total: Duration = timed.passes.iter().map(|pass| pass.time).sum();
        Ok(total.as_secs_f64() / f64::from(runs))
    }
}

/// Returns what the output holds before a candidate runs.
fn spoilt<O>(task: &Task<O>) -> Vec<f32> {
    vec![CompareOp::SPOILT; task.outputs[0].len()]
}
