//! The prover is compared with the concrete interpreter, on random kernels and on mutants of the
//! safe cases. `cargo xtask soundness` runs these tests at length.

use std::panic::AssertUnwindSafe;
use wgsure_check::{Kind, Verdict};
use wgsure_check_testing::case::{Case, Folder};
use wgsure_check_testing::oracle::{Subject, Tally};
use wgsure_check_testing::random::{self, Random};
use wgsure_check_testing::{general, kernel_count, mutants_of_each_file, mutate};

/// Finds a value that some invocation computes, and puts an index out of range for that value
/// alone. A prover whose range for it is wrong, by however little, takes the access for dead code.
fn plant_fault(kernel: &Random, tally: &mut Tally) {
    let mut rng = fastrand::Rng::with_seed(kernel.seed);
    let probes = Vec::from_iter(kernel.text.match_indices(random::PROBE));
    let (probe_offset, _) = rng.choice(probes).unwrap();
    let with_statement = |statement: &str| {
        let mut changed = kernel.clone();
        changed.text.insert_str(probe_offset, statement);
        changed
    };
    let run_seed = kernel.seed + rng.u64(..random::RUNS_OF_EACH_KERNEL);

    let mut values = with_statement(random::REVEAL)
        .with_subject(|subject| subject.run(run_seed).stray_indices)
        .unwrap();
    values.sort_unstable();
    // A wrong range shows at its ends.
    let choices = [values.first(), values.last(), rng.choice(&values)];
    let Some(value) = rng.choice(choices).unwrap() else {
        return;
    };

    let planted = with_statement(&format!("if observed == {value}u {{ _ = trap[one]; }}"));
    planted.with_subject(|subject| {
        // On a device that breaks an assumption, the value may have come from another bad index.
        let faults = subject.run(run_seed).faults;
        if faults.contains(&(Kind::OutOfBounds, "trap".into())) {
            let report = tally.cross_examine(subject);
            assert!(!report.facts.indices_in_range, "{}", planted.text);
        }
    });
}

#[test]
fn random_kernels() {
    let mut tally = Tally::default();
    let mut planted = Tally::default();
    let mut failed_seeds = Vec::new();
    for seed in 0..kernel_count() {
        let kernel = random::kernel(seed);
        let examine = AssertUnwindSafe(|| {
            let verdict = kernel.with_subject(|subject| tally.cross_examine(subject).verdict);
            if verdict == Some(Verdict::Proved) {
                plant_fault(&kernel, &mut planted);
            }
        });
        // A long run should show every failure, not just the first.
        if std::panic::catch_unwind(examine).is_err() {
            failed_seeds.push(seed);
        }
    }
    assert!(
        failed_seeds.is_empty(),
        "the seeds {failed_seeds:?} failed; {tally:?}"
    );
    assert!(
        tally.total() * 10 >= kernel_count() * 8,
        "too few are valid: {tally:?}"
    );
    tally.assert_mixed("random kernels");
    println!("with a planted fault: {planted:?}");
    assert!(
        planted.fault * 5 > tally.proved,
        "too few faults were planted and found: {planted:?}"
    );
}

#[test]
fn random_kernels_with_textures_ranges_and_preconditions() {
    let mut tally = Tally::default();
    let mut failed_seeds = Vec::new();
    let count = kernel_count() / 2;
    for seed in 0..count {
        let kernel = random::features::kernel(seed);
        let examine = AssertUnwindSafe(|| {
            let report = kernel.with_subject(|subject| tally.cross_examine(subject));
            assert!(report.is_some(), "{}", Case::new("", &kernel.text).report());
        });
        if std::panic::catch_unwind(examine).is_err() {
            failed_seeds.push(seed);
        }
    }
    assert!(
        failed_seeds.is_empty(),
        "the seeds {failed_seeds:?} failed; {tally:?}"
    );
    tally.assert_mixed("random kernels with textures, ranges and preconditions");
}

#[test]
fn mutants_of_the_safe_cases() {
    let mut tally = Tally::default();
    let mut rng = fastrand::Rng::with_seed(1);
    let safe_cases = [Folder::Cases, Folder::Faults, Folder::Real]
        .into_iter()
        .flat_map(Case::all_in)
        // A lint proves too little for a run to be held against it.
        .filter(|case| case.name.contains(".ok.") && case.text.contains("--workgroups"));
    for case in safe_cases {
        for text in mutate::sample(&case.text, mutants_of_each_file(), &mut rng) {
            let mutant = Case {
                text,
                ..case.clone()
            };
            let Ok(kernel) = mutant.kernel() else {
                continue;
            };
            let subject = Subject::mutant(&kernel, &case.launch, case.subgroup_size, &mutant.text);
            tally.cross_examine(&subject);
        }
    }
    tally.assert_mixed("mutants of the safe cases");
}

#[test]
fn general_proofs_cover_no_launch_that_fails() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut of_random_kernels = 0;
    for seed in 0..kernel_count() / 8 {
        let kernel = random::kernel(seed);
        let covered = kernel.with_subject(|subject| general::cross_examine(subject, &mut rng));
        of_random_kernels += covered.unwrap_or(0);
    }
    let mut of_cases = 0;
    for case in Case::all_in(Folder::Cases) {
        if let Ok(kernel) = case.kernel() {
            let subject = Subject::mutant(&kernel, &case.launch, case.subgroup_size, &case.text);
            of_cases += general::cross_examine(&subject, &mut rng);
        }
    }
    println!("covered {of_random_kernels} launches of random kernels, and {of_cases} of cases");
    assert!(of_random_kernels > 100 && of_cases > 100);
}
