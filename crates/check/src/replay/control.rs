//! Loops and barriers, which is where lanes wait for each other or fail to.
//!
//! In lockstep, the lanes that reach a barrier together are those whose control flow agrees up to
//! it. A running lane that is not among them took another path, returned or is stuck in a loop, so
//! the barrier really diverges. A lane is called stuck only once its state has repeated exactly.

use super::statement::{Active, Frame, join};
use super::value::Concrete;
use super::{Machine, ObservedFault, ObservedInvocation, RunResult, Stop};
use crate::Kind;
use naga::{Barrier, Block, Expression, Handle, Span};
use std::collections::BTreeMap;
use std::mem::{replace, take};

/// What the second invocation does at a `workgroupUniformLoad` whose pointer is not uniform.
pub const OTHER_POINTER: &str = "passes another";

/// From this iteration on, the lanes' variables are noted at each power of two.
const FIRST_SNAPSHOT: u64 = 64;
/// The noted values are looked for again in this many of the iterations that follow.
const LONGEST_CYCLE: u64 = 8;

/// The parts of a loop statement.
pub struct LoopCode<'a> {
    pub body: &'a Block,
    pub continuing: &'a Block,
    pub break_if: Option<Handle<Expression>>,
    pub span: Span,
}

/// A loop that is under way, with what a diagnostic needs in order to show its counters.
pub struct ActiveLoop<'a> {
    pub function: &'a naga::Function,
    pub continuing: &'a Block,
    /// The slot of the function's first local variable.
    pub first_slot: usize,
    pub iteration: u64,
}

/// The state of the lanes in a loop, at the head of one iteration.
struct Snapshot<'a> {
    iteration: u64,
    interactions: u64,
    lanes: Vec<LaneSnapshot<'a>>,
}

struct LaneSnapshot<'a> {
    lane: usize,
    slots: Vec<Concrete<'a>>,
}

impl<'a> Machine<'a> {
    /// Runs a loop until no lane is left in it. `active` then holds the lanes that broke out.
    pub fn run_loop(
        &mut self,
        frame: &mut Frame<'a>,
        code: LoopCode<'a>,
        active: &mut Active,
    ) -> RunResult {
        let outer_breaks = take(&mut frame.breaks);
        let outer_continues = take(&mut frame.continues);
        let depth = self.loops.len();
        self.loops.push(ActiveLoop {
            function: frame.body.function,
            continuing: code.continuing,
            first_slot: frame.first_slot,
            iteration: 0,
        });
        let mut snapshot = None;
        while !active.is_empty() {
            self.spend(active.len() as u64)?;
            let iteration = self.loops[depth].iteration;
            self.detect_cycles(&mut snapshot, iteration, code.span, active)?;
            self.count_iteration(active)?;

            self.block(frame, code.body, active)?;
            join(active, take(&mut frame.continues));
            self.block(frame, code.continuing, active)?;
            if let Some(condition) = code.break_if {
                let leaving = self.split(frame, condition, active)?;
                frame.breaks.extend(leaving);
            }
            self.loops[depth].iteration += 1;
        }
        self.loops.pop();
        join(active, replace(&mut frame.breaks, outer_breaks));
        frame.continues = outer_continues;
        Ok(())
    }

    fn count_iteration(&mut self, active: &[usize]) -> RunResult {
        for &lane in active {
            self.lanes[lane].iterations += 1;
            self.log.max_loop_turns = self.log.max_loop_turns.max(self.lanes[lane].iterations);
        }
        if self.log.max_loop_turns > self.max_iterations {
            return Err(Stop::OUT_OF_STEPS);
        }
        Ok(())
    }

    /// Takes out of `active` each lane whose variables have come back to what they were, with no
    /// interaction in between. Such a lane would loop for ever, and the others run on without it.
    ///
    /// This is Brent's cycle detection, cut down to short cycles.
    fn detect_cycles(
        &mut self,
        snapshot: &mut Option<Snapshot<'a>>,
        iteration: u64,
        span: Span,
        active: &mut Active,
    ) -> RunResult {
        if iteration >= FIRST_SNAPSHOT && iteration.is_power_of_two() {
            *snapshot = Some(self.take_snapshot(iteration, active)?);
            return Ok(());
        }
        let Some(old) = snapshot else {
            return Ok(());
        };
        if iteration > old.iteration + LONGEST_CYCLE || old.interactions != self.interactions {
            *snapshot = None;
            return Ok(());
        }
        for LaneSnapshot { lane, slots } in &old.lanes {
            self.spend(slots.len() as u64)?;
            let mut pairs = slots.iter().zip(&self.lanes[*lane].slots);
            let repeats = pairs.all(|(old, new)| old.is_unchanged(new));
            if repeats && let Ok(index) = active.binary_search(lane) {
                active.remove(index);
                self.lanes[*lane].endless_loop = Some(span);
                self.log.max_loop_turns = u64::MAX;
            }
        }
        Ok(())
    }

