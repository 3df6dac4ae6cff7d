//! Results in SARIF 2.1.0, which code scanning services read.

use super::{INVALID, description, failures, is_complete, reports, verdict};
use crate::failure::Failure;
use crate::run::Outcome;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::path::Path;
use wgsure_check::{Finding, Location, Report, Severity};

/// The characters that are escaped in the path of a URI.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_')
    .remove(b'~');

pub fn document(outcomes: &[Outcome]) -> Value {
    let mut results = Vec::from_iter(failures(outcomes).map(failure_result));
    for (report, launch) in reports(outcomes) {
        results.extend(
            report
                .findings
                .iter()
                .map(|finding| result(report, finding, launch)),
        );
    }
    let ids = BTreeSet::from_iter(
        results
            .iter()
            .filter_map(|result| result["ruleId"].as_str()),
    );
    let rules = Vec::from_iter(ids.into_iter().map(|id| json!({ "id": id })));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {
                "driver": { "name": "wgsure", "version": env!("CARGO_PKG_VERSION"), "rules": rules },
            },
            "invocations": [{ "executionSuccessful": failures(outcomes).next().is_none() }],
            "columnKind": "unicodeCodePoints",
            "results": results,
            "properties": {
                "verdict": verdict(outcomes).to_string(),
                "complete": is_complete(outcomes),
            },
        }],
    })
}

fn result(report: &Report, finding: &Finding, launch: Option<&str>) -> Value {
    let marks = report.marks(finding);
    let mut related = Vec::new();
    for (id, mark) in marks.iter().enumerate().skip(1) {
        related.push(json!({
            "id": id,
            "physicalLocation": place(&mark.start, &mark.end),
            "message": message(&mark.text),
        }));
    }
    json!({
        "ruleId": finding.kind.to_string(),
        "level": if finding.severity == Severity::Error { "error" } else { "warning" },
        "message": message(&description(finding, launch)),
        "locations": [{ "physicalLocation": place(&marks[0].start, &marks[0].end) }],
        "relatedLocations": related,
        "properties": { "severity": finding.severity.to_string(), "entry": report.entry },
    })
}

fn failure_result(failure: &Failure) -> Value {
    json!({
        "ruleId": INVALID,
        "level": "error",
        "message": message(&failure.message),
        "locations": [{ "physicalLocation": place(&failure.location, &failure.location) }],
    })
}

/// Returns a message of plain text. SARIF reads `[text](target)` as a link, which a texel of a
/// binding array would be by accident.
fn message(text: &str) -> Value {
    json!({ "text": text.replace("](", "] (") })
}

fn place(start: &Location, end: &Location) -> Value {
    json!({
        "artifactLocation": { "uri": uri_of(&start.file) },
        "region": {
            "startLine": start.line,
            "startColumn": start.column,
            "endLine": end.line,
            "endColumn": end.column,
        },
    })
}

/// Returns a relative reference for a relative path, and otherwise a `file:` URI.
pub fn uri_of(file: &str) -> String {
    let with_slashes = file.replace(std::path::MAIN_SEPARATOR, "/");
    let path = utf8_percent_encode(with_slashes.trim_start_matches("./"), ESCAPED).to_string();
    if !Path::new(file).is_absolute() {
        return path;
    }
    format!("file:///{}", path.trim_start_matches('/'))
}
