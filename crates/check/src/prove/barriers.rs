//! Proves that all the invocations of a workgroup come to the same barriers.

use super::attempt::{Prover, Topic};
use super::second_thread::SecondThread;
use crate::Kind;
use crate::exec::{OpenLoop, Termination};
use crate::solve::Answer;
use crate::term::{Cond, Deps};
use naga::Span;

/// What was left open about the loops that come before a barrier.
#[derive(Clone, Copy, Default)]
pub struct LoopCaveats {
    pub assumes_no_overflow: bool,
    pub assumes_atomic_progress: bool,
    /// A lint cannot tell whether some of them end.
    pub needs_launch: bool,
}

impl Prover<'_> {
    /// Two invocations of a workgroup, in the same iteration of every loop, must agree on each guard, and on
    /// the address of each `workgroupUniformLoad`.
    pub(super) fn barriers(&mut self) {
        let mut second_thread = None;
        for site in &self.trace.barrier_sites {
            let context = site.context;
            let address = site
                .address
                .filter(|&address| self.terms.deps(address).meets(Deps::LANE));
            let topic = Topic {
                kind: Kind::DivergentBarrier,
                variable: None,
                spans: [site.span; 2],
            };
            if address.is_none() && !self.terms.cond_deps(context.guard).meets(Deps::LANE)
                || !self.is_open(&topic)
            {
                continue;
            }
            let second_thread =
                second_thread.get_or_insert_with(|| SecondThread::new(self, Deps::LANE));
            let mut agrees = second_thread.subst.cond(&mut self.terms, context.guard);
            if let Some(address) = address {
                let other_address = second_thread.subst.term(&mut self.terms, address);
                let same_address = self.terms.eq(address, other_address);
                agrees = self.terms.and(agrees, same_address);
            }
            let diverges = self.terms.and(!agrees, second_thread.is_another);
            match self.ask(context, diverges) {
                Answer::Never => {}
                answer => {
                    let failure = [
                        !agrees,
                        context.guard,
                        self.trace.reached(&mut self.terms, context),
                    ];
                    let candidate =
                        self.candidate(answer, &failure, &[self.trace.ids, second_thread.ids]);
                    self.leave_unproved(topic, candidate);
                }
            }
        }
    }

    /// The symbolic run goes on after a loop as if everyone left it. Where that is not proved, and the
    /// invocations may differ in it, no barrier may follow.
    pub(super) fn loops_before_barriers(&mut self) -> LoopCaveats {
        let mut caveats = LoopCaveats::default();
        for open in &self.trace.open_loops {
            let deps = self.terms.cond_deps(open.context.guard);
            if !deps.meets(Deps::LANE) {
                continue;
            }
            let Some(barrier) = self.barrier_after(open) else {
                continue;
            };
            let topic = Topic {
                kind: Kind::DivergentBarrier,
                variable: None,
                spans: [barrier, open.span],
            };
            if self.inputs.workgroups.is_none() && deps.meets(Deps::DATA | Deps::PARAM) {
                caveats.needs_launch = true;
            } else if open.termination == Termination::UnlessCountersOverflow {
                caveats.assumes_no_overflow = true;
            } else if open.termination == Termination::IfAtomicsProgress {
                caveats.assumes_atomic_progress = true;
            } else if self.is_open(&topic) {
                let answer = self.ask(open.context, Cond::TRUE);
                if !matches!(answer, Answer::Never) {
                    let candidate =
                        self.candidate(answer, &[open.context.guard], &[self.trace.ids]);
                    // One iteration says too little of what keeps all the others going.
                    self.leave_unproved(topic, candidate.needing(deps));
                }
            }
        }
        caveats
    }

    /// A barrier that an invocation in the loop may have before it.
    fn barrier_after(&mut self, open: &OpenLoop) -> Option<Span> {
        let trace = self.trace;
        if let Some(outer) = trace
            .loops_around(open.context.inside)
            .find(|&at| trace.loops[at].has_barrier)
        {
            self.terms.budget.charge(trace.barrier_sites.len() as u64);
            return trace
                .barrier_sites
                .iter()
                .find(|site| site.context.inside == Some(outer))
                .map(|found| found.span);
        }
        let mut later = trace.barrier_sites[open.next_barrier_site..].iter();
        later
            .find(|site| !matches!(self.ask(open.context, site.context.guard), Answer::Never))
            .map(|found| found.span)
    }
}
