//! Loops and barriers: where lanes wait for each other, or fail to.

use super::number::Concrete;
use super::statement::{Active, Frame, join};
use super::{ActiveLoop, Ending, Machine, ObservedFault, RunResult, Stop};
use crate::Kind;
use naga::{Barrier, Block, Expression, Handle, Span};
use std::mem::{replace, take};

/// From this iteration on, the lanes' variables are noted at each power of two, and looked for again in the
/// next few iterations.
const FIRST_SNAPSHOT: u64 = 64;
const LONGEST_CYCLE: u64 = 8;

pub struct LoopCode<'a> {
    pub body: &'a Block,
    pub continuing: &'a Block,
    pub break_if: Option<Handle<Expression>>,
    pub span: Span,
}

/// The lanes in a loop at the head of one iteration.
struct Snapshot<'a> {
    iteration: u64,
    interactions: u64,
    lanes: Vec<(usize, Vec<Concrete<'a>>)>,
}

impl<'a> Machine<'a> {
    pub(super) fn run_loop(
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
            self.retire_endless(
                &mut snapshot,
                self.loops[depth].iteration,
                code.span,
                active,
            )?;
            for &lane in active.iter() {
                self.lanes[lane].iterations += 1;
                self.log.max_loop_turns = self.log.max_loop_turns.max(self.lanes[lane].iterations);
            }
            if self.log.max_loop_turns > self.max_iterations {
                return Err(Stop(Ending::OutOfSteps));
            }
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

    /// Takes out of `active` each lane whose variables have come back to what they were, with nothing heard
    /// from another lane in between. It would go round for ever, and the others run on without it.
    fn retire_endless(
        &mut self,
        snapshot: &mut Option<Snapshot<'a>>,
        iteration: u64,
        span: Span,
        active: &mut Active,
    ) -> RunResult {
        if iteration >= FIRST_SNAPSHOT && iteration.is_power_of_two() {
            self.spend(
                active
                    .iter()
                    .map(|&lane| self.lanes[lane].slots.len() as u64)
                    .sum(),
            )?;
            let lanes = active
                .iter()
                .map(|&lane| (lane, self.lanes[lane].slots.clone()))
                .collect();
            *snapshot = Some(Snapshot {
                iteration,
                interactions: self.interactions,
                lanes,
            });
            return Ok(());
        }
        snapshot.take_if(|old| {
            iteration > old.iteration + LONGEST_CYCLE || old.interactions != self.interactions
        });
        for (lane, slots) in snapshot.iter().flat_map(|old| &old.lanes) {
            self.spend(slots.len() as u64)?;
            let repeats = slots
                .iter()
                .zip(&self.lanes[*lane].slots)
                .all(|(old, new)| old.is_unchanged(new));
            if let Some(at) = active.binary_search(lane).ok().filter(|_| repeats) {
                active.remove(at);
                self.lanes[*lane].endless_loop = Some(span);
                self.log.max_loop_turns = u64::MAX;
            }
        }
        Ok(())
    }

    pub(super) fn barrier(&mut self, barrier: Barrier, span: Span, active: &[usize]) -> RunResult {
        // It may order accesses that would otherwise look like a race.
        if barrier == Barrier::SUB_GROUP {
            return Err(Stop::UNKNOWN);
        }
        self.interactions += 1;
        if active.len() < self.running.len() {
            self.spend(self.running.len() as u64)?;
            let absent = *self
                .running
                .iter()
                .find(|lane| active.binary_search(lane).is_err())
                .ok_or(Stop::UNKNOWN)?;
            let absent = match self.lanes[absent].endless_loop {
                Some(endless_loop) => {
                    self.invocation(absent, endless_loop, "never leaves this loop")
                }
                None => self.invocation(absent, span, "does not come"),
            };
            self.diverge(ObservedFault::new(
                Kind::DivergentBarrier,
                "",
                vec![self.invocation(active[0], span, "waits here"), absent],
            ))?;
        }
        for (epoch, flag) in self
            .epochs
            .iter_mut()
            .zip([Barrier::WORK_GROUP, Barrier::STORAGE])
        {
            *epoch += u32::from(barrier.contains(flag));
        }
        Ok(())
    }

    /// The pointer of a `workgroupUniformLoad` must be the same in every lane.
    pub(super) fn require_one_address(
        &mut self,
        frame: &mut Frame<'a>,
        pointer: Handle<Expression>,
        span: Span,
        active: &[usize],
    ) -> RunResult {
        let first = self.value(frame, active[0], pointer)?.address()?;
        for &lane in &active[1..] {
            if self.value(frame, lane, pointer)?.address()? != first {
                let invocations = vec![
                    self.invocation(active[0], span, "passes one pointer"),
                    self.invocation(lane, span, OTHER_POINTER),
                ];
                return self.diverge(ObservedFault::new(Kind::DivergentBarrier, "", invocations));
            }
        }
        Ok(())
    }

    /// Where that is allowed, the run goes on as if all had come, so that it can show what else is wrong.
    fn diverge(&mut self, observed: ObservedFault) -> RunResult {
        self.observe(observed)?;
        if self.setup.passes_divergent_barriers {
            Ok(())
        } else {
            Err(Stop(Ending::Fault))
        }
    }
}

/// What the second invocation does at a `workgroupUniformLoad` whose pointer is not uniform.
pub const OTHER_POINTER: &str = "passes another";
