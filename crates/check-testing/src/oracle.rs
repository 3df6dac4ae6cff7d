//! Compares the checker's report on a kernel with runs of the concrete interpreter.
//!
//! The interpreter shares no arithmetic with the prover, so a mistake in either shows as a
//! contradiction: a proof or a fact that a run refutes, or a fault that no run has.

use crate::random::UNRELATED;
use std::ops::Range;
use wgsure_check::internal::{Device, Ending, Simulation, SubgroupLayout};
use wgsure_check::{Finding, Kernel, Kind, Launch, Report, Severity, Verdict};

/// A kernel that is proved to take no more iterations than this must run to its end.
const SHORT_LOOPS: u64 = 2_000;

/// A kernel at a launch, and the runs to compare with its report.
#[derive(Clone)]
pub struct Subject<'a> {
    /// The kernel to check and to run.
    pub kernel: &'a Kernel,
    /// The launch to check.
    pub launch: &'a Launch,
    /// The same launch with every value set, in several ways. There are none if it leaves nothing
    /// unset.
    pub completions: &'a [Launch],
    /// The subgroup size of the simulated devices.
    pub subgroup_size: u32,
    /// A seed for each run. It picks the contents of the buffers, the device and the completion.
    pub seeds: Range<u64>,
    /// The limit on steps in a run of a kernel that may never end.
    pub few_steps: u64,
    /// The limit on steps in a run of a kernel that is proved to end soon.
    pub ample_steps: u64,
    /// The text that a failed test shows.
    pub text: &'a str,
}

impl<'a> Subject<'a> {
    /// Makes a subject of a real kernel at a real size, which needs many steps and gets two runs.
    pub fn mutant(
        kernel: &'a Kernel,
        launch: &'a Launch,
        subgroup_size: u32,
        text: &'a str,
    ) -> Self {
        Self {
            kernel,
            launch,
            completions: &[],
            subgroup_size,
            seeds: 0..2,
            few_steps: 10_000_000,
            ample_steps: 300_000_000,
            text,
        }
    }

    /// Runs the kernel once, for up to `few_steps`.
    pub fn run(&self, seed: u64) -> Simulation {
        self.run_on(self.device(seed), seed, self.few_steps)
    }

    /// Returns the device of a run. The first of every four is the plain one.
    fn device(&self, seed: u64) -> Device {
        let run = seed - self.seeds.start;
        let layout = match run % 4 {
            1 => SubgroupLayout::PartFilled(seed),
            2 => SubgroupLayout::Shuffled(seed),
            _ => SubgroupLayout::InOrder,
        };
        Device {
            subgroup_size: self.subgroup_size,
            layout,
            has_native_arithmetic: run % 2 == 1,
        }
    }

    fn run_on(&self, device: Device, seed: u64, steps: u64) -> Simulation {
        let launch = match self.completions.len() {
            0 => self.launch,
            count => &self.completions[seed as usize % count],
        };
        let run = self.kernel.simulate(launch, device, seed, steps);
        run.unwrap_or_else(|error| panic!("{error}\n{}", self.text))
    }

    /// Asserts that each fault was replayed, that no value which was left unset avoids it, and
    /// that it shows on any data unless it says otherwise.
    fn examine_fault(&self, report: &Report) {
        let faults: Vec<&Finding> = report
            .findings
            .iter()
            .filter(|finding| finding.severity == Severity::Error)
            .filter(|finding| !matches!(finding.kind, Kind::Launch | Kind::NonUniform))
            .collect();
        assert!(
            faults.iter().all(|fault| fault.witness.is_some()),
            "a fault without a witness\n{}\n{report}",
            self.text
        );
        for completion in self.completions {
            assert!(
                !self.is_safe_at(completion),
                "a fault needs an unset value: {completion:?}\n{}\n{report}",
                self.text
            );
        }
        if let Some(fault) = faults.iter().find(|fault| !fault.needs_data) {
            // Where sizes are ranges, the fault is one of the launch that the witness names.
            let mut launch = self.launch.clone();
            for (name, value) in fault.witness.iter().flat_map(|witness| &witness.values) {
                launch = launch.set(name, *value as f64);
            }
            let at_witness = Subject {
                launch: &launch,
                ..self.clone()
            };
            at_witness.assert_shows_on_any_data(fault, report);
        }
    }

    /// Returns whether a launch is proved, and not just because its values make racing writes
    /// alike, or make the kernel hang before it gets to a fault.
    fn is_safe_at(&self, launch: &Launch) -> bool {
        let report = self.kernel.check(launch).unwrap();
        let still_races = report
            .findings
            .iter()
            .any(|finding| finding.kind == Kind::SameValueRace);
        let terminates = report.facts.max_loop_turns.is_some();
        report.verdict == Verdict::Proved && !still_races && terminates
    }

    fn assert_shows_on_any_data(&self, fault: &Finding, report: &Report) {
        let subgroup_size = fault
            .witness
            .as_ref()
            .and_then(|witness| witness.subgroup_size)
            .unwrap_or(self.subgroup_size);
        for seed in self.seeds.clone().take(3) {
            let run = self.run_on(Device::plain(subgroup_size), seed, self.few_steps);
            let hangs = run.max_loop_turns == u64::MAX;
            let saw_everything = run.ending == Ending::Finished && run.is_whole && !hangs;
            assert!(
                !saw_everything || !run.faults.is_empty(),
                "a fault does not show, with seed {seed}: {run:?}\n{}\n{report}",
                self.text
            );
        }
    }

