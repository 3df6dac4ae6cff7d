//! Proves that each subgroup moves and multiplies cooperative matrices as one.

use super::attempt::Prover;
use super::second_thread::SecondThread;
use crate::exec::Access;
use crate::solve::Answer;
use crate::term::{Cond, Deps};
use naga::Span;

impl Prover<'_> {
    /// Where that is not proved, and how. What a device then does is not defined, so nothing can model it.
    pub(super) fn unproved_uniformity(&mut self) -> Vec<(Span, &'static str)> {
        let (mut second_thread, mut found) = (None, Vec::new());
        for requirement in &self.trace.subgroup_uniformity {
            if self.is_exhausted() {
                break;
            }
            let second_thread =
                second_thread.get_or_insert_with(|| SecondThread::new(self, Deps::LANE));
            let (context, terms) = (requirement.context, &mut self.terms);
            let values = second_thread.subst.terms(terms, &requirement.values);
            let alike = [
                second_thread.subst.cond(terms, context.guard),
                terms.all_equal(&requirement.values, &values),
            ];
            let parts = [
                !terms.all(&alike),
                second_thread.is_another,
                terms.eq(self.trace.ids.subgroup, second_thread.ids.subgroup),
            ];
            let faults = [
                (
                    terms.all(&parts),
                    "a cooperative matrix that a subgroup may not reach as one, at one address,",
                ),
                (
                    !requirement.needs,
                    "a cooperative matrix whose lines may overlap, or not start at multiples of 16 bytes,",
                ),
            ];
            for (fault, what) in faults {
                if !matches!(self.ask(context, fault), Answer::Never) {
                    found.push((requirement.span, what));
                }
            }
        }
        found
    }

    /// Holds if the second thread takes part in the very same cooperative load or store.
    pub(super) fn share_operation(
        &mut self,
        access: &Access,
        second_thread: &mut SecondThread,
    ) -> Cond {
        let iterations = self
            .trace
            .loops_around(access.context.inside)
            .map(|at| self.trace.loops[at].iteration);
        let ours = Vec::from_iter(iterations.chain([self.trace.ids.subgroup]));
        let theirs = second_thread.subst.terms(&mut self.terms, &ours);
        let same = self.terms.all_equal(&ours, &theirs);
        self.terms.and(same, second_thread.shares_workgroup)
    }
}
