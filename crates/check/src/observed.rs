//! Verdicts on launches that were seen in a running program.
//!
//! Its buffers hold particular values, and an indirect dispatch has particular counts, which the
//! observer could not see. A failure that needs other ones may never happen there, so it is
//! undecided, where a caller who promises nothing would be told of a fault.

use crate::{Finding, Kernel, Report, Severity};
use naga::BuiltIn;

const NEEDS_CONTENTS: &str = "it fails only for some contents of the buffers, which were not seen";
const NEEDS_COUNTS: &str = "it may fail only for some workgroup counts, and those of this indirect \
    dispatch were not seen";

/// Tells whether every dispatch that runs at all does what one of a single workgroup does.
pub fn first_workgroup_is_alike(kernel: &Kernel) -> bool {
    !kernel.ir.built_ins().contains(&BuiltIn::NumWorkGroups)
}

/// Leaves undecided each fault that needs particular contents.
pub fn doubt_contents(report: &mut Report) {
    doubt(report, NEEDS_CONTENTS, |finding| finding.needs_data);
}

/// Leaves undecided each fault of a report on a range of workgroup counts.
pub fn doubt_counts(report: &mut Report) {
    doubt(report, NEEDS_COUNTS, |_| true);
}

fn doubt(report: &mut Report, reason: &str, is_doubtful: fn(&Finding) -> bool) {
    let mut findings = std::mem::take(&mut report.findings);
    for finding in &mut findings {
        if finding.severity == Severity::Error && is_doubtful(finding) {
            finding.severity = Severity::Undecided;
            finding.help = Some(reason.into());
        }
    }
    report.set_findings(findings);
}
