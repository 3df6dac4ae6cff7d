//! One symbolic run, and the proofs that follow from it.

use super::candidate::Candidate;
use super::census::KeptVisitors;
use super::twin::Twin;
use crate::exec::{self, Context, StoredRanges, Strategy, Subgroups, TooBig, Trace};
use crate::inputs::Inputs;
use crate::program::Program;
use crate::solve::{Answer, Solver};
use crate::term::{Cond, Deps, Terms};
use crate::{Facts, Kernel, Kind};
use naga::Span;
use rustc_hash::FxHashSet;

/// Rows that the solver may process in one attempt: a second or two.
const SOLVER_WORK: u64 = 5_000_000;
/// Unrolled copies of one statement each give a candidate; this many are kept.
const MAX_CANDIDATES: usize = 3;
const MAX_DOUBTS: usize = 100;

pub struct Attempt {
    pub subgroups: Subgroups,
    pub doubts: Vec<Doubt>,
    pub not_covered: Vec<(Span, &'static str)>,
    /// Whether some of `not_covered` is for want of knowing who is in a subgroup.
    pub subgroups_disagree: bool,
    pub too_big: Option<TooBig>,
    /// They hold if there are no doubts, or if the strategy distrusted every variable.
    pub facts: Facts,
    /// `None` if the run did not finish.
    pub stored: Option<StoredRanges>,
}

/// A property that was not proved.
pub struct Doubt {
    pub topic: Topic,
    pub candidates: Vec<Candidate>,
}

#[derive(PartialEq)]
pub struct Topic {
    pub kind: Kind,
    pub variable: Option<String>,
    /// The same span twice, unless it is a race between two statements.
    pub spans: [Span; 2],
}

pub struct Prover<'a> {
    pub program: &'a Program,
    pub inputs: &'a Inputs,
    pub trace: &'a Trace,
    pub subgroup_size: u32,
    pub terms: Terms,
    pub solver: Solver,
    pub visitors: KeptVisitors,
    pub doubts: Vec<Doubt>,
}

impl Attempt {
    /// Without `judge`, only the facts are wanted.
    pub fn run(kernel: &Kernel, inputs: &Inputs, strategy: Strategy, judge: bool) -> Self {
        let (program, subgroups) = (&kernel.program, strategy.subgroups);
        let mut attempt = Self {
            subgroups,
            doubts: Vec::new(),
            not_covered: Vec::new(),
            subgroups_disagree: false,
            too_big: None,
            facts: Facts::default(),
            stored: None,
        };
        let (mut terms, mut solver) = (Terms::new(), Solver::new(SOLVER_WORK));
        let trace = match exec::run(program, inputs, strategy, &mut terms, &mut solver) {
            Ok(trace) => trace,
            Err(too_big) => return Self { too_big: Some(too_big), ..attempt },
        };
        let mut prover = Prover {
            program,
            inputs,
            trace: &trace,
            subgroup_size: strategy.subgroup_size,
            terms,
            solver,
            visitors: KeptVisitors::default(),
            doubts: Vec::new(),
        };
        let indices_in_range = prover.indices(judge);
        if judge {
            prover.barriers();
            prover.races();
        }
        let disagreements = prover.disagreements();
        attempt.subgroups_disagree = !disagreements.is_empty();
        let not_covered = [&trace.not_covered[..], &disagreements].concat();
        if prover.is_exhausted() {
            attempt.too_big = Some(TooBig(
                Span::UNDEFINED,
                "proving the shader takes more work than the checker allows itself".into(),
            ));
        } else if not_covered.is_empty() {
            attempt.facts = Facts {
                max_loop_turns: trace.turns,
                indices_in_range,
                divisions_safe: trace
                    .bad_divisions
                    .iter()
                    .all(|&(context, bad)| matches!(prover.ask(context, bad), Answer::Never)),
                workgroup_memory_written: !program.globals.iter().any(|global| global.is_used && global.is_workgroup())
                    || judge && prover.doubts.is_empty() && prover.writes_before_reading(),
            };
        }
        let mut seen = FxHashSet::default();
        attempt.not_covered =
            not_covered.into_iter().filter(|(span, _)| seen.insert(span.to_range())).take(MAX_DOUBTS).collect();
        Self { doubts: prover.doubts, stored: Some(trace.stored.clone()), ..attempt }
    }
}

impl Prover<'_> {
    /// Once this is true, properties go unexamined, and the attempt proves nothing.
    pub fn is_exhausted(&self) -> bool {
        self.solver.is_spent() || self.doubts.len() >= MAX_DOUBTS
    }

    pub fn ask(&mut self, context: Context, bad: Cond) -> Answer {
        let facts = self.trace.facts(&mut self.terms, context);
        self.solver.ask(&mut self.terms, &[bad, context.guard], facts)
    }

    /// Whether another question on `topic` could add anything.
    pub fn is_open(&self, topic: &Topic) -> bool {
        !self.is_exhausted()
            && !self.doubts.iter().any(|doubt| doubt.topic == *topic && doubt.candidates.len() == MAX_CANDIDATES)
    }

    pub fn doubt(&mut self, topic: Topic, candidate: Candidate) {
        match self.doubts.iter_mut().find(|doubt| doubt.topic == topic) {
            Some(doubt) => doubt.candidates.push(candidate),
            None => self.doubts.push(Doubt { topic, candidates: vec![candidate] }),
        }
    }

    /// Whether every index is proved in range.
    fn indices(&mut self, judge: bool) -> bool {
        let mut all_in_range = true;
        let mut asked = FxHashSet::default();
        for index in &self.trace.indices {
            let context = index.context;
            if index.runtime_sized && self.inputs.workgroups.is_none() {
                all_in_range = false;
                continue;
            }
            if asked.contains(&(index.in_range, context.guard, context.facts, context.inside))
                || !judge && !all_in_range
            {
                continue;
            }
            let topic =
                Topic { kind: Kind::OutOfBounds, variable: Some(index.variable.clone()), spans: [index.span; 2] };
            if !self.is_open(&topic) {
                continue;
            }
            match self.ask(context, !index.in_range) {
                Answer::Never => drop(asked.insert((index.in_range, context.guard, context.facts, context.inside))),
                answer => {
                    all_in_range = false;
                    let failure = [!index.in_range, context.guard, self.trace.reached(&mut self.terms, context)];
                    let candidate = self.candidate(answer, &failure, &[self.trace.ids]);
                    self.doubt(topic, candidate);
                }
            }
        }
        all_in_range
    }

    /// Two invocations of a workgroup, in the same turn of every loop, must agree on each guard.
    fn barriers(&mut self) {
        let mut twin = None;
        for meeting in self.trace.meetings.iter() {
            let (context, topic) =
                (meeting.context, Topic { kind: Kind::DivergentBarrier, variable: None, spans: [meeting.span; 2] });
            if !self.terms.cond_deps(context.guard).meets(Deps::LANE) || !self.is_open(&topic) {
                continue;
            }
            let twin = twin.get_or_insert_with(|| Twin::new(self, Deps::LANE));
            let absent = !twin.subst.cond(&mut self.terms, context.guard);
            let stays_away = self.terms.and(absent, twin.is_another);
            match self.ask(context, stays_away) {
                Answer::Never => {}
                answer => {
                    let failure = [absent, context.guard, self.trace.reached(&mut self.terms, context)];
                    let candidate = self.candidate(answer, &failure, &[self.trace.ids, twin.ids]);
                    self.doubt(topic, candidate);
                }
            }
        }
    }
}
