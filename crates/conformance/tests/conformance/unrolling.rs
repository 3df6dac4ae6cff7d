//! Loops are unrolled after the proof, and only for real GPUs. Here the result is proved too, and
//! run on any device.

use crate::{cases_of, cases_to_compile, dispatches, dry_run, gpu, tuned_dispatches};
use std::collections::HashSet;
use wgsure::check::{Report, Verdict};
use wgsure::internal::{profile, with_profile};
use wgsure_conformance::{Numbers, Size};
use wgsure_plan::admission::Guards;
use wgsure_plan::{DryDispatch, Profile};

/// Checks the module that would be compiled. It returns `None` if that is the one that was checked.
pub fn check_compiled_module(dispatch: &DryDispatch) -> Option<Report> {
    if !is_rewritten(dispatch) {
        return None;
    }
    let kernel = dispatch.kernel().rewritten(dispatch.module()).unwrap();
    Some(kernel.check(&dispatch.launch()).unwrap())
}

fn is_rewritten(dispatch: &DryDispatch) -> bool {
    format!("{:?}", dispatch.module()) != format!("{:?}", dispatch.kernel().module())
}

#[test]
fn the_module_that_is_compiled_has_the_proof_of_the_one_that_was_checked() {
    let mut seen = HashSet::new();
    let mut unrolled_files = HashSet::new();
    for (class, device) in Profile::classes() {
        if !device.unrolls {
            continue;
        }
        let mut all = dispatches(&cases_to_compile(class), &device);
        if class == "nvidia" {
            all.extend(tuned_dispatches(&device));
        }
        for dispatch in all {
            if !seen.insert(dispatch.variant.clone()) {
                continue;
            }
            let Some(report) = check_compiled_module(&dispatch) else {
                continue;
            };
            let context = format!("{class}: {}\n{report}", dispatch.variant);
            assert_eq!(report.verdict, Verdict::Proved, "{context}");
            assert!(
                report.findings.is_empty() && report.assumptions.is_empty(),
                "{context}"
            );
            let kept_guards = Guards::needed_by(&dispatch.admit().unwrap());
            assert!(
                kept_guards.contains(Guards::needed_by(&report)),
                "{context}"
            );
            unrolled_files.insert(dispatch.variant.path());
        }
    }
    assert!(
        unrolled_files.len() >= 6,
        "only {unrolled_files:?} were unrolled"
    );
}

/// Unrolled code is slow to compile on a software device, so each operation runs each of its files
/// once.
#[test]
fn unrolled_kernels_give_what_their_loops_give() {
    let gpu = gpu();
    let looping = with_profile(&gpu, |device| device.unrolls = false).unwrap();
    let unrolling = with_profile(&gpu, |device| device.unrolls = true).unwrap();
    let device = profile(&unrolling);
    let mut seen = HashSet::new();
    for case in cases_of(&[Size::Tiny]) {
        let case = case.on_device(device);
        let mut is_new = false;
        for dispatch in dry_run(&case, &case.schedule(device).unwrap(), device) {
            is_new |=
                is_rewritten(&dispatch) && seen.insert((case.op_name(), dispatch.variant.path()));
        }
        if !is_new {
            continue;
        }
        let operands = case
            .operands(Numbers::Whole, &mut fastrand::Rng::with_seed(1))
            .unwrap();
        let with_loops = case.run(&looping, &operands).unwrap();
        let unrolled = case.run(&unrolling, &operands).unwrap();
        for (with_loops, unrolled) in with_loops.iter().zip(&unrolled) {
            let is_same = (0..unrolled.len()).all(|index| {
                unrolled.number(index) == with_loops.number(index)
                    || unrolled.bits(index) == with_loops.bits(index)
            });
            assert!(is_same, "{case:?}");
        }
    }
    assert!(seen.len() >= 5, "only {seen:?} were unrolled");
}
