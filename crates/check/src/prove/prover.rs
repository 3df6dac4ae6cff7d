//! Puts obligations to the solver, and keeps those that stay unproved.
//!
//! The method is refutation: the solver is asked whether an obligation can fail where control
//! reaches it, and only [`Answer::Never`] counts as a proof.
//!
//! # Soundness
//!
//! A question may be skipped in two cases. Either its topic is unproved already, and so will have
//! a finding; or the prover [is exhausted](Prover::is_exhausted), and then the attempt ends in a
//! `limit` finding and proves nothing.

use super::atomic_counters::CounterCache;
use super::candidate::Candidate;
use super::enumeration::AccessorCache;
use super::general::Generalising;
use crate::Kind;
use crate::exec::{Context, Trace};
use crate::inputs::Inputs;
use crate::ir::KernelIr;
use crate::solve::{self, Answer};
use crate::term::{Cond, Terms};
use naga::Span;

/// The work of passing over one access of the trace, in a search for others.
pub const SCAN_WORK: u64 = 8;
/// The work of setting up a question, or of finding that none is needed.
const TOPIC_WORK: u64 = 100;
/// The candidates that are kept for one topic. Each unrolled copy of a statement can give one.
const MAX_CANDIDATES: usize = 3;
/// The number of unproved obligations at which an attempt gives up.
pub const MAX_UNPROVED: usize = 100;

/// What an obligation is about, in terms of the source. Unrolled copies of a statement share one.
#[derive(PartialEq)]
pub struct Topic {
    pub kind: Kind,
    pub variable: Option<String>,
    /// The index, the barrier, the second access of a pair, or the loop that must end.
    pub span: Span,
    /// The first access of a pair, or the barrier after the loop. Otherwise it equals `span`.
    pub related_span: Span,
    /// Whether it is an index of a load whose value is discarded whenever it is out of range.
    pub is_discarded: bool,
}

impl Topic {
    /// Returns the topic of an obligation that concerns one place.
    pub fn at(kind: Kind, variable: Option<String>, span: Span) -> Self {
        Self {
            kind,
            variable,
            span,
            related_span: span,
            is_discarded: false,
        }
    }

    pub fn has_two_places(&self) -> bool {
        self.span != self.related_span
    }
}

/// An obligation that the solver did not prove, with at least one guess at how it fails.
pub struct UnprovedObligation {
    pub topic: Topic,
    pub candidates: Vec<Candidate>,
}

/// The state of the proofs about one trace. Each kind of obligation adds its methods in its module.
pub struct Prover<'a> {
    pub ir: &'a KernelIr,
    pub inputs: &'a Inputs,
    pub trace: &'a Trace,
    pub subgroup_size: u32,
    pub terms: Terms,
    pub accessors: AccessorCache,
    pub counters: CounterCache,
    /// Whether the strategy has havocked the variable of this name.
    pub is_havocked: &'a dyn Fn(&str) -> bool,
    pub unproved: Vec<UnprovedObligation>,
    pub general: Option<Generalising<'a>>,
}

impl Prover<'_> {
    /// Returns whether the launch lacks workgroup counts.
    pub fn is_lint(&self) -> bool {
        self.inputs.workgroups.is_none()
    }

    /// Returns whether the prover has given up. From then on obligations go unexamined, and the
    /// attempt proves nothing.
    pub fn is_exhausted(&self) -> bool {
        // A general proof is of no use once anything is unproved.
        let most_unproved = if self.general.is_some() {
            1
        } else {
            MAX_UNPROVED
        };
        self.terms.budget.is_spent() || self.unproved.len() >= most_unproved
    }

    /// Asks whether `failure` can hold for an invocation that is at `context`.
    pub fn ask(&mut self, context: Context, failure: Cond) -> Answer {
        let facts = self.trace.facts(&mut self.terms, context);
        solve::ask(&mut self.terms, &[failure, context.path_condition], facts)
    }

    /// Returns whether `failure` is proved never to hold at `context`.
    pub fn refutes(&mut self, context: Context, failure: Cond) -> bool {
        matches!(self.ask(context, failure), Answer::Never)
    }

    /// Returns whether another question on `topic` could add anything.
    pub fn is_open(&self, topic: &Topic) -> bool {
        let name_bytes = topic.variable.as_ref().map_or(0, String::len);
        let comparison_work = 4 + name_bytes / 16;
        let search_work = comparison_work * (1 + self.unproved.len());
        self.terms.budget.charge(TOPIC_WORK + search_work as u64);

        let has_enough_candidates = |obligation: &UnprovedObligation| {
            obligation.topic == *topic && obligation.candidates.len() == MAX_CANDIDATES
        };
        !self.is_exhausted() && !self.unproved.iter().any(has_enough_candidates)
    }

    /// Records that an obligation on `topic` is unproved, and that `candidate` may break it.
    pub fn leave_unproved(&mut self, topic: Topic, candidate: Candidate) {
        // What was worked out as the budget ran out means nothing, and the attempt is given up.
        if self.terms.budget.is_spent() {
            return;
        }
        match self.unproved.iter_mut().find(|known| known.topic == topic) {
            Some(known) => known.candidates.push(candidate),
            None => self.unproved.push(UnprovedObligation {
                topic,
                candidates: vec![candidate],
            }),
        }
    }
}
