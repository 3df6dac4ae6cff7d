//! Looks for the proof that assumes least, at one subgroup size.
//!
//! The method is a portfolio of strategies, the cheapest first, which all draw on the one budget
//! of the check. From the outside in, it varies:
//!
//! 1. arithmetic: WGSL's, then the back ends' own, to be rid of an assumption;
//! 2. precision: the plain run, then loop invariants and followed values, then eager unrolling as
//!    well; or, if the plain run is too big, no unrolling at all;
//! 3. what is assumed about subgroups, the weakest first.
//!
//! # Soundness
//!
//! Each attempt is sound alone, under the assumptions of its strategy, and an [`Outcome`] carries
//! the assumptions of the attempt that it came from. So the choice among attempts affects only how
//! much is decided: a later one can replace an unproved obligation with a proof, or with a fault
//! that was replayed. An attempt's facts are kept only if it assumed nothing and left at most
//! warnings. Otherwise they come from [`Search::unconditional_facts`].

use super::attempt::{Attempt, Purpose};
use super::barriers::LoopCaveats;
use super::confirm::Confirmer;
use super::ranges::Suggestions;
use super::{caveats, stored_ranges};
use crate::budget::Budget;
use crate::exec::{Arithmetic, StoredRanges, Strategy, Subgroups, TooBig, Unrolling};
use crate::inputs::Inputs;
use crate::{Facts, Finding, Kernel, Kind, Launch, Severity};
use naga::{BuiltIn, Span};

/// The most work of looking for races that need no launch.
const LINT_RACE_WORK: u64 = 300_000_000;

/// The search for a proof of one launch at one subgroup size.
pub struct Search<'a> {
    pub kernel: &'a Kernel,
    pub launch: &'a Launch,
    pub inputs: &'a Inputs,
    pub budget: &'a Budget,
    pub subgroup_size: u32,
    /// Where sizes are ranges, nothing is replayed, and launches that may fail are put here.
    pub suggestions: &'a Suggestions,
}

/// An attempt whose unproved obligations have been replayed.
pub struct Outcome {
    pub findings: Vec<Finding>,
    /// The attempt's facts, or `None` if they rest on something unproved.
    pub facts: Option<Facts>,
    /// What the findings assume about subgroups.
    pub subgroups: Subgroups,
    /// Whether the findings hold only where a back end's arithmetic is WGSL's.
    pub needs_wgsl_arithmetic: bool,
    pub needs_full_mip_chains: bool,
    pub loops: LoopCaveats,
}

/// What workgroup memory was found to hold under each assumption about subgroups. A range that was
/// found under one says nothing under a weaker one.
type StoredByAssumption = [Option<StoredRanges>; Subgroups::WEAKEST_FIRST.len()];

/// The result of trying one strategy under ever stronger assumptions about subgroups.
struct Round {
    /// The first attempt that left nothing unproved, or else the last.
    attempt: Attempt,
    stored: StoredByAssumption,
}

impl Outcome {
    fn count(&self, severity: Severity) -> usize {
        self.findings
            .iter()
            .filter(|finding| finding.severity == severity)
            .count()
    }

    /// Returns whether this has more replayed faults than `other`, or as many and less undecided.
    fn decides_more_than(&self, other: &Self) -> bool {
        let faults = self.count(Severity::Error);
        let other_faults = other.count(Severity::Error);
        if faults != other_faults {
            return faults > other_faults;
        }
        self.count(Severity::Undecided) < other.count(Severity::Undecided)
    }
}

