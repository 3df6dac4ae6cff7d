//! The verdicts of a run, pipeline by pipeline.

use std::fmt;
use std::sync::Arc;
use wgsure_check::{Report, Verdict};

/// The verdict of each compute pipeline. Its `Display` form has a line for each.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The pipelines that were dispatched, in the order of their creation.
    pub pipelines: Vec<PipelineSummary>,
}

/// One compute pipeline, or several that were created alike.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PipelineSummary {
    /// Its label, or else that of its shader.
    pub label: String,
    /// Its entry point.
    pub entry: String,
    /// The worst verdict of its dispatches. One that was not checked counts as undecided.
    pub verdict: Verdict,
    /// The first report with the worst verdict, if any dispatch was checked.
    pub report: Option<Arc<Report>>,
    /// Why a dispatch was not checked, if one was not.
    pub unchecked: Option<String>,
    /// How many dispatches were submitted.
    pub dispatches: u64,
    /// How many of them needed a check of their own.
    pub checks: u64,
    /// How many were left out.
    pub refused: u64,
    /// How many ran without wgpu's loop counter.
    pub sped_up: u64,
}

impl Summary {
    /// Returns the worst verdict, or `None` if nothing was dispatched.
    pub fn verdict(&self) -> Option<Verdict> {
        self.pipelines.iter().map(|pipeline| pipeline.verdict).max()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |verdict| {
            self.pipelines
                .iter()
                .filter(|pipeline| pipeline.verdict == verdict)
                .count()
        };
        write!(
            f,
            "compute pipelines: {} proved, {} undecided, {} with a fault",
            count(Verdict::Proved),
            count(Verdict::Undecided),
            count(Verdict::Fault)
        )?;
        self.pipelines
            .iter()
            .try_for_each(|pipeline| write!(f, "\n  {pipeline}"))
    }
}

impl fmt::Display for PipelineSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            verdict,
            label,
            entry,
            dispatches,
            checks,
            ..
        } = self;
        write!(
            f,
            "{verdict:<9} {label:?}, `{entry}`: dispatches {dispatches}, checks {checks}"
        )?;
        for (what, count) in [("refused", self.refused), ("sped up", self.sped_up)] {
            if count > 0 {
                write!(f, ", {what} {count}")?;
            }
        }
        if let Some(report) = &self.report {
            if let Some(finding) = report.findings.first() {
                let line = finding.location.line;
                write!(
                    f,
                    "; {}[{}] at line {line}: {}",
                    finding.severity, finding.kind, finding.message
                )?;
            } else if let Some(assumption) = report.assumptions.first() {
                write!(f, "; assumes that {assumption}")?;
            }
        }
        match &self.unchecked {
            Some(reason) => write!(
                f,
                "; not checked: {}",
                reason.lines().next().unwrap_or_default()
            ),
            None => Ok(()),
        }
    }
}
