//! Looks for the races on buffers and textures that need no launch: those within one workgroup, at
//! a location that no unknown value decides, as in `total[0] += x[i]`.
//!
//! This proves nothing. A lint lists races on such memory as not checked, and reports only those
//! that a replay shows.

use super::prover::Prover;
use super::race_query::Pair;
use super::races::SecondThreads;
use super::second_thread::SecondThread;
use crate::term::{AtomKind, Cond, Deps, Linear, Term, WORD};

impl Prover<'_> {
    /// Leaves the pair unproved if two invocations of a workgroup may race, whatever the unknown
    /// summands of their indices are.
    pub(super) fn look_for_race_in_lint(&mut self, pair: &Pair, threads: &mut SecondThreads) {
        let Some(unknowns_cancel) = self.unknown_summands_cancel(pair, &mut threads.neighbour)
        else {
            return;
        };
        let difficulty = self.difficulty(pair);
        if let Some(mut query) = self.query_within_workgroup(pair, difficulty, threads) {
            query.require(unknowns_cancel);
            self.decide(pair, &query, &mut threads.neighbour);
        }
    }

    /// Returns the condition that the two threads agree on all that the unknown summands are
    /// computed from. Returns `None` if those summands differ between the accesses.
    fn unknown_summands_cancel(
        &mut self,
        pair: &Pair,
        neighbour: &mut SecondThread,
    ) -> Option<Cond> {
        let mut deps = Deps::NONE;
        for (&first, &second) in pair.first.path.iter().zip(&pair.second.path) {
            let summands = self.unknown_summands(first);
            (summands == self.unknown_summands(second)).then_some(())?;
            deps |= self.terms.deps(summands);
        }
        let iterations = self.trace.loops.iter().map(|summary| summary.iteration);
        let mut variables = Vec::from_iter(self.trace.ids.axes.into_iter().chain(iterations));
        variables.retain(|&variable| self.terms.deps(variable).meets(deps));
        let copies = neighbour.subst.terms(&mut self.terms, &variables);
        Some(self.terms.all_equal(&variables, &copies))
    }

    /// Returns the sum of the summands of `index` that depend on data or on an open value.
    fn unknown_summands(&mut self, index: Term) -> Term {
        let mut parts = self.terms.linear(index).parts.clone();
        if let [(atom, 1)] = parts[..]
            && let AtomKind::Mod(unwrapped, WORD) = *self.terms.kind(atom)
        {
            parts = self.terms.linear(unwrapped).parts.clone();
        }
        parts.retain(|&mut (atom, _)| self.terms.atom_deps(atom).meets(Deps::DATA | Deps::PARAM));
        self.terms.intern(Linear { constant: 0, parts })
    }
}
