//! Looks for the proof that assumes least, at one subgroup size.
//!
//! The cheapest strategy goes first; the others only ever replace an unproved obligation with a proof or with a fault
//! that was replayed. All of them draw on the one budget of the check.

use super::attempt::{Attempt, Purpose};
use super::barriers::LoopCaveats;
use super::confirm::Confirmer;
use crate::budget::Budget;
use crate::exec::{Arithmetic, StoredRanges, Strategy, Subgroups, TooBig};
use crate::inputs::Inputs;
use crate::{Facts, Finding, Kernel, Kind, Launch, Severity};
use naga::BuiltIn;
use std::cmp::Reverse;

pub struct Search<'a> {
    pub kernel: &'a Kernel,
    pub launch: &'a Launch,
    pub inputs: &'a Inputs,
    pub budget: &'a Budget,
    pub subgroup_size: u32,
}

pub struct Outcome {
    pub findings: Vec<Finding>,
    /// `None` if the attempt's facts rest on something unproved.
    pub facts: Option<Facts>,
    pub subgroups: Subgroups,
    /// Whether the findings hold only where a back end's arithmetic is WGSL's.
    pub needs_wgsl_arithmetic: bool,
    pub loops: LoopCaveats,
}

/// What workgroup memory was found to hold under each assumption about subgroups. A range that was found
/// under one says nothing under a weaker one.
type StoredByAssumption = [Option<StoredRanges>; Subgroups::WEAKEST_FIRST.len()];

impl Outcome {
    fn count(&self, severity: Severity) -> usize {
        self.findings
            .iter()
            .filter(|finding| finding.severity == severity)
            .count()
    }

    /// Lower is better: first a fault that was replayed, then less that is undecided.
    fn rank(&self) -> (Reverse<usize>, usize) {
        (
            Reverse(self.count(Severity::Error)),
            self.count(Severity::Undecided),
        )
    }
}

