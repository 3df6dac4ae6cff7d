//! Ranking functions: proves that a loop ends when its last iteration has no closed form, as in a
//! binary search.
//!
//! This matters because an invocation that never leaves a loop never comes to a later barrier. A
//! rank is a bounded integer that falls in every iteration, which it cannot do for ever. The
//! candidates are the comparisons that keep the loop going, and their sum. The solver must show
//! that a candidate falls, so a bad candidate only loses the proof.

use super::invariants::Recurrence;
use super::value::Symbolic;
use super::{Executor, State};
use crate::solve;
use crate::term::{Cond, CondKind, Deps, Subst, Term};
use rustc_hash::FxHashSet;

/// A counter within this magnitude cannot overflow in one step of any likely size.
const SMALL_COUNTER: i128 = 1 << 30;

/// What is known about whether a loop ends, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Termination {
    Proved,
    /// Only a bound that was not given, and that lies near the end of its type, could keep the loop
    /// going.
    UnlessCountersOverflow,
    /// The loop ends once a compare-exchange succeeds, or once an atomic counter has risen far
    /// enough.
    IfAtomicsProgress,
    Unknown,
}

/// A value that the loop may change, as an integer.
pub struct Counter {
    pub recurrence: Recurrence,
    /// Whether it changes by the same amount in every iteration.
    pub has_fixed_step: bool,
}

/// One iteration, in terms of the values at its head.
pub struct Iteration<'a> {
    pub counters: &'a [Counter],
    /// The variable for the iteration's number.
    pub number: Term,
    /// The tests that must pass for the next iteration to start.
    pub tests: Cond,
    /// For each of its atomics, a condition that comes true in the end if the atomic makes
    /// progress.
    pub atomic_outcomes: &'a [Cond],
    /// All that is known to hold when the next iteration starts.
    pub repeats: Cond,
}

impl<'a> Executor<'a> {
    /// Notes, while a loop is being analysed, what a lock-free use of this atomic comes to in the
    /// end. An exchange that always expects the same value is left out: it is a lock, whose holder
    /// may never be given time to free it.
    pub(super) fn note_atomic_progress(
        &mut self,
        counts_up: bool,
        operands: &[Symbolic<'a>],
        result: &Symbolic<'a>,
        state: &State,
    ) {
        if self.recording {
            return;
        }
        let outcome = match (operands, result) {
            ([_, expected], Symbolic::List(parts)) => {
                let expected = expected.token(self.terms);
                if !self.terms.deps(expected).meets(Deps::ITERATIONS) {
                    return;
                }
                let exchanged = &parts[1];
                exchanged.as_cond()
            }
            (_, &Symbolic::Int(drawn, _)) if counts_up => {
                let high = self.terms.constant(SMALL_COUNTER);
                self.terms.le(high, drawn)
            }
            _ => return,
        };
        // The exchange must be tried, or the number drawn, in each iteration that repeats.
        let outcome = self.terms.or(outcome, !state.path_condition);
        self.atomic_outcomes.push(outcome);
    }

    /// Returns the terms that are tried as ranks, given the tests that keep the loop going.
    fn candidate_ranks(&mut self, tests: Cond) -> Vec<Term> {
        let mut ranks = Vec::new();
        for test in self.terms.conjuncts(tests) {
            if let &CondKind::AtMostZero(term) = self.terms.cond_kind(test) {
                // The test passes while this is high enough, so it is the one that must fall.
                let sign = if test.is_negated() { 1 } else { -1 };
                ranks.push(self.terms.scale(term, sign));
            }
        }
        if ranks.len() > 1 {
            let mut sum = Term::ZERO;
            for &rank in &ranks {
                sum = self.terms.add(sum, rank);
            }
            ranks.push(sum);
        }
        ranks
    }

    /// Returns the most that can be shown about the loop's ending.
    pub(super) fn termination(&mut self, iteration: &Iteration) -> Termination {
        let mut best = Termination::Unknown;
        for rank in self.candidate_ranks(iteration.tests) {
            best = best.min(self.termination_by(rank, iteration));
            if best == Termination::Proved {
                return best;
            }
        }
        let ends_it =
            |&outcome: &Cond| solve::never(self.terms, &[outcome, iteration.repeats], Cond::TRUE);
        if best == Termination::Unknown && iteration.atomic_outcomes.iter().any(ends_it) {
            return Termination::IfAtomicsProgress;
        }
        best
    }

    /// Returns what can be shown with `rank` as the ranking function.
    fn termination_by(&mut self, rank: Term, iteration: &Iteration) -> Termination {
        let mut atoms = FxHashSet::default();
        self.terms.walk(&[rank], &[], |atom| atoms.insert(atom));
        let is_in_rank = |term: Term| {
            self.terms
                .as_atom(term)
                .is_some_and(|atom| atoms.contains(&atom))
        };
        let counters: Vec<&Counter> = iteration
            .counters
            .iter()
            .filter(|counter| is_in_rank(counter.recurrence.now))
            .collect();
        // Whatever else may change between iterations, such as a load, has the iteration's number
        // in it.
        if is_in_rank(iteration.number) || counters.is_empty() {
            return Termination::Unknown;
        }

        let steps = counters
            .iter()
            .map(|counter| (counter.recurrence.now, counter.recurrence.next));
        let next_rank = Subst::new(self.terms, steps).term(self.terms, rank);
        let stalls = vec![self.terms.le(rank, next_rank), iteration.repeats];
        if solve::never(self.terms, &stalls, Cond::TRUE) {
            return Termination::Proved;
        }

        if self.stalls_only_by_overflow(rank, &counters, stalls) {
            return Termination::UnlessCountersOverflow;
        }
        Termination::Unknown
    }

    /// Returns whether `stalls`, the conditions under which `rank` does not fall, need an overflow
    /// that can be excused. It is excused where a counter steps towards a bound that was not given,
    /// or where several close in on each other.
    fn stalls_only_by_overflow(
        &mut self,
        rank: Term,
        counters: &[&Counter],
        mut stalls: Vec<Cond>,
    ) -> bool {
        let is_open = |term: Term| self.terms.deps(term).meets(Deps::DATA | Deps::PARAM);
        let is_excusable = match counters {
            [only] => only.has_fixed_step && is_open(rank),
            _ => {
                is_open(rank)
                    || counters
                        .iter()
                        .any(|counter| is_open(counter.recurrence.first))
            }
        };
        let mut starts_small = Vec::new();
        for counter in counters {
            starts_small.push(self.is_small(counter.recurrence.first));
            stalls.push(self.is_small(counter.recurrence.now));
        }
        // If the counters cannot even start small, a proof for small ones says nothing.
        is_excusable
            && !solve::never(self.terms, &starts_small, Cond::TRUE)
            && solve::never(self.terms, &stalls, Cond::TRUE)
    }

    fn is_small(&mut self, value: Term) -> Cond {
        let shifted = self.terms.offset(value, SMALL_COUNTER);
        let span = self.terms.constant(2 * SMALL_COUNTER);
        self.terms.below(shifted, span)
    }
}
