//! The soundness tests that need the rewrites or the built-in kernels. The others are
//! in the checker's crate. `cargo xtask soundness` runs them all at length.

use crate::{cases_of, dispatches, shader_files};
use std::collections::BTreeSet;
use wgsure_check::Shader;
use wgsure_check::internal::Ending;
use wgsure_check_testing::oracle::{Subject, Tally};
use wgsure_check_testing::{general, kernel_count, mutants_of_each_file, mutate, random};
use wgsure_conformance::Size;
use wgsure_plan::rewrite::{Dialect, rewritten};
use wgsure_plan::{Profile, Source};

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

/// Returns the kernel of `sources` with one file's text replaced, unless that is no valid WGSL.
fn mutant_kernel(sources: &[Source], file: usize, text: &str) -> Option<wgsure_check::Kernel> {
    let mut files = Vec::new();
    for (number, source) in sources.iter().enumerate() {
        files.push((
            source.name.as_str(),
            if number == file { text } else { &source.text },
        ));
    }
    Shader::from_files(&files).ok()?.kernel(None, &[]).ok()
}

#[test]
fn mutants_of_every_built_in_shader() {
    let mut tally = Tally::default();
    let mut rng = fastrand::Rng::with_seed(2);
    let mut mutated = BTreeSet::new();
    let mut covered = 0;
    let cases = cases_of(&[Size::Tiny]);
    // The software device is last, and takes the smallest launches.
    for (_, mut device) in Profile::classes().into_iter().rev() {
        device.prefers_matrix_units = true;
        let subgroup_size = *device.subgroup_sizes.start();
        for dispatch in dispatches(&cases, &device) {
            let sources = dispatch.variant.sources().unwrap();
            for (file, Source { name, text }) in sources.iter().enumerate() {
                if !name.ends_with(".wgsl") || !mutated.insert(name.clone()) {
                    continue;
                }
                for mutant in mutate::sample(text, mutants_of_each_file(), &mut rng) {
                    let Some(kernel) = mutant_kernel(&sources, file, &mutant) else {
                        continue;
                    };
                    let launch = dispatch.launch();
                    let shown = format!("{}\n{name}\n{mutant}", dispatch.variant);
                    let subject = Subject::mutant(&kernel, &launch, subgroup_size, &shown);
                    tally.cross_examine(&subject);
                    covered += general::cross_examine(&subject, &mut rng);
                }
            }
        }
    }
    let missed = &shader_files() - &mutated;
    assert!(missed.is_empty(), "no tiny case reaches {missed:?}");
    tally.assert_mixed("mutants of the built-in shaders");
    println!("general proofs covered {covered} launches of mutants");
    assert!(covered > 10);
}
