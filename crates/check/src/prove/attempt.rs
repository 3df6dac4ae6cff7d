//! One symbolic run, and the proofs that follow from it.

use super::barriers::LoopCaveats;
use super::candidate::Candidate;
use super::census::KeptVisitors;
use crate::budget::Budget;
use crate::exec::{self, Arithmetic, Context, StoredRanges, Strategy, Subgroups, TooBig, Trace};
use crate::inputs::Inputs;
use crate::program::Program;
use crate::solve::{self, Answer};
use crate::term::{Cond, Terms};
use crate::{Facts, Kernel, Kind};
use naga::Span;
use rustc_hash::FxHashSet;
use std::rc::Rc;

/// An attempt leaves the last quarter of the budget for replaying its doubts.
const BUDGET_QUARTERS: u64 = 3;
/// The work of setting up a question, or of finding that none is needed.
const TOPIC_WORK: u64 = 100;
/// Unrolled copies of one statement each give a candidate; this many are kept.
const MAX_CANDIDATES: usize = 3;
const MAX_DOUBTS: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Verdict,
    FactsOnly,
}

pub struct Attempt {
    pub subgroups: Subgroups,
    pub doubts: Vec<Doubt>,
    pub not_covered: Vec<(Span, &'static str)>,
    /// Whether some of `not_covered` is for want of knowing who is in a subgroup.
    pub subgroups_disagree: bool,
    pub too_big: Option<TooBig>,
    /// Whether the run took WGSL's word for an operation that a back end may do otherwise.
    pub may_depart_from_wgsl: bool,
    pub loops: LoopCaveats,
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
    /// The same span twice, unless it is a race between two statements, or a barrier and a loop before it.
    pub spans: [Span; 2],
}

pub struct Prover<'a> {
    pub program: &'a Program,
    pub inputs: &'a Inputs,
    pub trace: &'a Trace,
    pub subgroup_size: u32,
    pub terms: Terms,
    pub visitors: KeptVisitors,
    pub doubts: Vec<Doubt>,
}

impl Attempt {
    pub fn run(
        kernel: &Kernel,
        inputs: &Inputs,
        strategy: Strategy,
        purpose: Purpose,
        budget: &Budget,
    ) -> Self {
        let share = Rc::new(budget.share(BUDGET_QUARTERS));
        let mut attempt = Self {
            subgroups: strategy.subgroups,
            doubts: Vec::new(),
            not_covered: Vec::new(),
            subgroups_disagree: false,
            too_big: None,
            may_depart_from_wgsl: false,
            loops: LoopCaveats::default(),
            facts: Facts::default(),
            stored: None,
        };
        let mut terms = Terms::new(share.clone());
        match exec::run(&kernel.program, inputs, strategy, &mut terms) {
            Ok(trace) => {
                let prover = Prover {
                    program: &kernel.program,
                    inputs,
                    trace: &trace,
                    subgroup_size: strategy.subgroup_size,
                    terms,
                    visitors: KeptVisitors::default(),
                    doubts: Vec::new(),
                };
                attempt.prove(prover, strategy.arithmetic, purpose);
                attempt.stored = Some(trace.stored);
            }
            Err(too_big) => attempt.too_big = Some(too_big),
        }
        budget.settle(&share);
        attempt
    }

