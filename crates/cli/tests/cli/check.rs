//! The contract of `wgsure check`.

use crate::{Scratch, wgsure};
use serde_json::json;
use std::path::Path;

const PALT: &str = "--workgroups 8 --set count=1000 --len collided=1000 --len neighbours=1000 --len propagated=1000";

#[test]
fn json_holds_the_verdict_and_the_witness() {
    let files = "tests/faults/palt.bad.wgsl tests/faults/palt.ok.wgsl";
    let report = wgsure(&format!("check {files} {PALT} --format json"), &[]).json(1);
    assert_eq!(report["verdict"], "fault");
    assert_eq!(report["kernels"][0]["verdict"], "fault");
    assert_eq!(report["kernels"][1]["verdict"], "proved");
    assert_eq!(report["kernels"][1]["facts"]["indices_in_range"], true);
    let finding = &report["findings"][0];
    let expected = json!({
        "kind": "out-of-bounds", "severity": "error", "file": "tests/faults/palt.bad.wgsl", "entry": "main",
        "variable": "propagated", "line": 17, "column": 5, "needs_data": false,
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&finding[key], value, "{key}");
    }
    let witness = &finding["witness"];
    assert_eq!(witness["index"], 1000);
    assert_eq!(witness["length"], 1000);
    assert_eq!(witness["invocations"][0]["workgroup"], json!([7, 0, 0]));
    assert_eq!(witness["invocations"][0]["local"], json!([104, 0, 0]));
}

#[test]
fn the_worst_of_several_sets_the_exit_status() {
    const GLOBALS: &str =
        "@group(0) @binding(0) var<uniform> n: u32; var<workgroup> t: array<u32, 4>;";
    let scratch = Scratch::new();
    let entry = |name, body| {
        let parameter = "@builtin(local_invocation_index) local_index: u32";
        format!("@compute @workgroup_size(4) fn {name}({parameter}) {{ {body} }}\n")
    };
    let shader = |name, entries: String| scratch.file(name, format!("{GLOBALS}\n{entries}"));
    let proved = shader("proved.wgsl", entry("a", "t[0] = 1u;"));
    let undecided = shader("undecided.wgsl", entry("a", "_ = t[n];"));
    let safe_and_racy = entry("a", "t[local_index] = 1u;") + &entry("b", "t[0] = local_index;");
    let fault = shader("fault.wgsl", safe_and_racy);
    let constant_fault = shader("constant.wgsl", entry("a", "_ = t[4];"));
    let invalid = scratch.file("invalid.wgsl", "fn main( {");

    let status = |words, paths: &[&Path]| wgsure(words, paths).status;
    assert_eq!(status("check {}", &[&proved]), 0);
    assert_eq!(status("check {} {}", &[&proved, &undecided]), 3);
    assert_eq!(status("check {} {} --set n=3", &[&proved, &undecided]), 0);
    assert_eq!(status("check {} {}", &[&fault, &undecided]), 1);
    assert_eq!(status("check {} --entry a", &[&fault]), 0);
    assert_eq!(status("check {} --allow race:t", &[&fault]), 0);
    assert_eq!(status("check {}", &[&constant_fault]), 1);

    let report = wgsure("check {} {} --format json", &[&invalid, &fault]).json(2);
    let error = report["errors"][0].as_str().unwrap();
    assert!(error.contains("not valid WGSL"), "{error}");
    assert_eq!(report["kernels"].as_array().unwrap().len(), 2);
}

#[test]
fn a_lint_says_what_it_did_not_check() {
    let output = wgsure("check tests/faults/abs_cross.ok.wgsl", &[]).success();
    assert!(
        output.starts_with("proved in part")
            && output.contains("not checked: races on `absorption`"),
        "{output}"
    );
}

#[test]
fn a_lint_finds_a_race_within_one_workgroup() {
    let report = wgsure("check tests/faults/abs_cross.bad.wgsl --format json", &[]).json(3);
    let finding = &report["findings"][0];
    assert_eq!(finding["kind"], "race", "{report}");
    assert_eq!(finding["witness"]["element"], "absorption[0]", "{report}");
}

#[test]
fn a_launch_is_judged_against_the_device_that_the_flags_name() {
    let scratch = Scratch::new();
    let shader = scratch.file(
        "sized.wgsl",
        "override LANES = 64u; override WORDS = 64u;
        @group(0) @binding(0) var<storage> input: array<u32>;
        var<workgroup> tile: array<u32, WORDS>;
        @compute @workgroup_size(LANES) fn main() { _ = tile[0] + input[0]; }",
    );
    for (flags, words) in [
        ("--override LANES=512", "256 invocations"),
        ("--override WORDS=5000", "past the limit of 16384"),
        ("--len input=40000000", "past the limit of 134217728"),
    ] {
        wgsure(&format!("check {{}} --workgroups 1 {flags}"), &[&shader]).success();
        for device in ["--core-only", "--device= --core-only"] {
            let arguments = format!("check {{}} --workgroups 1 {flags} {device} --format json");
            let report = wgsure(&arguments, &[&shader]).json(1);
            let finding = &report["findings"][0];
            assert_eq!(finding["kind"], "launch", "{report}");
            let message = finding["message"].as_str().unwrap();
            assert!(message.contains(words), "{report}");
        }
    }
    let output = wgsure("check {} --workgroups 1 --device=", &[&shader]).success();
    assert!(
        !output.contains("common ones") && output.contains("share a buffer"),
        "{output}"
    );
}

#[test]
fn the_entry_points_of_a_file_share_one_budget() {
    let entries: String = (0..10_000)
        .map(|index| format!("@compute @workgroup_size(1) fn e{index}() {{ }}\n"))
        .collect();
    let scratch = Scratch::new();
    let shader = scratch.file("many.wgsl", entries);
    let report = wgsure("check {} --format json", &[&shader]).json(3);
    let help = report["findings"][0]["help"].as_str().unwrap();
    assert!(help.contains("--entry"), "{}", report["findings"]);
    wgsure("check {} --entry e9999", &[&shader]).success();
}

#[test]
fn a_mistake_in_the_flags_is_named() {
    for (flags, words) in [
        (
            "--len propogated=3",
            "no file has a global variable `propogated`",
        ),
        ("--len count=3", "takes no length"),
        ("--set count=-1", "not a value of u32"),
        ("--override SIZE=1", "no file has an override `SIZE`"),
        ("--entry mian", "there are: main"),
        ("--workgroups 1,2,3,4", "one to three"),
        ("--subgroup-size 12", "power of two"),
        ("--allow races", "the kinds are"),
        (
            "--allow race:propogated",
            "no file has a variable `propogated`",
        ),
        ("--device no-such-adapter", "no adapter"),
        ("no-such-file.wgsl", "cannot read no-such-file.wgsl"),
    ] {
        wgsure(&format!("check tests/faults/palt.ok.wgsl {flags}"), &[]).refuses_with(words);
    }
}
