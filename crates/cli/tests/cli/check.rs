//! The contract of `wgsure check`.

use crate::{Scratch, wgsure};
use serde_json::json;

const PALT: &str = "--workgroups 8 --set count=1000 --len collided=1000 --len neighbours=1000 --len propagated=1000";

#[test]
fn json_holds_the_verdict_and_the_witness() {
    let report = wgsure(
        &format!("check tests/faults/palt.bad.wgsl tests/faults/palt.ok.wgsl {PALT} --format json"),
        &[],
    )
    .json(1);
    assert_eq!(
        [
            &report["verdict"],
            &report["kernels"][0]["verdict"],
            &report["kernels"][1]["verdict"]
        ],
        ["fault", "fault", "proved"]
    );
    assert_eq!(report["kernels"][1]["facts"]["indices_in_range"], true);
    let finding = &report["findings"][0];
    let expected = json!({
        "kind": "out-of-bounds", "severity": "error", "file": "tests/faults/palt.bad.wgsl", "entry": "main",
        "variable": "propagated", "line": 17, "column": 5, "needs_data": false,
    });
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(key, value)| assert_eq!(&finding[key], value, "{key}"));
    let witness = &finding["witness"];
    assert_eq!(
        json!([
            witness["index"],
            witness["length"],
            witness["invocations"][0]["workgroup"],
            witness["invocations"][0]["local"]
        ]),
        json!([1000, 1000, [7, 0, 0], [104, 0, 0]])
    );
}

#[test]
fn the_worst_of_several_sets_the_exit_status() {
    let scratch = Scratch::new();
    let entry = |name, body| {
        format!(
            "@compute @workgroup_size(4) fn {name}(@builtin(local_invocation_index) me: u32) {{ {body} }}\n"
        )
    };
    let shader = |name, entries: &[String]| {
        scratch.file(
            name,
            format!(
                "@group(0) @binding(0) var<uniform> n: u32; var<workgroup> t: array<u32, 4>;\n{}",
                entries.concat()
            ),
        )
    };
    let proved = shader("proved.wgsl", &[entry("a", "t[0] = 1u;")]);
    let undecided = shader("undecided.wgsl", &[entry("a", "_ = t[n];")]);
    let fault = shader(
        "fault.wgsl",
        &[entry("a", "t[me] = 1u;"), entry("b", "t[0] = me;")],
    );
    let invalid = scratch.file("invalid.wgsl", "fn main( {");
    let status = |words, paths: &[&std::path::Path]| wgsure(words, paths).status;
    assert_eq!(status("check {}", &[&proved]), 0);
    assert_eq!(status("check {} {}", &[&proved, &undecided]), 3);
    assert_eq!(status("check {} {} --set n=3", &[&proved, &undecided]), 0);
    assert_eq!(status("check {} {}", &[&fault, &undecided]), 1);
    assert_eq!(status("check {} --entry a", &[&fault]), 0);
    assert_eq!(status("check {} --allow race:t", &[&fault]), 0);
    assert_eq!(
        status(
            "check {}",
            &[&shader("constant.wgsl", &[entry("a", "_ = t[4];")])]
        ),
        1
    );
    let report = wgsure("check {} {} --format json", &[&invalid, &fault]).json(2);
    assert!(
        report["errors"][0]
            .as_str()
            .unwrap()
            .contains("not valid WGSL")
            && report["kernels"].as_array().unwrap().len() == 2
    );
}

#[test]
fn a_lint_says_what_it_did_not_check() {
    let output = wgsure("check tests/faults/abs_cross.bad.wgsl", &[]).success();
    assert!(
        output.contains("not checked: races on `absorption`"),
        "{output}"
    );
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
            let report = wgsure(
                &format!("check {{}} --workgroups 1 {flags} {device} --format json"),
                &[&shader],
            )
            .json(1);
            let finding = &report["findings"][0];
            assert!(
                finding["kind"] == "launch" && finding["message"].as_str().unwrap().contains(words),
                "{report}"
            );
        }
    }
    let output = wgsure("check {} --workgroups 1 --device=", &[&shader]).success();
    assert!(
        !output.contains("limits of a particular device") && output.contains("share a buffer"),
        "{output}"
    );
}

#[test]
fn the_entry_points_of_a_file_share_one_budget() {
    let entries: String = (0..10_000)
        .map(|n| format!("@compute @workgroup_size(1) fn e{n}() {{ }}\n"))
        .collect();
    let scratch = Scratch::new();
    let shader = scratch.file("many.wgsl", entries);
    let report = wgsure("check {} --format json", &[&shader]).json(3);
    assert!(
        report["findings"][0]["help"]
            .as_str()
            .unwrap()
            .contains("--entry"),
        "{}",
        report["findings"]
    );
    wgsure("check {} --entry e9999", &[&shader]).success();
}

#[test]
fn a_slip_in_the_flags_is_named() {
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
