//! The prover against the concrete interpreter, on random kernels and on mutants of real ones.
//! `cargo xtask soundness` runs these at length, through `WGSURE_SOUNDNESS_KERNELS`.

mod mutate;
mod oracle;
mod random;

use crate::case::{Case, header};
use oracle::{Subject, Tally};
use std::collections::BTreeSet;
use std::panic::AssertUnwindSafe;
use wgsure::internal::{Dialect, Profile, rewritten, samples};
use wgsure_check::internal::Ending;
use wgsure_check::{Kind, Shader, Verdict};

/// One for each way of filling the buffers.
const RUNS_OF_EACH_KERNEL: u64 = 7;

fn kernel_count() -> u64 {
    std::env::var("WGSURE_SOUNDNESS_KERNELS").map_or(1_000, |count| count.parse().unwrap())
}

/// A mutant is a real kernel at a real size, and takes far longer than a random one.
fn mutants_of_each_file() -> u64 {
    (kernel_count() / 400).clamp(2, 40)
}

/// Hands `examine` the kernel of `text`, unless naga refuses it for a constant that overflows or is out of range.
fn with_random<T>(
    text: &str,
    completions: &[String],
    seed: u64,
    examine: impl FnOnce(&Subject) -> T,
) -> Option<T> {
    let case = Case::new(&format!("random-{seed}.wgsl"), text);
    let complete =
        |flags| Case::new("", &format!("// args: {}{flags}", header(text, "args"))).launch;
    Some(examine(&Subject {
        kernel: &case.kernel().ok()?,
        launch: &case.launch,
        completions: &Vec::from_iter(completions.iter().map(complete)),
        subgroup_size: case.subgroup_size,
        seeds: seed..seed + RUNS_OF_EACH_KERNEL,
        few_steps: 200_000,
        ample_steps: 100_000_000,
        text,
    }))
}

/// Finds a value that some invocation computes, and makes an index stray for that value alone. A prover whose
/// range for it is wrong, by however little, takes the stray for dead code.
fn plant_fault(kernel: &random::Random, seed: u64, tally: &mut Tally) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let (at, _) = rng
        .choice(Vec::from_iter(kernel.text.match_indices(random::PROBE)))
        .unwrap();
    let with_statement =
        |statement: &str| format!("{}{statement}{}", &kernel.text[..at], &kernel.text[at..]);
    let run = seed + rng.u64(..RUNS_OF_EACH_KERNEL);

    let watched = with_statement("_ = trap[observed];");
    let mut values = with_random(&watched, &kernel.completions, seed, |subject| {
        subject.run(run).stray_indices
    })
    .unwrap();
    values.sort_unstable();
    // A wrong range shows at its ends.
    let choices = [values.first(), values.last(), rng.choice(&values)];
    let Some(value) = rng.choice(choices).unwrap() else {
        return;
    };

    let planted = with_statement(&format!("if observed == {value}u {{ _ = trap[one]; }}"));
    with_random(&planted, &kernel.completions, seed, |subject| {
        // On a device that breaks an assumption, the value may have been that of another stray.
        if subject
            .run(run)
            .faults
            .contains(&(Kind::OutOfBounds, "trap".into()))
        {
            assert!(
                !tally.cross_examine(subject).facts.indices_in_range,
                "{planted}"
            );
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
            let report = with_random(&kernel.text, &kernel.completions, seed, |subject| {
                tally.cross_examine(subject)
            });
            if report.is_some_and(|report| report.verdict == Verdict::Proved) {
                plant_fault(&kernel, seed, &mut planted);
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
fn random_kernels_compute_the_same_in_every_dialect() {
    let mut compared = 0;
    for seed in 0..kernel_count() / 2 {
        let kernel = random::kernel(seed);
        // The values show as stray indices.
        let watched = kernel.text.replace(random::PROBE, "_ = trap[observed];");
        with_random(&watched, &kernel.completions, seed, |subject| {
            let before = subject.run(seed);
            let is_defined = before.faults.iter().all(|(_, variable)| variable == "trap");
            for dialect in [Dialect::Plain, Dialect::Dxc, Dialect::Fxc] {
                let kernel = &subject
                    .kernel
                    .rewritten(rewritten(subject.kernel.module(), 0, dialect))
                    .expect(&watched);
                if is_defined
                    && before.ending == Ending::Finished
                    && !before.stray_indices.is_empty()
                {
                    // The branches take more steps.
                    let few_steps = 20 * subject.few_steps;
                    let after = Subject {
                        kernel,
                        few_steps,
                        seeds: subject.seeds.clone(),
                        ..*subject
                    }
                    .run(seed);
                    assert_eq!(
                        after.stray_indices, before.stray_indices,
                        "for {dialect:?}:\n{watched}"
                    );
                    compared += 1;
                }
            }
        });
    }
    assert!(
        compared > kernel_count() / 10,
        "only {compared} were compared"
    );
}

#[test]
fn mutants_of_every_built_in_shader() {
    let mut tally = Tally::default();
    let mut rng = fastrand::Rng::with_seed(2);
    let mut mutated = BTreeSet::new();
    // The software device is last, and takes the smallest launches.
    for (_, profile) in Profile::classes().into_iter().rev() {
        for rehearsal in samples(&profile, 1)
            .unwrap()
            .iter()
            .flat_map(|sample| sample.rehearse(&profile).unwrap())
        {
            let sources = rehearsal.variant.sources();
            for (at, (path, text)) in sources.iter().enumerate() {
                if !path.ends_with(".wgsl") || !mutated.insert(path.clone()) {
                    continue;
                }
                for mutant in mutate::sample(text, mutants_of_each_file(), &mut rng) {
                    let mut files: Vec<_> = sources
                        .iter()
                        .map(|(name, text)| (name.as_str(), text.as_str()))
                        .collect();
                    files[at].1 = &mutant;
                    let Ok(kernel) =
                        Shader::from_files(&files).and_then(|shader| shader.kernel(None, &[]))
                    else {
                        continue;
                    };
                    tally.cross_examine(&Subject {
                        kernel: &kernel,
                        launch: &rehearsal.launch(),
                        completions: &[],
                        subgroup_size: *profile.subgroup_sizes.start(),
                        seeds: 0..2,
                        few_steps: 10_000_000,
                        ample_steps: 300_000_000,
                        text: &format!("{}\n{path}\n{mutant}", rehearsal.variant),
                    });
                }
            }
        }
    }
    assert_eq!(mutated, crate::plans::shader_files());
    tally.assert_mixed("mutants of the built-in shaders");
}

#[test]
fn mutants_of_the_safe_cases() {
    let mut tally = Tally::default();
    let mut rng = fastrand::Rng::with_seed(1);
    for case in ["cases", "faults"]
        .into_iter()
        .flat_map(Case::all_in)
        .filter(|case| case.name.contains(".ok."))
    {
        for text in mutate::sample(&case.text, mutants_of_each_file(), &mut rng) {
            let mutant = Case {
                text,
                ..case.clone()
            };
            let Ok(kernel) = mutant.kernel() else {
                continue;
            };
            tally.cross_examine(&Subject {
                kernel: &kernel,
                launch: &mutant.launch,
                completions: &[],
                subgroup_size: mutant.subgroup_size,
                seeds: 0..2,
                few_steps: 10_000_000,
                ample_steps: 300_000_000,
                text: &mutant.text,
            });
        }
    }
    tally.assert_mixed("mutants of the safe cases");
}
