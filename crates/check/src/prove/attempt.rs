//! Runs symbolic execution under one strategy, and proves what it can of the trace.
//!
//! # Soundness
//!
//! The proofs lean on each other. That about races takes barriers to be uniform and indices to be
//! in range, and the trace takes memory to be free of races. This is not circular: each needs the
//! others only up to the first failure of a run, and that failure breaks an obligation of its own.
//!
//! An attempt that runs out of budget has [`Attempt::too_big`] and no facts. One that meets
//! something that the checker does not model has [`Attempt::not_covered`] and no facts.

use super::barriers::LoopCaveats;
use super::enumeration::AccessorCache;
use super::prover::{MAX_UNPROVED, Prover, UnprovedObligation};
use crate::budget::{Budget, Share};
use crate::exec::{self, Arithmetic, Hazard, StoredRanges, Strategy, Subgroups, TooBig};
use crate::inputs::Inputs;
use crate::term::Terms;
use crate::{Facts, Kernel, Kind};
use naga::Span;
use rustc_hash::FxHashSet;
use std::rc::Rc;

/// What an attempt is made for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Every obligation is examined.
    Verdict,
    /// Barriers and races are passed over, and so are the indices after the first unproved one.
    FactsOnly,
    /// Nothing is proved. Races on buffers and textures that need no launch are looked for.
    RacesInLint,
}

/// What one strategy proved, and what it left.
pub struct Attempt {
    /// What the strategy assumed about subgroups.
    pub subgroups: Subgroups,
    pub unproved: Vec<UnprovedObligation>,
    /// The places that use what the checker does not model, each with a description.
    pub not_covered: Vec<(Span, &'static str)>,
    /// Whether some of `not_covered` is for want of knowing who is in a subgroup.
    pub subgroups_may_diverge: bool,
    /// The limit that ended the attempt, if one did.
    pub too_big: Option<TooBig>,
    /// Whether the run took WGSL's word for an operation that a back end may do otherwise.
    pub may_depart_from_wgsl: bool,
    /// Whether it took a texture to have a level that it need not have.
    pub needs_full_mip_chains: bool,
    /// The place of each loop that is very long, with a message.
    pub long_loops: Vec<(Span, String)>,
    pub loops: LoopCaveats,
    /// Facts that hold if `unproved` is empty, or if the strategy havocked every variable.
    pub facts: Facts,
    /// What workgroup memory may hold, or `None` if the run did not finish.
    pub stored: Option<StoredRanges>,
    /// Whether `stored` may be wide only because loads were taken for any word.
    pub stores_loaded_words: bool,
}

impl Attempt {
    pub fn run(
        kernel: &Kernel,
        inputs: &Inputs,
        strategy: Strategy,
        purpose: Purpose,
        budget: &Budget,
    ) -> Self {
        // The last quarter of the budget is left for replaying the unproved obligations.
        let share = Rc::new(budget.share(Share::ThreeQuarters));
        let mut attempt = Self {
            subgroups: strategy.subgroups,
            unproved: Vec::new(),
            not_covered: Vec::new(),
            subgroups_may_diverge: false,
            too_big: None,
            may_depart_from_wgsl: false,
            needs_full_mip_chains: false,
            long_loops: Vec::new(),
            loops: LoopCaveats::default(),
            facts: Facts::default(),
            stored: None,
            stores_loaded_words: false,
        };
        let mut terms = Terms::new(share.clone());
        match exec::run(&kernel.ir, inputs, strategy, &mut terms) {
            Ok(trace) => {
                let prover = Prover {
                    ir: &kernel.ir,
                    inputs,
                    trace: &trace,
                    subgroup_size: strategy.subgroup_size,
                    terms,
                    accessors: AccessorCache::default(),
                    counters: Default::default(),
                    is_havocked: strategy.is_havocked,
                    unproved: Vec::new(),
                    general: None,
                };
                attempt.prove(prover, strategy.arithmetic, purpose);
                attempt.stores_loaded_words = trace.stores_loaded_words;
                attempt.stored = Some(trace.stored);
            }
            Err(too_big) => attempt.too_big = Some(too_big),
        }
        budget.settle(&share);
        attempt
    }

    fn prove(&mut self, mut prover: Prover, arithmetic: Arithmetic, purpose: Purpose) {
        let trace = prover.trace;
        if purpose == Purpose::RacesInLint {
            prover.look_for_races_in_lint();
            self.unproved = prover.unproved;
            return;
        }
        let indices_in_range = prover.prove_indices(purpose);
        if purpose == Purpose::Verdict {
            prover.prove_barriers();
            let barriers_may_diverge = prover
                .unproved
                .iter()
                .any(|obligation| obligation.topic.kind == Kind::DivergentBarrier);
            self.loops = prover.prove_loops_before_barriers();
            prover.prove_race_freedom(barriers_may_diverge);
            prover.prove_outputs_written();
        }
        self.note_not_covered(&mut prover);

        if prover.is_exhausted() {
            let limit = "proving the shader takes more work than the checker allows itself";
            self.too_big = Some(TooBig {
                span: Span::UNDEFINED,
                reason: limit.into(),
            });
        } else {
            // If the budget runs out from here on, the verdict stands, and each answer is the
            // cautious one.
            self.may_depart_from_wgsl =
                arithmetic == Arithmetic::Wgsl && !prover.refutes_all(&trace.departures);
            self.needs_full_mip_chains =
                !prover.is_lint() && !prover.refutes_all(&trace.missing_levels);
            if purpose == Purpose::Verdict {
                self.long_loops = prover.long_loops();
            }
            if self.not_covered.is_empty() {
                self.facts = Facts {
                    max_loop_turns: trace.max_iterations,
                    indices_in_range: indices_in_range && !self.needs_full_mip_chains,
                    divisions_safe: prover.refutes_all(&trace.bad_divisions),
                    workgroup_memory_written: prover.needs_no_zeroing(purpose),
                };
            }
        }
        self.unproved = prover.unproved;
    }

    /// Lists each place that is not covered once. A cooperative matrix that a subgroup may not use
    /// as one is such a place.
    fn note_not_covered(&mut self, prover: &mut Prover) {
        let unproved_uniformity = prover.unproved_uniformity();
        self.subgroups_may_diverge = !unproved_uniformity.is_empty();

        let mut seen = FxHashSet::default();
        let places = prover.trace.not_covered.iter().chain(&unproved_uniformity);
        let distinct = places.filter(|(span, _)| seen.insert(span.to_range()));
        self.not_covered = distinct.copied().take(MAX_UNPROVED).collect();
    }
}

impl Prover<'_> {
    fn refutes_all(&mut self, hazards: &[Hazard]) -> bool {
        hazards
            .iter()
            .all(|hazard| self.refutes(hazard.context, hazard.when))
    }

    /// Returns whether no read can see the first contents of workgroup memory.
    pub(super) fn needs_no_zeroing(&mut self, purpose: Purpose) -> bool {
        let mut globals = self.ir.globals.iter();
        if !globals.any(|global| global.is_used && global.is_workgroup()) {
            return true;
        }
        let is_race_free = purpose == Purpose::Verdict && self.unproved.is_empty();
        is_race_free && self.writes_before_reading() && !self.is_exhausted()
    }
}
