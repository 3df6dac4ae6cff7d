//! Safe, faulty and undefined uses of cooperative matrices.

use wgsure_check::Report;
use wgsure_check_testing::case::{Case, summary};

/// Writes a kernel with two subgroups of 32. A matrix covers 7 strides and 8 more elements.
fn source(body: &str) -> String {
    format!(
        "// args: --workgroups 2 --len input=256 --len output=256 --subgroup-size 32
        enable wgpu_cooperative_matrix;
        alias Left = coop_mat8x8<f32, A>;
        alias Right = coop_mat8x8<f32, B>;
        alias Sums = coop_mat8x8<f32, C>;
        @group(0) @binding(0) var<storage> input: array<f32>;
        @group(0) @binding(1) var<storage, read_write> output: array<f32>;
        var<workgroup> tile: array<f32, 128>;
        var<workgroup> vectors: array<vec4f, 32>;
        fn load(at: u32, stride: u32) -> Sums {{ return coopLoadT<Sums>(&input[at], stride); }}
        @compute @workgroup_size(64)
        fn main(@builtin(local_invocation_index) local_index: u32,
                @builtin(workgroup_id) group: vec3u,
                @builtin(subgroup_id) subgroup_index: u32) {{
            {body}
        }}"
    )
}

fn report(body: &str) -> Report {
    Case::new("test.wgsl", &source(body)).report()
}

#[track_caller]
fn assert_summaries(cases: &[(&str, &str)]) {
    crate::assert_each_summary(cases, report);
}

#[test]
fn every_element_is_in_range() {
    assert_summaries(&[
        ("safe", "_ = load(192u, 8u);"),
        ("out-of-bounds", "_ = load(196u, 8u);"),
        ("safe", "_ = load(24u * group.x, 32u);"),
        ("out-of-bounds", "_ = load(28u * group.x, 32u);"),
        ("safe", "_ = coopLoad<Left>(&vectors[16], 2u);"),
        ("out-of-bounds", "_ = coopLoad<Left>(&vectors[17], 2u);"),
        (
            "out-of-bounds",
            "if subgroup_index == 0u { coopStore(Sums(), &tile[68], 8u); }",
        ),
    ]);
    let report = report("_ = load(196u, 8u);");
    let witness = report.findings[0].witness.as_ref().unwrap();
    assert_eq!(witness.index, Some(256));
    assert_eq!(witness.length, Some(256));
}

#[test]
fn a_subgroup_stores_as_one_and_races_with_all_else() {
    assert_summaries(&[
        (
            "safe",
            "if subgroup_index < 2u { \
             coopStoreT(Sums(), &output[128u * group.x + 64u * subgroup_index], 8u); }",
        ),
        (
            "safe",
            "if subgroup_index < 2u { \
             coopStoreT(Sums(), &output[128u * group.x + 8u * subgroup_index], 16u); }",
        ),
        (
            "race",
            "if subgroup_index < 2u { \
             coopStoreT(Sums(), &output[128u * group.x + 60u * subgroup_index], 8u); }",
        ),
        (
            "race",
            "if subgroup_index < 2u { \
             coopStoreT(Sums(), &output[124u * group.x + 64u * subgroup_index], 8u); }",
        ),
        ("race", "coopStoreT(Sums(), &tile[0], 8u);"),
        (
            "safe",
            "tile[local_index] = 1.0; workgroupBarrier(); _ = coopLoad<Left>(&tile[0], 8u);",
        ),
        (
            "race",
            "tile[local_index] = 1.0; _ = coopLoad<Left>(&tile[0], 8u);",
        ),
        (
            "safe",
            "if subgroup_index == 0u { coopStore(Sums(), &tile[0], 8u); } workgroupBarrier(); \
             _ = tile[local_index];",
        ),
        (
            "race",
            "if subgroup_index == 0u { coopStore(Sums(), &tile[0], 8u); } \
             _ = tile[local_index % 32u];",
        ),
        // Nothing says which member moves an element, in either of two iterations.
        (
            "undecided race",
            "for (var i = 0u; i < 99u; i++) { if subgroup_index == 0u { \
             coopStore(Sums(), &tile[0], 8u); } }",
        ),
    ]);
}

#[test]
fn what_a_device_leaves_undefined_is_undecided() {
    const UNDEFINED: &str = "undecided not-covered";
    assert_summaries(&[
        (UNDEFINED, "_ = load(4u * (local_index % 2u), 8u);"),
        (UNDEFINED, "_ = load(0u, 8u + 4u * (local_index % 2u));"),
        (UNDEFINED, "if local_index < 20u { _ = load(0u, 8u); }"),
        (
            UNDEFINED,
            "for (var i = 0u; i < 99u; i++) { _ = load(0u, 8u); if i == local_index { break; } }",
        ),
        (
            UNDEFINED,
            "var sums = Sums(); for (var i = 0u; i < local_index; \
             i++) { sums = coopMultiplyAdd(Left(), Right(), sums); }",
        ),
        (UNDEFINED, "_ = load(2u, 8u);"),
        (UNDEFINED, "_ = load(0u, 9u);"),
        (
            UNDEFINED,
            "if subgroup_index == 0u { coopStore(Sums(), &tile[0], 4u); }",
        ),
        (
            UNDEFINED,
            "var own: array<f32, 64>; _ = coopLoad<Left>(&own[0], 8u);",
        ),
    ]);
    let ragged = source("_ = load(0u, 8u);").replace("workgroup_size(64)", "workgroup_size(48)");
    assert_eq!(
        summary(&Case::new("test.wgsl", &ragged).report()),
        UNDEFINED
    );
}

#[test]
fn a_proof_lists_what_it_assumes_of_subgroups() {
    let assumptions = |body| {
        let report = report(body);
        assert!(report.findings.is_empty(), "{report}");
        report.assumptions.len()
    };
    assert_eq!(assumptions("_ = load(64u * (subgroup_index % 2u), 8u);"), 0);
    assert_eq!(assumptions("_ = load(64u * subgroup_index, 8u);"), 1);
    assert_eq!(assumptions("_ = load(64u * (local_index / 32u), 8u);"), 2);
}
