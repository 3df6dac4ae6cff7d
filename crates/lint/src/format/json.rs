//! The JSON of `wgsure check`. It is a contract, so each field is spelled out here, apart from the
//! checker's own types.

use super::{failures, is_complete, reports, verdict};
use crate::run::Outcome;
use serde_json::{Map, Value, json};
use wgsure_check::{Finding, Invocation, Report, Witness};

pub fn document(outcomes: &[Outcome]) -> Value {
    let mut kernels = Vec::new();
    let mut findings = Vec::new();
    for (report, launch) in reports(outcomes) {
        kernels.push(kernel(report, launch));
        findings.extend(
            report
                .findings
                .iter()
                .map(|found| finding(report, launch, found)),
        );
    }
    json!({
        "verdict": verdict(outcomes).to_string(),
        "complete": is_complete(outcomes),
        "kernels": kernels,
        "findings": findings,
        "errors": Vec::from_iter(failures(outcomes).map(|failure| &failure.diagnostic)),
    })
}

fn kernel(report: &Report, launch: Option<&str>) -> Value {
    json!({
        "file": report.file,
        "entry": report.entry,
        "launch": launch,
        "verdict": report.verdict.to_string(),
        "complete": report.is_complete(),
        "facts": {
            "loops_end": report.facts.max_loop_turns.is_some(),
            "max_loop_turns": report.facts.max_loop_turns,
            "indices_in_range": report.facts.indices_in_range,
            "divisions_safe": report.facts.divisions_safe,
            "workgroup_memory_written": report.facts.workgroup_memory_written,
        },
        "assumptions": report.assumptions,
        "preconditions": report.preconditions,
        "not_checked": report.not_checked,
    })
}

fn finding(report: &Report, launch: Option<&str>, finding: &Finding) -> Value {
    json!({
        "kind": finding.kind.to_string(),
        "severity": finding.severity.to_string(),
        "file": finding.location.file,
        "entry": report.entry,
        "launch": launch,
        "variable": finding.variable,
        "line": finding.location.line,
        "column": finding.location.column,
        "message": finding.message,
        "help": finding.help,
        "witness": finding.witness.as_ref().map(witness),
        "needs_data": finding.needs_data,
        "discarded": finding.discarded,
        "allowed": finding.allowed,
    })
}

fn witness(witness: &Witness) -> Value {
    json!({
        "invocations": Vec::from_iter(witness.invocations.iter().map(invocation)),
        "index": witness.index,
        "length": witness.length,
        "element": witness.element,
        "subgroup_size": witness.subgroup_size,
        "values": by_name(&witness.values),
    })
}

fn invocation(invocation: &Invocation) -> Value {
    json!({
        "workgroup": invocation.workgroup,
        "local": invocation.local,
        "counters": by_name(&invocation.counters),
        "action": invocation.action,
        "file": invocation.location.file,
        "line": invocation.location.line,
        "column": invocation.location.column,
    })
}

fn by_name(values: &[(String, i64)]) -> Map<String, Value> {
    values
        .iter()
        .map(|(name, value)| (name.clone(), json!(value)))
        .collect()
}