    fn prove(&mut self, mut prover: Prover, arithmetic: Arithmetic, purpose: Purpose) {
        let trace = prover.trace;
        let indices_in_range = prover.indices(purpose);
        if purpose == Purpose::Verdict {
            prover.barriers();
            let barriers_may_diverge = prover
                .doubts
                .iter()
                .any(|doubt| doubt.topic.kind == Kind::DivergentBarrier);
            self.loops = prover.loops_before_barriers();
            prover.races(barriers_may_diverge);
        }
        let disagreements = prover.disagreements();
        self.subgroups_disagree = !disagreements.is_empty();
        let mut seen = FxHashSet::default();
        let not_covered = trace
            .not_covered
            .iter()
            .chain(&disagreements)
            .filter(|(span, _)| seen.insert(span.to_range()));
        self.not_covered = not_covered.copied().take(MAX_DOUBTS).collect();

        if prover.is_exhausted() {
            let limit = "proving the shader takes more work than the checker allows itself";
            self.too_big = Some(TooBig(Span::UNDEFINED, limit.into()));
        } else {
            // If the budget runs out from here on, the verdict stands, and each answer is the cautious one.
            self.may_depart_from_wgsl =
                arithmetic == Arithmetic::Wgsl && !prover.refutes_all(&trace.departures);
            if self.not_covered.is_empty() {
                let has_workgroup_memory = prover
                    .program
                    .globals
                    .iter()
                    .any(|global| global.is_used && global.is_workgroup());
                let has_no_race = purpose == Purpose::Verdict && prover.doubts.is_empty();
                self.facts = Facts {
                    max_loop_turns: trace.turns,
                    indices_in_range,
                    divisions_safe: prover.refutes_all(&trace.bad_divisions),
                    workgroup_memory_written: !has_workgroup_memory
                        || has_no_race && prover.writes_before_reading() && !prover.is_exhausted(),
                };
            }
        }
        self.doubts = prover.doubts;
    }
}

impl Prover<'_> {
    /// Once this is true, properties go unexamined, and the attempt proves nothing.
    pub fn is_exhausted(&self) -> bool {
        self.terms.budget.is_spent() || self.doubts.len() >= MAX_DOUBTS
    }

    pub fn ask(&mut self, context: Context, bad: Cond) -> Answer {
        let facts = self.trace.facts(&mut self.terms, context);
        solve::ask(&mut self.terms, &[bad, context.guard], facts)
    }

    fn refutes_all(&mut self, cases: &[(Context, Cond)]) -> bool {
        cases
            .iter()
            .all(|&(context, bad)| matches!(self.ask(context, bad), Answer::Never))
    }

    /// Whether another question on `topic` could add anything.
    pub fn is_open(&self, topic: &Topic) -> bool {
        let name_bytes = topic.variable.as_ref().map_or(0, String::len);
        self.terms
            .budget
            .charge(TOPIC_WORK + ((4 + name_bytes / 16) * (1 + self.doubts.len())) as u64);
        !self.is_exhausted()
            && !self
                .doubts
                .iter()
                .any(|doubt| doubt.topic == *topic && doubt.candidates.len() == MAX_CANDIDATES)
    }

    pub fn doubt(&mut self, topic: Topic, candidate: Candidate) {
        // What was worked out as the budget ran out means nothing, and the attempt is given up anyway.
        if self.terms.budget.is_spent() {
            return;
        }
        match self.doubts.iter_mut().find(|doubt| doubt.topic == topic) {
            Some(doubt) => doubt.candidates.push(candidate),
            None => self.doubts.push(Doubt {
                topic,
                candidates: vec![candidate],
            }),
        }
    }

    /// Whether every index is proved in range.
    fn indices(&mut self, purpose: Purpose) -> bool {
        let mut all_in_range = true;
        let mut asked = FxHashSet::default();
        for index in &self.trace.indices {
            let context = index.context;
            if index.runtime_sized && self.inputs.workgroups.is_none() {
                all_in_range = false;
                continue;
            }
            if asked.contains(&(index.in_range, context.guard, context.facts, context.inside))
                || purpose == Purpose::FactsOnly && !all_in_range
            {
                continue;
            }
            let topic = Topic {
                kind: Kind::OutOfBounds,
                variable: Some(index.variable.clone()),
                spans: [index.span; 2],
            };
            if !self.is_open(&topic) {
                continue;
            }
            match self.ask(context, !index.in_range) {
                Answer::Never => drop(asked.insert((
                    index.in_range,
                    context.guard,
                    context.facts,
                    context.inside,
                ))),
                answer => {
                    all_in_range = false;
                    let failure = [
                        !index.in_range,
                        context.guard,
                        self.trace.reached(&mut self.terms, context),
                    ];
                    let candidate = self.candidate(answer, &failure, &[self.trace.ids]);
                    self.doubt(topic, candidate);
                }
            }
        }
        all_in_range
    }
}
