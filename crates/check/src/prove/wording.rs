//! Writes the message and the help of a finding.
//!
//! This module proves nothing, and no verdict depends on it: [`super::confirm`] has already decided
//! each finding's severity.

use super::candidate::{Candidate, MAX_VALUES};
use super::prover::Topic;
use crate::ir::{Fence, Global};
use crate::render::assignments;
use crate::replay::{BadIndex, OTHER_POINTER, ObservedFault, ObservedInvocation};
use crate::report::Label;
use crate::{Finding, Invocation, Kernel, Kind, Severity, Witness};

/// What went wrong, and a likely fix.
struct Description {
    message: String,
    help: String,
}

impl Description {
    fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            help: help.into(),
        }
    }
}

/// Returns the finding on an unproved obligation that no replay showed to fail.
pub fn unobserved(
    kernel: &Kernel,
    topic: &Topic,
    candidate: &Candidate,
    severity: Severity,
) -> Finding {
    if topic.kind == Kind::DivergentBarrier && topic.has_two_places() {
        return open_loop(kernel, topic, candidate);
    }
    let reason = match topic.kind {
        Kind::UnwrittenOutput => {
            "its size is not given, or no invocation was found for some element".into()
        }
        _ => why_unproved(candidate),
    };
    let message = format!("{}: {reason}", unproved_claim(topic));
    let mut finding = Finding::new(&kernel.source, topic.kind, severity, topic.span, message);
    if topic.has_two_places() {
        let label = Label::new(topic.related_span, "against this access");
        finding.labels.push(label);
    }
    finding.variable = topic.variable.clone();
    finding.discarded = topic.is_discarded;
    finding.needs_data = candidate.needs_data;
    finding.with_help(how_to_settle(topic, candidate))
}

fn unproved_claim(topic: &Topic) -> String {
    let name = topic.variable.as_deref().unwrap_or_default();
    match topic.kind {
        Kind::OutOfBounds => format!("cannot prove that the index into `{name}` is in range"),
        Kind::DivergentBarrier => {
            "cannot prove that the whole workgroup reaches this barrier".into()
        }
        Kind::SameValueRace => {
            format!("two invocations may write the same value to one location of `{name}`")
        }
        Kind::UnwrittenOutput => format!("cannot prove that all of `{name}` is written"),
        _ => format!("cannot prove that `{name}` is free of races"),
    }
}

fn why_unproved(candidate: &Candidate) -> String {
    if candidate.needs_parameters {
        let reason = "it depends on values that were not given";
        let values = shown_values(candidate);
        if values.is_empty() {
            reason.into()
        } else {
            format!("{reason}, and may fail when {}", assignments(&values))
        }
    } else if candidate.needs_data {
        "it depends on what memory holds".into()
    } else if candidate.invocations.is_empty() {
        "the arithmetic is too hard for the solver".into()
    } else {
        "it depends on a value that is not modelled exactly, and no replay showed a failure".into()
    }
}

/// Returns the finding on a loop before a barrier, which is not proved to end and was not seen to
/// go on for ever.
fn open_loop(kernel: &Kernel, topic: &Topic, candidate: &Candidate) -> Finding {
    let message = "cannot prove that every invocation leaves this loop, and one that does not \
                   never reaches the barrier";
    let mut finding = Finding::new(
        &kernel.source,
        topic.kind,
        Severity::Undecided,
        topic.span,
        message.into(),
    );
    let label = Label::new(topic.related_span, "the others would wait here");
    finding.labels.push(label);
    finding.needs_data = candidate.needs_data;
    let help = format!("bound the loop with a counter; {}", how_to_allow(topic));
    finding.with_help(help)
}

/// Returns the fault that `element` of an output is not written.
pub fn unwritten(kernel: &Kernel, topic: &Topic, element: String, needs_data: bool) -> Finding {
    let message = format!("no invocation writes `{element}`");
    let witness = Witness {
        invocations: Vec::new(),
        index: None,
        length: None,
        element: Some(element),
        subgroup_size: None,
        values: Vec::new(),
    };
    let help = "round the workgroup counts up, and write the output on every path, even before an early return";
    Finding {
        variable: topic.variable.clone(),
        witness: Some(witness),
        needs_data,
        ..Finding::new(
            &kernel.source,
            topic.kind,
            Severity::Error,
            topic.span,
            message,
        )
        .with_help(help)
    }
}

