//! Judges every launch in some ranges of sizes at once.
//!
//! The kernel is first followed with a variable for each range. If that leaves nothing unproved, it
//! is the answer. Otherwise single launches are checked: those that the solver suggested, and then
//! some at which kernels often fail. If the ranges hold few launches, all of them are.
//!
//! # Soundness
//!
//! A fault comes only from the check of a single launch, which lies in the ranges and meets the
//! preconditions, so its witness has a concrete size. Single launches give a proof only if every
//! one of them is proved.

use super::{Task, common_facts, merge_findings};
use crate::budget::{Budget, Share};
use crate::formula::{Formulas, Point};
use crate::inputs::Inputs;
use crate::render::assignments;
use crate::term::Range;
use crate::{Finding, Kind, Report, Severity, Verdict};
use std::cell::RefCell;

/// The most launches that are checked one by one for a proof.
const MAX_EXHAUSTIVE: i128 = 4_096;
/// The most of the solver's suggestions, and of the corners, that are checked.
const MAX_SUGGESTED: usize = 12;
const MAX_CORNERS: usize = 8;
/// The work of setting up the check of a single launch.
const LAUNCH_WORK: u64 = 100_000;

/// What the solver suggests for each obligation that it leaves unproved, if anything.
pub type Suggestions = RefCell<Vec<Option<Point>>>;

pub fn check(task: Task, inputs: &Inputs, ranges: &Formulas, budget: &Budget) -> Report {
    let suggestions = Suggestions::default();
    let share = budget.share(Share::Half);
    let mut report = task.check_once(inputs, &suggestions, &share);
    budget.settle(&share);
    let suggestions = suggestions.into_inner();
    if suggestions.is_empty() && report.verdict == Verdict::Proved {
        return report;
    }

    let mut points: Vec<Point> = Vec::new();
    let suggested = suggestions.into_iter().flatten();
    add_new(&mut points, suggested, MAX_SUGGESTED);
    let suggested_count = points.len();
    add_new(&mut points, awkward_points(ranges), usize::MAX);
    add_new(&mut points, ranges.corners(), MAX_CORNERS);

    let mut findings = std::mem::take(&mut report.findings);
    for (at, point) in points.iter().enumerate() {
        if at >= suggested_count && findings.iter().any(is_fault) || !budget.spend(LAUNCH_WORK) {
            break;
        }
        if let Some(mut single) = check_at(task, inputs, ranges, point, budget) {
            single.findings.retain(is_seen);
            add_seen(&mut findings, single.findings);
        }
    }
    report.set_findings(findings);
    if report.verdict == Verdict::Undecided
        && let Some(exhaustive) = check_every_launch(task, inputs, ranges, budget)
    {
        return exhaustive;
    }
    report
}

fn is_fault(finding: &Finding) -> bool {
    finding.severity == Severity::Error
}

/// Returns whether a finding at a single launch says more than the check of all launches did.
fn is_seen(finding: &Finding) -> bool {
    is_fault(finding) || finding.severity == Severity::Warning && finding.witness.is_some()
}

/// Adds findings at a single launch. One stands for all that is unseen of its kind on its variable,
/// but for other indices.
fn add_seen(findings: &mut Vec<Finding>, seen: Vec<Finding>) {
    findings.retain(|old| {
        let stands_for_it = |new: &Finding| {
            let is_alike = new.kind == old.kind && new.variable == old.variable;
            let is_as_grave = new.severity <= old.severity;
            is_alike && is_as_grave && (new.kind != Kind::OutOfBounds || new.has_subject_of(old))
        };
        is_seen(old) || !seen.iter().any(stands_for_it)
    });
    merge_findings(findings, seen);
}

/// Adds up to `limit` of `more` that `points` lacks.
fn add_new(points: &mut Vec<Point>, more: impl IntoIterator<Item = Point>, limit: usize) {
    let before = points.len();
    for point in more {
        if points.len() - before < limit && !points.contains(&point) {
            points.push(point);
        }
    }
}

/// Returns points at which no size is a round number, and at which the sizes differ.
fn awkward_points(ranges: &Formulas) -> Vec<Point> {
    const PRIMES: [[i128; 3]; 4] = [[3, 5, 7], [37, 19, 5], [19, 67, 11], [1_367, 769, 13]];
    let of_primes = |primes: &[i128; 3]| {
        let mut primes = primes.iter().cycle();
        ranges.point(|_, range| range.lo.max(0) + primes.next().unwrap_or(&0) - 1)
    };
    let mut points = Vec::from_iter(PRIMES.iter().filter_map(of_primes));
    let near_ends: [fn(Range) -> i128; 3] =
        [|range| range.lo, |range| range.hi - 1, |range| range.hi];
    for choose in near_ends {
        points.extend(ranges.point(|_, range| choose(range)));
    }
    points
}

/// Checks the launch at `point`, unless the preconditions rule it out. Each finding names the point.
fn check_at(
    task: Task,
    inputs: &Inputs,
    ranges: &Formulas,
    point: &Point,
    budget: &Budget,
) -> Option<Report> {
    let inputs = inputs.at(point);
    if task.preconditions_conflict(&inputs, budget) {
        return None;
    }
    let share = budget.share(Share::Half);
    let mut report = task.check_once(&inputs, &Suggestions::default(), &share);
    budget.settle(&share);
    let sizes = ranges.named(point);
    for finding in &mut report.findings {
        match &mut finding.witness {
            Some(witness) => _ = witness.values.splice(..0, sizes.clone()),
            None => finding.message += &format!(", when {}", assignments(&sizes)),
        }
    }
    Some(report)
}

/// Returns the report on all the launches, or on one that is a fault, unless they are too many or
/// one is undecided.
fn check_every_launch(
    task: Task,
    inputs: &Inputs,
    ranges: &Formulas,
    budget: &Budget,
) -> Option<Report> {
    let mut whole: Option<Report> = None;
    for point in ranges.every_point(MAX_EXHAUSTIVE)? {
        budget.spend(LAUNCH_WORK).then_some(())?;
        let Some(mut single) = check_at(task, inputs, ranges, &point, budget) else {
            continue;
        };
        match single.verdict {
            Verdict::Fault => return Some(single),
            Verdict::Undecided => return None,
            Verdict::Proved => {}
        }
        if let Some(mut earlier) = whole {
            merge_findings(&mut earlier.findings, single.findings);
            single
                .assumptions
                .retain(|new| !earlier.assumptions.contains(new));
            earlier.assumptions.append(&mut single.assumptions);
            earlier.facts = common_facts(earlier.facts, single.facts);
            single = earlier;
        }
        whole = Some(single);
    }
    let mut whole = whole?;
    if !inputs.required.is_empty() {
        // The launches that the preconditions rule out were not checked.
        whole.facts = crate::Facts::default();
    }
    Some(whole)
}
