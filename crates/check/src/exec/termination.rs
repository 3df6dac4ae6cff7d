//! Proves that a loop ends when its last iteration has no closed form, as in a binary search.
//!
//! An invocation that never leaves a loop never comes to a later barrier. The proof is by a ranking
//! function: a bounded integer that falls in every iteration. The candidates are the comparisons that keep
//! the loop going, and their sum.

use super::invariants::Moving;
use super::value::Symbolic;
use super::{Executor, State};
use crate::solve;
use crate::term::{Cond, CondKind, Deps, Subst, Term};
use rustc_hash::FxHashSet;

/// A counter within this magnitude cannot overflow in one step of any likely size.
const SMALL_COUNTER: i128 = 1 << 30;

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Termination {
    Proved,
    /// Only a bound that was not given, and that lies near the end of its type, could keep it going.
    UnlessCountersOverflow,
    /// It ends once a compare-exchange succeeds, or once an atomic counter has risen far enough.
    IfAtomicsProgress,
    Unknown,
}

/// A value that the loop may change, as an integer.
pub struct Counter {
    pub moving: Moving,
    pub has_fixed_step: bool,
}

/// One iteration, in terms of the values at its head.
pub struct Iteration<'a> {
    pub counters: &'a [Counter],
    pub number: Term,
    /// The tests that must pass for the next iteration to start.
    pub tests: Cond,
    /// What comes true of each of its atomics in the end, if they get on.
    pub atomic_outcomes: &'a [Cond],
    /// All that holds when the next iteration starts.
    pub goes_round: Cond,
}

impl<'a> Executor<'a> {
    /// While a loop is being studied, notes what a lock-free use of this atomic comes to. An exchange that always
    /// expects the same value is a lock, whose holder may never be given time to free it.
    pub(super) fn note_atomic_progress(
        &mut self,
        counts_up: bool,
        operands: &[Symbolic<'a>],
        result: &Symbolic<'a>,
        state: &State,
    ) {
        let outcome = match (operands, result) {
            _ if self.recording => return,
            ([_, expected], Symbolic::List(parts)) => {
                let expected = expected.token(self.terms);
                if !self.terms.deps(expected).meets(Deps::ITERATIONS) {
                    return;
                }
                parts[1].as_cond()
            }
            (_, &Symbolic::Int(drawn, _)) if counts_up => {
                let high = self.terms.constant(SMALL_COUNTER);
                self.terms.le(high, drawn)
            }
            _ => return,
        };
        // The exchange must be tried, or the number drawn, in each iteration that goes round.
        let outcome = self.terms.or(outcome, !state.guard);
        self.atomic_outcomes.push(outcome);
    }

    pub(super) fn termination(&mut self, iteration: &Iteration) -> Termination {
        let mut ranks = Vec::new();
        for test in self.terms.conjuncts(iteration.tests) {
            if let &CondKind::AtMostZero(term) = self.terms.cond_kind(test) {
                // The test passes while this is high enough, so it is the one that must fall.
                ranks.push(
                    self.terms
                        .scale(term, if test.is_negated() { 1 } else { -1 }),
                );
            }
        }
        if ranks.len() > 1 {
            ranks.push(
                ranks
                    .iter()
                    .fold(Term::ZERO, |sum, &rank| self.terms.add(sum, rank)),
            );
        }
        let mut best = Termination::Unknown;
        for rank in ranks {
            best = best.min(self.termination_by(rank, iteration));
            if best == Termination::Proved {
                return best;
            }
        }
        let ends_it = |&outcome: &Cond| {
            solve::never(self.terms, &[outcome, iteration.goes_round], Cond::TRUE)
        };
        if best == Termination::Unknown && iteration.atomic_outcomes.iter().any(ends_it) {
            return Termination::IfAtomicsProgress;
        }
        best
    }

    fn termination_by(&mut self, rank: Term, iteration: &Iteration) -> Termination {
        let mut atoms = FxHashSet::default();
        self.terms.walk(&[rank], &[], |atom| atoms.insert(atom));
        let is_in_rank = |term: Term| {
            self.terms
                .as_atom(term)
                .is_some_and(|atom| atoms.contains(&atom))
        };
        let counters = Vec::from_iter(
            iteration
                .counters
                .iter()
                .filter(|counter| is_in_rank(counter.moving.now)),
        );
        // Whatever else may change between iterations, such as a load, has the iteration's number in it.
        if is_in_rank(iteration.number) || counters.is_empty() {
            return Termination::Unknown;
        }

        let mut step = Subst::new(
            self.terms,
            counters
                .iter()
                .map(|counter| (counter.moving.now, counter.moving.next)),
        );
        let next_rank = step.term(self.terms, rank);
        let mut stalls = vec![self.terms.le(rank, next_rank), iteration.goes_round];
        if solve::never(self.terms, &stalls, Cond::TRUE) {
            return Termination::Proved;
        }

        // Overflow is excused where a counter steps towards a bound that was not given, or several close in on each other.
        let is_open = |term: Term| self.terms.deps(term).meets(Deps::DATA | Deps::PARAM);
        let may_overflow = match counters[..] {
            [only] => only.has_fixed_step && is_open(rank),
            _ => is_open(rank) || counters.iter().any(|counter| is_open(counter.moving.first)),
        };
        let mut starts_small = Vec::new();
        for counter in counters {
            starts_small.push(self.is_small(counter.moving.first));
            stalls.push(self.is_small(counter.moving.now));
        }
        if may_overflow
            && !solve::never(self.terms, &starts_small, Cond::TRUE)
            && solve::never(self.terms, &stalls, Cond::TRUE)
        {
            return Termination::UnlessCountersOverflow;
        }
        Termination::Unknown
    }

    fn is_small(&mut self, value: Term) -> Cond {
        let shifted = self.terms.offset(value, SMALL_COUNTER);
        let span = self.terms.constant(2 * SMALL_COUNTER);
        self.terms.below(shifted, span)
    }
}
