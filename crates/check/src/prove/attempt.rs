//! One symbolic run, and the proofs that follow from it.

use super::barriers::LoopCaveats;
use super::candidate::Candidate;
use super::enumeration::AccessorCache;
use crate::budget::Budget;
use crate::exec::{self, Arithmetic, Context, StoredRanges, Strategy, Subgroups, TooBig, Trace};
use crate::inputs::Inputs;
use crate::ir::KernelIr;
use crate::solve::{self, Answer};
use crate::term::{Cond, Terms};
use crate::{Facts, Kernel, Kind};
use naga::Span;
use rustc_hash::FxHashSet;
use std::rc::Rc;

/// An attempt leaves the last quarter of the budget for replaying its unproved obligations.
const BUDGET_QUARTERS: u64 = 3;
/// The work of setting up a question, or of finding that none is needed.
const TOPIC_WORK: u64 = 100;
/// Unrolled copies of one statement each give a candidate; this many are kept.
const MAX_CANDIDATES: usize = 3;
const MAX_UNPROVED: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Verdict,
    FactsOnly,
}

pub struct Attempt {
    pub subgroups: Subgroups,
    pub unproved: Vec<UnprovedObligation>,
    pub not_covered: Vec<(Span, &'static str)>,
    /// Whether some of `not_covered` is for want of knowing who is in a subgroup.
    pub subgroups_may_diverge: bool,
    pub too_big: Option<TooBig>,
    /// Whether the run took WGSL's word for an operation that a back end may do otherwise.
    pub may_depart_from_wgsl: bool,
    pub loops: LoopCaveats,
    /// They hold if there are no unproved obligations, or if the strategy havocked every variable.
    pub facts: Facts,
    /// `None` if the run did not finish.
    pub stored: Option<StoredRanges>,
}

/// A property that was not proved.
pub struct UnprovedObligation {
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
    pub ir: &'a KernelIr,
    pub inputs: &'a Inputs,
    pub trace: &'a Trace,
    pub subgroup_size: u32,
    pub terms: Terms,
    pub accessors: AccessorCache,
    pub unproved: Vec<UnprovedObligation>,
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
            unproved: Vec::new(),
            not_covered: Vec::new(),
            subgroups_may_diverge: false,
            too_big: None,
            may_depart_from_wgsl: false,
            loops: LoopCaveats::default(),
            facts: Facts::default(),
            stored: None,
        };
        let mut terms = Terms::new(share.clone());
        match exec::run(&kernel.ir, inputs, strategy, &mut terms) {
            Ok(trace) => {
                let prover = Prover {
                    ir: &kernel.ir,
                    inputs,
                    trace: &trace,
                    subgroup_size: strategy.subgroup_size,
                    terms,
                    accessors: AccessorCache::default(),
                    unproved: Vec::new(),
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
                .unproved
                .iter()
                .any(|obligation| obligation.topic.kind == Kind::DivergentBarrier);
            self.loops = prover.loops_before_barriers();
            prover.races(barriers_may_diverge);
        }
        let unproved_uniformity = prover.unproved_uniformity();
        self.subgroups_may_diverge = !unproved_uniformity.is_empty();
        let mut seen = FxHashSet::default();
        let not_covered = trace
            .not_covered
            .iter()
            .chain(&unproved_uniformity)
            .filter(|(span, _)| seen.insert(span.to_range()));
        self.not_covered = not_covered.copied().take(MAX_UNPROVED).collect();

        if prover.is_exhausted() {
            let limit = "proving the shader takes more work than the checker allows itself";
            self.too_big = Some(TooBig(Span::UNDEFINED, limit.into()));
        } else {
            // If the budget runs out from here on, the verdict stands, and each answer is the cautious one.
            self.may_depart_from_wgsl =
                arithmetic == Arithmetic::Wgsl && !prover.refutes_all(&trace.departures);
            if self.not_covered.is_empty() {
                let has_workgroup_memory = prover
                    .ir
                    .globals
                    .iter()
                    .any(|global| global.is_used && global.is_workgroup());
                let has_no_race = purpose == Purpose::Verdict && prover.unproved.is_empty();
                self.facts = Facts {
                    max_loop_turns: trace.max_iterations,
                    indices_in_range,
                    divisions_safe: prover.refutes_all(&trace.bad_divisions),
                    workgroup_memory_written: !has_workgroup_memory
                        || has_no_race && prover.writes_before_reading() && !prover.is_exhausted(),
                };
            }
        }
        self.unproved = prover.unproved;
    }
}

impl Prover<'_> {
    /// Once this is true, properties go unexamined, and the attempt proves nothing.
    pub fn is_exhausted(&self) -> bool {
        self.terms.budget.is_spent() || self.unproved.len() >= MAX_UNPROVED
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
            .charge(TOPIC_WORK + ((4 + name_bytes / 16) * (1 + self.unproved.len())) as u64);
        !self.is_exhausted()
            && !self.unproved.iter().any(|obligation| {
                obligation.topic == *topic && obligation.candidates.len() == MAX_CANDIDATES
            })
    }

    pub fn leave_unproved(&mut self, topic: Topic, candidate: Candidate) {
        // What was worked out as the budget ran out means nothing, and the attempt is given up anyway.
        if self.terms.budget.is_spent() {
            return;
        }
        match self
            .unproved
            .iter_mut()
            .find(|obligation| obligation.topic == topic)
        {
            Some(obligation) => obligation.candidates.push(candidate),
            None => self.unproved.push(UnprovedObligation {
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
                    self.leave_unproved(topic, candidate);
                }
            }
        }
        all_in_range
    }
}
