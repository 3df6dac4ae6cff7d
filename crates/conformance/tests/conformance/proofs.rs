//! Every case is proved outright, on every class of device, with no GPU.

use crate::{all_cases, cases_of, dispatches};
use anyhow::{Context, Result, ensure};
use std::collections::HashSet;
use wgsure::check::{Limits, Verdict};
use wgsure_conformance::{Case, Size};
use wgsure_plan::{DryDispatch, ElementType, Profile, Schedule};

/// Fails unless each dispatch of `schedule` is proved with no warning and no assumption, with its
/// indices in range and its loops within the device's limit. It returns the number of dispatches.
pub fn require_proofs(case: &Case, schedule: &Schedule, device: &Profile) -> Result<usize> {
    let dispatches = schedule.dry_run(device, &case.scalars)?;
    for dispatch in &dispatches {
        require_proof(dispatch, device).with_context(|| dispatch.variant.to_string())?;
    }
    Ok(dispatches.len())
}

fn require_proof(dispatch: &DryDispatch, device: &Profile) -> Result<()> {
    let report = dispatch.admit()?;
    let is_outright = report.verdict == Verdict::Proved
        && report.findings.is_empty()
        && report.assumptions.is_empty();
    ensure!(is_outright, "it is not proved outright:\n{report}");
    ensure!(
        report.facts.indices_in_range,
        "its indices keep their guards:\n{report}"
    );
    let limit = device.max_loop_iterations.unwrap_or(u64::MAX);
    let has_bound = report
        .facts
        .max_loop_turns
        .is_some_and(|iterations| iterations <= limit);
    ensure!(
        has_bound,
        "its loops have no bound within the device's limit:\n{report}"
    );
    Ok(())
}

/// Fails if a piece takes more scratch memory than its operation states, which is as a rule as much
/// as its inputs and outputs do. Operands of f16 may
/// need copies in f32 besides, and so four times as much in all. Matrix units may take twice.
fn require_bounded_scratch(case: &Case, schedule: &Schedule, device: &Profile) -> Result<()> {
    // A device that cuts loops short needs more partial sums.
    if device.max_loop_iterations.is_some() {
        return Ok(());
    }
    for piece in &schedule.pieces {
        let scratch: u64 = piece.plan.scratch_sizes().iter().sum();
        let operands: u64 = piece
            .inputs
            .iter()
            .chain(&piece.outputs)
            .map(|runs| runs.bytes())
            .sum();
        let is_f16 = schedule.outputs[0].element() == ElementType::F16;
        let is_packed =
            (piece.plan.steps.iter()).any(|step| step.variant.path().ends_with("/pack.wgsl"));
        let factor = if is_f16 {
            4
        } else {
            case.scratch_factor() + u64::from(is_packed)
        };
        ensure!(
            scratch <= operands * factor,
            "it takes {scratch} bytes of scratch for {operands} of operands"
        );
    }
    Ok(())
}

/// Collects failures, so that one run shows them all.
#[derive(Default)]
pub struct Failures {
    messages: Vec<String>,
}

impl Failures {
    pub fn note<T>(&mut self, context: impl std::fmt::Display, outcome: Result<T>) -> Option<T> {
        match outcome {
            Ok(value) => Some(value),
            Err(error) => {
                self.messages.push(format!("{context}: {error:#}"));
                None
            }
        }
    }

    pub fn assert_none(&self) {
        assert!(self.messages.is_empty(), "{}", self.messages.join("\n\n"));
    }
}

pub fn prove_with_bounded_scratch(case: &Case, device: &Profile) -> Result<usize> {
    let schedule = case.schedule(device)?;
    require_bounded_scratch(case, &schedule, device)?;
    require_proofs(case, &schedule, device)
}

#[test]
fn every_case_is_proved_outright() {
    let mut failures = Failures::default();
    let cases = all_cases();
    for (class, device) in Profile::classes() {
        for case in &cases {
            failures.note(
                format_args!("{class}, {case:?}"),
                prove_with_bounded_scratch(case, &device),
            );
        }
    }
    failures.assert_none();
}

/// Every case on every class would take four times as long. So the core device takes all the cases
/// of one size, the first GPU all those of the other, and the remaining classes take the cases in
/// turn.
#[test]
fn every_candidate_of_the_autotuner_is_proved() {
    let mut failures = Failures::default();
    let cases = cases_of(&[Size::Tuned, Size::TunedBatch]);
    let classes = Profile::classes();
    for (class_number, (class, device)) in classes.iter().enumerate() {
        let mut candidates = 0;
        for (case_number, case) in cases.iter().enumerate() {
            let is_taken = match *class {
                "core" => case.size == Size::Tuned,
                "nvidia" => case.size == Size::TunedBatch,
                _ => case_number % (classes.len() - 2) == class_number - 2,
            };
            if !is_taken {
                continue;
            }
            for schedule in case.tuned_schedules(device).unwrap() {
                let outcome = require_bounded_scratch(case, &schedule, device)
                    .and_then(|()| require_proofs(case, &schedule, device));
                failures.note(format_args!("{class}, {case:?}"), outcome);
                candidates += 1;
            }
        }
        let least = if class_number < 2 { 100 } else { 0 };
        assert!(
            candidates > least,
            "{class} has only {candidates} candidates"
        );
    }
    failures.assert_none();
}

#[test]
fn a_dry_run_sees_a_refusal() {
    let stingy = Profile {
        max_loop_iterations: Some(10),
        ..Profile::core()
    };
    let mut cases = cases_of(&[Size::Tiny]);
    cases.retain(|case| case.op_name() == "StepsOp");
    let error = prove_with_bounded_scratch(&cases[0], &stingy).unwrap_err();
    assert!(format!("{error:#}").contains("loops"), "{error:#}");
}

/// A browser refuses a barrier that WGSL's own analysis cannot show to be uniform, even a safe one.
#[test]
fn every_core_variant_keeps_the_uniformity_rules() {
    let mut seen = HashSet::new();
    for dispatch in dispatches(&all_cases(), &Profile::core()) {
        if seen.insert(dispatch.variant.clone()) {
            let launch = dispatch.launch().limits(Limits::webgpu());
            let report = dispatch.kernel().check(&launch).unwrap();
            assert_eq!(
                report.verdict,
                Verdict::Proved,
                "{}\n{report}",
                dispatch.variant
            );
        }
    }
    assert!(seen.len() > 100, "only {} variants", seen.len());
}
