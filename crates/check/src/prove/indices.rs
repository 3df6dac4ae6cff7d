//! Proves that every index is in range, by one question to the solver for each.
//!
//! # Soundness
//!
//! The trace has every index whose range alone does not settle it, with its path condition. The
//! ids, the iteration numbers and all that the launch leaves open are free in the question, so
//! "never" covers every invocation in every iteration. A lint knows no length of a runtime-sized
//! array; it passes over those indices, says so, and does not claim the fact.

use super::attempt::Purpose;
use super::prover::{Prover, Topic};
use crate::Kind;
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
        for index in &self.trace.indices {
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
            let topic = Topic::at(Kind::OutOfBounds, Some(index.variable.clone()), index.span);
            if !self.is_open(&topic) {
                continue;
            }
            let answer = if self.rules_out_by_cases(context, !index.in_range, Self::refutes) {
                Answer::Never
            } else {
                self.ask(context, !index.in_range)
            };
            if matches!(answer, Answer::Never) {
                proved.insert(question);
                continue;
            }
            all_in_range = false;
            let reached = self.trace.reached(&mut self.terms, context);
            let cause = [!index.in_range, context.path_condition, reached];
            let candidate = self.candidate(answer, &cause, &[self.trace.ids]);
            self.leave_unproved(topic, candidate);
        }
        all_in_range
    }
}
