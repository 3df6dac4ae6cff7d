//! Proves subgroup uniformity: each subgroup loads, stores and multiplies cooperative matrices as
//! one. The method is the two-thread reduction, with both threads in one subgroup.
//!
//! # Soundness
//!
//! The argument is that of [`super::barriers`], for a subgroup in place of a workgroup. Whenever
//! the first thread is at an operation, any other of its subgroup must be there too, with the same
//! arguments. The back edge of a loop around an operation must be uniform as well, so the threads
//! may share their iteration numbers.
//!
//! What a device does with an operation that is not uniform is not defined, so no replay can show
//! it. An operation that is not proved uniform is therefore reported as not covered.

use super::prover::Prover;
use super::second_thread::SecondThread;
use crate::exec::Access;
use crate::term::{Cond, Deps, Term};
use naga::Span;

const NOT_UNIFORM: &str =
    "a cooperative matrix that a subgroup may not reach as one, at one address,";
const BAD_LAYOUT: &str =
    "a cooperative matrix whose lines may overlap, or not start at multiples of 16 bytes,";

impl Prover<'_> {
    /// Returns the operations that are not proved well defined, each with a description.
    pub(super) fn unproved_uniformity(&mut self) -> Vec<(Span, &'static str)> {
        let mut neighbour = None;
        let mut unproved = Vec::new();
        for requirement in &self.trace.subgroup_uniformity {
            if self.is_exhausted() {
                break;
            }
            let neighbour = neighbour.get_or_insert_with(|| SecondThread::new(self, Deps::LANE));
            let context = requirement.context;
            let diverges =
                self.subgroup_diverges(context.path_condition, &requirement.values, neighbour);
            if !self.refutes(context, diverges) {
                unproved.push((requirement.span, NOT_UNIFORM));
            }
            if !self.refutes(context, !requirement.needs) {
                unproved.push((requirement.span, BAD_LAYOUT));
            }
        }
        unproved
    }

    /// Returns the condition that `neighbour` is another invocation of the first thread's subgroup,
    /// and either fails `path_condition` or has other `values`.
    fn subgroup_diverges(
        &mut self,
        path_condition: Cond,
        values: &[Term],
        neighbour: &mut SecondThread,
    ) -> Cond {
        let terms = &mut self.terms;
        let other_values = neighbour.subst.terms(terms, values);
        let is_there = neighbour.subst.cond(terms, path_condition);
        let same_values = terms.all_equal(values, &other_values);
        let agrees = terms.all(&[is_there, same_values]);
        let same_subgroup = terms.eq(self.trace.ids.subgroup, neighbour.ids.subgroup);
        terms.all(&[!agrees, neighbour.is_another, same_subgroup])
    }

    /// Returns the condition that both threads take part in the very same cooperative load or
    /// store: they are in one subgroup, and in the same iteration of every loop around `access`.
    pub(super) fn share_operation(
        &mut self,
        access: &Access,
        second_thread: &mut SecondThread,
    ) -> Cond {
        let mut instance = Vec::new();
        for at in self.trace.loops_around(access.context.inside) {
            instance.push(self.trace.loops[at].iteration);
        }
        instance.push(self.trace.ids.subgroup);
        let other_instance = second_thread.subst.terms(&mut self.terms, &instance);
        let same_instance = self.terms.all_equal(&instance, &other_instance);
        self.terms
            .and(same_instance, second_thread.shares_workgroup)
    }
}
