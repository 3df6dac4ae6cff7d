//! The prover against the concrete interpreter, on random kernels and on mutants of real ones.
//! `cargo xtask soundness` runs these at length, through `WGSURE_SOUNDNESS_KERNELS`.

mod mutate;
mod random;

use crate::case::Case;
use std::collections::BTreeSet;
use std::panic::AssertUnwindSafe;
use wgsure::internal::{Profile, samples};
use wgsure_check::{Kernel, Kind, Launch, Severity, Shader, Verdict};

const BUFFER_FILLINGS: u64 = 7;

fn kernel_count() -> u64 {
    std::env::var("WGSURE_SOUNDNESS_KERNELS").map_or(1_000, |count| count.parse().unwrap())
}

/// A mutant is a real kernel at a real size, and takes far longer than a random one.
fn mutants_of_each_file() -> u64 {
    (kernel_count() / 400).min(40)
}

/// How many kernels got each verdict.
#[derive(Debug, Default)]
struct Tally {
    proved: u64,
    fault: u64,
    undecided: u64,
}

impl Tally {
    /// Panics if the interpreter contradicts the checker in anything.
    fn cross_examine(&mut self, kernel: &Kernel, launch: &Launch, seeds: std::ops::Range<u64>, steps: u64, text: &str) {
        let report = kernel.check(launch).unwrap();
        let said = |kind| report.findings.iter().any(|finding| finding.kind == kind);
        assert!(!report.findings.iter().any(|finding| finding.message.contains("panicked")), "{text}");
        *match report.verdict {
            Verdict::Proved => &mut self.proved,
            Verdict::Fault => &mut self.fault,
            Verdict::Undecided => &mut self.undecided,
        } += 1;
        let errors: Vec<_> = report
            .findings
            .iter()
            .filter(|finding| finding.severity == Severity::Error && finding.kind != Kind::Launch)
            .collect();
        assert!(errors.iter().all(|error| error.witness.is_some()), "a fault without a witness\n{text}\n{report}");

        for seed in seeds {
            let run = kernel.simulate(launch, seed, steps).unwrap();
            let contradiction = |what: &str| format!("{what}, with filling {seed}: {run:?}\n{text}\n{report}");
            if report.verdict == Verdict::Fault {
                // A fault that needs no particular data shows on any.
                let is_sure = errors.iter().any(|error| !error.needs_data);
                assert!(
                    !is_sure || !run.finished || !run.faults.is_empty(),
                    "{}",
                    contradiction("a fault does not show")
                );
                return;
            }
            for (kind, _) in run.faults.iter().filter(|_| report.verdict == Verdict::Proved) {
                let is_excused = *kind == Kind::UnorderedAtomic || *kind == Kind::SameValueRace && said(*kind);
                assert!(is_excused, "{}", contradiction("a proof is refuted"));
            }
            let facts = report.facts;
            let strays = run.faults.iter().any(|fault| fault.0 == Kind::OutOfBounds);
            assert!(
                facts.max_loop_turns.is_none_or(|most| run.max_loop_turns <= most),
                "{}",
                contradiction("too many turns")
            );
            assert!(!(facts.indices_in_range && strays), "{}", contradiction("an index strays"));
            assert!(!(facts.divisions_safe && run.needed_division_guard), "{}", contradiction("a division is unsafe"));
            assert!(
                !(facts.workgroup_memory_written && run.read_unwritten_memory),
                "{}",
                contradiction("unwritten memory is read")
            );
        }
    }

    /// A run in which nearly all kernels fall on one side would test little.
    fn assert_mixed(&self, what: &str) {
        println!("{what}: {self:?}");
        let total = self.proved + self.fault + self.undecided;
        assert!(
            self.proved * 10 >= total && self.fault * 10 >= total && self.undecided * 5 <= total,
            "{what}: {self:?}"
        );
    }
}

#[test]
fn random_kernels() {
    let (mut tally, mut failed_seeds) = (Tally::default(), Vec::new());
    // The first two have faults that depend on data only through the earlier turns of a loop.
    for seed in [10_266, 28_419].into_iter().chain(0..kernel_count()) {
        let case = Case::new(&format!("random-{seed}.wgsl"), &random::kernel(seed));
        // naga refuses a few, for a constant that overflows or is out of range.
        if let Ok(kernel) = case.kernel() {
            let examine = AssertUnwindSafe(|| {
                tally.cross_examine(&kernel, &case.launch, seed..seed + BUFFER_FILLINGS, 100_000, &case.text)
            });
            // A long run should show every failure, not just the first.
            failed_seeds.extend(std::panic::catch_unwind(examine).err().map(|_| seed));
        }
    }
    assert!(failed_seeds.is_empty(), "the seeds {failed_seeds:?} failed; {tally:?}");
    assert!((tally.proved + tally.fault + tally.undecided) * 10 >= kernel_count() * 8, "too few are valid: {tally:?}");
    tally.assert_mixed("random kernels");
}

#[test]
fn mutants_of_every_built_in_shader() {
    let (mut tally, mut rng) = (Tally::default(), fastrand::Rng::with_seed(2));
    let mut mutated = BTreeSet::new();
    // The software device is last, and takes the smallest launches.
    for (_, profile) in Profile::classes().into_iter().rev() {
        for rehearsal in samples(&profile, 1).unwrap().iter().flat_map(|sample| sample.rehearse(&profile).unwrap()) {
            let sources = rehearsal.variant.sources();
            for (at, (path, text)) in sources.iter().enumerate() {
                if !path.ends_with(".wgsl") || !mutated.insert(path.clone()) {
                    continue;
                }
                for mutant in mutate::sample(text, mutants_of_each_file(), &mut rng) {
                    let mut files: Vec<_> = sources.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
                    files[at].1 = &mutant;
                    let kernel = Shader::from_files(&files).and_then(|shader| shader.kernel(None, &[]));
                    if let Ok(kernel) = kernel {
                        tally.cross_examine(
                            &kernel,
                            &rehearsal.launch(),
                            0..2,
                            3_000_000,
                            &format!("{}\n{path}\n{mutant}", rehearsal.variant),
                        );
                    }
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
    for case in ["cases", "faults"].into_iter().flat_map(Case::all_in).filter(|case| case.name.contains(".ok.")) {
        for text in mutate::sample(&case.text, mutants_of_each_file(), &mut rng) {
            let mutant = Case { text, ..case.clone() };
            if let Ok(kernel) = mutant.kernel() {
                tally.cross_examine(&kernel, &mutant.launch, 0..2, 2_000_000, &mutant.text);
            }
        }
    }
    tally.assert_mixed("mutants of the safe cases");
}
