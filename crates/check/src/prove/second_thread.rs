//! Makes the second thread of the two-thread reduction, by renaming variables.
//!
//! The trace describes one arbitrary invocation, the *first thread*. To speak of another, the
//! prover does not run the kernel again. It makes a fresh copy of each variable in which the two
//! may differ, and substitutes the copies into the terms of the trace.
//!
//! # Soundness
//!
//! A copy has the range of its original, so the second thread is as arbitrary as the first. All
//! else that can differ between invocations is an unknown function with the ids and iteration
//! numbers among its arguments, and the substitution renames those too. A variable that is not
//! copied is shared, and each caller says why it may be.

use super::prover::Prover;
use crate::exec::Ids;
use crate::term::{Cond, Deps, Subst, Term, Terms};

/// A second symbolic invocation, and how it relates to the first.
pub struct SecondThread {
    /// The substitution that turns what is said of the first thread into the same of this one.
    pub subst: Subst,
    pub ids: Ids,
    /// The condition that the two are different invocations.
    pub is_another: Cond,
    /// The half of `is_another` in which this thread has the greater number. It is enough for a
    /// question that is symmetric in the two.
    pub is_later: Cond,
    /// The condition that the two are in one workgroup.
    pub shares_workgroup: Cond,
    /// The first thread's number among all the invocations of the launch.
    pub first_number: Term,
    /// This thread's number among all the invocations of the launch.
    pub number: Term,
}

/// Where a thread lies in the launch, with each group of ids flattened into one number.
struct Position {
    workgroup: Term,
    /// The thread's number among all the invocations of the launch.
    number: Term,
    /// The thread's subgroup, and its id within that.
    subgroup_place: Term,
}

impl SecondThread {
    /// Returns a thread with its own copy of the variables that `own` covers. It shares the others.
    pub fn new(prover: &mut Prover, own: Deps) -> Self {
        let first_ids = prover.trace.ids;
        let mut subst = copy_variables(prover, own);
        let ids = substitute_ids(&mut prover.terms, &mut subst, first_ids);
        let first = Position::of(prover, first_ids);
        let second = Position::of(prover, ids);

        let terms = &mut prover.terms;
        let shares_workgroup = terms.eq(first.workgroup, second.workgroup);
        let mut is_another = !terms.eq(first.number, second.number);
        let mut is_later = terms.lt(first.number, second.number);
        if prover.trace.uses_subgroup_places {
            // However subgroups are laid out, two invocations never hold one place in a subgroup.
            let same_place = terms.eq(first.subgroup_place, second.subgroup_place);
            let places_differ = !terms.and(shares_workgroup, same_place);
            is_another = terms.and(is_another, places_differ);
            is_later = terms.and(is_later, places_differ);
        }
        Self {
            subst,
            ids,
            is_another,
            is_later,
            shares_workgroup,
            first_number: first.number,
            number: second.number,
        }
    }

    /// Returns the substitution that leaves the first thread its ids, but puts it in this thread's
    /// iteration of every loop.
    pub fn with_own_iterations_only(&mut self, prover: &mut Prover) -> Subst {
        let mut copies = Vec::new();
        for summary in &prover.trace.loops {
            let copy = self.subst.term(&mut prover.terms, summary.iteration);
            copies.push((summary.iteration, copy));
        }
        Subst::new(&prover.terms, copies)
    }
}

/// Returns a substitution of fresh variables for the ids and iteration numbers that `own` covers.
fn copy_variables(prover: &mut Prover, own: Deps) -> Subst {
    let terms = &mut prover.terms;
    let iterations = prover.trace.loops.iter().map(|summary| summary.iteration);
    let mut copies = Vec::new();
    for variable in prover.trace.ids.axes.into_iter().chain(iterations) {
        let deps = terms.deps(variable);
        if deps.meets(own) {
            copies.push((variable, terms.var(terms.range(variable), deps)));
        }
    }
    Subst::new(terms, copies)
}

fn substitute_ids(terms: &mut Terms, subst: &mut Subst, ids: Ids) -> Ids {
    Ids {
        axes: ids.axes.map(|axis| subst.term(terms, axis)),
        lane: subst.term(terms, ids.lane),
        subgroup: subst.term(terms, ids.subgroup),
        subgroup_lane: subst.term(terms, ids.subgroup_lane),
        ..ids
    }
}

/// Returns the three components of `workgroup_id`.
pub fn workgroup_id(ids: &Ids) -> [Term; 3] {
    // The axes start with the three components of `local_invocation_id`.
    std::array::from_fn(|axis| ids.axes[3 + axis])
}

impl Position {
    fn of(prover: &mut Prover, ids: Ids) -> Self {
        // A lint compares only threads of one workgroup. Their workgroup ids cancel, so it does not
        // matter that the counts are unknown.
        let counts = prover.inputs.workgroups.unwrap_or([1; 3]);
        let terms = &mut prover.terms;
        let mut workgroup = Term::ZERO;
        for (id, count) in workgroup_id(&ids).into_iter().zip(counts).rev() {
            workgroup = terms.add_scaled(id, workgroup, count.into());
        }
        let subgroup_size = prover.subgroup_size.into();
        let subgroup_place = terms.add_scaled(ids.subgroup_lane, ids.subgroup, subgroup_size);
        let number = terms.add_scaled(ids.lane, workgroup, prover.ir.lanes().into());
        Self {
            workgroup,
            number,
            subgroup_place,
        }
    }
}
