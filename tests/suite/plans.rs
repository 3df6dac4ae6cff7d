//! Every built-in plan is proved, on every class of device, with no GPU.

mod random_calls;

use std::collections::BTreeSet;
use std::path::Path;
use wgsure::check::Verdict;
use wgsure::internal::{Profile, Sample, random_samples, samples, tuning_samples};

/// The path of every file under `shaders/`.
pub fn shader_files() -> BTreeSet<String> {
    let names = |folder: &str| {
        let entries = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join(folder)
            .read_dir()
            .unwrap();
        Vec::from_iter(
            entries.map(|entry| format!("{folder}/{}", entry.unwrap().file_name().display())),
        )
    };
    names("shaders")
        .iter()
        .flat_map(|family| names(family))
        .collect()
}

/// Gives the files of its shaders.
fn require_proof(class: &str, profile: &Profile, sample: &Sample) -> Vec<String> {
    let ([scratch, operands], mut files) = (sample.memory(), Vec::new());
    // A device that cuts loops short needs more partial sums.
    assert!(
        scratch <= operands || profile.max_loop_turns.is_some(),
        "{class}, {}: {scratch} bytes of scratch",
        sample.shape
    );
    for rehearsal in sample.rehearse(profile).unwrap() {
        let context = format!(
            "{class}, {} {}: {}",
            sample.family, sample.shape, rehearsal.variant
        );
        let report = rehearsal
            .admit()
            .unwrap_or_else(|error| panic!("{context}\n{error}"));
        assert_eq!(report.verdict, Verdict::Proved, "{context}");
        assert!(
            report.findings.is_empty() && report.assumptions.is_empty(),
            "{context}\n{report}"
        );
        assert!(
            report.facts.max_loop_turns.is_some() && report.facts.indices_in_range,
            "{context}\n{report}"
        );
        files.extend(
            rehearsal
                .variant
                .sources()
                .into_iter()
                .map(|(path, _)| path),
        );
    }
    files
}

#[test]
fn every_plan_is_proved_outright() {
    let mut unseen = shader_files();
    for (class, profile) in Profile::classes() {
        for sample in [1, 7, 1_000]
            .into_iter()
            .flat_map(|scale| samples(&profile, scale).unwrap())
        {
            require_proof(class, &profile, &sample)
                .iter()
                .for_each(|path| _ = unseen.remove(path));
        }
    }
    assert!(unseen.is_empty(), "no sample in sweep/ reaches {unseen:?}");
}

#[test]
fn every_candidate_of_the_autotuner_is_proved() {
    for ((class, profile), scale) in Profile::classes().into_iter().zip([1, 64]) {
        let candidates = tuning_samples(&profile, scale).unwrap();
        assert!(candidates.len() > 100);
        candidates
            .iter()
            .for_each(|sample| _ = require_proof(class, &profile, sample));
    }
}

#[test]
fn products_and_convolutions_of_random_shapes_are_proved() {
    let mut rng = fastrand::Rng::with_seed(5);
    for (class, profile) in Profile::classes() {
        // Small sizes are as likely as large ones.
        let mut up_to = |most: usize| {
            let shift = if most > 9 { 2 * rng.u32(..3) } else { 0 };
            rng.usize(1..=(most >> shift).max(1))
        };
        let drawn = Vec::from_iter((0..40).flat_map(|_| random_samples(&profile, &mut up_to)));
        assert!(drawn.len() > 60);
        drawn
            .iter()
            .for_each(|sample| _ = require_proof(class, &profile, sample));
    }
}
