//! No valid call is refused: random shapes go through the public functions, on every class of device.
//!
//! These are dry runs. Validation, pieces, plans and checks are the real ones, but nothing is built or run.
//! `WGSURE_RANDOM_CALLS=N` or `=FIRST..END` gives the seeds of a longer run, which also has larger tensors.

mod draw;
mod operations;

use draw::Draw;
use operations::OPERATIONS;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use wgsure::Gpu;
use wgsure::check::{Report, Verdict};
use wgsure::conv::{Conv2d, conv2d_clip};
use wgsure::internal::{DeviceClass, Profile, output, with_profile};
use wgsure::pool::{Pool2d, max_pool2d};

const QUICK_SEEDS: Range<u64> = 0..10;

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

/// Each class of device, and lavapipe as `wgsure verify --class nvidia` sees it.
fn classes() -> Vec<(&'static str, Profile)> {
    let mut classes = Profile::classes();
    let mut imitation = lavapipe();
    imitation.imitate(DeviceClass::NVIDIA);
    classes.push(("lavapipe with a GPU's plans", imitation));
    classes
}

fn lavapipe() -> Profile {
    Profile::classes()
        .into_iter()
        .find(|(name, _)| *name == "lavapipe")
        .unwrap()
        .1
}

fn is_clean(report: &Report, profile: &Profile) -> bool {
    let limit = profile.max_loop_turns.unwrap_or(u64::MAX);
    report.verdict == Verdict::Proved
        && report.findings.is_empty()
        && report.assumptions.is_empty()
        && report.facts.indices_in_range
        && report
            .facts
            .max_loop_turns
            .is_some_and(|iterations| iterations <= limit)
}

/// How many launches `call` made, or what went wrong.
fn dry_run(
    gpu: &Gpu,
    class: &Profile,
    call: impl FnOnce(&Gpu) -> wgsure::Result<()>,
) -> Result<usize, String> {
    let reports = Arc::new(Mutex::new(Vec::new()));
    let dry = with_profile(gpu, |profile| {
        *profile = Profile {
            dry_run: Some(reports.clone()),
            ..class.clone()
        }
    });
    call(&dry.unwrap()).map_err(|error| error.to_string())?;
    let reports = reports.lock().unwrap();
    match reports.iter().find(|report| !is_clean(report, class)) {
        Some(report) => Err(report.to_string()),
        None => Ok(reports.len()),
    }
}

#[test]
fn no_valid_call_is_refused() {
    let gpu = crate::gpu();
    let long_run = seeds_of_long_run();
    // Either is past the smallest binding. Tensors are allocated, but never touched.
    let max_elements = if long_run.is_some() { 1 << 30 } else { 1 << 26 };
    let seeds = long_run.unwrap_or(QUICK_SEEDS);
    let classes = classes();
    let mut failures = 0;
    for (name, operation) in OPERATIONS {
        let mut launches = 0;
        for seed in seeds.clone() {
            for (number, (class, profile)) in classes.iter().enumerate() {
                let mut draw = Draw::new(seed * classes.len() as u64 + number as u64, max_elements);
                match dry_run(&gpu, profile, |gpu| operation(gpu, &mut draw)) {
                    Ok(count) => launches += count,
                    Err(problem) => {
                        println!(
                            "REFUSED: {name} on {class}, seed {seed}: {}\n{problem}",
                            draw.description
                        );
                        failures += 1;
                    }
                }
            }
        }
        println!(
            "{name}: {} calls, {launches} launches",
            seeds.clone().count() * classes.len()
        );
        assert!(launches > 0, "{name} launched nothing");
    }
    assert_eq!(failures, 0, "valid calls were refused");
}

/// Random draws seldom find these.
#[test]
fn shapes_that_were_once_refused_are_proved() {
    let gpu = crate::gpu();
    // Its slices come within 2% of the limit on loops.
    dry_run(&gpu, &lavapipe(), |gpu| {
        let weights = output(gpu, &[8, 163_001, 1, 1])?;
        conv2d_clip(&output(gpu, &[1, 163_001, 1, 1])?, &weights, &Conv2d::new()).map(drop)
    })
    .unwrap();
    // Its loops are just short enough that the checker would write them out to follow a counter.
    dry_run(&gpu, &Profile::core(), |gpu| {
        max_pool2d(&output(gpu, &[65, 1, 32, 88])?, &Pool2d::new([32, 88])).map(drop)
    })
    .unwrap();
}

#[test]
fn a_dry_run_sees_a_refusal() {
    let stingy = Profile {
        max_loop_turns: Some(10),
        ..Profile::core()
    };
    let problem = dry_run(&crate::gpu(), &stingy, |gpu| {
        wgsure::collatz::steps_in(gpu, 1..=9).map(drop)
    })
    .unwrap_err();
    assert!(problem.contains("loops"), "{problem}");
}
