//! The trip count of a loop whose counter rises by a size that varies, as in
//! `for (var i = lane; i < n; i += shape.lanes)`. The solver cannot check such a count, since it
//! divides by a variable.
//!
//! # Soundness
//!
//! If the step is positive, and no counter below the end can wrap by taking it, the counter of
//! iteration `k` is exactly `first + k * step` until the test fails. Those two premises concern the
//! launch alone. They become a condition of a general proof, whether or not the loop is ever reached;
//! in any other, the step's range must show them.

use super::Executor;
use super::induction::{Carried, Form};
use super::trip_count::TripCount;
use super::value::Symbolic;
use crate::term::{BitOp, Cond, CondKind, Deps, Range, Term, WORD};

impl Executor<'_> {
    /// Returns the trip count that one of `tests` gives. They are the conditions, on the
    /// placeholders, under which the next iteration starts. Whatever the loop changes has `varies`.
    pub(super) fn trip_count_by_open_step(
        &mut self,
        carried: &mut [Carried],
        tests: Cond,
        varies: Deps,
    ) -> Option<TripCount> {
        let is_general = self.inputs.domain.is_some();
        if !is_general && !self.terms.expands_products {
            return None;
        }
        let tests = self.terms.conjuncts(tests);
        for item in carried {
            let (&Form::Linear(step), Symbolic::Int(_, false)) = (&item.form, &item.first) else {
                continue;
            };
            let step = self.terms.wrap(step, false);
            for &test in &tests {
                if let Some(end) = self.end_of(test, item.placeholder)
                    && self.terms.deps(step).is_fixed()
                    && (is_general || self.terms.range(step).within(Range::new(1, WORD / 2 - 1)))
                    && !self.terms.deps(end).meets(varies)
                    && self.terms.range(end).within(Range::new(-WORD, WORD / 2))
                {
                    let first = item.first.token(self.terms);
                    let last = self.steps_to_reach(first, end, step);
                    let is_exact = tests.len() == 1;
                    item.never_wraps = !is_general;
                    return Some(TripCount { last, is_exact });
                }
            }
        }
        None
    }

    /// Returns the term `end` with which `test` says `counter < end`. It may involve the counter.
    fn end_of(&mut self, test: Cond, counter: Term) -> Option<Term> {
        let &CondKind::AtMostZero(term) = self.terms.cond_kind(test) else {
            return None;
        };
        // The test holds where this is positive.
        let room = if test.is_negated() {
            term
        } else {
            self.terms.sub(Term::ONE, term)
        };
        Some(self.terms.add(room, counter))
    }

    /// Returns the steps after which a counter is at least `end`, and records the premises.
    fn steps_to_reach(&mut self, first: Term, end: Term, step: Term) -> Term {
        let largest_step = self.terms.constant(WORD / 2);
        let premises = [
            self.terms.le(Term::ONE, step),
            self.terms.lt(step, largest_step),
        ];
        let premise = self.terms.all(&premises);
        self.trace.premises = self.terms.and(self.trace.premises, premise);

        let distance = self.terms.sub(end, first);
        let distance = self.terms.max(distance, Term::ZERO);
        let overshoot = self.terms.offset(step, -1);
        let rounded_up = self.terms.add(distance, overshoot);
        self.terms.op(BitOp::Div, rounded_up, step)
    }
}
