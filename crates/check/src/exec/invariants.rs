//! Bounds on loop-carried integers that have no closed form, such as those of a binary search.
//!
//! Guesses that hold on entry are all assumed at the loop's head, and any that the next iteration could
//! break is dropped, until none is. What is left holds in every iteration, by induction.

use super::{Executor, State};
use crate::solve;
use crate::term::{Cond, Term, Terms};
use naga::{ArraySize, TypeInner};

const MAX_VALUES: usize = 6;
const MAX_LENGTHS: usize = 6;

/// One integer: on entry, at the head of some iteration, and at the head of the next.
pub struct Moving {
    pub first: Term,
    pub now: Term,
    pub next: Term,
}

#[derive(Clone, Copy)]
pub struct Bound {
    limit: Term,
    is_upper: bool,
}

impl Bound {
    pub fn holds_of(self, terms: &mut Terms, value: Term) -> Cond {
        if self.is_upper {
            terms.le(value, self.limit)
        } else {
            terms.le(self.limit, value)
        }
    }
}

impl<'a> Executor<'a> {
    /// Each bound with the position of its value. `goes_round` holds whenever a next iteration starts.
    pub(super) fn invariants(
        &mut self,
        values: &[Moving],
        entry: &State<'a>,
        goes_round: Cond,
    ) -> Vec<(usize, Bound)> {
        let values = &values[..values.len().min(MAX_VALUES)];
        self.terms.budget.charge(4 * self.ir.types.len() as u64);
        let mut lengths =
            Vec::from_iter(
                self.ir
                    .module
                    .types
                    .iter()
                    .filter_map(|(_, ty)| match ty.inner {
                        TypeInner::Array {
                            size: ArraySize::Constant(length),
                            ..
                        } => Some(i128::from(length.get())),
                        _ => None,
                    }),
            );
        lengths.truncate(MAX_LENGTHS);
        let constants = lengths
            .into_iter()
            .flat_map(|length| [(length, true), (length - 1, true)])
            .chain([(0, false), (-1, false)]);
        let mut guesses: Vec<Bound> = constants
            .map(|(limit, is_upper)| Bound {
                limit: self.terms.constant(limit),
                is_upper,
            })
            .collect();
        guesses.extend(values.iter().flat_map(|value| {
            [true, false].map(|is_upper| Bound {
                limit: value.first,
                is_upper,
            })
        }));

        let mut kept: Vec<_> = (0..values.len())
            .flat_map(|at| guesses.iter().map(move |&bound| (at, bound)))
            .collect();
        kept.retain(|&(at, bound)| {
            let broken = !bound.holds_of(self.terms, values[at].first);
            solve::never(self.terms, &[broken, entry.guard], entry.facts)
        });
        loop {
            let assumed: Vec<Cond> = kept
                .iter()
                .map(|&(at, bound)| bound.holds_of(self.terms, values[at].now))
                .collect();
            let assumed = self.terms.all(&assumed);
            let (facts, before) = (self.terms.and(assumed, entry.facts), kept.len());
            kept.retain(|&(at, bound)| {
                let broken = !bound.holds_of(self.terms, values[at].next);
                solve::never(self.terms, &[broken, goes_round], facts)
            });
            if kept.len() == before {
                return kept;
            }
        }
    }
}
