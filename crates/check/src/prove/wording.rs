//! The words of a finding.

use super::attempt::Topic;
use super::candidate::{Candidate, MAX_VALUES};
use crate::replay::{OTHER_POINTER, ObservedFault};
use crate::{Finding, Invocation, Kernel, Kind, Severity, Witness, render};

fn shown_values(candidate: &Candidate) -> Vec<(String, i64)> {
    let is_relevant = candidate.needs_data || candidate.needs_parameters;
    candidate
        .values
        .iter()
        .take(if is_relevant { MAX_VALUES } else { 0 })
        .cloned()
        .collect()
}

fn how_to_allow(topic: &Topic) -> String {
    let (kind, variable) = (topic.kind, topic.variable.as_ref());
    let on_variable = variable.map(|name| format!(":{name}")).unwrap_or_default();
    format!(
        "if that cannot happen, `--allow {kind}{on_variable}` (`allow` in Rust) makes this a warning"
    )
}

fn how_to_settle(topic: &Topic, candidate: &Candidate) -> String {
    match (candidate.needs_parameters, candidate.needs_data) {
        (true, _) => "give the launch's own values with --workgroups, --len and --set".into(),
        (false, true) => format!(
            "clamp or test what is loaded before using it; {}",
            how_to_allow(topic)
        ),
        (false, false) => format!(
            "compute it from ids and loop counters more directly; {}",
            how_to_allow(topic)
        ),
    }
}

/// An unproved obligation that the interpreter did not confirm.
pub fn unproved(
    kernel: &Kernel,
    topic: &Topic,
    candidate: &Candidate,
    severity: Severity,
) -> Finding {
    if topic.kind == Kind::DivergentBarrier && topic.spans[0] != topic.spans[1] {
        return open_loop(kernel, topic, candidate);
    }
    let name = topic.variable.as_deref().unwrap_or_default();
    let claim = match topic.kind {
        Kind::OutOfBounds => format!("cannot prove that the index into `{name}` is in range"),
        Kind::DivergentBarrier => {
            "cannot prove that the whole workgroup reaches this barrier".into()
        }
        Kind::SameValueRace => {
            format!("two invocations may write the same value to one location of `{name}`")
        }
        _ => format!("cannot prove that `{name}` is free of races"),
    };
    let values = shown_values(candidate);
    let reason = match candidate {
        Candidate {
            needs_parameters: true,
            ..
        } if !values.is_empty() => {
            format!(
                "it depends on values that were not given, and may fail when {}",
                render::assignments(&values)
            )
        }
        Candidate {
            needs_parameters: true,
            ..
        } => "it depends on values that were not given".into(),
        Candidate {
            needs_data: true, ..
        } => "it depends on what memory holds".into(),
        Candidate { invocations, .. } if invocations.is_empty() => {
            "the arithmetic is too hard for the solver".into()
        }
        _ => "it depends on a value that is not modelled exactly, and no replay showed a failure"
            .into(),
    };
    let mut finding = Finding::new(
        &kernel.source,
        topic.kind,
        severity,
        topic.spans[1],
        format!("{claim}: {reason}"),
    );
    if topic.spans[0] != topic.spans[1] {
        finding
            .labels
            .push((topic.spans[0], "against this access".into()));
    }
    Finding {
        variable: topic.variable.clone(),
        needs_data: candidate.needs_data,
        ..finding.with_help(how_to_settle(topic, candidate))
    }
}

/// A loop before a barrier, which is not proved to end and was not seen to go on for ever.
fn open_loop(kernel: &Kernel, topic: &Topic, candidate: &Candidate) -> Finding {
    let [barrier, open_loop] = topic.spans;
    let message = "cannot prove that every invocation leaves this loop, and one that does not never reaches the barrier";
    let mut finding = Finding::new(
        &kernel.source,
        topic.kind,
        Severity::Undecided,
        open_loop,
        message.into(),
    );
    finding
        .labels
        .push((barrier, "the others would wait here".into()));
    let help = format!("bound the loop with a counter; {}", how_to_allow(topic));
    Finding {
        needs_data: candidate.needs_data,
        ..finding.with_help(help)
    }
}