/// Returns the finding on a failure that a replay showed.
pub fn observed(
    kernel: &Kernel,
    topic: &Topic,
    candidate: &Candidate,
    fault: ObservedFault,
    severity: Severity,
    subgroup_size: Option<u32>,
) -> Finding {
    let mut invocations = Vec::new();
    let mut labels = Vec::new();
    for seen in &fault.invocations {
        let invocation = witness_invocation(kernel, seen);
        labels.push(Label::new(seen.span, invocation.to_string()));
        invocations.push(invocation);
    }
    let witness = Witness {
        invocations,
        index: fault.bad_index.map(|bad| bad.index),
        length: fault.bad_index.map(|bad| bad.length),
        element: fault.element,
        subgroup_size,
        values: shown_values(candidate),
    };

    let Description {
        mut message,
        mut help,
    } = match fault.bad_index {
        Some(bad_index) => describe_bad_index(topic, bad_index),
        None => describe(kernel, topic, &witness),
    };
    if severity == Severity::Undecided {
        message = format!("{}, {message}", failing_condition(candidate, &witness));
        help = how_to_settle(topic, candidate);
    } else if candidate.needs_data {
        help = format!("{help}; {}", how_to_allow(topic));
    }
    let span = fault.invocations[0].span;
    Finding {
        variable: topic.variable.clone(),
        help: Some(help),
        witness: Some(witness),
        needs_data: candidate.needs_data,
        discarded: topic.is_discarded,
        labels,
        ..Finding::new(&kernel.source, topic.kind, severity, span, message)
    }
}

fn witness_invocation(kernel: &Kernel, seen: &ObservedInvocation) -> Invocation {
    let [width, height, _] = kernel.workgroup_size();
    Invocation {
        workgroup: seen.group,
        local: [
            seen.lane % width,
            seen.lane / width % height,
            seen.lane / (width * height),
        ],
        counters: seen.counters.clone(),
        action: seen.action,
        location: kernel.source.locate(seen.span),
    }
}

/// Says when a failure that is not certain happens.
fn failing_condition(candidate: &Candidate, witness: &Witness) -> String {
    if !witness.values.is_empty() {
        format!("when {}", assignments(&witness.values))
    } else if candidate.needs_parameters {
        "for some values that were not given".into()
    } else {
        "for some buffer contents".into()
    }
}

fn describe(kernel: &Kernel, topic: &Topic, witness: &Witness) -> Description {
    let variable = topic.variable.as_deref().unwrap_or_default();

    let first = &witness.invocations[0];
    let last = &witness.invocations[witness.invocations.len() - 1];
    let element = witness.element.as_deref().unwrap_or_default();
    let barrier = barrier_for(kernel, variable);
    match topic.kind {
        Kind::DivergentBarrier => describe_divergence(first, last),
        Kind::SameValueRace => Description::new(
            format!("two invocations write the same value to `{element}`"),
            "let just one invocation write it",
        ),
        Kind::UnorderedAtomic if [first, last].iter().all(|one| one.action != "writes") => {
            Description::new(
                format!(
                    "an atomicLoad of `{element}` may miss another invocation's update, since no barrier lies between them"
                ),
                if first.workgroup == last.workgroup {
                    format!("put {barrier} between them")
                } else {
                    "no barrier orders workgroups: read the total in a later dispatch".into()
                },
            )
        }
        Kind::UnorderedAtomic => Description::new(
            format!(
                "an atomicStore to `{element}` meets another invocation's atomic with no barrier \
                 between them"
            ),
            format!("put {barrier} between them, or store in an earlier dispatch"),
        ),
        _ => describe_race(first, last, element, barrier),
    }
}

