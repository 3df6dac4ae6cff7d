//! The Houdini algorithm: bounds on loop-carried integers that have no closed form, such as those
//! of a binary search.
//!
//! Guesses that hold on entry are all assumed at the loop's head, and any that the next iteration
//! could break is dropped, until none is. What is left holds in every iteration, by induction. A
//! guess on which the solver gives up is dropped too.

use super::{Executor, State};
use crate::solve;
use crate::term::{Cond, Term, Terms};
use naga::{ArraySize, TypeInner};

/// The most values of one loop for which bounds are guessed.
const MAX_VALUES: usize = 6;
/// The most array lengths that are tried as limits.
const MAX_LENGTHS: usize = 6;
/// The work of looking for an array length in one of the module's types.
const TYPE_WORK: u64 = 4;

/// One loop-carried integer.
#[derive(Clone, Copy)]
pub struct Recurrence {
    /// Its value on entry to the loop.
    pub first: Term,
    /// The variable for its value at the head of some iteration.
    pub now: Term,
    /// Its value at the head of the next.
    pub next: Term,
}

/// A limit that does not change while the loop runs.
#[derive(Clone, Copy)]
pub enum Bound {
    AtMost(Term),
    AtLeast(Term),
}

/// A bound on one of a list of recurrences.
pub struct Invariant {
    /// The position of the recurrence in the list.
    pub value: usize,
    pub bound: Bound,
}

impl Bound {
    pub fn holds_of(self, terms: &mut Terms, value: Term) -> Cond {
        match self {
            Self::AtMost(limit) => terms.le(value, limit),
            Self::AtLeast(limit) => terms.le(limit, value),
        }
    }
}

impl<'a> Executor<'a> {
    /// Returns the bounds that hold at the head of every iteration. `repeats` must hold whenever a
    /// next iteration starts.
    pub(super) fn invariants(
        &mut self,
        values: &[Recurrence],
        entry: &State<'a>,
        repeats: Cond,
    ) -> Vec<Invariant> {
        let values = &values[..values.len().min(MAX_VALUES)];
        let guesses = self.guess_bounds(values);
        let mut kept = Vec::new();
        for (value, recurrence) in values.iter().enumerate() {
            for &bound in &guesses {
                let broken = !bound.holds_of(self.terms, recurrence.first);
                if solve::never(self.terms, &[broken, entry.path_condition], entry.facts) {
                    kept.push(Invariant { value, bound });
                }
            }
        }
        loop {
            let assumed: Vec<Cond> = kept
                .iter()
                .map(|guess| guess.bound.holds_of(self.terms, values[guess.value].now))
                .collect();
            let assumed = self.terms.all(&assumed);
            let facts = self.terms.and(assumed, entry.facts);
            let count_before = kept.len();
            kept.retain(|guess| {
                let broken = !guess.bound.holds_of(self.terms, values[guess.value].next);
                solve::never(self.terms, &[broken, repeats], facts)
            });
            if kept.len() == count_before {
                return kept;
            }
        }
    }

    /// Returns the bounds that are worth trying: the ends of arrays, and where the values start.
    fn guess_bounds(&mut self, values: &[Recurrence]) -> Vec<Bound> {
        let mut guesses = Vec::new();
        for length in self.array_lengths() {
            guesses.push(Bound::AtMost(self.terms.constant(length)));
            guesses.push(Bound::AtMost(self.terms.constant(length - 1)));
        }
        guesses.push(Bound::AtLeast(self.terms.constant(0)));
        guesses.push(Bound::AtLeast(self.terms.constant(-1)));
        for value in values {
            guesses.push(Bound::AtMost(value.first));
            guesses.push(Bound::AtLeast(value.first));
        }
        guesses
    }

    /// Returns the lengths of the module's first few array types of fixed size.
    fn array_lengths(&self) -> Vec<i128> {
        self.terms
            .budget
            .charge(TYPE_WORK * self.ir.types.len() as u64);
        let mut lengths = Vec::new();
        for (_, ty) in self.ir.module.types.iter() {
            if let TypeInner::Array { size, .. } = ty.inner
                && let ArraySize::Constant(length) = size
            {
                lengths.push(i128::from(length.get()));
            }
        }
        lengths.truncate(MAX_LENGTHS);
        lengths
    }
}