/// An unproved obligation that the interpreter confirmed.
pub fn seen(
    kernel: &Kernel,
    topic: &Topic,
    candidate: &Candidate,
    observed: ObservedFault,
    severity: Severity,
    subgroup_size: Option<u32>,
) -> Finding {
    let [width, height, _] = kernel.workgroup_size();
    let invocations = observed.invocations.iter().map(|seen| Invocation {
        workgroup: seen.group,
        local: [
            seen.lane % width,
            seen.lane / width % height,
            seen.lane / (width * height),
        ],
        counters: seen.counters.clone(),
        action: seen.action,
        location: kernel.source.locate(seen.span),
    });
    let invocations: Vec<Invocation> = invocations.collect();
    let labels = observed
        .invocations
        .iter()
        .zip(&invocations)
        .map(|(seen, invocation)| (seen.span, invocation.to_string()))
        .collect();
    let (index, length) = observed.bad_index.unzip();
    let witness = Witness {
        invocations,
        index,
        length,
        element: observed.element,
        subgroup_size,
        values: shown_values(candidate),
    };

    let (mut message, mut help) = describe(kernel, topic, &witness);
    if severity == Severity::Undecided {
        let condition = match &witness.values[..] {
            [] if candidate.needs_parameters => "for some values that were not given".into(),
            [] => "for some buffer contents".into(),
            values => format!("when {}", render::assignments(values)),
        };
        (message, help) = (
            format!("{condition}, {message}"),
            how_to_settle(topic, candidate),
        );
    } else if candidate.needs_data {
        help = format!("{help}; {}", how_to_allow(topic));
    }
    let finding = Finding::new(
        &kernel.source,
        topic.kind,
        severity,
        observed.invocations[0].span,
        message,
    )
    .with_help(help);
    Finding {
        variable: topic.variable.clone(),
        witness: Some(witness),
        needs_data: candidate.needs_data,
        labels,
        ..finding
    }
}

/// What happened, and a likely fix.
fn describe(kernel: &Kernel, topic: &Topic, witness: &Witness) -> (String, String) {
    let (name, element) = (
        topic.variable.as_deref().unwrap_or_default(),
        witness.element.as_deref().unwrap_or_default(),
    );
    let (first, last) = (
        &witness.invocations[0],
        &witness.invocations[witness.invocations.len() - 1],
    );
    let both_write = first.action == last.action;
    let is_storage = kernel
        .ir
        .globals
        .iter()
        .any(|global| global.name == name && global.is_storage());
    let barrier = if is_storage {
        "storageBarrier()"
    } else {
        "workgroupBarrier()"
    };
    match (topic.kind, witness.index.zip(witness.length)) {
        (_, Some((index, length))) => {
            let help = match index {
                _ if index == i64::from(length) => "the index is one past the end: guard it with `<`, or fit the launch to the length",
                _ if index < 0 || index > i64::from(i32::MAX) => "a subtraction went below zero, or a sum wrapped: test before subtracting",
                _ => "guard the access, or fit the launch and the workgroup size to the length",
            };
            (format!("index {index} is out of range for `{name}`, of length {length}"), help.into())
        }
        (Kind::DivergentBarrier, _) if last.action == OTHER_POINTER => (
            "the pointer of this `workgroupUniformLoad` differs between invocations".into(),
            "pass a pointer that is the same for the whole workgroup, or use workgroupBarrier() and a plain load".into(),
        ),
        (Kind::DivergentBarrier, _) if first.location != last.location => (
            "only part of the workgroup reaches this barrier, since the rest loops for ever".into(),
            "make the loop end in every invocation".into(),
        ),
        (Kind::DivergentBarrier, _) => (
            "only part of the workgroup reaches this barrier".into(),
            "keep the barrier out of any branch, loop test or early return that differs between invocations; guard the loads and stores instead".into(),
        ),
        (Kind::SameValueRace, _) => (format!("two invocations write the same value to `{element}`"), "let just one invocation write it".into()),
        (Kind::UnorderedAtomic, _) => (
            format!("an atomicStore to `{element}` meets another invocation's atomic with no barrier between them"),
            format!("put {barrier} between them, or store in an earlier dispatch"),
        ),
        _ if first.workgroup != last.workgroup => (
            format!("invocations of two workgroups race on `{element}`"),
            "no barrier orders workgroups: give each location one owner, use atomics, or split the work into two dispatches".into(),
        ),
        _ if both_write && first.location == last.location => (
            format!("two invocations write `{element}` with no barrier between them"),
            format!("give each invocation its own location (a whole vector counts as one), use atomics, or put {barrier} between turns of the loop"),
        ),
        _ => (format!("two invocations race on `{element}`, with no barrier between them"), format!("put {barrier} between the two accesses, or give each location one owner")),
    }
}
