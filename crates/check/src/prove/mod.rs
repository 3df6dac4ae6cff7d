//! Turns a symbolic trace into a verdict.
//!
//! An attempt proves what it can and leaves the rest as unproved obligations. An unproved obligation becomes a fault only when the
//! interpreter shows it, and is otherwise undecided.

mod atomic_counters;
mod attempt;
mod barriers;
mod candidate;
mod confirm;
mod device;
mod enumeration;
mod races;
mod search;
mod second_thread;
mod subgroup_uniformity;
mod wording;
mod written;

use crate::budget::Budget;
use crate::exec::Subgroups;
use crate::inputs::Inputs;
use crate::ir::Global;
use crate::{Facts, Finding, Kernel, Kind, Launch, Report, Severity, Verdict};
pub use search::depends_on_subgroup_size;
use search::{Outcome, Search};

/// The checker's own limit, whatever the device allows.
const MAX_LANES: u64 = 1024;

pub fn check(kernel: &Kernel, launch: &Launch, inputs: &Inputs, budget: &Budget) -> Report {
    let mut findings = device::misfits(kernel, launch, inputs);
    if kernel.ir.lanes() > MAX_LANES {
        let message = format!(
            "the workgroup has more than {MAX_LANES} invocations, which is the most that the checker follows"
        );
        let limit = Finding::new(
            &kernel.source,
            Kind::Limit,
            Severity::Undecided,
            kernel.entry_span,
            message,
        );
        return Report::stopped(
            &kernel.source,
            kernel.entry(),
            findings.into_iter().next().unwrap_or(limit),
        );
    }
    let at_size = |subgroup_size| Search {
        kernel,
        launch,
        inputs,
        budget,
        subgroup_size,
    };
    let searches = Vec::from_iter(subgroup_sizes(kernel, launch).into_iter().map(at_size));
    let mut outcomes = Vec::new();
    for search in &searches {
        let mut outcome = search.run();
        let is_known = |new: &Finding| {
            findings
                .iter()
                .any(|old| old.severity <= new.severity && old.is_about(new))
        };
        outcome.findings.retain(|new| !is_known(new));
        findings.retain(|old| !outcome.findings.iter().any(|new| new.is_about(old)));
        findings.append(&mut outcome.findings);
        outcomes.push(outcome);
    }
    for finding in findings
        .iter_mut()
        .filter(|finding| launch.excuses(finding))
    {
        finding.severity = Severity::Warning;
        finding.help = Some("this is allowed, so it is only a warning".into());
    }

    let mut report = Report::new(&kernel.source, kernel.entry(), findings);
    if report.verdict != Verdict::Fault {
        let facts_at = |(search, outcome): (&Search, &Outcome)| {
            outcome
                .facts
                .unwrap_or_else(|| search.unconditional_facts())
        };
        if let Some(facts) = searches
            .iter()
            .zip(&outcomes)
            .map(facts_at)
            .reduce(Facts::and)
        {
            report.facts = facts;
            device::note_long_loops(kernel, launch, &mut report);
        }
    }
    report.assumptions = assumptions(&outcomes);
    report.not_checked = not_checked(kernel, launch, &outcomes);
    if report
        .findings
        .iter()
        .any(|finding| finding.kind == Kind::Limit)
    {
        report
            .not_checked
            .push("whatever was left when the limit was reached".into());
    }
    report
}

impl Finding {
    fn is_about(&self, other: &Self) -> bool {
        (self.kind, &self.variable, &self.location)
            == (other.kind, &other.variable, &other.location)
    }
}

impl Facts {
    fn and(self, other: Self) -> Self {
        Self {
            max_loop_turns: self
                .max_loop_turns
                .zip(other.max_loop_turns)
                .map(|(a, b)| a.max(b)),
            indices_in_range: self.indices_in_range && other.indices_in_range,
            divisions_safe: self.divisions_safe && other.divisions_safe,
            workgroup_memory_written: self.workgroup_memory_written
                && other.workgroup_memory_written,
        }
    }
}

/// The sizes that need a run of their own; none if no workgroup runs.
fn subgroup_sizes(kernel: &Kernel, launch: &Launch) -> Vec<u32> {
    let (smallest, largest) = launch.subgroup_sizes;
    if launch.workgroups.is_some_and(|counts| counts.contains(&0)) {
        Vec::new()
    } else if depends_on_subgroup_size(kernel) {
        (smallest.ilog2()..=largest.ilog2())
            .map(|power| 1 << power)
            .collect()
    } else {
        vec![32.clamp(smallest, largest)]
    }
}

fn assumptions(outcomes: &[Outcome]) -> Vec<String> {
    let mut assumptions = Vec::new();
    if outcomes
        .iter()
        .any(|outcome| outcome.subgroups != Subgroups::Unrelated)
    {
        assumptions.push("subgroups are full: there are no more of them than the workgroup needs");
    }
    if outcomes
        .iter()
        .any(|outcome| outcome.subgroups == Subgroups::InOrder)
    {
        assumptions.push("subgroups take invocations in the order of local_invocation_index");
    }
    if outcomes.iter().any(|outcome| outcome.needs_wgsl_arithmetic) {
        assumptions.push(
            "a division by zero, a `clamp` with low > high and a signed `dot` that overflows give what WGSL says, \
             which not every back end does",
        );
    }
    if outcomes
        .iter()
        .any(|outcome| outcome.loops.assumes_no_overflow)
    {
        assumptions.push(
            "the counters of the loops before a barrier stay below 2^30, so that none overflows",
        );
    }
    if outcomes
        .iter()
        .any(|outcome| outcome.loops.assumes_atomic_progress)
    {
        assumptions.push(
            "in a loop before a barrier, a compare-exchange succeeds in the end, and an atomic counter keeps rising",
        );
    }
    assumptions.into_iter().map(String::from).collect()
}

fn not_checked(kernel: &Kernel, launch: &Launch, outcomes: &[Outcome]) -> Vec<String> {
    let mut items = Vec::new();
    if launch.workgroups.is_none() {
        let names = |wanted: fn(&Global) -> bool| {
            let globals = kernel
                .ir
                .globals
                .iter()
                .filter(|global| global.is_used && wanted(global));
            let names = Vec::from_iter(globals.map(|global| format!("`{}`", global.name)));
            (!names.is_empty()).then(|| names.join(", "))
        };
        let need = "which need a launch (--workgroups)";
        if let Some(names) = names(|global| global.ty.runtime_array().is_some()) {
            items.push(format!(
                "indices into the runtime-sized arrays of {names}, {need}"
            ));
        }
        if let Some(names) = names(|global| global.is_storage() && global.is_written) {
            items.push(format!("races on {names}, {need}"));
        }
        if outcomes.iter().any(|outcome| outcome.loops.needs_launch) {
            items.push(format!("the ends of the loops before a barrier, {need}"));
        }
        items.push(format!("the workgroup counts, {need}"));
    }
    if launch.limits.is_none() {
        items.push("the limits of a particular device, and whether bindings share a buffer".into());
    }
    items
}
