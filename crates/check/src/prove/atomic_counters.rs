//! Atomic counter uniqueness: the numbers that `atomicAdd` hands out do not repeat. Kernels claim
//! places in a list that way, as in `list[atomicAdd(&count, 1u)] = item`.
//!
//! The result of an atomic is an unknown to the solver. This module gives a race query one more
//! fact, that the ranges which the two threads have claimed are disjoint.
//!
//! # Soundness
//!
//! A location is a *counter* if its path is constant, if every write that may reach it is an
//! `atomicAdd` of a positive constant, and if all those writes together add less than 2³². The
//! additions to it happen in some order, and each claims the range from the value that it finds to
//! the value that it leaves. Whatever the counter starts at, it cannot come round to that again, so
//! the ranges are disjoint modulo 2³². The two threads are different invocations, so their
//! additions are different ones. Each workgroup has its own copy of a counter in workgroup memory,
//! so the fact about such a counter is given only for threads of one workgroup.

use super::prover::{Prover, SCAN_WORK};
use super::second_thread::SecondThread;
use crate::exec::Access;
use crate::term::{Atom, AtomKind, Cond, Func, Term, WORD};

/// The work of testing whether one access disturbs a counter, which is several plain scans.
const COUNTER_TEST_WORK: u64 = 8 * SCAN_WORK;

/// An `atomicAdd` of a positive constant.
#[derive(Clone, Copy)]
struct Addition<'a> {
    access: &'a Access,
    amount: i128,
}

/// The range of numbers that one addition to a counter claims.
struct Claim<'a> {
    /// The result of the `atomicAdd`, which is the first number of the range.
    start: Term,
    addition: Addition<'a>,
}

impl Claim<'_> {
    fn has_counter_of(&self, other: &Self) -> bool {
        let access = self.addition.access;
        let other_access = other.addition.access;
        access.global == other_access.global && access.path == other_access.path
    }
}

impl<'a> Prover<'a> {
    /// Returns the fact that the claims in the two threads' paths are disjoint, counter by counter.
    pub(super) fn counter_results_differ(
        &mut self,
        first_path: &[Term],
        second_path: &[Term],
        second_thread: &SecondThread,
    ) -> Cond {
        if self.trace.counter_results.is_empty() {
            return Cond::TRUE;
        }
        let first_claims = self.claims_in(first_path);
        let second_claims = self.claims_in(second_path);
        let scan_work = SCAN_WORK * second_claims.len() as u64;
        let mut all_disjoint = Cond::TRUE;
        for first in &first_claims {
            if !self.terms.budget.spend(scan_work) {
                break;
            }
            for second in &second_claims {
                if first.has_counter_of(second) {
                    let disjoint = self.claims_are_disjoint(first, second, second_thread);
                    all_disjoint = self.terms.and(all_disjoint, disjoint);
                }
            }
        }
        all_disjoint
    }

    /// Returns the condition that two claims are disjoint modulo 2³², or are on different
    /// workgroups' copies of the counter.
    fn claims_are_disjoint(
        &mut self,
        first: &Claim,
        second: &Claim,
        second_thread: &SecondThread,
    ) -> Cond {
        let terms = &mut self.terms;
        let difference = terms.sub(second.start, first.start);
        let gap = terms.rem(difference, WORD);
        let least_gap = terms.constant(first.addition.amount);
        let greatest_gap = terms.constant(WORD - second.addition.amount);
        let bounds = [terms.le(least_gap, gap), terms.le(gap, greatest_gap)];
        let disjoint = terms.all(&bounds);
        let same_copy = if self.ir.globals[first.addition.access.global].is_storage() {
            Cond::TRUE
        } else {
            second_thread.shares_workgroup
        };
        terms.or(!same_copy, disjoint)
    }

    /// Returns each claim on a counter that `path` is computed from.
    fn claims_in(&mut self, path: &[Term]) -> Vec<Claim<'a>> {
        let mut results: Vec<(Atom, Addition)> = Vec::new();
        self.terms.walk(path, &[], |atom| {
            if let &AtomKind::Apply(func, _) = self.terms.kind(atom)
                && let Some(addition) = self.addition_with_result(func)
            {
                results.push((atom, addition));
            }
            true
        });
        results.retain(|(_, addition)| self.is_counter(addition.access));

        let mut claims = Vec::new();
        for (result, addition) in results {
            let start = self.terms.of_atom(result);
            claims.push(Claim { start, addition });
        }
        claims
    }

    /// Returns the addition whose result `func` stands for, if there is one.
    fn addition_with_result(&self, func: Func) -> Option<Addition<'a>> {
        let accesses = &self.trace.accesses;
        let scan_work = SCAN_WORK * accesses.len() as u64;
        if !self.trace.counter_results.contains(&func) || !self.terms.budget.spend(scan_work) {
            return None;
        }
        for access in accesses {
            if let Some(increment) = access.increment
                && increment.result == func
            {
                return Some(Addition {
                    access,
                    amount: increment.amount,
                });
            }
        }
        None
    }

    /// Returns whether the location of `addition` is a counter, as the module defines it.
    fn is_counter(&self, addition: &Access) -> bool {
        let work = COUNTER_TEST_WORK * self.trace.accesses.len() as u64;
        if !self.terms.budget.spend(work) {
            return false;
        }
        let location = self.constant_indices(addition);
        let Some(growth) = self.growth_per_invocation(addition.global, &location) else {
            return false;
        };
        let workgroups = if self.ir.globals[addition.global].is_workgroup() {
            1.0
        } else if let Some(counts) = self.inputs.workgroups {
            counts.map(f64::from).iter().product()
        } else {
            f64::INFINITY
        };
        let total_growth = growth * workgroups * self.ir.lanes() as f64;
        location.iter().all(Option::is_some) && total_growth < WORD as f64
    }

    /// Returns the most that one invocation adds to `location` in `global`, or `None` if a write
    /// that may reach the location is not an addition of a positive constant.
    fn growth_per_invocation(&self, global: usize, location: &[Option<i128>]) -> Option<f64> {
        let mut growth = 0.0;
        for access in &self.trace.accesses {
            if access.global != global || !access.kind.writes() {
                continue;
            }
            let indices = self.constant_indices(access);
            let mut index_pairs = indices.iter().zip(location);
            let is_elsewhere = index_pairs.any(|(index, other)| index.is_some() && index != other);
            if is_elsewhere {
                continue;
            }
            let amount = access.increment?.amount;
            let passes = self.trace.passes(&self.terms, access.context.inside);
            growth += amount as f64 * passes as f64;
        }
        Some(growth)
    }

    /// Returns the value of each index in the path of `access`, or `None` for one that varies.
    fn constant_indices(&self, access: &Access) -> Vec<Option<i128>> {
        let indices = access.path.iter();
        indices
            .map(|&index| self.terms.as_constant(index))
            .collect()
    }
}
