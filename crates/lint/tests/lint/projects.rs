//! Launches that live with the shaders, and the ways to name what is checked.

use crate::{FILL, Project};
use serde_json::Value;

fn verdicts(document: &Value) -> Vec<String> {
    let kernels = document["kernels"].as_array().unwrap().iter();
    kernels
        .map(|kernel| format!("{} {}", kernel["entry"], kernel["verdict"]).replace('"', ""))
        .collect()
}

#[test]
fn each_comment_is_a_launch_and_the_command_line_wins() {
    let text = format!(
        "// wgsure: --workgroups 2 --len dst=128
/*
// wgsure: --nonsense
*/
// wgsure: --workgroups '1 ..= 3' \\
//     --len dst=128
{FILL}
@compute @workgroup_size(1) fn other() {{ }}"
    );
    let project = Project::of(&[
        ("shaders/fill.wgsl", &text),
        ("shaders/part.wgsl", "fn f() { g(); }"),
        ("target/built.wgsl", "@compute fn broken"),
    ]);
    let whole = project.json("");
    assert_eq!(
        verdicts(&whole),
        ["main proved", "main fault", "other proved"]
    );
    assert_eq!(
        whole["findings"][0]["launch"],
        "--workgroups '1 ..= 3' --len dst=128"
    );
    assert_eq!(
        whole["findings"][0]["witness"]["values"]["num_workgroups.x"],
        3
    );
    assert_eq!(
        verdicts(&project.json("--len dst=192 --entry main")),
        ["main proved", "main proved"]
    );

    let from_stdin = project.run("check -", &text);
    assert!(
        from_stdin.status == 1 && from_stdin.stdout.contains("<stdin>:9:5"),
        "{}",
        from_stdin.stdout
    );
}

#[test]
fn a_comment_may_give_the_conditions_that_its_shader_needs() {
    let text = "// wgsure: -D WIDTH=8\n// wgsure: -D WIDTH=2048\n@compute @workgroup_size(WIDTH) fn main() { }";
    assert_eq!(
        verdicts(&Project::of(&[("a.wgsl", text)]).json("")),
        ["main proved", "main fault"]
    );
}

#[test]
fn a_comment_that_would_be_ignored_is_refused() {
    let refusals = [
        (
            format!("// wgsure: --wrokgroups 2\n{FILL}"),
            "a.wgsl:1:1: cannot read this launch",
        ),
        (
            format!("\n// wgsure: --len dts=2\n{FILL}"),
            "a.wgsl:2:1: this shader has no global variable `dts`",
        ),
        (
            format!("// wgsure: --require 'dst[] < 2\n{FILL}"),
            "not closed",
        ),
        (
            format!("{FILL}// wgsure: --workgroups 2"),
            "is for no entry point",
        ),
    ];
    for (text, words) in refusals {
        Project::of(&[("a.wgsl", &text)]).assert_refused("", words);
    }
}

#[test]
fn a_project_file_gives_paths_flags_and_launches() {
    let config = r#"version = 1
paths = ["shaders"]
exclude = ["shaders/old"]
flags = "--limits webgpu"

[[launch]]
files = ["shaders/*.wgsl"]
flags = "--workgroups 1..=8 --len 'dst=64*num_workgroups.x' --writes-all dst"
"#;
    let project = Project::of(&[
        ("wgsure.toml", config),
        ("shaders/fill.wgsl", FILL),
        ("shaders/old/a.wgsl", "@compute fn"),
        ("notes/b.wgsl", "@compute fn"),
    ]);
    let whole = project.json("");
    assert_eq!(verdicts(&whole), ["main proved"]);
    assert_eq!(whole["complete"], true);
    project.assert_status("shaders/fill.wgsl --len dst=500", 1);

    let refusals = [
        ("version = 1", "", "has no version"),
        ("version = 1", "version = 2\nnew = 1", "upgrade wgsure"),
        ("exclude", "exlude", "unknown field"),
        ("*.wgsl", "*.wsgl", "no compute shader has such a path"),
        (
            "--writes-all dst",
            "--writes-all dts",
            "global variable `dts`",
        ),
    ];
    for (old, new, words) in refusals {
        project.write("wgsure.toml", config.replace(old, new).as_bytes());
        project.assert_refused("", words);
    }
}

#[test]
fn classes_of_device_have_their_own_limits() {
    let text = "var<workgroup> tile: array<u32, 10000>; @compute @workgroup_size(1) fn main() { tile[0] = 1u; }";
    let project = Project::of(&[("a.wgsl", text)]);
    for (flag, status) in [
        ("--limits nvidia", 0),
        ("--limits apple", 1),
        ("--limits webgpu", 1),
        ("--core-only", 1),
    ] {
        project.assert_status(flag, status);
    }
    project.assert_refused("--limits voodoo", "webgpu, nvidia");
}

#[test]
fn files_are_read_as_editors_save_them() {
    let project = Project::of(&[]);
    project.assert_refused("", "no file has a compute entry point");
    let text =
        format!("\u{feff}// wgsure: --workgroups 2 --len dst=64\n{FILL}").replace('\n', "\r\n");
    project.write("marked.wgsl", text.as_bytes());
    project.write(
        "wide.wgsl",
        &Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)),
    );
    assert_eq!(
        project.places(""),
        ["marked.wgsl:4:5 dst", "wide.wgsl:4:5 dst"]
    );
}

#[test]
fn the_helper_passes_only_what_is_proved() {
    let project = Project::of(&[
        ("good/a.wgsl", FILL),
        (
            "bad/a.wgsl",
            &format!("// wgsure: --workgroups 2 --len dst=64\n{FILL}"),
        ),
    ]);
    wgsure_lint::assert_proved(project.path("good"));
    assert_eq!(
        wgsure_lint::check(project.path("bad")).unwrap()[0].verdict,
        wgsure_lint::Verdict::Fault
    );
    for (name, words) in [
        ("bad", "index 64 is out of range"),
        ("missing", "cannot read"),
    ] {
        let path = project.path(name);
        let panic = std::panic::catch_unwind(|| wgsure_lint::assert_proved(path)).unwrap_err();
        assert!(panic.downcast::<String>().unwrap().contains(words));
    }
}
