//! Each case gets the verdict in its header.

use wgsure_check::{Severity, Verdict};
use wgsure_check_testing::case::{Case, Folder, header, summary};

fn assert_verdicts(folder: Folder) {
    let mut misses = Vec::new();
    for case in Case::all_in(folder) {
        let report = case.report();
        let expected = header(&case.text, "expect");
        let faults_are_replayed = report
            .findings
            .iter()
            .all(|finding| finding.severity != Severity::Error || finding.witness.is_some());
        if summary(&report) != expected || !faults_are_replayed {
            misses.push(format!("{} should be `{expected}`:\n{report}", case.name));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n\n"));
}

#[test]
fn safe_and_faulty_pairs() {
    assert_verdicts(Folder::Cases);
}

#[test]
fn faulty_ports_and_their_repairs() {
    assert_verdicts(Folder::Faults);
}

#[test]
fn idioms_and_bugs_of_real_projects() {
    for case in Case::all_in(Folder::Real) {
        let report = case.report();
        let has = |severity, kind: &str| {
            let mut findings = report.findings.iter();
            findings.any(|finding| finding.severity == severity && finding.kind.to_string() == kind)
        };
        let is_right = match header(&case.text, "expect") {
            "safe" => report.findings.is_empty(),
            "not-proved" => report.verdict != Verdict::Proved,
            "not-fault" => report.verdict != Verdict::Fault,
            expected => match expected.strip_prefix("warning:") {
                Some(kind) => report.verdict == Verdict::Proved && has(Severity::Warning, kind),
                None => has(Severity::Error, expected),
            },
        };
        assert!(is_right, "{}\n{report}", case.text);
    }
}

/// The gallery shows the first finding of each faulty port, just as the checker words it.
#[test]
fn the_gallery_is_current() {
    let gallery = include_str!("../../../../docs/gallery.md");
    for case in Case::all_in(Folder::Faults) {
        if !case.name.contains(".bad.") {
            continue;
        }
        let report = case.report().to_string();
        let first = report.split("\n\n").next().unwrap();
        assert!(
            gallery.contains(first),
            "docs/gallery.md should show:\n{first}"
        );
    }
}
