//! Turns a symbolic trace into a verdict. The method is proof by refutation, with failures
//! confirmed by replay.
//!
//! [`exec`](crate::exec) runs the kernel once for a symbolic invocation. Each index, barrier and
//! pair of accesses in its trace is an *obligation*, and the prover asks the solver for a way to
//! break it. `docs/worked-proof.md` follows one kernel through all of this.
//!
//! | Module | Job |
//! |---|---|
//! | [`preconditions`], [`ranges`] | Find the preconditions that a proof needs; judge all sizes at once |
//! | [`search`] | Tries strategies of execution at one subgroup size, the cheapest first |
//! | [`attempt`], [`prover`] | Run one strategy, and put its obligations to the solver |
//! | [`indices`], [`barriers`], [`races`], [`subgroup_uniformity`] | State the obligations |
//! | [`cases`] | Asks about each iteration of a short loop in turn |
//! | [`second_thread`], [`race_query`] | Set a second invocation against the first |
//! | [`enumeration`], [`atomic_counters`] | Settle races that the solver alone cannot |
//! | [`written`], [`outputs`] | Prove that workgroup memory needs no zeroing, and that outputs are filled |
//! | [`stored_ranges`] | Bounds what workgroup memory holds |
//! | [`lint_races`], [`long_loops`] | Look for races that need no launch, and for loops that are too long |
//! | [`candidate`], [`confirm`], [`wording`] | Turn an unproved obligation into a finding |
//! | [`mod@general`] | Proves many launches at once, on conditions that each must meet |
//! | [`device`], [`caveats`] | Compare the launch with limits, and qualify the verdict |
//!
//! # Soundness
//!
//! The trace allows every real run up to its first bad index, race or divergent barrier, and
//! perhaps other runs too. That first failure therefore breaks an obligation, so if the solver
//! refutes every way to break one, no real run fails.
//!
//! A solution, though, may belong to a run that is not real. So an unproved obligation becomes a
//! fault only when the interpreter shows it, and is otherwise undecided.

mod atomic_counters;
mod attempt;
mod barriers;
mod candidate;
mod cases;
mod caveats;
mod confirm;
mod device;
mod enumeration;
mod general;
mod indices;
mod lint_races;
mod long_loops;
mod outputs;
mod preconditions;
mod prover;
mod race_query;
mod races;
mod ranges;
mod search;
mod second_thread;
mod stored_ranges;
mod subgroup_uniformity;
mod wording;
mod written;

use crate::budget::Budget;
use crate::inputs::Inputs;
use crate::{Facts, Finding, Kernel, Kind, Launch, Report, Severity, Verdict, uniformity};
pub use general::{general, report_with_facts};
pub use preconditions::ensure_preconditions_can_hold;
use prover::Topic;
use ranges::Suggestions;
pub use search::depends_on_subgroup_size;
use search::{Outcome, Search};

/// The most invocations of a workgroup that the checker follows, whatever the device allows.
const MAX_LANES: u64 = 1024;
/// The subgroup size at which a kernel is checked if the size makes no difference to it.
const USUAL_SUBGROUP_SIZE: u32 = 32;

/// A kernel, and what is said of its launch.
#[derive(Clone, Copy)]
struct Task<'a> {
    kernel: &'a Kernel,
    launch: &'a Launch,
}

/// Judges `kernel` at `launch`.
pub fn check(kernel: &Kernel, launch: &Launch, inputs: &Inputs, budget: &Budget) -> Report {
    let mut report = preconditions::check(Task { kernel, launch }, inputs, budget);
    report.names_a_device = launch.limits.is_some();

    // These follow from the text alone.
    let mut more = untouched_outputs(kernel, launch, &mut report.not_checked);
    if launch.limits.is_some_and(|limits| limits.needs_uniformity) {
        more.extend(uniformity::findings(kernel, budget));
    }
    if !more.is_empty() {
        apply_allowances(launch, &mut more);
        more.append(&mut report.findings);
        report.set_findings(more);
    }
    report
}

impl Task<'_> {
    fn check_all_sizes(self, inputs: &Inputs, budget: &Budget) -> Report {
        match inputs.ranges() {
            Some(ranges) => ranges::check(self, inputs, ranges, budget),
            None => self.check_once(inputs, &Suggestions::default(), budget),
        }
    }

    /// Judges the kernel on these inputs, at every subgroup size that the launch allows.
    fn check_once(self, inputs: &Inputs, suggestions: &Suggestions, budget: &Budget) -> Report {
        let Self { kernel, launch } = self;
        let mut findings = device::misfits(kernel, launch, inputs);
        if kernel.ir.lanes() > MAX_LANES {
            return too_many_lanes(kernel, findings);
        }

        let mut searches = Vec::new();
        let mut outcomes = Vec::new();
        for subgroup_size in subgroup_sizes(kernel, launch, inputs) {
            let search = Search {
                kernel,
                launch,
                inputs,
                budget,
                subgroup_size,
                suggestions,
            };
            let mut outcome = search.run();
            merge_findings(&mut findings, std::mem::take(&mut outcome.findings));
            searches.push(search);
            outcomes.push(outcome);
        }
        if searches.is_empty() {
            findings.extend(outputs_of_no_workgroups(kernel, inputs));
        }
        apply_allowances(launch, &mut findings);

        let mut report = Report::new(&kernel.source, kernel.entry(), findings);
        if report.verdict != Verdict::Fault
            && let Some(facts) = facts_at_every_size(&searches, &outcomes)
        {
            report.facts = facts;
            device::note_long_loops(kernel, launch, &mut report);
        }
        report.assumptions = caveats::assumptions(kernel, &outcomes);
        report.not_checked = caveats::not_checked(kernel, inputs, &outcomes, &report.findings);
        report
    }
}