fn describe_bad_index(topic: &Topic, bad_index: BadIndex) -> Description {
    let BadIndex {
        index,
        length,
        axis,
        ..
    } = bad_index;
    let variable = topic.variable.as_deref().unwrap_or_default();
    let help = if topic.is_discarded {
        "clamp the index with `min`, or use `if`; `--allow discarded-load` accepts it, and keeps wgpu's guard"
    } else if axis.is_some() {
        "test or clamp it against the texture's own size; what a stray access does differs between devices"
    } else if index == i64::from(length) {
        "the index is one past the end: guard it with `<`, or fit the launch to the length"
    } else if index < 0 || index > i64::from(i32::MAX) {
        "a subtraction went below zero, or a sum wrapped: test before subtracting"
    } else {
        "guard the access, or fit the launch and the workgroup size to the length"
    };
    let message = match axis {
        Some(axis) => format!(
            "{axis} = {index} is out of range for `{variable}`, where it must be below {length}"
        ),
        None => format!("index {index} is out of range for `{variable}`, of length {length}"),
    };
    Description::new(message, help)
}

/// Describes a barrier at which `waiting` waits, and which `other` does not pass with it.
fn describe_divergence(waiting: &Invocation, other: &Invocation) -> Description {
    if other.action == OTHER_POINTER {
        Description::new(
            "the pointer of this `workgroupUniformLoad` differs between invocations",
            "pass a pointer that is the same for the whole workgroup, or use workgroupBarrier() \
             and a plain load",
        )
    } else if waiting.location != other.location {
        Description::new(
            "only part of the workgroup reaches this barrier, since the rest loops for ever",
            "make the loop end in every invocation",
        )
    } else {
        Description::new(
            "only part of the workgroup reaches this barrier",
            "keep the barrier out of any branch, loop test or early return that differs between \
             invocations; guard the loads and stores instead",
        )
    }
}

fn describe_race(
    first: &Invocation,
    second: &Invocation,
    element: &str,
    barrier: &str,
) -> Description {
    let is_one_store = first.action == second.action && first.location == second.location;
    if first.workgroup != second.workgroup {
        Description::new(
            format!("invocations of two workgroups race on `{element}`"),
            "no barrier orders workgroups: give each location one owner, use atomics, or split \
             the work into two dispatches",
        )
    } else if is_one_store {
        Description::new(
            format!("two invocations write `{element}` with no barrier between them"),
            format!(
                "give each invocation its own location (a whole vector counts as one), use \
                 atomics, or put {barrier} between turns of the loop"
            ),
        )
    } else {
        Description::new(
            format!("two invocations race on `{element}`, with no barrier between them"),
            format!("put {barrier} between the two accesses, or give each location one owner"),
        )
    }
}

/// Returns the call that orders accesses to `variable`.
fn barrier_for(kernel: &Kernel, variable: &str) -> &'static str {
    let mut globals = kernel.ir.globals.iter();
    let variable = globals.find(|global| global.name == variable);
    match variable.map(Global::fence) {
        Some(Fence::Storage) => "storageBarrier()",
        Some(Fence::Texture) => "textureBarrier()",
        _ => "workgroupBarrier()",
    }
}

/// Returns the values to show with a failure. There are none if it happens whatever they are.
fn shown_values(candidate: &Candidate) -> Vec<(String, i64)> {
    if !candidate.needs_data && !candidate.needs_parameters {
        return Vec::new();
    }
    candidate.values.iter().take(MAX_VALUES).cloned().collect()
}

fn how_to_allow(topic: &Topic) -> String {
    let allowance = match &topic.variable {
        Some(variable) => format!("{}:{variable}", topic.kind),
        None => topic.kind.to_string(),
    };
    format!("if that cannot happen, `--allow {allowance}` (`allow` in Rust) makes this a warning")
}

/// Says how to get a decision on an undecided finding.
fn how_to_settle(topic: &Topic, candidate: &Candidate) -> String {
    if candidate.needs_parameters {
        return "give the launch's own values with --workgroups, --len, --size and --set".into();
    }
    let fix = if candidate.needs_data {
        "clamp or test what is loaded before using it, or state what holds of it with --require"
    } else {
        "compute it from ids and loop counters more directly"
    };
    format!("{fix}; {}", how_to_allow(topic))
}
