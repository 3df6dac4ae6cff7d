//! Proves that a loop ends, and finds its last iteration.
//!
//! The last iteration is guessed as if nothing wrapped, and the guess is then put to the solver with
//! wrapping, so a wrong guess loses the proof and nothing more.

use super::{Executor, State};
use crate::solve;
use crate::term::{AtomKind, Cond, CondKind, Range, Subst, Term, WORD};

#[derive(Clone, Copy)]
pub struct Trips {
    /// No iteration after this one starts. Iterations count from 0.
    pub last: Term,
    /// Whether every iteration up to it does.
    pub is_exact: bool,
}

impl Executor<'_> {
    /// `goes_round` is the condition on `iteration` under which the next iteration starts.
    pub(super) fn trips(
        &mut self,
        goes_round: Cond,
        iteration: Term,
        entry: &State,
    ) -> Option<Trips> {
        if goes_round == Cond::FALSE {
            return Some(Trips {
                last: Term::ZERO,
                is_exact: true,
            });
        }
        let each: Vec<_> = self
            .terms
            .conjuncts(goes_round)
            .into_iter()
            .map(|test| self.trips_of_test(test, iteration, entry))
            .collect();
        let is_exact = each
            .iter()
            .all(|trips| trips.is_some_and(|trips| trips.is_exact));
        let last = each
            .into_iter()
            .flatten()
            .map(|trips| trips.last)
            .reduce(|a, b| self.terms.min(a, b))?;
        Some(Trips { last, is_exact })
    }

    fn trips_of_test(&mut self, test: Cond, iteration: Term, entry: &State) -> Option<Trips> {
        let last = self.guess_last(test, iteration)?;
        let at = |this: &mut Self, value: Term| {
            Subst::new(this.terms, [(iteration, value)]).cond(this.terms, test)
        };
        let goes_on = at(self, last);
        if !solve::never(self.terms, &[goes_on, entry.guard], entry.facts) {
            return None;
        }
        let before = self.terms.var(
            Range::new(0, (self.terms.range(last).hi - 1).max(0)),
            self.terms.deps(iteration),
        );
        let stops_early = [!at(self, before), self.terms.lt(before, last), entry.guard];
        Some(Trips {
            last,
            is_exact: solve::never(self.terms, &stops_early, entry.facts),
        })
    }

    fn guess_last(&mut self, test: Cond, iteration: Term) -> Option<Term> {
        // The loop goes round while `gap <= 0`.
        let gap = match (self.terms.cond_kind(test), test.is_negated()) {
            (&CondKind::AtMostZero(term), false) => term,
            (&CondKind::AtMostZero(term), true) => self.terms.sub(Term::ONE, term),
            (&CondKind::IsZero(term), true) => {
                let direction = self.slope(term, iteration)?.signum();
                self.terms.add_scaled(Term::ONE, term, direction)
            }
            _ => return None,
        };
        let slope = self.slope(gap, iteration).filter(|&slope| slope > 0)?;
        let first = Subst::new(self.terms, [(iteration, Term::ZERO)]).term(self.terms, gap);
        if self.terms.deps(first).meets(self.terms.deps(iteration)) {
            return None;
        }
        let distance = self.terms.scale(first, -1);
        let steps = self.terms.div(distance, slope);
        let most = self.ceiling(distance, 3).div_euclid(slope);
        let most = self.terms.constant(most);
        let steps = self.terms.min(steps, most);
        let last = self.terms.offset(steps, 1);
        let last = self.terms.max(last, Term::ZERO);
        self.terms
            .range(last)
            .within(Range::new(0, 2 * WORD))
            .then_some(last)
    }

    /// An upper bound that looks inside choices, so that `min(start + 64, n) - start` is at most 64.
    fn ceiling(&mut self, term: Term, depth: u32) -> i128 {
        let plain = self.terms.range(term).hi;
        let choice = self
            .terms
            .linear(term)
            .parts
            .iter()
            .find_map(|&(atom, factor)| match *self.terms.kind(atom) {
                AtomKind::Min(a, b) => Some((atom, factor, [a, b], factor > 0)),
                AtomKind::Ite(_, a, b) => Some((atom, factor, [a, b], false)),
                _ => None,
            });
        let Some((atom, factor, options, is_below_both)) = choice.filter(|_| depth > 0) else {
            return plain;
        };
        let chosen = self.terms.of_atom(atom);
        let rest = self.terms.add_scaled(term, chosen, -factor);
        let [a, b] = options.map(|option| {
            let with_option = self.terms.add_scaled(rest, option, factor);
            self.ceiling(with_option, depth - 1)
        });
        plain.min(if is_below_both { a.min(b) } else { a.max(b) })
    }

    /// How much `term` grows each iteration until something wraps.
    fn slope(&self, term: Term, iteration: Term) -> Option<i128> {
        let varying = self.terms.linear(term).parts.iter().filter(|part| {
            self.terms
                .atom_deps(part.0)
                .meets(self.terms.deps(iteration))
        });
        varying
            .map(|&(atom, factor)| match *self.terms.kind(atom) {
                AtomKind::Var(_) if self.terms.as_atom(iteration) == Some(atom) => Some(factor),
                AtomKind::Mod(inner, WORD) => {
                    Some(factor * i128::from(self.slope(inner, iteration)? as i32))
                }
                _ => None,
            })
            .sum()
    }
}
