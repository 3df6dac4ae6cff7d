//! Proves that every index is in range, by one question to the solver for each.
//!
//! # Soundness
//!
//! The trace has every index whose range alone does not settle it, with its path condition. The
//! ids, the iteration numbers and all that the launch leaves open are free in the question, so
//! "never" covers every invocation in every iteration. A lint knows no length of a runtime-sized
//! array and no size of a texture; it passes over those indices, says so, and does not claim the fact.

use super::attempt::Purpose;
use super::prover::{Prover, Topic};
use crate::Kind;
use crate::exec::Index;
use crate::solve::Answer;
use crate::term::Cond;
use rustc_hash::FxHashSet;

/// All that decides the answer about one index. Two indices that agree in it need one question.
#[derive(PartialEq, Eq, Hash)]
struct Question {
    in_range: Cond,
    path_condition: Cond,
    facts: Cond,
    innermost_loop: Option<usize>,
}

impl Prover<'_> {
    /// Examines the indices, and returns whether all of them are proved in range.
    pub(super) fn prove_indices(&mut self, purpose: Purpose) -> bool {
        let mut all_in_range = true;
        let mut proved = FxHashSet::default();
        for (at, index) in self.trace.indices.iter().enumerate() {
            if index.runtime_sized && self.is_lint() {
                all_in_range = false;
                continue;
            }
            if purpose == Purpose::FactsOnly && !all_in_range {
                break;
            }
            let context = index.context;
            let question = Question {
                in_range: index.in_range,
                path_condition: context.path_condition,
                facts: context.facts,
                innermost_loop: context.inside,
            };
            if proved.contains(&question) {
                continue;
            }
            let mut topic = Topic::at(Kind::OutOfBounds, Some(index.variable.clone()), index.span);
            if !self.is_open(&topic) {
                continue;
            }
            let mut answer = self.ask_about_index(index);
            if matches!(answer, Answer::Never) {
                proved.insert(question);
                continue;
            }
            all_in_range = false;
            if index.is_selected && purpose == Purpose::Verdict {
                match self.ask_if_kept(at) {
                    Answer::Never => topic.is_discarded = true,
                    // A load that strays and is kept makes the better witness.
                    kept @ Answer::Possible(_) => answer = kept,
                    Answer::Unknown => {}
                }
            }
            if self.is_open(&topic) {
                let reached = self.trace.reached(&mut self.terms, context);
                let cause = [!index.in_range, context.path_condition, reached];
                let candidate = self.candidate(answer, &cause, &[self.trace.ids]);
                self.leave_unproved(topic, candidate);
            }
        }
        all_in_range
    }

    /// Asks whether an index can be out of range.
    fn ask_about_index(&mut self, index: &Index) -> Answer {
        let mut context = index.context;
        if self.rules_out_by_cases(context, !index.in_range, Self::refutes) {
            return Answer::Never;
        }
        let bounds = self.claims_are_bounded(&[index.in_range]);
        context.facts = self.terms.and(context.facts, bounds);
        self.ask(context, !index.in_range)
    }

    /// Asks whether a `select` can keep the value of a load, when the index at `at` is out of range.
    fn ask_if_kept(&mut self, at: usize) -> Answer {
        let strays = !self.trace.indices[at].in_range;
        self.terms.budget.charge(self.trace.selections.len() as u64);
        for selection in self
            .trace
            .selections
            .iter()
            .filter(|selection| selection.indices.contains(&at))
        {
            let is_kept = self.terms.and(strays, selection.keeps);
            match self.ask(selection.context, is_kept) {
                Answer::Never => {}
                other => return other,
            }
        }
        Answer::Never
    }
}
