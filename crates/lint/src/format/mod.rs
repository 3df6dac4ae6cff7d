//! The forms in which results are written for programs.

pub mod github;
pub mod json;
pub mod sarif;

use crate::failure::Failure;
use crate::run::Outcome;
use wgsure_check::{Finding, Report, Verdict};

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Human,
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

/// The rule that a file which could not be checked is reported under.
pub const INVALID: &str = "invalid";

pub fn reports(outcomes: &[Outcome]) -> impl Iterator<Item = (&Report, Option<&str>)> {
    outcomes.iter().filter_map(|outcome| match outcome {
        Outcome::Checked { report, launch, .. } => Some((report, launch.as_deref())),
        Outcome::Failed(_) => None,
    })
}

pub fn failures(outcomes: &[Outcome]) -> impl Iterator<Item = &Failure> {
    outcomes.iter().filter_map(|outcome| match outcome {
        Outcome::Failed(failure) => Some(failure),
        Outcome::Checked { .. } => None,
    })
}

/// Returns the worst verdict. A file that could not be read is not proved.
pub fn verdict(outcomes: &[Outcome]) -> Verdict {
    let verdicts = outcomes.iter().map(|outcome| match outcome {
        Outcome::Checked { report, .. } => report.verdict,
        Outcome::Failed(_) => Verdict::Undecided,
    });
    verdicts.max().unwrap_or(Verdict::Undecided)
}

pub fn is_complete(outcomes: &[Outcome]) -> bool {
    let is_complete = |outcome: &Outcome| matches!(outcome, Outcome::Checked { report, .. } if report.is_complete());
    !outcomes.is_empty() && outcomes.iter().all(is_complete)
}

/// Returns all that a finding says, for a tool that shows the source itself.
pub fn description(finding: &Finding, launch: Option<&str>) -> String {
    let mut lines = vec![finding.message.clone()];
    if let Some(witness) = &finding.witness {
        lines.extend(witness.invocations.iter().map(ToString::to_string));
    }
    lines.extend(finding.notes());
    lines.extend(launch.map(|launch| format!("launch: {launch}")));
    lines.join("\n")
}
