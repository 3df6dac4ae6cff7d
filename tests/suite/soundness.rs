//! The soundness tests that need the runtime's rewrites or the built-in kernels. The others are
//! in the checker's crate. `cargo xtask soundness` runs them all at length.

use std::collections::BTreeSet;
use wgsure::internal::{Dialect, Profile, rewritten, samples};
use wgsure_check::Shader;
use wgsure_check::internal::Ending;
use wgsure_check_testing::oracle::{Subject, Tally};
use wgsure_check_testing::{kernel_count, mutants_of_each_file, mutate, random};

#[test]
fn random_kernels_compute_the_same_in_every_dialect() {
    let mut compared = 0;
    for seed in 0..kernel_count() / 2 {
        let mut kernel = random::kernel(seed);
        kernel.text = kernel.text.replace(random::PROBE, random::REVEAL);
        kernel.with_subject(|subject| {
            let before = subject.run(seed);
            let is_defined = before.faults.iter().all(|(_, variable)| variable == "trap");
            let is_comparable =
                is_defined && before.ending == Ending::Finished && !before.stray_indices.is_empty();
            for dialect in [Dialect::Plain, Dialect::Dxc, Dialect::Fxc] {
                let module = rewritten(subject.kernel.module(), 0, dialect);
                let rewritten_kernel = subject.kernel.rewritten(module).expect(subject.text);
                if !is_comparable {
                    continue;
                }
                let rewritten_subject = Subject {
                    kernel: &rewritten_kernel,
                    // The branches that a rewrite adds take more steps.
                    few_steps: 20 * subject.few_steps,
                    ..subject.clone()
                };
                let after = rewritten_subject.run(seed);
                assert_eq!(
                    after.stray_indices, before.stray_indices,
                    "for {dialect:?}:\n{}",
                    subject.text
                );
                compared += 1;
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
                    let launch = rehearsal.launch();
                    let subgroup_size = *profile.subgroup_sizes.start();
                    let shown = format!("{}\n{path}\n{mutant}", rehearsal.variant);
                    tally.cross_examine(&Subject::mutant(&kernel, &launch, subgroup_size, &shown));
                }
            }
        }
    }
    assert_eq!(mutated, crate::plans::shader_files());
    tally.assert_mixed("mutants of the built-in shaders");
}
