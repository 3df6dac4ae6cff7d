//! No operation and no shader can be added without its cases.

use crate::{all_cases, cases_of, files_under, repository, shader_files};
use std::collections::BTreeSet;
use wgsure_conformance::{Size, families};
use wgsure_plan::Profile;

/// Returns the name of each type that `source` implements `Op` for, outside its module of tests.
fn ops_in(source: &str) -> Vec<String> {
    let mut names = Vec::new();
    for line in source.lines().take_while(|line| *line != "mod tests {") {
        let Some((before, after)) = line.split_once("Op for ") else {
            continue;
        };
        if before.trim_start().starts_with("impl") && before.ends_with([' ', ':']) {
            let is_in_name = |letter: &char| letter.is_alphanumeric() || *letter == '_';
            names.push(after.chars().take_while(is_in_name).collect());
        }
    }
    names
}

fn ops_in_the_library() -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for folder in [
        "crates/kernels/src",
        "crates/plan/src",
        "crates/runtime/src",
    ] {
        for path in files_under(folder) {
            let is_test = path.ends_with("/tests.rs") || path.contains("/tests/");
            if path.ends_with(".rs") && !is_test {
                let source = std::fs::read_to_string(repository().join(path)).unwrap();
                names.extend(ops_in(&source));
            }
        }
    }
    names
}

#[test]
fn the_scan_finds_each_form_of_an_impl() {
    let source = "impl Op for A {\n    impl<T> wgsure_plan::Op for B<T> {\nimpl AnyOp for C {\n\
                  // Op for D\nmod tests {\n    impl Op for E {";
    assert_eq!(ops_in(source), ["A", "B"]);
}

#[test]
fn every_operation_is_compared_with_a_reference() {
    let ops = ops_in_the_library();
    assert!(!ops.is_empty());
    for size in [Size::Verified, Size::Tiny] {
        let covered = BTreeSet::from_iter(
            cases_of(&[size])
                .iter()
                .map(|case| case.op_name().to_string()),
        );
        let missing = &ops - &covered;
        assert!(
            missing.is_empty(),
            "{missing:?} have no case of `Size::{size:?}`; give each a file in crates/conformance/src/families, \
             and a line in its mod.rs"
        );
    }
}

#[test]
fn every_operation_with_candidates_has_a_tuned_case() {
    /// Any operation is tried as it is, and with each of three guards kept.
    const TUNINGS_OF_ANY_OP: usize = 4;
    let tuned = BTreeSet::from_iter(cases_of(&[Size::Tuned]).iter().map(|case| case.op_name()));
    for case in cases_of(&[Size::Large]) {
        if !tuned.contains(case.op_name()) {
            let tunings = case.tuned_schedules(&Profile::core()).unwrap().len();
            assert!(
                tunings <= TUNINGS_OF_ANY_OP,
                "{} needs a case from `Case::tuned`",
                case.op_name()
            );
        }
    }
}

#[test]
fn every_shader_file_is_reached_by_a_case() {
    let mut unreached = shader_files();
    let cases = all_cases();
    for (_, device) in Profile::classes() {
        for case in &cases {
            for piece in case.schedule(&device).unwrap().pieces {
                for step in &piece.plan.steps {
                    for source in step.variant.sources().unwrap() {
                        unreached.remove(&source.name);
                    }
                }
            }
        }
    }
    assert!(unreached.is_empty(), "no case reaches {unreached:?}");
}

#[test]
fn no_two_families_share_a_name() {
    let mut names = BTreeSet::new();
    for family in families() {
        assert!(names.insert(family.name), "{} is there twice", family.name);
    }
}
