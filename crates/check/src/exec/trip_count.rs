//! Trip counts, by guess and check: proves that a loop ends, and finds its last iteration.
//!
//! The last iteration is guessed as if nothing wrapped, and the guess is then put to the solver
//! with wrapping, so a wrong guess loses the proof and nothing more. A loop ends no later than the
//! first of its tests fails, so each test is taken by itself.

use super::induction::ANY_ITERATION;
use super::{Executor, State};
use crate::solve;
use crate::term::{Atom, AtomKind, Cond, CondKind, Range, Subst, Term, Terms, WORD};

/// The depth to which nested choices are searched for an upper bound.
const MAX_CHOICE_DEPTH: u32 = 3;

#[derive(Clone, Copy)]
pub struct TripCount {
    /// An iteration after which no other starts. Iterations count from 0.
    pub last: Term,
    /// Whether every iteration up to `last` does start.
    pub is_exact: bool,
}

/// A summand that is a multiple of one of two terms.
struct Choice {
    atom: Atom,
    coefficient: i128,
    options: [Term; 2],
    /// Whether it is at most each of the two multiples, as a positive multiple of a minimum is.
    is_below_both: bool,
}

impl TripCount {
    /// Returns the most iterations that any invocation starts.
    pub fn most(self, terms: &Terms) -> u64 {
        terms.range(self.last).hi as u64 + 1
    }
}

/// Returns the numbers that the iterations of a loop may have.
pub fn iteration_range(trip_count: Option<TripCount>, terms: &Terms) -> Range {
    match trip_count {
        Some(count) => Range::new(0, terms.range(count.last).hi),
        None => ANY_ITERATION,
    }
}

impl Executor<'_> {
    /// Returns the trip count, if the loop is proved to end. `repeats` is the condition on
    /// `iteration` under which the next iteration starts.
    pub(super) fn trip_count(
        &mut self,
        repeats: Cond,
        iteration: Term,
        entry: &State,
    ) -> Option<TripCount> {
        if repeats == Cond::FALSE {
            return Some(TripCount {
                last: Term::ZERO,
                is_exact: true,
            });
        }
        let mut lasts = Vec::new();
        let mut is_exact = true;
        for test in self.terms.conjuncts(repeats) {
            match self.trip_count_of_test(test, iteration, entry) {
                Some(count) => {
                    lasts.push(count.last);
                    is_exact &= count.is_exact;
                }
                None => is_exact = false,
            }
        }
        let last = lasts.into_iter().reduce(|a, b| self.terms.min(a, b))?;
        Some(TripCount { last, is_exact })
    }

    /// Returns the trip count that the loop would have with `test` as its only test.
    fn trip_count_of_test(
        &mut self,
        test: Cond,
        iteration: Term,
        entry: &State,
    ) -> Option<TripCount> {
        let last = self.guess_last(test, iteration)?;
        let passes_at_last = Subst::new(self.terms, [(iteration, last)]).cond(self.terms, test);
        if !solve::never(
            self.terms,
            &[passes_at_last, entry.path_condition],
            entry.facts,
        ) {
            return None;
        }

        let before_last = Range::new(0, (self.terms.range(last).hi - 1).max(0));
        let earlier = self.terms.var(before_last, self.terms.deps(iteration));
        let passes_earlier = Subst::new(self.terms, [(iteration, earlier)]).cond(self.terms, test);
        let stops_early = [
            !passes_earlier,
            self.terms.lt(earlier, last),
            entry.path_condition,
        ];
        Some(TripCount {
            last,
            is_exact: solve::never(self.terms, &stops_early, entry.facts),
        })
    }

    /// Guesses the first iteration in which `test` fails.
    fn guess_last(&mut self, test: Cond, iteration: Term) -> Option<Term> {
        // The loop repeats while `gap <= 0`.
        let gap = match (self.terms.cond_kind(test), test.is_negated()) {
            (&CondKind::AtMostZero(term), false) => term,
            (&CondKind::AtMostZero(term), true) => self.terms.sub(Term::ONE, term),
            (&CondKind::IsZero(term), true) => {
                let direction = self.slope(term, iteration)?.signum();
                self.terms.add_scaled(Term::ONE, term, direction)
            }
            _ => return None,
        };
        let slope = self.slope(gap, iteration)?;
        if slope <= 0 {
            return None;
        }
        let first_gap = Subst::new(self.terms, [(iteration, Term::ZERO)]).term(self.terms, gap);
        if self.terms.deps(first_gap).meets(self.terms.deps(iteration)) {
            return None;
        }
        let distance = self.terms.scale(first_gap, -1);
        let steps = self.terms.div(distance, slope);
        // Taking the minimum with a known bound narrows the range of the result.
        let most_steps = self
            .upper_bound(distance, MAX_CHOICE_DEPTH)
            .div_euclid(slope);
        let most_steps = self.terms.constant(most_steps);
        let steps = self.terms.min(steps, most_steps);
        let last = self.terms.offset(steps, 1);
        let last = self.terms.max(last, Term::ZERO);
        if !self.terms.range(last).within(Range::new(0, 2 * WORD)) {
            return None;
        }
        Some(last)
    }

    /// Returns an upper bound that looks inside choices, so that `min(start + 64, n) - start` is at
    /// most 64.
    fn upper_bound(&mut self, term: Term, depth: u32) -> i128 {
        let by_range = self.terms.range(term).hi;
        let Some(choice) = self.first_choice(term) else {
            return by_range;
        };
        if depth == 0 {
            return by_range;
        }
        let chosen = self.terms.of_atom(choice.atom);
        let rest = self.terms.add_scaled(term, chosen, -choice.coefficient);
        let mut bound_with = |option: Term| {
            let with_option = self.terms.add_scaled(rest, option, choice.coefficient);
            self.upper_bound(with_option, depth - 1)
        };
        let first = bound_with(choice.options[0]);
        let second = bound_with(choice.options[1]);
        let by_options = if choice.is_below_both {
            first.min(second)
        } else {
            first.max(second)
        };
        by_range.min(by_options)
    }

    fn first_choice(&self, term: Term) -> Option<Choice> {
        for &(atom, coefficient) in &self.terms.linear(term).parts {
            let kind = self.terms.kind(atom);
            if let AtomKind::Min(a, b) | AtomKind::Ite(_, a, b) = *kind {
                return Some(Choice {
                    atom,
                    coefficient,
                    options: [a, b],
                    is_below_both: matches!(kind, AtomKind::Min(..)) && coefficient > 0,
                });
            }
        }
        None
    }

    /// Returns how much `term` grows in each iteration until something wraps, if that is constant.
    fn slope(&self, term: Term, iteration: Term) -> Option<i128> {
        let varies = self.terms.deps(iteration);
        let mut slope = 0;
        for &(atom, coefficient) in &self.terms.linear(term).parts {
            if !self.terms.atom_deps(atom).meets(varies) {
                continue;
            }
            let atom_slope = match *self.terms.kind(atom) {
                AtomKind::Var(_) if self.terms.as_atom(iteration) == Some(atom) => 1,
                AtomKind::Mod(inner, WORD) => i128::from(self.slope(inner, iteration)? as i32),
                _ => return None,
            };
            slope += coefficient * atom_slope;
        }
        Some(slope)
    }
}
