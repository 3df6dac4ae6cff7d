//! States and answers the query of the two-thread reduction, for one pair of accesses.
//! [`super::races`] has the whole argument.
//!
//! # Soundness
//!
//! A query holds only conditions that are true of every real race between the pair, so leaving the
//! solver no solution rules those races out. Two of the conditions need a word:
//!
//! - Locations are compared by their paths, as far as the shorter goes, so an access to a whole
//!   array or struct meets an access to any part of it.
//! - Both indices are taken to be in range. An index that is not has a finding of its own, and is
//!   not reported as a race too.
//!
//! A race is lowered to a warning only if a second query proves that the two always store the same.

use super::atomic_counters::Footprint;
use super::enumeration::Enumeration;
use super::prover::Prover;
use super::second_thread::SecondThread;
use crate::Kind;
use crate::exec::{Access, AccessKind};
use crate::ir::Fence;
use crate::solve::{self, Answer};
use crate::term::{Cond, Term};

/// The most points to enumerate after the solver has given up.
const LAST_RESORT_POINTS: usize = 1 << 20;

/// Two conflicting accesses to one variable. They may be the same access of the trace.
pub struct Pair<'a> {
    /// The access that the first thread makes.
    pub first: &'a Access,
    /// The access that the second thread makes.
    pub second: &'a Access,
    /// What it is for the two to meet: a race, or an unordered atomic.
    pub kind: Kind,
    /// The kind of barrier that orders them.
    pub fence: Fence,
}

/// The conditions under which a pair races.
pub struct RaceQuery {
    /// The condition that picks which two invocations the threads may be.
    pub threads_differ: Cond,
    /// The conditions that both accesses are reached, at one location.
    collision: Vec<Cond>,
    /// The conditions that decide which inputs a witness needs.
    pub cause: Vec<Cond>,
    /// What is known to hold where the two accesses are made.
    pub facts: Cond,
}

/// A race that was not ruled out.
pub struct PossibleRace {
    pub kind: Kind,
    /// The solver's solution, or its word that it gave up.
    pub answer: Answer,
}

impl RaceQuery {
    /// Returns the conditions that the solver must satisfy together.
    pub fn goal(&self) -> Vec<Cond> {
        [&[self.threads_differ], &self.collision[..]].concat()
    }

    /// Adds a condition without which there is no race.
    pub fn require(&mut self, condition: Cond) {
        self.collision.push(condition);
        self.cause.push(condition);
    }
}

