//! Proves that all the invocations of a workgroup come to the same barriers. The method is the
//! two-thread reduction, with both threads in the same iteration of every loop.
//!
//! # Soundness
//!
//! A path condition says exactly when control is at a barrier site. So a site is uniform if, of any
//! two invocations of a workgroup, the second meets its path condition whenever the first does.
//! For a `subgroupBarrier`, read "subgroup" for "workgroup" throughout.
//!
//! The two threads may share their iteration numbers because the back edge of a loop with a barrier
//! in it is a site too. By induction on the iterations, all that start one iteration start the
//! next, or none does.
//!
//! Symbolic execution goes on after a loop as if every invocation left it, so path conditions do
//! not show an invocation that misses a barrier by looping for ever. Hence a second obligation: a
//! loop in which invocations can differ must end, if a barrier can follow it.

use super::prover::{Prover, Topic};
use super::second_thread::SecondThread;
use crate::Kind;
use crate::exec::{BarrierSite, OpenLoop, Termination};
use crate::solve::Answer;
use crate::term::{Cond, Deps, Term};
use naga::Span;

/// What was left open about the loops that come before a barrier.
#[derive(Clone, Copy, Default)]
pub struct LoopCaveats {
    /// Whether some loop ends only if its counters do not overflow.
    pub assumes_no_overflow: bool,
    /// Whether some loop ends only if its atomics make progress.
    pub assumes_atomic_progress: bool,
    /// Whether the end of some loop depends on values that a lint is not given.
    pub needs_launch: bool,
}

impl Prover<'_> {
    /// Examines each barrier site. The invocations of a workgroup must agree on its path condition,
    /// and on the address if it is a `workgroupUniformLoad`.
    pub(super) fn prove_barriers(&mut self) {
        // Most kernels need no second thread here, so it is made on demand.
        let mut neighbour = None;
        for site in &self.trace.barrier_sites {
            let varying_address = site
                .address
                .filter(|&address| self.terms.deps(address).meets(Deps::LANE));
            let path_condition_varies = self
                .terms
                .cond_deps(site.context.path_condition)
                .meets(Deps::LANE);
            if varying_address.is_none() && !path_condition_varies {
                continue;
            }
            let topic = Topic::at(Kind::DivergentBarrier, None, site.span);
            if self.is_open(&topic) {
                let neighbour =
                    neighbour.get_or_insert_with(|| SecondThread::new(self, Deps::LANE));
                self.prove_site(topic, site, varying_address, neighbour);
            }
        }
    }

    /// Asks whether the first thread can be at `site` without `neighbour`, or with another
    /// `address` than `neighbour` has.
    fn prove_site(
        &mut self,
        topic: Topic,
        site: &BarrierSite,
        address: Option<Term>,
        neighbour: &mut SecondThread,
    ) {
        let context = site.context;
        let terms = &mut self.terms;
        let mut agrees = neighbour.subst.cond(terms, context.path_condition);
        if let Some(address) = address {
            let other_address = neighbour.subst.term(terms, address);
            let same_address = terms.eq(address, other_address);
            agrees = terms.and(agrees, same_address);
        }
        let mut diverges = terms.and(!agrees, neighbour.is_another);
        if site.is_for_subgroup {
            let is_in_subgroup = terms.eq(self.trace.ids.subgroup, neighbour.ids.subgroup);
            diverges = terms.and(diverges, is_in_subgroup);
        }
        let answer = self.ask(context, diverges);
        if matches!(answer, Answer::Never) {
            return;
        }
        let reached = self.trace.reached(&mut self.terms, context);
        let cause = [!agrees, context.path_condition, reached];
        let candidate = self.candidate(answer, &cause, &[self.trace.ids, neighbour.ids]);
        self.leave_unproved(topic, candidate);
    }

    /// Examines each loop that is not proved to end. If invocations can differ in it, no barrier
    /// may follow it, unless a caveat covers its end.
    pub(super) fn prove_loops_before_barriers(&mut self) -> LoopCaveats {
        let mut caveats = LoopCaveats::default();
        for open_loop in &self.trace.open_loops {
            let deps = self.terms.cond_deps(open_loop.context.path_condition);
            if !deps.meets(Deps::LANE) {
                continue;
            }
            let Some(barrier) = self.barrier_after(open_loop) else {
                continue;
            };
            if self.is_lint() && deps.meets(Deps::DATA | Deps::PARAM) {
                caveats.needs_launch = true;
            } else if open_loop.termination == Termination::UnlessCountersOverflow {
                caveats.assumes_no_overflow = true;
            } else if open_loop.termination == Termination::IfAtomicsProgress {
                caveats.assumes_atomic_progress = true;
            } else {
                self.prove_never_repeats(open_loop, barrier, deps);
            }
        }
        caveats
    }

    /// Leaves the end of the loop unproved, unless no invocation ever takes its back edge. `deps`
    /// holds what taking that edge depends on.
    fn prove_never_repeats(&mut self, open_loop: &OpenLoop, barrier: Span, deps: Deps) {
        let topic = Topic {
            kind: Kind::DivergentBarrier,
            variable: None,
            span: open_loop.span,
            related_span: barrier,
            is_discarded: false,
        };
        if !self.is_open(&topic) {
            return;
        }
        let answer = self.ask(open_loop.context, Cond::TRUE);
        if matches!(answer, Answer::Never) {
            return;
        }
        let candidate = self.candidate(
            answer,
            &[open_loop.context.path_condition],
            &[self.trace.ids],
        );
        // One iteration says too little of what keeps all the others going.
        self.leave_unproved(topic, candidate.needing(deps));
    }

    /// Returns a barrier that may still lie ahead of an invocation in the loop.
    fn barrier_after(&mut self, open_loop: &OpenLoop) -> Option<Span> {
        let trace = self.trace;
        let mut loops_around = trace.loops_around(open_loop.context.inside);
        if let Some(outer) = loops_around.find(|&at| trace.loops[at].has_barrier) {
            // Even a barrier before the loop lies ahead, in the next iteration of the outer loop.
            self.terms.budget.charge(trace.barrier_sites.len() as u64);
            let mut sites = trace.barrier_sites.iter();
            let site = sites.find(|site| site.context.inside == Some(outer))?;
            return Some(site.span);
        }
        for site in &trace.barrier_sites[open_loop.next_barrier_site..] {
            if !self.refutes(open_loop.context, site.context.path_condition) {
                return Some(site.span);
            }
        }
        None
    }
}
