//! What each format says, and that it says when a proof is not complete.

use crate::{FILL, Project};
use serde_json::{Value, json};

const FAULTY: &str = "--workgroups 2 --len dst=64";

#[test]
fn only_a_whole_proof_is_complete_and_bare() {
    let project = Project::of(&[("a.wgsl", FILL)]);
    let runs = [
        ("--workgroups 1 --len dst=64", true, "proved: "),
        ("", false, "proved in part: "),
        (
            "--workgroups 2 --len dst=64 --allow out-of-bounds",
            false,
            "proved with allowances: ",
        ),
        (
            "--workgroups 1 --require 'arrayLength(&dst) >= 64'",
            false,
            "proved with preconditions: ",
        ),
    ];
    for (flags, is_complete, verdict) in runs {
        let document = project.json(flags);
        assert_eq!(
            [&document["complete"], &document["kernels"][0]["complete"]],
            [is_complete; 2],
            "{flags}"
        );
        assert_eq!(document["verdict"], "proved");
        assert!(
            project
                .check(flags)
                .stdout
                .lines()
                .any(|line| line.starts_with(verdict)),
            "{flags}"
        );
    }
}

#[test]
fn sarif_has_a_result_for_each_finding_and_each_invalid_file() {
    let project = Project::of(&[
        ("my shaders/a.wgsl", FILL),
        ("my shaders/b.wgsl", "\n@compute fn 3"),
    ]);
    let run = project.check(&format!("{FAULTY} --format sarif"));
    assert_eq!(run.status, 2);
    let document: Value = serde_json::from_str(&run.stdout).unwrap();
    let results = &document["runs"][0]["results"];
    assert_eq!(
        [
            &results[0]["ruleId"],
            &results[1]["ruleId"],
            &results[1]["level"]
        ],
        ["invalid", "out-of-bounds", "error"]
    );
    assert_eq!(
        results[0]["locations"][0]["physicalLocation"]["region"]["startLine"],
        2
    );
    let place = json!({
        "artifactLocation": { "uri": "my%20shaders/a.wgsl" },
        "region": { "startLine": 3, "startColumn": 5, "endLine": 3, "endColumn": 14 },
    });
    assert_eq!(results[1]["locations"][0]["physicalLocation"], place);
}

#[test]
fn github_annotations_keep_each_finding_on_one_line() {
    let project = Project::of(&[("50%,a.wgsl", FILL)]);
    let run = project.check(&format!("{FAULTY} --format github"));
    let lines = Vec::from_iter(run.stdout.lines());
    let start = "::error file=50%25%2Ca.wgsl,line=3,col=5,title=wgsure out-of-bounds::index 64 is out of range";
    assert!(
        run.status == 1 && lines.len() == 2 && lines[0].starts_with(start),
        "{}",
        run.stdout
    );
}