impl Search<'_> {
    pub fn run(&self) -> Outcome {
        let mut outcome = self.with_fewest_assumptions();
        let mut globals = self.kernel.ir.globals.iter();
        if self.inputs.workgroups.is_none()
            && globals.any(|global| global.is_bound() && global.is_written)
        {
            outcome.findings.extend(self.races_in_lint());
        }
        outcome
    }

    /// Returns the races on buffers and textures that a replay shows with no launch.
    fn races_in_lint(&self) -> Vec<Finding> {
        let budget = Budget::new(LINT_RACE_WORK.min(self.budget.left() / 4));
        let search = Search {
            budget: &budget,
            ..*self
        };
        let strategy = Strategy {
            subgroups: Subgroups::InOrder,
            ..plain_strategy(self.subgroup_size, Arithmetic::Wgsl)
        };
        let mut attempt = search.attempt(strategy, Purpose::RacesInLint);
        // Where the solver gave up, a replay might show a race that only some values have.
        attempt.unproved.retain_mut(|obligation| {
            obligation
                .candidates
                .retain(|candidate| !candidate.invocations.is_empty());
            !obligation.candidates.is_empty()
        });
        let mut findings = Confirmer { search: &search }.findings(&attempt.unproved);
        self.budget.settle(&budget);
        findings.retain(|finding| finding.witness.is_some());
        findings
    }

    fn with_fewest_assumptions(&self) -> Outcome {
        let mut outcome = self.best_with(Arithmetic::Wgsl);
        let passes = |finding: &Finding| {
            finding.severity == Severity::Warning || self.launch.excuses(finding)
        };
        if !outcome.findings.iter().all(passes) {
            // There is no proof for the assumption to qualify.
            outcome.needs_wgsl_arithmetic = false;
        }
        if !outcome.needs_wgsl_arithmetic {
            return outcome;
        }

        // A divisor may be zero, or the bounds of a `clamp` may cross, but perhaps nothing depends
        // on the result.
        let native = self.best_with(Arithmetic::Native);
        let is_known = |new: &Finding| outcome.findings.iter().any(|old| old.has_subject_of(new));
        if !native.findings.iter().all(is_known) {
            return outcome;
        }
        Outcome {
            findings: outcome.findings,
            ..native
        }
    }

    /// Returns the facts that hold even if memory races, indices stray and every assumption and
    /// precondition fails.
    pub fn unconditional_facts(&self) -> Facts {
        let wary = Strategy {
            is_havocked: &|_| true,
            ..plain_strategy(self.subgroup_size, Arithmetic::Native)
        };
        let inputs = Inputs {
            required: Vec::new(),
            ..self.inputs.clone()
        };
        Attempt::run(self.kernel, &inputs, wary, Purpose::FactsOnly, self.budget).facts
    }

    fn attempt(&self, strategy: Strategy, purpose: Purpose) -> Attempt {
        Attempt::run(self.kernel, self.inputs, strategy, purpose, self.budget)
    }

    /// Returns whether an allowance lets the variable race or be indexed out of range, so that
    /// nothing that is read from it can be relied on.
    fn is_unreliable(&self, variable: &str) -> bool {
        self.launch.allows(Kind::Race, Some(variable))
            || self.launch.allows(Kind::OutOfBounds, Some(variable))
            || self.launch.allows(Kind::DivergentBarrier, None)
    }

    /// Tries ever more precise strategies while something is undecided, and returns the best.
    fn best_with(&self, arithmetic: Arithmetic) -> Outcome {
        let plain = Strategy {
            is_havocked: &|variable| self.is_unreliable(variable),
            ..plain_strategy(self.subgroup_size, arithmetic)
        };
        let first = self.round(plain, &StoredByAssumption::default());
        let thorough = Strategy {
            seeks_invariants: true,
            follows_values: true,
            ..plain
        };
        let mut further = Vec::new();
        if first.attempt.too_big.is_some() {
            further.push(Strategy {
                unrolling: Unrolling::None,
                ..plain
            });
        } else if !first.attempt.unproved.is_empty() {
            // Loop invariants and what is known of values may be enough. If they are not, loops are
            // unrolled as well.
            further.extend([
                thorough,
                Strategy {
                    unrolling: Unrolling::All,
                    ..thorough
                },
            ]);
        }
        let mut may_tighten = first.attempt.stores_loaded_words;
        let mut stored = first.stored;
        let mut best = self.outcome_of(first.attempt);
        for strategy in further {
            if best.count(Severity::Undecided) == 0 {
                break;
            }
            if std::mem::take(&mut may_tighten) {
                self.tighten(&mut stored, strategy);
            }
            let attempt = self.round(strategy, &stored).attempt;
            if attempt.too_big.is_some() {
                continue;
            }
            let next = self.outcome_of(attempt);
            if next.decides_more_than(&best) {
                best = next;
            }
        }
        best
    }

    /// Narrows what workgroup memory is known to hold, under each assumption about subgroups.
    fn tighten(&self, stored: &mut StoredByAssumption, strategy: Strategy) {
        for (known, subgroups) in stored.iter_mut().zip(Subgroups::WEAKEST_FIRST) {
            let strategy = Strategy {
                subgroups,
                ..strategy
            };
            if let Some(known) = known
                && let Some(tighter) =
                    stored_ranges::tighten(self.kernel, self.inputs, strategy, known, self.budget)
            {
                *known = tighter;
            }
        }
    }

    /// Tries `strategy`, assuming as little about subgroups as will leave nothing unproved.
    fn round(&self, strategy: Strategy, known: &StoredByAssumption) -> Round {
        let mut stored = StoredByAssumption::default();
        let mut attempt_with = |subgroups: Subgroups| {
            let strategy = Strategy {
                subgroups,
                stored: known[subgroups as usize].as_ref(),
                ..strategy
            };
            let mut attempt = self.attempt(strategy, Purpose::Verdict);
            stored[subgroups as usize] = attempt.stored.take();
            attempt
        };
        let [weakest, stronger @ ..] = Subgroups::WEAKEST_FIRST;
        let mut attempt = attempt_with(weakest);
        for subgroups in stronger {
            let falls_short = !attempt.unproved.is_empty() || attempt.subgroups_may_diverge;
            if falls_short && depends_on_subgroup_layout(self.kernel) {
                attempt = attempt_with(subgroups);
            }
        }
        Round { attempt, stored }
    }

    /// Replays the attempt's unproved obligations, and turns all that it left into findings.
    fn outcome_of(&self, attempt: Attempt) -> Outcome {
        let mut findings = Confirmer { search: self }.findings(&attempt.unproved);
        for &(span, what) in &attempt.not_covered {
            let message = format!("{what} is not covered by the checker");
            findings.push(self.undecided(Kind::NotCovered, span, message));
        }
        if let Some(TooBig { span, reason }) = attempt.too_big {
            let help = "split the kernel, or write its repeated parts as loops";
            findings.push(self.undecided(Kind::Limit, span, reason).with_help(help));
        }

        for (span, message) in attempt.long_loops {
            let finding = Finding::new(
                &self.kernel.source,
                Kind::LongLoop,
                Severity::Warning,
                span,
                message,
            );
            findings.push(finding.with_help(
"look for a count that is negative or has wrapped, or spread the work over more invocations",
));
        }
        let has_only_warnings = findings
            .iter()
            .all(|finding| finding.severity == Severity::Warning);
        let has_assumptions = attempt.subgroups != Subgroups::Unrelated
            || attempt.may_depart_from_wgsl
            || attempt.loops.assumes_no_overflow
            || attempt.loops.assumes_atomic_progress
            || attempt.needs_full_mip_chains
            || caveats::relies_on_subgroup_barriers(self.kernel)
            || !self.inputs.required.is_empty();
        let is_lint = self.inputs.workgroups.is_none();
        let facts_hold = has_only_warnings && !has_assumptions && !is_lint;
        Outcome {
            findings,
            facts: facts_hold.then_some(attempt.facts),
            subgroups: attempt.subgroups,
            needs_wgsl_arithmetic: attempt.may_depart_from_wgsl,
            needs_full_mip_chains: attempt.needs_full_mip_chains,
            loops: attempt.loops,
        }
    }

    /// Returns an undecided finding at `span`, or at the entry point if `span` is not defined.
    fn undecided(&self, kind: Kind, span: Span, message: String) -> Finding {
        let kernel = self.kernel;
        if span.is_defined() {
            Finding::new(&kernel.source, kind, Severity::Undecided, span, message)
        } else {
            kernel.finding(kind, Severity::Undecided, message)
        }
    }
}

/// Returns the strategy that assumes nothing of subgroups, and spends least.
pub fn plain_strategy(subgroup_size: u32, arithmetic: Arithmetic) -> Strategy<'static> {
    Strategy {
        subgroup_size,
        subgroups: Subgroups::Unrelated,
        arithmetic,
        unrolling: Unrolling::WhereItGains,
        seeks_invariants: false,
        follows_values: false,
        stored: None,
        is_havocked: &|_| false,
    }
}

/// Returns whether it matters which invocations share a subgroup.
fn depends_on_subgroup_layout(kernel: &Kernel) -> bool {
    let shows_layout = |built_in: &BuiltIn| {
        matches!(
            built_in,
            BuiltIn::NumSubgroups | BuiltIn::SubgroupId | BuiltIn::SubgroupInvocationId
        )
    };
    kernel.ir.built_ins().iter().any(shows_layout)
        || kernel.ir.has_cooperative_matrices
        || kernel.ir.has_subgroup_barriers
}

/// Returns whether a verdict can differ from one subgroup size to another.
pub fn depends_on_subgroup_size(kernel: &Kernel) -> bool {
    depends_on_subgroup_layout(kernel) || kernel.ir.built_ins().contains(&BuiltIn::SubgroupSize)
}
