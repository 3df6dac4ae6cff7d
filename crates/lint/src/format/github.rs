//! Results as workflow commands, which GitHub Actions shows beside the lines that they concern.
//!
//! The runner reads every line of the output, so all text from files is escaped, and none is printed
//! outside a command.

use super::{INVALID, description, failures, reports};
use crate::run::Outcome;
use wgsure_check::{Location, Report, Severity, Verdict};

pub fn annotations(outcome: &Outcome) -> Vec<String> {
    match outcome {
        Outcome::Failed(failure) => vec![annotation(
            "error",
            &failure.location,
            INVALID,
            &failure.message,
        )],
        Outcome::Checked { report, launch, .. } => {
            let lines = report.findings.iter().map(|finding| {
                let level = if finding.severity == Severity::Error {
                    "error"
                } else {
                    "warning"
                };
                let title = match finding.severity {
                    Severity::Undecided => format!("undecided {}", finding.kind),
                    _ => finding.kind.to_string(),
                };
                annotation(
                    level,
                    &finding.location,
                    &title,
                    &description(finding, launch.as_deref()),
                )
            });
            lines.collect()
        }
    }
}

/// Returns the counts of the verdicts.
pub fn summary(outcomes: &[Outcome]) -> String {
    let count = |counts: &dyn Fn(&Report) -> bool| {
        reports(outcomes)
            .filter(|(report, _)| counts(report))
            .count()
    };
    format!(
        "wgsure: {} wholly proved, {} proved in part or on conditions, {} undecided, {} faulty, {} not read",
        count(&|report| report.verdict == Verdict::Proved && report.is_complete()),
        count(&|report| report.verdict == Verdict::Proved && !report.is_complete()),
        count(&|report| report.verdict == Verdict::Undecided),
        count(&|report| report.verdict == Verdict::Fault),
        failures(outcomes).count(),
    )
}

fn annotation(level: &str, location: &Location, title: &str, message: &str) -> String {
    let Location { line, column, .. } = location;
    let file = escaped(location.file.trim_start_matches("./"))
        .replace(':', "%3A")
        .replace(',', "%2C");
    format!(
        "::{level} file={file},line={line},col={column},title=wgsure {title}::{}",
        escaped(message)
    )
}

fn escaped(text: &str) -> String {
    text.replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}
