//! No valid call is refused: random shapes of every operation are proved on every class of device.
//!
//! `WGSURE_RANDOM_CALLS=N` or `=FIRST..END` gives the seeds of a longer run, which also has larger
//! tensors.

use crate::class_named;
use crate::proofs::{Failures, prove_with_bounded_scratch, require_proofs};
use std::ops::Range;
use wgsure_conformance::{Case, Draw, families};
use wgsure_plan::{DeviceClass, Profile};

const QUICK_SEEDS: Range<u64> = 0..10;
/// Both limits are past the smallest binding.
const QUICK_MAX_ELEMENTS: usize = 1 << 26;
const LONG_MAX_ELEMENTS: usize = 1 << 30;
const USUAL_DRAWS_PER_CLASS: usize = 40;

fn seeds_of_long_run() -> Option<Range<u64>> {
    let text = std::env::var("WGSURE_RANDOM_CALLS").ok()?;
    let (first, end) = text.split_once("..").unwrap_or(("0", &text));
    let parse = |number: &str| {
        number
            .parse()
            .expect("WGSURE_RANDOM_CALLS is a count, or FIRST..END")
    };
    Some(parse(first)..parse(end))
}

/// Lists each class of device, and lavapipe as `wgsure verify --class nvidia` sees it.
fn classes() -> Vec<(&'static str, Profile)> {
    let mut imitation = class_named("lavapipe");
    imitation.imitate(DeviceClass::NVIDIA);
    let mut classes = Profile::classes();
    classes.push(("lavapipe with a GPU's plans", imitation));
    classes
}

fn prove(case: &Case, device: &Profile) -> anyhow::Result<usize> {
    require_proofs(case, &case.schedule(device)?, device)
}

#[test]
fn no_valid_call_is_refused() {
    let long_run = seeds_of_long_run();
    let max_elements = if long_run.is_some() {
        LONG_MAX_ELEMENTS
    } else {
        QUICK_MAX_ELEMENTS
    };
    let seeds = long_run.unwrap_or(QUICK_SEEDS);
    let classes = classes();
    let mut failures = Failures::default();
    for family in families() {
        for (number, draw_case) in family.random_cases.iter().enumerate() {
            let mut launches = 0;
            for seed in seeds.clone() {
                for (class_number, (class, device)) in classes.iter().enumerate() {
                    // No two calls of one family share a stream of numbers.
                    let stream =
                        ((number as u64) << 48) + seed * classes.len() as u64 + class_number as u64;
                    let case = draw_case(&mut Draw::new(stream, max_elements));
                    let context = format_args!("{class}, seed {seed}, {case:?}");
                    launches += failures.note(context, prove(&case, device)).unwrap_or(0);
                }
            }
            let calls = seeds.clone().count() * classes.len();
            println!("{}: {calls} calls, {launches} launches", family.name);
            assert!(launches > 0, "{} launched nothing", family.name);
        }
    }
    failures.assert_none();
}

/// Draws `count` cases from each function that draws calls of usual sizes.
pub fn usual_cases(draw: &mut Draw, count: usize) -> Vec<Case> {
    let mut cases = Vec::new();
    for family in families() {
        for draw_case in family.usual_cases {
            for _ in 0..count {
                cases.push(draw_case(draw));
            }
        }
    }
    cases
}

#[test]
fn calls_of_usual_sizes_are_proved_with_bounded_scratch() {
    let mut draw = Draw::new(5, QUICK_MAX_ELEMENTS);
    let mut failures = Failures::default();
    for (class, device) in Profile::classes() {
        let cases = usual_cases(&mut draw, USUAL_DRAWS_PER_CLASS);
        assert!(!cases.is_empty());
        for case in cases {
            failures.note(
                format_args!("{class}, {case:?}"),
                prove_with_bounded_scratch(&case, &device),
            );
        }
    }
    failures.assert_none();
}
