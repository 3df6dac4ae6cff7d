//! The drivers that hold every operation to its cases. None of them knows an operation by name.
//! They are one binary, so that wgpu is linked once.

mod bench;
mod dialects;
mod new_shapes;
mod outputs;
mod pieces;
mod proofs;
mod random_shapes;
mod references;
mod registry;
mod soundness;
mod special_values;
mod translation;
mod unrolling;
mod verify;

use std::path::{Path, PathBuf};
use wgsure::Gpu;
use wgsure_conformance::{Case, Size, families};
use wgsure_plan::{DryDispatch, Profile, Schedule};

/// Opens a device for one test, so that the counters and failures of tests stay apart.
fn gpu() -> Gpu {
    Gpu::new().unwrap_or_else(|error| {
        panic!("{error}\n`cargo xtask verify` runs the tests on a software adapter")
    })
}

fn all_cases() -> Vec<Case> {
    families()
        .into_iter()
        .flat_map(|family| family.cases)
        .collect()
}

fn cases_of(sizes: &[Size]) -> Vec<Case> {
    let mut cases = all_cases();
    cases.retain(|case| sizes.contains(&case.size));
    cases
}

fn class_named(name: &str) -> Profile {
    let found = Profile::classes()
        .into_iter()
        .find(|(class, _)| *class == name);
    let (_, device) = found.expect("there is such a class");
    device
}

fn dry_run(case: &Case, schedule: &Schedule, device: &Profile) -> Vec<DryDispatch> {
    let dispatches = schedule.dry_run(device, &case.scalars);
    dispatches.unwrap_or_else(|error| panic!("{case:?}: {error}"))
}

/// Returns the dispatches of the default plans of `cases`.
fn dispatches(cases: &[Case], device: &Profile) -> Vec<DryDispatch> {
    let mut dispatches = Vec::new();
    for case in cases {
        let schedule = case
            .schedule(device)
            .unwrap_or_else(|error| panic!("{case:?}: {error}"));
        dispatches.extend(dry_run(case, &schedule, device));
    }
    dispatches
}

/// Returns the dispatches of all the autotuner's candidates for the cases of [`Size::Tuned`].
fn tuned_dispatches(device: &Profile) -> Vec<DryDispatch> {
    let mut dispatches = Vec::new();
    for case in cases_of(&[Size::Tuned]) {
        for schedule in case.tuned_schedules(device).unwrap() {
            dispatches.extend(dry_run(&case, &schedule, device));
        }
    }
    dispatches
}

/// Returns the cases whose shaders a slow driver takes for `class`. Classes differ mostly in their
/// tiles, so one GPU gets every case, and the others get the smallest and the largest scale of each
/// scaled one.
fn cases_to_compile(class: &str) -> Vec<Case> {
    if class == "nvidia" {
        all_cases()
    } else {
        cases_of(&[Size::Tiny, Size::Large])
    }
}

fn repository() -> PathBuf {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    crates.parent().unwrap().into()
}

/// Returns the path, from the repository's root, of every file under `folder`.
fn files_under(folder: &str) -> Vec<String> {
    let mut files = Vec::new();
    for entry in repository().join(folder).read_dir().unwrap() {
        let entry = entry.unwrap();
        let path = format!("{folder}/{}", entry.file_name().display());
        if entry.path().is_dir() {
            files.extend(files_under(&path));
        } else {
            files.push(path);
        }
    }
    files
}

fn shader_files() -> std::collections::BTreeSet<String> {
    let files = ["shaders", "crates/plan/shaders"]
        .into_iter()
        .flat_map(files_under);
    files.filter(|path| path.ends_with(".wgsl")).collect()
}
