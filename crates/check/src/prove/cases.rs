//! Splits a question into one for each iteration of a short loop.
//!
//! An iteration may pick an element of a local array, such as one of the places that an invocation
//! loads from. The summary of the loop then holds a choice among all the elements, both in an index
//! and in its guard. In any one iteration that choice is gone.
//!
//! # Soundness
//!
//! The cases cover every value of the iteration's number, so what holds in none of them never holds.

use super::prover::Prover;
use crate::exec::Context;
use crate::term::{AtomKind, Cond, Subst};

const MAX_CASES: i128 = 16;

impl Prover<'_> {
    /// Returns whether `rules_out` excludes `failure` in each iteration of the innermost loop at
    /// `context`. It tries only if that loop is short, and `failure` chooses by its iteration.
    pub(super) fn rules_out_by_cases(
        &mut self,
        context: Context,
        failure: Cond,
        rules_out: impl Fn(&mut Self, Context, Cond) -> bool,
    ) -> bool {
        let Some(inside) = context.inside else {
            return false;
        };
        let iteration = self.trace.loops[inside].iteration;
        let numbers = self.terms.range(iteration);
        if numbers.width() >= MAX_CASES {
            return false;
        }
        let mut has_choice = false;
        self.terms.walk(&[], &[failure], |atom| {
            if let AtomKind::Ite(cond, ..) = *self.terms.kind(atom) {
                has_choice |= self.terms.cond_deps(cond) == self.terms.deps(iteration);
            }
            !has_choice
        });
        if !has_choice {
            return false;
        }
        let facts = self.trace.facts(&mut self.terms, context);
        (numbers.lo..=numbers.hi).all(|number| {
            let number = self.terms.constant(number);
            let mut subst = Subst::new(&self.terms, [(iteration, number)]);
            let there = Context {
                path_condition: subst.cond(&mut self.terms, context.path_condition),
                facts: subst.cond(&mut self.terms, facts),
                inside: None,
            };
            let failure = subst.cond(&mut self.terms, failure);
            rules_out(self, there, failure)
        })
    }
}