/// Returns a fault for each output that the shader's only entry point never names. Among several
/// entry points another may write it, so it is added to `not_checked`.
fn untouched_outputs(
    kernel: &Kernel,
    launch: &Launch,
    not_checked: &mut Vec<String>,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for name in launch
        .writes_all
        .iter()
        .filter(|name| kernel.find_global(name) == Ok(None))
    {
        if kernel.names.has_one_compute_entry {
            let topic = Topic::at(Kind::UnwrittenOutput, Some(name.clone()), kernel.entry_span);
            findings.push(wording::unwritten(kernel, &topic, name.clone(), false));
        } else {
            not_checked.push(format!(
                "the writes to `{name}`, which this entry point does not use"
            ));
        }
    }
    findings
}

/// Returns a fault for each output that has an element, in a launch that runs nothing.
fn outputs_of_no_workgroups(kernel: &Kernel, inputs: &Inputs) -> impl Iterator<Item = Finding> {
    inputs.writes_all.iter().filter_map(|&global| {
        let variable = &kernel.ir.globals[global];
        let element = variable.element_name(&inputs.first_element_of(&kernel.ir, global)?);
        let topic = Topic::at(
            Kind::UnwrittenOutput,
            Some(variable.name.clone()),
            variable.span,
        );
        Some(wording::unwritten(kernel, &topic, element, false))
    })
}

/// Returns the report on a workgroup past [`MAX_LANES`]. If the launch does not fit the device,
/// the report gives that fault in place of the checker's own limit.
fn too_many_lanes(kernel: &Kernel, misfits: Vec<Finding>) -> Report {
    let finding = misfits.into_iter().next().unwrap_or_else(|| {
        let message = format!(
            "the workgroup has more than {MAX_LANES} invocations, which is the most that the \
             checker follows"
        );
        kernel.finding(Kind::Limit, Severity::Undecided, message)
    });
    Report::stopped(&kernel.source, kernel.entry(), finding)
}

/// Returns the subgroup sizes that need a search of their own. There are none if no workgroup runs.
fn subgroup_sizes(kernel: &Kernel, launch: &Launch, inputs: &Inputs) -> Vec<u32> {
    let smallest = *launch.subgroup_sizes.start();
    let largest = *launch.subgroup_sizes.end();
    if inputs.workgroups.is_some_and(|counts| counts.contains(&0)) {
        Vec::new()
    } else if depends_on_subgroup_size(kernel) {
        let powers = smallest.ilog2()..=largest.ilog2();
        powers.map(|power| 1 << power).collect()
    } else {
        vec![USUAL_SUBGROUP_SIZE.clamp(smallest, largest)]
    }
}

/// Adds the findings of one more subgroup size. Of two findings on one subject, the graver stays,
/// or the earlier if they are equally grave.
fn merge_findings(known: &mut Vec<Finding>, mut more: Vec<Finding>) {
    more.retain(|new| {
        let outranks = |old: &Finding| old.severity <= new.severity && old.has_subject_of(new);
        !known.iter().any(outranks)
    });
    known.retain(|old| !more.iter().any(|new| new.has_subject_of(old)));
    known.append(&mut more);
}

/// Makes a warning of each finding that the launch allows.
fn apply_allowances(launch: &Launch, findings: &mut [Finding]) {
    for finding in findings {
        if launch.excuses(finding) {
            finding.severity = Severity::Warning;
            finding.allowed = true;
            finding.help = Some("this is allowed, so it is only a warning".into());
        }
    }
}

/// Returns the facts that hold at all the subgroup sizes, or `None` if there was no search.
fn facts_at_every_size(searches: &[Search], outcomes: &[Outcome]) -> Option<Facts> {
    let facts_at_each_size = searches.iter().zip(outcomes).map(|(search, outcome)| {
        outcome
            .facts
            .unwrap_or_else(|| search.unconditional_facts())
    });
    facts_at_each_size.reduce(common_facts)
}

/// Returns the facts that follow from either of the two sets.
fn common_facts(first: Facts, second: Facts) -> Facts {
    let max_loop_turns = match (first.max_loop_turns, second.max_loop_turns) {
        (Some(first_bound), Some(second_bound)) => Some(first_bound.max(second_bound)),
        _ => None,
    };
    Facts {
        max_loop_turns,
        indices_in_range: first.indices_in_range && second.indices_in_range,
        divisions_safe: first.divisions_safe && second.divisions_safe,
        workgroup_memory_written: first.workgroup_memory_written && second.workgroup_memory_written,
    }
}
