//! Looks for a [general proof](crate::general). It has the obligations of any other proof, and puts
//! each to the solver or makes it a condition on the launch.
//!
//! # Soundness
//!
//! Nothing is replayed, and nothing is excused: one obligation that is left, one assumption or the
//! end of the budget makes the attempt fail. The conditions of an attempt that failed are dropped
//! with it.

use super::attempt::Purpose;
use super::enumeration::AccessorCache;
use super::prover::Prover;
use super::search::plain_strategy;
use super::{caveats, device, subgroup_sizes};
use crate::budget::Budget;
use crate::domain::Domain;
use crate::exec::{self, Arithmetic, Context, Hazard, MAX_LOOP_ITERATIONS, Strategy};
use crate::general::GeneralProof;
use crate::general::bounds::{Bounds, Memo};
use crate::general::interval::Operation;
use crate::general::tape::{Slot, Tape};
use crate::inputs::Inputs;
use crate::term::{Cond, Terms};
use crate::{Facts, Kernel, Launch, Report};
use std::rc::Rc;

/// What a prover has besides, while it makes a general proof.
pub struct Generalising<'a> {
    tape: &'a mut Tape,
    memo: Memo,
}

/// Returns a proof over `domain` that has the facts `wanted`, which are those of the `sample`. It
/// must have them all, so that launches need the same pipeline by either proof.
pub fn general(
    kernel: &Kernel,
    launch: &Launch,
    sample: &Inputs,
    domain: &Domain,
    wanted: Facts,
    work: u64,
) -> Option<GeneralProof> {
    let inputs = Inputs {
        workgroups: Some(domain.most_workgroups()?),
        domain: Some(domain.clone()),
        ..sample.clone()
    };
    let budget = Rc::new(Budget::new(work));
    let attempt = |seeks_invariants| {
        let mut tape = Tape::new(Domain::of(sample));
        let mut iterations = Vec::new();
        for subgroup_size in subgroup_sizes(kernel, launch, sample) {
            let strategy = Strategy {
                seeks_invariants,
                ..plain_strategy(subgroup_size, Arithmetic::Wgsl)
            };
            let mut terms = Terms::new(budget.clone());
            let trace = exec::run(&kernel.ir, &inputs, strategy, &mut terms).ok()?;
            let general = Generalising {
                tape: &mut tape,
                memo: Memo::new(&trace, &mut terms),
            };
            let mut prover = Prover {
                ir: &kernel.ir,
                inputs: &inputs,
                trace: &trace,
                subgroup_size,
                terms,
                accessors: AccessorCache::default(),
                counters: Default::default(),
                is_havocked: strategy.is_havocked,
                unproved: Vec::new(),
                general: Some(general),
            };
            iterations.push(prover.prove_in_general(wanted)?);
        }
        let hull = |first, second| tape.apply(Operation::Hull, first, second);
        let iterations = iterations.into_iter().reduce(hull)?;
        Some(tape.finish(iterations))
    };
    Some(GeneralProof {
        conditions: attempt(false).or_else(|| attempt(true))?,
        domain: domain.clone(),
        extents: sample.extents.clone(),
        subgroup_sizes: launch.subgroup_sizes.clone(),
        facts: wanted,
    })
}

/// Returns the report on a launch that a general proof covers, unless it does not suit the device.
pub fn report_with_facts(
    kernel: &Kernel,
    launch: &Launch,
    inputs: &Inputs,
    facts: Facts,
) -> Option<Report> {
    let misfits = device::misfits(kernel, launch, inputs);
    let mut report = Report::new(&kernel.source, kernel.entry(), misfits);
    report.facts = facts;
    report.not_checked = caveats::not_checked(kernel, inputs, &[], &[]);
    report.names_a_device = launch.limits.is_some();
    device::note_long_loops(kernel, launch, &mut report);
    // Only a launch's own check applies a browser's rules, or warns of a long loop.
    let needs_more = launch.limits.is_some_and(|limits| limits.needs_uniformity)
        || facts.max_loop_turns > Some(MAX_LOOP_ITERATIONS);
    (report.findings.is_empty() && !needs_more).then_some(report)
}

impl Prover<'_> {
    /// Returns the writer of conditions, if this is a general proof.
    pub(super) fn bounds(&mut self) -> Option<Bounds<'_>> {
        let general = self.general.as_mut()?;
        Some(Bounds {
            tape: general.tape,
            memo: &mut general.memo,
            terms: &mut self.terms,
            trace: self.trace,
        })
    }

    /// Settles every obligation, and returns the slot that bounds the iterations.
    fn prove_in_general(&mut self, wanted: Facts) -> Option<Slot> {
        let trace = self.trace;
        if !trace.not_covered.is_empty()
            || !trace.missing_levels.is_empty()
            || trace.max_iterations.is_none()
        {
            return None;
        }
        let everywhere = Context {
            path_condition: Cond::TRUE,
            facts: Cond::TRUE,
            inside: None,
        };
        if !self.rules_out(everywhere, !trace.premises) {
            return None;
        }
        for index in &trace.indices {
            // The length of an array of fixed size seldom needs a condition.
            let is_proved = !index.runtime_sized && self.refutes(index.context, !index.in_range);
            if !is_proved && !self.rules_out(index.context, !index.in_range) {
                return None;
            }
        }
        if !self.rules_out_all(&trace.departures)
            || wanted.divisions_safe && !self.rules_out_all(&trace.bad_divisions)
        {
            return None;
        }
        // Every loop ends, so none can keep an invocation from a barrier.
        self.prove_barriers();
        if !self.unproved.is_empty() || !self.unproved_uniformity().is_empty() {
            return None;
        }
        self.prove_race_freedom(false);
        if !self.unproved.is_empty() || self.is_exhausted() {
            return None;
        }
        if wanted.workgroup_memory_written && !self.needs_no_zeroing(Purpose::Verdict) {
            return None;
        }
        let iterations = self.bounds()?.iterations();
        (!self.is_exhausted()).then_some(iterations)
    }

    fn rules_out_all(&mut self, hazards: &[Hazard]) -> bool {
        let mut hazards = hazards.iter();
        hazards.all(|hazard| self.rules_out(hazard.context, hazard.when))
    }

    /// Returns whether `failure` never holds at `context`, by a condition or by the solver.
    fn rules_out(&mut self, context: Context, failure: Cond) -> bool {
        self.rules_out_by_cases(context, failure, Self::rules_out_by_condition)
            || self.rules_out_by_condition(context, failure)
            || self.refutes(context, failure)
    }

    fn rules_out_by_condition(&mut self, context: Context, failure: Cond) -> bool {
        let mut bounds = self.bounds().expect("this is a general proof");
        bounds.require_never(context, failure)
    }
}