impl Search<'_> {
    pub fn run(&self) -> Outcome {
        let mut outcome = self.best_with(Arithmetic::Wgsl);
        let passes = |finding: &Finding| {
            finding.severity == Severity::Warning || self.launch.excuses(finding)
        };
        if !outcome.findings.iter().all(passes) {
            outcome.needs_wgsl_arithmetic = false;
        } else if outcome.needs_wgsl_arithmetic {
            // A divisor may be zero, or the bounds of a `clamp` may cross, but perhaps nothing depends on the result.
            let native = self.best_with(Arithmetic::Native);
            if native
                .findings
                .iter()
                .all(|new| outcome.findings.iter().any(|old| old.is_about(new)))
            {
                return Outcome {
                    findings: outcome.findings,
                    ..native
                };
            }
        }
        outcome
    }

    /// The facts that hold even if memory races, indices stray and every assumption fails.
    pub fn unconditional_facts(&self) -> Facts {
        let wary = Strategy {
            is_havocked: &|_| true,
            ..self.plain_strategy(Arithmetic::Native)
        };
        Attempt::run(
            self.kernel,
            self.inputs,
            wary,
            Purpose::FactsOnly,
            self.budget,
        )
        .facts
    }

    fn plain_strategy(&self, arithmetic: Arithmetic) -> Strategy<'static> {
        Strategy {
            subgroup_size: self.subgroup_size,
            subgroups: Subgroups::Unrelated,
            arithmetic,
            unroll_eagerly: false,
            seeks_invariants: false,
            stored: None,
            is_havocked: &|_| false,
        }
    }

    fn best_with(&self, arithmetic: Arithmetic) -> Outcome {
        let is_havocked = |name: &str| {
            [Kind::Race, Kind::OutOfBounds]
                .iter()
                .any(|&kind| self.launch.allows(kind, Some(name)))
                || self.launch.allows(Kind::DivergentBarrier, None)
        };
        let plain = Strategy {
            is_havocked: &is_havocked,
            ..self.plain_strategy(arithmetic)
        };
        let (first, stored) = self.weakest_assumption(plain, &StoredByAssumption::default());
        let is_worth_more = first.too_big.is_none() && !first.unproved.is_empty();
        let mut best = self.settle(first);
        // Loop invariants and what the first run learned of workgroup memory may be enough; if not, unroll as well.
        for unroll_eagerly in [false, true] {
            if !is_worth_more || best.count(Severity::Undecided) == 0 {
                break;
            }
            let strategy = Strategy {
                unroll_eagerly,
                seeks_invariants: true,
                ..plain
            };
            let (attempt, _) = self.weakest_assumption(strategy, &stored);
            if attempt.too_big.is_none() {
                let next = self.settle(attempt);
                if next.rank() < best.rank() {
                    best = next;
                }
            }
        }
        best
    }

    /// The attempt that assumes least about subgroups and leaves no unproved obligation, or else the last.
    fn weakest_assumption(
        &self,
        strategy: Strategy,
        known: &StoredByAssumption,
    ) -> (Attempt, StoredByAssumption) {
        let mut learned = StoredByAssumption::default();
        let mut run = |subgroups: Subgroups| {
            let strategy = Strategy {
                subgroups,
                stored: known[subgroups as usize].as_ref(),
                ..strategy
            };
            let mut attempt = Attempt::run(
                self.kernel,
                self.inputs,
                strategy,
                Purpose::Verdict,
                self.budget,
            );
            learned[subgroups as usize] = attempt.stored.take();
            attempt
        };
        let [weakest, stronger @ ..] = Subgroups::WEAKEST_FIRST;
        let mut attempt = run(weakest);
        for subgroups in stronger {
            if (!attempt.unproved.is_empty() || attempt.subgroups_may_diverge)
                && depends_on_subgroup_layout(self.kernel)
            {
                attempt = run(subgroups);
            }
        }
        (attempt, learned)
    }

    fn settle(&self, attempt: Attempt) -> Outcome {
        let mut findings = Confirmer { search: self }.findings(&attempt.unproved);
        let undecided = |kind, span: naga::Span, message| {
            let span = if span.is_defined() {
                span
            } else {
                self.kernel.entry_span
            };
            Finding::new(
                &self.kernel.source,
                kind,
                Severity::Undecided,
                span,
                message,
            )
        };
        for &(span, what) in &attempt.not_covered {
            findings.push(undecided(
                Kind::NotCovered,
                span,
                format!("{what} is not covered by the checker"),
            ));
        }
        if let Some(TooBig(span, limit)) = attempt.too_big {
            let help = "split the kernel, or write its repeated parts as loops";
            findings.push(undecided(Kind::Limit, span, limit).with_help(help));
        }
        let is_clean = findings
            .iter()
            .all(|finding| finding.severity == Severity::Warning);
        let assumes = attempt.subgroups != Subgroups::Unrelated
            || attempt.may_depart_from_wgsl
            || attempt.loops.assumes_no_overflow
            || attempt.loops.assumes_atomic_progress;
        let stands_alone = is_clean && !assumes && self.inputs.workgroups.is_some();
        Outcome {
            findings,
            facts: stands_alone.then_some(attempt.facts),
            subgroups: attempt.subgroups,
            needs_wgsl_arithmetic: attempt.may_depart_from_wgsl,
            loops: attempt.loops,
        }
    }
}

/// Whether it matters which invocations share a subgroup.
fn depends_on_subgroup_layout(kernel: &Kernel) -> bool {
    let shows_layout = |built_in: &BuiltIn| {
        matches!(
            built_in,
            BuiltIn::NumSubgroups | BuiltIn::SubgroupId | BuiltIn::SubgroupInvocationId
        )
    };
    kernel.ir.built_ins().iter().any(shows_layout) || kernel.ir.has_cooperative_matrices
}

pub fn depends_on_subgroup_size(kernel: &Kernel) -> bool {
    depends_on_subgroup_layout(kernel) || kernel.ir.built_ins().contains(&BuiltIn::SubgroupSize)
}