    /// Asserts that no run refutes a fact or the proof. Returns whether the interpreter finished
    /// every run that the proof covers.
    pub(crate) fn examine_claims(&self, report: &Report) -> bool {
        let is_short = report
            .facts
            .max_loop_turns
            .is_some_and(|most| most <= SHORT_LOOPS);
        let mut all_finished = true;
        for seed in self.seeds.clone() {
            let device = self.device(seed);
            let is_covered = report.verdict == Verdict::Proved && meets_assumptions(device, report);
            let steps = if is_covered && is_short {
                self.ample_steps
            } else {
                self.few_steps
            };
            let run = self.run_on(device, seed, steps);
            let fail = |what: &str| {
                panic!(
                    "{what}, with seed {seed} on {device:?}: {run:?}\n{}\n{report}",
                    self.text
                )
            };
            if let Some(what) = refuted_fact(report, &run) {
                fail(what);
            }
            if !is_covered {
                continue;
            }
            if refutes_proof(report, &run) {
                fail("a proof is refuted");
            }
            match run.ending {
                Ending::Finished => {}
                Ending::OutOfSteps if !is_short => all_finished = false,
                _ => fail("the interpreter did not finish"),
            }
        }
        all_finished
    }
}

fn meets_assumptions(device: Device, report: &Report) -> bool {
    let assumes = |words| {
        report
            .assumptions
            .iter()
            .any(|assumption| assumption.contains(words))
    };
    let fits_layout = match device.layout {
        SubgroupLayout::InOrder => true,
        SubgroupLayout::Shuffled(_) => !assumes("in the order"),
        SubgroupLayout::PartFilled(_) => !assumes("subgroups are full"),
    };
    fits_layout && !(device.has_native_arithmetic && assumes("what WGSL says"))
}

fn has_fault(run: &Simulation, wanted: Kind) -> bool {
    run.faults.iter().any(|(kind, _)| *kind == wanted)
}

/// Returns whether the run has a fault that the report does not warn of.
fn refutes_proof(report: &Report, run: &Simulation) -> bool {
    let has_diverged = has_fault(run, Kind::DivergentBarrier);
    run.faults.iter().any(|(kind, variable)| match kind {
        Kind::UnorderedAtomic => false,
        // Nothing says what a barrier orders once it has diverged.
        Kind::Race | Kind::SameValueRace if has_diverged && variable != UNRELATED => false,
        Kind::SameValueRace => {
            !warns_of(report, Kind::SameValueRace, variable)
                && !warns_of(report, Kind::Race, variable)
        }
        _ => !warns_of(report, *kind, variable),
    })
}

fn warns_of(report: &Report, kind: Kind, variable: &str) -> bool {
    report.findings.iter().any(|finding| {
        let covers_variable = finding
            .variable
            .as_ref()
            .is_none_or(|name| name == variable);
        finding.kind == kind && covers_variable
    })
}

/// Returns how the run refutes a fact, if it does. Facts hold on every device, whatever the verdict
/// assumes or allows.
fn refuted_fact(report: &Report, run: &Simulation) -> Option<&'static str> {
    let facts = report.facts;
    if let Some(most) = facts.max_loop_turns
        && run.max_loop_turns > most
    {
        Some("too many iterations")
    } else if facts.indices_in_range && has_fault(run, Kind::OutOfBounds) {
        Some("an index is out of range")
    } else if facts.divisions_safe && run.needed_division_guard {
        Some("a division is unsafe")
    } else if facts.workgroup_memory_written && run.read_unwritten_memory {
        Some("unwritten memory is read")
    } else {
        None
    }
}

/// The number of kernels that got each verdict.
#[derive(Debug, Default)]
pub struct Tally {
    /// The number that were proved.
    pub proved: u64,
    /// The number that had a fault.
    pub fault: u64,
    /// The number that were left undecided.
    pub undecided: u64,
    /// The number of proved kernels whose loops were too long for the interpreter to finish.
    pub unfinished: u64,
}

impl Tally {
    /// Checks the subject and counts its verdict. It panics if the interpreter contradicts the
    /// report in anything.
    pub fn cross_examine(&mut self, subject: &Subject) -> Report {
        let report = subject.kernel.check(subject.launch).unwrap();
        for finding in &report.findings {
            assert!(!finding.message.contains("panicked"), "{}", subject.text);
        }
        match report.verdict {
            Verdict::Fault => {
                subject.examine_fault(&report);
                self.fault += 1;
            }
            Verdict::Undecided => {
                subject.examine_claims(&report);
                self.undecided += 1;
            }
            Verdict::Proved => {
                let all_finished = subject.examine_claims(&report);
                self.unfinished += u64::from(!all_finished);
                self.proved += 1;
            }
        }
        report
    }

    /// Returns the number of kernels that were examined.
    pub fn total(&self) -> u64 {
        self.proved + self.fault + self.undecided
    }

    /// Asserts that both proofs and faults were common, and undecided or unfinished kernels rare.
    /// A run in which nearly all kernels fall on one side would test little.
    pub fn assert_mixed(&self, what: &str) {
        println!("{what}: {self:?}");
        let total = self.total();
        let is_mixed =
            self.proved * 10 > total && self.fault * 10 > total && self.undecided * 5 <= total;
        assert!(
            is_mixed && self.unfinished * 5 <= self.proved,
            "{what}: {self:?}"
        );
    }
}
