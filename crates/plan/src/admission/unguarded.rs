//! Where wgpu guards no access. There a launch runs only on a proof that nothing has excused.

use wgsure_check::{Kernel, Kind, Report, Verdict};

/// These words begin the checker's assumption that a workgroup has no part-filled subgroup.
const FULL_SUBGROUPS: &str = "subgroups are full";

/// Why an index out of range would reach memory outside its variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unguarded {
    /// wgpu checks neither the start nor the stride of a load or a store.
    CooperativeMatrices,
    /// wgpu asks naga for no bounds check, and the driver for no robust access.
    OpenGl,
}

impl Unguarded {
    /// Tells whether the launch stays within its variables with no guard.
    pub fn is_safe(self, report: &Report) -> bool {
        match self {
            Self::OpenGl => report.facts.indices_in_range,
            Self::CooperativeMatrices => {
                // A cooperative matrix needs every invocation of its subgroup, so to assume full
                // subgroups asks no more of the device than the matrix does.
                let assumes_no_more = report
                    .assumptions
                    .iter()
                    .all(|text| text.starts_with(FULL_SUBGROUPS));
                report.verdict == Verdict::Proved
                    && (report.facts.indices_in_range
                        || report.findings.is_empty() && assumes_no_more)
            }
        }
    }

    /// Returns `report` with the reason why its launch is refused.
    pub fn refusal(self, kernel: &Kernel, report: Report) -> Report {
        let message = match self {
            Self::CooperativeMatrices => {
                "wgpu guards no access to a cooperative matrix, so the launch must be proved"
            }
            Self::OpenGl => "wgpu guards no index on OpenGL, so each must be proved in range",
        };
        let help = match self {
            _ if report
                .findings
                .iter()
                .any(|finding| finding.kind == Kind::LongLoop) =>
            {
                "no proof holds if the driver ends a loop early; bound the loops with `min`"
            }
            Self::CooperativeMatrices => {
                "no allowance counts here, and no assumption but full subgroups; bound each index with `min` or `%`"
            }
            Self::OpenGl => {
                "no allowance or assumption counts here; bound each index with `min`, or use another back end"
            }
        };
        kernel.refusal(report, message, help)
    }
}
