//! The checker's integration tests. They are one binary, and need neither wgpu nor a device.

mod cases;
mod cooperative;
mod diagnostics;
mod general;
mod holes;
mod language;
mod launches;
mod limits;
mod soundness;
mod uniformity;

use wgsure_check::Report;
use wgsure_check_testing::case::summary;

/// Checks each `(expected, body)`, where `expected` is the [`summary`] of the report on a kernel
/// with that body. A failure shows every miss.
#[track_caller]
fn assert_each_summary(cases: &[(&str, &str)], report_on: impl Fn(&str) -> Report) {
    let mut misses = Vec::new();
    for &(expected, body) in cases {
        let report = report_on(body);
        if summary(&report) != expected {
            misses.push(format!("`{body}` should be `{expected}`:\n{report}"));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n\n"));
}