impl Prover<'_> {
    /// Returns the query whether two invocations make the accesses at one location. It says nothing
    /// of barriers yet.
    pub(super) fn race_query(
        &mut self,
        pair: &Pair,
        second_thread: &mut SecondThread,
    ) -> RaceQuery {
        let Pair { first, second, .. } = *pair;
        let trace = self.trace;
        let subst = &mut second_thread.subst;
        let second_path = subst.terms(&mut self.terms, &second.path);
        let same_location = match self.bounds() {
            Some(mut bounds) => bounds.if_same_location(first, second, subst),
            None => self.terms.all_equal(&first.path, &second_path),
        };
        let terms = &mut self.terms;
        let second_path_condition = subst.cond(terms, second.context.path_condition);
        let mut collision = vec![
            same_location,
            first.context.path_condition,
            second_path_condition,
        ];

        let second_facts = trace.facts(terms, second.context);
        let mut known = vec![
            trace.facts(terms, first.context),
            subst.cond(terms, second_facts),
        ];
        // With open sizes these would only draw the solver into products.
        if self.general.is_none() {
            known.extend([first.in_range, subst.cond(terms, second.in_range)]);
        }
        let second_reached = trace.reached(terms, second.context);
        let reached = [
            trace.reached(terms, first.context),
            subst.cond(terms, second_reached),
        ];
        let cause = [&collision[..], &reached].concat();
        let known = terms.all(&known);

        // An access against itself is symmetric in the threads, so one order of them is enough.
        let is_one_access = std::ptr::eq(first, second);
        let threads_differ = if is_one_access {
            second_thread.is_later
        } else {
            second_thread.is_another
        };
        // A subgroup makes a cooperative load or store as one, so that does not race with itself.
        if is_one_access && first.matrix_place.is_some() {
            collision.push(!self.share_operation(first, second_thread));
        }
        let first_footprint = Footprint {
            path: &first.path,
            path_condition: first.context.path_condition,
        };
        let second_footprint = Footprint {
            path: &second_path,
            path_condition: second_path_condition,
        };
        let counters_differ =
            self.claims_are_disjoint(first_footprint, second_footprint, second_thread);
        RaceQuery {
            threads_differ,
            collision,
            cause,
            facts: self.terms.and(known, counters_differ),
        }
    }

    /// Answers `query`. Returns `None` if the pair is proved to need no finding.
    pub(super) fn possible_race(
        &mut self,
        pair: &Pair,
        query: &RaceQuery,
        second_thread: &mut SecondThread,
    ) -> Option<PossibleRace> {
        let mut answer = solve::ask(&mut self.terms, &query.goal(), query.facts);
        if matches!(answer, Answer::Unknown) {
            answer = self.answer_by_enumeration(pair, query, second_thread);
        }
        if matches!(answer, Answer::Never) {
            return None;
        }
        let mut kind = pair.kind;
        if are_like_stores(pair.first, pair.second) {
            match self.ask_for_different_values(pair, query, second_thread) {
                // Setting a flag from many invocations is what `atomicStore` is for.
                Answer::Never if kind == Kind::UnorderedAtomic => return None,
                Answer::Never => kind = Kind::SameValueRace,
                Answer::Unknown => {}
                // A solution in which the values differ makes the better witness.
                solution @ Answer::Possible(_) => answer = solution,
            }
        }
        Some(PossibleRace { kind, answer })
    }

    /// Asks whether two stores can race while they store different values.
    fn ask_for_different_values(
        &mut self,
        pair: &Pair,
        query: &RaceQuery,
        second_thread: &mut SecondThread,
    ) -> Answer {
        let terms = &mut self.terms;
        let first_stores = stored_terms(pair.first);
        let second_stores = second_thread.subst.terms(terms, &stored_terms(pair.second));
        let mut goal = query.goal();
        goal.push(!terms.all_equal(&first_stores, &second_stores));
        solve::ask(terms, &goal, query.facts)
    }

    /// Answers a query on which the solver gave up. If enumeration finds two invocations that may
    /// meet, they are put to the solver, which then has little left to search.
    fn answer_by_enumeration(
        &mut self,
        pair: &Pair,
        query: &RaceQuery,
        second_thread: &SecondThread,
    ) -> Answer {
        let mut first_number = second_thread.first_number;
        let mut second_number = second_thread.number;
        if second_thread.shares_workgroup == Cond::TRUE {
            first_number = self.trace.ids.lane;
            second_number = second_thread.ids.lane;
        }
        let clash = match self.enumerate_accesses(pair, first_number, LAST_RESORT_POINTS) {
            Enumeration::Apart => return Answer::Never,
            Enumeration::Clash(clash) => clash,
            Enumeration::TooMany => return Answer::Unknown,
        };
        let terms = &mut self.terms;
        let clashing = [
            terms.constant(clash.first.into()),
            terms.constant(clash.second.into()),
        ];
        let mut goal = query.goal();
        goal.push(terms.all_equal(&[first_number, second_number], &clashing));
        match solve::ask(terms, &goal, query.facts) {
            // Other invocations than these two may still race.
            Answer::Never => Answer::Unknown,
            answer => answer,
        }
    }
}

/// Returns whether both accesses only store, and store values that can be compared term by term.
fn are_like_stores(first: &Access, second: &Access) -> bool {
    let stores =
        |access: &Access| matches!(access.kind, AccessKind::Write | AccessKind::AtomicStore);
    stores(first)
        && stores(second)
        && first.path.len() == second.path.len()
        && first.component.is_some() == second.component.is_some()
        && first.value.len() == second.value.len()
}

/// Returns what a store writes, followed by the vector component that it writes to, if any.
fn stored_terms(store: &Access) -> Vec<Term> {
    let mut stored = store.value.clone();
    stored.extend(store.component);
    stored
}
