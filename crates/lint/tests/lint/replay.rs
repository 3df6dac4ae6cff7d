//! Launches that the layer has saved. `launches_v1.json` stands for users' files, and never changes.

use crate::Project;
use serde_json::Value;

const VERSION_1: &str = include_str!("launches_v1.json");

fn verdicts(project: &Project, arguments: &str) -> (i32, Vec<String>) {
    let run = project.run(&format!("check --format json {arguments}"), "");
    let document: Value = serde_json::from_str(&run.stdout).expect(&run.stderr);
    let kernels = document["kernels"].as_array().unwrap().iter();
    let verdicts = kernels.map(|kernel| kernel["verdict"].as_str().unwrap().into());
    (run.status, verdicts.collect())
}

#[test]
fn a_file_of_version_1_replays_on_its_own_shader_or_on_the_present_one() {
    let saved: Value = serde_json::from_str(VERSION_1).unwrap();
    let wgsl = saved["shaders"][0]["wgsl"].as_str().unwrap();
    let mended = wgsl.replace("id.x <= n", "id.y + id.z == 0u && id.x < n");
    let as_windows_saves = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"));
    let project = Project::of(&[("run.json", &as_windows_saves), ("src/fill.wgsl", &mended)]);
    let (status, as_saved) = verdicts(&project, "run.json");
    assert_eq!(status, 1);
    assert_eq!(as_saved, ["proved", "fault", "undecided"]);
    assert_eq!(
        verdicts(&project, "run.json -I src"),
        (0, vec!["proved".into(); 3])
    );
    assert_eq!(
        verdicts(&project, "run.json --allow out-of-bounds --workgroups 1").0,
        0
    );

    let text = project.run("check run.json", "").stdout;
    assert!(
        text.contains("launch: 2 of pipeline \"fill\"") && text.contains("fill.wgsl:6:"),
        "{text}"
    );
}

#[test]
fn a_file_that_cannot_be_replayed_says_why() {
    let cases = [
        (VERSION_1[..400].into(), "is damaged: EOF"),
        ("{}".into(), "holds no saved launches"),
        (
            VERSION_1.replace("\"version\": 1", "\"version\": 2"),
            "has version 2",
        ),
        (
            VERSION_1.replace("\"shader\": 0", "\"shader\": 1"),
            "has shader 1",
        ),
        (
            VERSION_1.replace("\"lengths\"", "\"length\""),
            "unknown field `length`",
        ),
        (
            VERSION_1.replace("\"n\": 4", "\"n\": -4"),
            "-4 is not a value of u32",
        ),
        (VERSION_1.replace("[32, 32]", "[0, 3]"), "power of two"),
        (
            r#"{"format": "wgsure-launches", "version": 1, "shaders": [], "pipelines": []}"#.into(),
            "has no launch",
        ),
    ];
    for (text, words) in cases {
        let run = Project::of(&[("run.json", &text)]).run("check run.json", "");
        assert_eq!(run.status, 2, "{words}");
        assert!(run.stderr.contains(words), "{}", run.stderr);
    }
}
