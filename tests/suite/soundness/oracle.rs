//! Sets a report against runs of the interpreter.

use super::random::UNRELATED;
use wgsure_check::internal::{Device, Ending, Simulation, SubgroupLayout};
use wgsure_check::{Kernel, Kind, Launch, Report, Severity, Verdict};

/// A kernel that is known to take no more iterations than this must run to its end.
const SHORT_LOOPS: u64 = 2_000;

/// A kernel at a launch, and the runs to set against it.
pub struct Subject<'a> {
    pub kernel: &'a Kernel,
    pub launch: &'a Launch,
    /// The same launch with every value set, in several ways. Empty if it leaves nothing unset.
    pub completions: &'a [Launch],
    pub subgroup_size: u32,
    /// Each picks the contents of the buffers, the device and the completion of one run.
    pub seeds: std::ops::Range<u64>,
    /// For a run of a kernel that may never end, and of one that is proved to end soon.
    pub few_steps: u64,
    pub ample_steps: u64,
    /// What to show when something is wrong.
    pub text: &'a str,
}

/// How many kernels got each verdict.
#[derive(Debug, Default)]
pub struct Tally {
    pub proved: u64,
    pub fault: u64,
    pub undecided: u64,
    /// Of the proved, those with long or endless loops, which the interpreter left unfinished.
    pub unfinished: u64,
}

impl Subject<'_> {
    /// The first of every four devices is the plain one.
    fn device(&self, seed: u64) -> Device {
        let run = seed - self.seeds.start;
        let layouts = [
            SubgroupLayout::InOrder,
            SubgroupLayout::PartFilled(seed),
            SubgroupLayout::Shuffled(seed),
            SubgroupLayout::InOrder,
        ];
        Device {
            subgroup_size: self.subgroup_size,
            layout: layouts[run as usize % 4],
            has_native_arithmetic: run % 2 == 1,
        }
    }

    fn run_on(&self, device: Device, seed: u64, steps: u64) -> Simulation {
        let completion = self
            .completions
            .get(seed as usize % self.completions.len().max(1));
        self.kernel
            .simulate(completion.unwrap_or(self.launch), device, seed, steps)
            .unwrap()
    }

    pub fn run(&self, seed: u64) -> Simulation {
        self.run_on(self.device(seed), seed, self.few_steps)
    }

    /// A fault is replayed, it shows on any data unless it says otherwise, and no value that was left unset avoids it.
    fn examine_fault(&self, report: &Report) {
        let text = self.text;
        let is_error = |finding: &&wgsure_check::Finding| {
            finding.severity == Severity::Error && finding.kind != Kind::Launch
        };
        let errors = Vec::from_iter(report.findings.iter().filter(is_error));
        assert!(
            errors.iter().all(|error| error.witness.is_some()),
            "a fault without a witness\n{text}\n{report}"
        );
        for completion in self.completions {
            let whole = self.kernel.check(completion).unwrap();
            // Some values may make racing writes alike, or make the kernel hang before it gets to the fault.
            let still_races = whole
                .findings
                .iter()
                .any(|finding| finding.kind == Kind::SameValueRace);
            let is_safe = whole.verdict == Verdict::Proved
                && !still_races
                && whole.facts.max_loop_turns.is_some();
            assert!(
                !is_safe,
                "a fault needs an unset value: {completion:?}\n{text}\n{report}"
            );
        }
        if let Some(sure) = errors.iter().find(|error| !error.needs_data) {
            let size = sure
                .witness
                .as_ref()
                .and_then(|witness| witness.subgroup_size)
                .unwrap_or(self.subgroup_size);
            for seed in self.seeds.clone().take(3) {
                let run = self.run_on(Device::plain(size), seed, self.few_steps);
                let hangs = run.max_loop_turns == u64::MAX;
                let shows = run.ending != Ending::Finished
                    || !run.is_whole
                    || hangs
                    || !run.faults.is_empty();
                assert!(
                    shows,
                    "a fault does not show, with seed {seed}: {run:?}\n{text}\n{report}"
                );
            }
        }
    }

    /// Whether every run that the verdict speaks of was finished.
    fn examine_claims(&self, report: &Report) -> bool {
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
            let mut contradiction = refuted_fact(report, &run);
            if is_covered {
                let is_cut_short = run.ending != Ending::Finished;
                let has_excuse = run.ending == Ending::OutOfSteps && !is_short;
                contradiction = contradiction
                    .or(refutes_proof(report, &run).then_some("a proof is refuted"))
                    .or((is_cut_short && !has_excuse).then_some("the interpreter did not finish"));
                all_finished &= !is_cut_short;
            }
            if let Some(what) = contradiction {
                panic!(
                    "{what}, with seed {seed} on {device:?}: {run:?}\n{}\n{report}",
                    self.text
                );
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

/// Whether the run has a fault that the report does not warn of.
fn refutes_proof(report: &Report, run: &Simulation) -> bool {
    let has_diverged = run
        .faults
        .iter()
        .any(|(kind, _)| *kind == Kind::DivergentBarrier);
    run.faults.iter().any(|(kind, variable)| {
        let warns_of = |kind: Kind| {
            let is_on = |name: &String| name == variable;
            report
                .findings
                .iter()
                .any(|found| found.kind == kind && found.variable.as_ref().is_none_or(is_on))
        };
        match kind {
            Kind::UnorderedAtomic => false,
            // Nothing says what a barrier orders once it has diverged.
            Kind::Race | Kind::SameValueRace if has_diverged && variable != UNRELATED => false,
            Kind::SameValueRace => !warns_of(Kind::SameValueRace) && !warns_of(Kind::Race),
            _ => !warns_of(*kind),
        }
    })
}

/// Facts hold on every device, whatever the verdict assumes or allows.
fn refuted_fact(report: &Report, run: &Simulation) -> Option<&'static str> {
    let facts = report.facts;
    let strays = run
        .faults
        .iter()
        .any(|(kind, _)| *kind == Kind::OutOfBounds);
    let refutations = [
        (
            facts
                .max_loop_turns
                .is_some_and(|most| run.max_loop_turns > most),
            "too many iterations",
        ),
        (facts.indices_in_range && strays, "an index strays"),
        (
            facts.divisions_safe && run.needed_division_guard,
            "a division is unsafe",
        ),
        (
            facts.workgroup_memory_written && run.read_unwritten_memory,
            "unwritten memory is read",
        ),
    ];
    refutations
        .into_iter()
        .find(|&(is_refuted, _)| is_refuted)
        .map(|(_, what)| what)
}

impl Tally {
    /// Panics if the interpreter contradicts the checker in anything.
    pub fn cross_examine(&mut self, subject: &Subject) -> Report {
        let report = subject.kernel.check(subject.launch).unwrap();
        assert!(
            !report
                .findings
                .iter()
                .any(|finding| finding.message.contains("panicked")),
            "{}",
            subject.text
        );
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
                self.unfinished += u64::from(!subject.examine_claims(&report));
                self.proved += 1;
            }
        }
        report
    }

    pub fn total(&self) -> u64 {
        self.proved + self.fault + self.undecided
    }

    /// A run in which nearly all kernels fall on one side would test little, and one with none nothing.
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
