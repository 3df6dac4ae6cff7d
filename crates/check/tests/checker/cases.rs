//! Each case gets the verdict in its header.

use wgsure_check::Severity;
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
