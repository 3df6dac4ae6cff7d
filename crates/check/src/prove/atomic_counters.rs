//! The numbers that `atomicAdd` hands out, which are how kernels claim places in a list.

use super::attempt::Prover;
use super::races::SCAN_WORK;
use super::second_thread::SecondThread;
use crate::exec::Access;
use crate::term::{AtomKind, Cond, Term, WORD};

impl<'a> Prover<'a> {
    /// A counter that only ever grows by constants, and by less than 2^32 in all, hands different
    /// invocations disjoint ranges of numbers.
    pub(super) fn counter_results_differ(
        &mut self,
        first: &[Term],
        second: &[Term],
        second_thread: &SecondThread,
    ) -> Cond {
        if self.trace.counter_results.is_empty() {
            return Cond::TRUE;
        }
        let mut all = Cond::TRUE;
        let first = self.counter_results_in(first);
        let second = self.counter_results_in(second);
        for &(a, a_source, a_amount) in &first {
            if !self.terms.budget.spend(SCAN_WORK * second.len() as u64) {
                break;
            }
            for &(b, b_source, b_amount) in second
                .iter()
                .filter(|b| (b.1.global, &b.1.path) == (a_source.global, &a_source.path))
            {
                let terms = &mut self.terms;
                let gap = terms.sub(b, a);
                let gap = terms.rem(gap, WORD);
                let (least, most) = (terms.constant(a_amount), terms.constant(WORD - b_amount));
                let bounds = [terms.le(least, gap), terms.le(gap, most)];
                let apart = terms.all(&bounds);
                let same_counter = if self.ir.globals[b_source.global].is_storage() {
                    Cond::TRUE
                } else {
                    second_thread.shares_workgroup
                };
                let fact = terms.or(!same_counter, apart);
                all = terms.and(all, fact);
            }
        }
        all
    }

    /// Each result of an atomic counter that `path` uses, with the access that drew it and its amount.
    fn counter_results_in(&mut self, path: &[Term]) -> Vec<(Term, &'a Access, i128)> {
        let mut found = Vec::new();
        self.terms.walk(path, &[], |atom| {
            if let &AtomKind::Apply(func, _) = self.terms.kind(atom)
                && self.trace.counter_results.contains(&func)
                && self
                    .terms
                    .budget
                    .spend(SCAN_WORK * self.trace.accesses.len() as u64)
            {
                let drew = |access: &'a Access| {
                    access
                        .increment
                        .filter(|increment| increment.1 == func)
                        .map(|(amount, _)| (atom, access, amount))
                };
                found.extend(self.trace.accesses.iter().find_map(drew));
            }
            true
        });
        found.retain(|(_, source, _)| self.is_counter(source));
        found
            .into_iter()
            .map(|(atom, source, amount)| (self.terms.of_atom(atom), source, amount))
            .collect()
    }

    fn is_counter(&self, source: &Access) -> bool {
        // Each access takes several times the work of a plain scan.
        if !self
            .terms
            .budget
            .spend(8 * SCAN_WORK * self.trace.accesses.len() as u64)
        {
            return false;
        }
        let constants = |access: &Access| {
            access
                .path
                .iter()
                .map(|&index| self.terms.as_constant(index))
                .collect::<Vec<_>>()
        };
        let place = constants(source);
        let elsewhere = |access: &Access| {
            constants(access)
                .iter()
                .zip(&place)
                .any(|(a, b)| a.is_some() && a != b)
        };
        let writers = self.trace.accesses.iter().filter(|access| {
            access.global == source.global && access.kind.writes() && !elsewhere(access)
        });
        let growth = |access: &Access| {
            Some(
                access.increment?.0 as f64
                    * self.trace.passes(&self.terms, access.context.inside) as f64,
            )
        };
        let workgroups = match self.inputs.workgroups {
            _ if self.ir.globals[source.global].is_workgroup() => 1.0,
            counts => counts.map_or(f64::INFINITY, |counts| {
                counts.map(f64::from).iter().product()
            }),
        };
        let total = writers
            .map(growth)
            .sum::<Option<f64>>()
            .map(|each| each * workgroups * self.ir.lanes() as f64);
        place.iter().all(Option::is_some) && total.is_some_and(|total| total < WORD as f64)
    }
}
