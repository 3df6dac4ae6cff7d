//! A second symbolic invocation, to set against the first.

use super::attempt::Prover;
use crate::exec::Ids;
use crate::term::{Cond, Deps, Subst, Term};

pub struct SecondThread {
    /// Turns what is said of the first invocation into the same of this one.
    pub subst: Subst,
    pub ids: Ids,
    /// Holds if the two are different invocations.
    pub is_another: Cond,
    /// The half of `is_another` that suffices when the two play the same part.
    pub is_later: Cond,
    pub shares_workgroup: Cond,
    /// The place of the first invocation in the launch, and of this one.
    pub numbers: [Term; 2],
}

impl SecondThread {
    /// An invocation with its own copy of the variables that `own` covers.
    pub fn new(prover: &mut Prover, own: Deps) -> Self {
        let (terms, first) = (&mut prover.terms, prover.trace.ids);
        let variables = first
            .axes
            .into_iter()
            .chain(prover.trace.loops.iter().map(|summary| summary.iteration));
        let copied: Vec<Term> = variables
            .filter(|&variable| terms.deps(variable).meets(own))
            .collect();
        let pairs: Vec<_> = copied
            .into_iter()
            .map(|variable| {
                (
                    variable,
                    terms.var(terms.range(variable), terms.deps(variable)),
                )
            })
            .collect();
        let mut subst = Subst::new(terms, pairs);
        let mut copy = |term| subst.term(terms, term);
        let ids = Ids {
            axes: first.axes.map(&mut copy),
            lane: copy(first.lane),
            subgroup: copy(first.subgroup),
            subgroup_lane: copy(first.subgroup_lane),
            ..first
        };

        // Ids that the two share cancel, so a lint's unknown workgroup counts do not matter.
        let counts = prover.inputs.workgroups.unwrap_or([1; 3]).map(i128::from);
        let [a, b] = [first, ids].map(|ids| {
            let group = (0..3).rev().fold(Term::ZERO, |outer, axis| {
                terms.add_scaled(ids.axes[3 + axis], outer, counts[axis])
            });
            let place =
                terms.add_scaled(ids.subgroup_lane, ids.subgroup, prover.subgroup_size.into());
            (
                group,
                terms.add_scaled(ids.lane, group, prover.ir.lanes().into()),
                place,
            )
        });
        let shares_workgroup = terms.eq(a.0, b.0);
        let (mut is_another, mut is_later) = (!terms.eq(a.1, b.1), terms.lt(a.1, b.1));
        if prover.trace.uses_subgroup_places {
            let same_place = terms.eq(a.2, b.2);
            let apart = !terms.and(shares_workgroup, same_place);
            (is_another, is_later) = (terms.and(is_another, apart), terms.and(is_later, apart));
        }
        Self {
            subst,
            ids,
            is_another,
            is_later,
            shares_workgroup,
            numbers: [a.1, b.1],
        }
    }

    /// Turns what is said of the first invocation into the same of itself, in this one's iterations.
    pub fn with_own_iterations_only(&mut self, prover: &mut Prover) -> Subst {
        let iterations = prover.trace.loops.iter().map(|summary| summary.iteration);
        let pairs = Vec::from_iter(
            iterations.map(|first| (first, self.subst.term(&mut prover.terms, first))),
        );
        Subst::new(&prover.terms, pairs)
    }
}