    fn take_snapshot(&mut self, iteration: u64, active: &[usize]) -> RunResult<Snapshot<'a>> {
        let slot_count: usize = active
            .iter()
            .map(|&lane| self.lanes[lane].slots.len())
            .sum();
        self.spend(slot_count as u64)?;
        let of_lane = |&lane: &usize| LaneSnapshot {
            lane,
            slots: self.lanes[lane].slots.clone(),
        };
        Ok(Snapshot {
            iteration,
            interactions: self.interactions,
            lanes: active.iter().map(of_lane).collect(),
        })
    }

    /// Runs a barrier that the lanes of `active` have reached.
    pub fn barrier(&mut self, barrier: Barrier, span: Span, active: &[usize]) -> RunResult {
        self.interactions += 1;
        if barrier == Barrier::SUB_GROUP {
            return self.subgroup_barrier(span, active);
        }
        if active.len() < self.running.len() {
            self.observe_absent_lane(span, active, &self.running.clone())?;
        }
        self.intervals.pass(barrier);
        Ok(())
    }

    fn subgroup_barrier(&mut self, span: Span, active: &[usize]) -> RunResult {
        let mut waiting: BTreeMap<u32, Active> = BTreeMap::new();
        for &lane in active {
            self.lanes[lane].subgroup_barriers += 1;
            waiting
                .entry(self.positions[lane].subgroup)
                .or_default()
                .push(lane);
        }
        for (subgroup, waiting) in waiting {
            self.spend(self.running.len() as u64 / 8)?;
            let mut members = self.running.clone();
            members.retain(|&lane| self.positions[lane].subgroup == subgroup);
            if waiting.len() < members.len() {
                self.observe_absent_lane(span, &waiting, &members)?;
            }
        }
        Ok(())
    }

    /// Observes that one of the `expected` lanes is not among the `active` ones.
    fn observe_absent_lane(
        &mut self,
        barrier: Span,
        active: &[usize],
        expected: &[usize],
    ) -> RunResult {
        self.spend(expected.len() as u64)?;
        let is_absent = |lane: &&usize| active.binary_search(lane).is_err();
        let lane = *expected.iter().find(is_absent).ok_or(Stop::UNKNOWN)?;
        let absent = match self.lanes[lane].endless_loop {
            Some(endless_loop) => self.invocation(lane, endless_loop, "never leaves this loop"),
            None => self.invocation(lane, barrier, "does not come"),
        };
        let waiting = self.invocation(active[0], barrier, "waits here");
        self.observe_divergence(vec![waiting, absent])
    }

    /// Checks that the pointer of a `workgroupUniformLoad` is the same in every lane.
    pub fn require_uniform_pointer(
        &mut self,
        frame: &mut Frame<'a>,
        pointer: Handle<Expression>,
        span: Span,
        active: &[usize],
    ) -> RunResult {
        let first_offset = self.value(frame, active[0], pointer)?.place()?.offset;
        for &lane in &active[1..] {
            let offset = self.value(frame, lane, pointer)?.place()?.offset;
            if offset != first_offset {
                return self.observe_divergence(vec![
                    self.invocation(active[0], span, "passes one pointer"),
                    self.invocation(lane, span, OTHER_POINTER),
                ]);
            }
        }
        Ok(())
    }

    /// Observes a divergent barrier. If those are allowed, the run goes on as if every lane had
    /// come, so that it can show what else is wrong.
    fn observe_divergence(&mut self, invocations: Vec<ObservedInvocation>) -> RunResult {
        self.observe(ObservedFault::new(Kind::DivergentBarrier, "", invocations))?;
        if !self.setup.passes_divergent_barriers {
            return Err(Stop::FAULT);
        }
        Ok(())
    }
}
