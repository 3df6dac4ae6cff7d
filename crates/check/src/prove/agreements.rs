//! Proves that each subgroup moves and multiplies cooperative matrices as one.

use super::attempt::Prover;
use super::twin::Twin;
use crate::exec::Access;
use crate::solve::Answer;
use crate::term::{Cond, Deps};
use naga::Span;

impl Prover<'_> {
    /// Where that is not proved, and how. What a device then does is not defined, so nothing can model it.
    pub(super) fn disagreements(&mut self) -> Vec<(Span, &'static str)> {
        let (mut twin, mut found) = (None, Vec::new());
        for agreement in &self.trace.agreements {
            if self.is_exhausted() {
                break;
            }
            let twin = twin.get_or_insert_with(|| Twin::new(self, Deps::LANE));
            let (context, terms) = (agreement.context, &mut self.terms);
            let values = twin.subst.terms(terms, &agreement.values);
            let alike = [
                twin.subst.cond(terms, context.guard),
                terms.all_equal(&agreement.values, &values),
            ];
            let parts = [
                !terms.all(&alike),
                twin.is_another,
                terms.eq(self.trace.ids.subgroup, twin.ids.subgroup),
            ];
            let faults = [
                (
                    terms.all(&parts),
                    "a cooperative matrix that a subgroup may not reach as one, at one address,",
                ),
                (
                    !agreement.needs,
                    "a cooperative matrix whose lines may overlap, or not start at multiples of 16 bytes,",
                ),
            ];
            for (fault, what) in faults {
                if !matches!(self.ask(context, fault), Answer::Never) {
                    found.push((agreement.span, what));
                }
            }
        }
        found
    }

    /// Holds if the twin takes part in the very same cooperative load or store.
    pub(super) fn share_operation(&mut self, access: &Access, twin: &mut Twin) -> Cond {
        let turns = self
            .trace
            .loops_around(access.context.inside)
            .map(|at| self.trace.loops[at].turn);
        let ours = Vec::from_iter(turns.chain([self.trace.ids.subgroup]));
        let theirs = twin.subst.terms(&mut self.terms, &ours);
        let same = self.terms.all_equal(&ours, &theirs);
        self.terms.and(same, twin.shares_workgroup)
    }
}
