//! Each case gets the verdict in its header.

use wgsure_check::Severity;
use wgsure_check_testing::case::{Case, Folder, header, summary};

fn assert_verdicts(folder: Folder) {
    let mut misses = Vec::new();
    for case in Case::all_in(folder) {
        let report = case.report();
        let replayed = report
            .findings
            .iter()
            .all(|finding| finding.severity != Severity::Error || finding.witness.is_some());
        if summary(&report) != header(&case.text, "expect") || !replayed {
            misses.push(format!(
                "{} should be `{}`:\n{report}",
                case.name,
                header(&case.text, "expect")
            ));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n\n"));
}

#[test]
fn safe_and_faulty_pairs() {
    assert_verdicts(Folder::Cases);
}

#[test]
fn faulty_ports_and_their_repaired_twins() {
    assert_verdicts(Folder::Faults);
}

/// The gallery is the snapshot: each of its diagnostics is what the checker says today.
#[test]
fn the_gallery_is_current() {
    let gallery = include_str!("../../../../docs/gallery.md");
    for case in Case::all_in(Folder::Faults)
        .into_iter()
        .filter(|case| case.name.contains(".bad."))
    {
        let report = case.report().to_string();
        let first = report.split("\n\n").next().unwrap();
        assert!(
            gallery.contains(first),
            "docs/gallery.md should show:\n{first}"
        );
    }
}
