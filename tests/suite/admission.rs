//! What the runtime refuses although the checker found no fault.

use crate::{assert_error, gpu};
use std::sync::Arc;
use wgsure::check::{Kind, Report, Verdict};
use wgsure::internal::{as_if_on_opengl, as_if_with_cooperative_matrices, counters, judge_only};
use wgsure::{Backend, Error, Gpu, KernelOptions, RunTimeChecks};

fn allowing(kinds: &[Kind]) -> KernelOptions {
    let mut options = KernelOptions::new();
    for &kind in kinds {
        options = options.allow(kind, None);
    }
    options
}

const EVERY_KIND: [Kind; 6] = [
    Kind::OutOfBounds,
    Kind::Race,
    Kind::DivergentBarrier,
    Kind::NotCovered,
    Kind::Limit,
    Kind::Launch,
];

/// Runs `body` in four invocations, on four indices and four values.
fn scatter(gpu: &Gpu, body: &str, options: &KernelOptions) -> wgsure::Result<Vec<u32>> {
    let text = format!(
        "@group(0) @binding(0) var<storage> indices: array<u32>;
        @group(0) @binding(1) var<storage, read_write> values: array<u32>;
        var<workgroup> slot: u32;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {{ _ = indices[i]; {body} }}"
    );
    let indices = gpu.tensor(&[3u32, 2, 1, 0], [4])?;
    let mut values = gpu.zeros::<u32>([4])?;
    gpu.kernel_with(&text, options)?
        .bind("indices", &indices)
        .bind("values", &mut values)
        .dispatch_workgroups([1; 3])?;
    values.to_vec()
}

#[test]
fn opengl_runs_no_index_that_is_not_proved() {
    let guarded = gpu();
    let opengl = as_if_on_opengl(&guarded).unwrap();
    let cases: [(&str, &[Kind]); 5] = [
        ("values[i + 1u] = 1u;", &[Kind::OutOfBounds]),
        ("values[i] = indices[indices[i]];", &EVERY_KIND),
        (
            "var local: array<u32, 4>; values[i] = local[indices[i]];",
            &[Kind::OutOfBounds],
        ),
        // Each invocation would read back its own index, but for the race. FXC would refuse it with no `if`.
        (
            "if indices[i] < 4u { slot = i; } values[i] = indices[slot - i];",
            &[Kind::Race, Kind::OutOfBounds],
        ),
        ("values[i] = indices[u32(sin(f32(i)) * 2.0)];", &[]),
    ];
    for (body, kinds) in cases {
        for checks in [RunTimeChecks::All, RunTimeChecks::Unproved] {
            let options = allowing(kinds).run_time_checks(checks);
            let Err(Error::Refused(report)) = scatter(&opengl, body, &options) else {
                panic!("`{body}` was admitted")
            };
            assert!(
                report.verdict != Verdict::Proved
                    && report.to_string().contains("no index on OpenGL"),
                "{report}"
            );
            let has_guards = guarded.info().backend != Backend::Gl;
            assert_eq!(
                scatter(&guarded, body, &options).is_ok(),
                has_guards,
                "{body}"
            );
        }
    }
    assert_eq!(counters(&opengl).pipelines, 0);
}

#[test]
fn opengl_runs_what_stays_in_range_whatever_else_is_allowed() {
    let opengl = as_if_on_opengl(&gpu()).unwrap();
    let bounded = "values[min(indices[i], 3u)] = i;";
    assert_eq!(
        scatter(&opengl, bounded, &allowing(&EVERY_KIND)).unwrap(),
        [3, 2, 1, 0]
    );
    // This proof needs to trust `slot`, which an allowance forbids.
    let shared = "if i == 0u { slot = 2u; } workgroupBarrier(); values[i] = indices[slot];";
    assert_eq!(
        scatter(&opengl, shared, &allowing(&EVERY_KIND)).unwrap(),
        [1; 4]
    );
}

#[test]
fn a_proof_that_needs_wgsls_arithmetic_runs_only_with_guards() {
    let guarded = gpu();
    let opengl = as_if_on_opengl(&guarded).unwrap();
    let options = KernelOptions::new()
        .strict(true)
        .run_time_checks(RunTimeChecks::Unproved);
    for index in ["i + 7u % (i / 4u)", "clamp(indices[i], indices[0], 3u)"] {
        let body = format!("values[i] = indices[{index}];");
        assert_error!(
            scatter(&opengl, &body, &options),
            Error::Refused(_),
            "assumed: a division by zero"
        );
        assert_eq!(
            scatter(&guarded, &body, &options).is_ok(),
            guarded.info().backend != Backend::Gl
        );
    }
}

fn cooperative(body: &str, size: u32) -> String {
    format!(
        "enable wgpu_cooperative_matrix;
        @group(0) @binding(0) var<storage> input: array<f32>;
        @group(0) @binding(1) var<storage, read_write> output: array<f32>;
        @compute @workgroup_size({size})
        fn main(@builtin(local_invocation_index) i: u32, @builtin(subgroup_id) subgroup: u32) {{
            let matrix = coopLoadT<coop_mat8x8<f32, C>>(&input[0], 8u);
            {body}
        }}"
    )
}

fn judge_cooperative(
    gpu: &Gpu,
    body: &str,
    size: u32,
    kinds: &[Kind],
) -> wgsure::Result<Arc<Report>> {
    let kernel = gpu.kernel_with(&cooperative(body, size), &allowing(kinds))?;
    let input = gpu.zeros::<f32>([64])?;
    let mut output = gpu.zeros::<f32>([128])?;
    judge_only(
        &kernel.bind("input", &input).bind("output", &mut output),
        [1; 3],
    )
}

#[test]
fn no_allowance_admits_a_cooperative_matrix() {
    let gpu = as_if_with_cooperative_matrices(&gpu()).unwrap();
    let cases = [
        ("coopStoreT(matrix, &output[68], 8u);", 32, Verdict::Fault),
        ("coopStoreT(matrix, &output[0], 32u);", 32, Verdict::Fault),
        (
            "coopStoreT(matrix, &output[8u * u32(input[0])], 8u);",
            32,
            Verdict::Undecided,
        ),
        (
            "if i < 5u { coopStoreT(matrix, &output[0], 8u); }",
            32,
            Verdict::Undecided,
        ),
        (
            "coopStoreT(matrix, &output[0], 8u);",
            20,
            Verdict::Undecided,
        ),
        // This assumes what `clamp` gives when its bounds cross.
        (
            "coopStoreT(matrix, &output[8u * clamp(0u, u32(input[0]), 8u)], 8u);",
            32,
            Verdict::Undecided,
        ),
        // This assumes which invocations share a subgroup.
        (
            "coopStoreT(matrix, &output[64u * (i / 32u)], 8u);",
            64,
            Verdict::Undecided,
        ),
    ];
    for (body, size, least) in cases {
        for kinds in [
            &[][..],
            &[Kind::OutOfBounds],
            &[Kind::NotCovered],
            &EVERY_KIND,
        ] {
            let outcome = judge_cooperative(&gpu, body, size, kinds);
            let Err(Error::Refused(report)) = outcome else {
                panic!("`{body}` with {kinds:?}: {outcome:?}")
            };
            assert!(report.verdict >= least, "{report}");
        }
        assert_error!(
            judge_cooperative(&gpu, body, size, &EVERY_KIND),
            Error::Refused(_),
            "guards no access"
        );
    }
    for kinds in [&[][..], &EVERY_KIND] {
        judge_cooperative(&gpu, "coopStoreT(matrix, &output[64], 8u);", 32, kinds).unwrap();
        let report = judge_cooperative(
            &gpu,
            "coopStoreT(matrix, &output[64u * subgroup], 8u);",
            64,
            kinds,
        )
        .unwrap();
        assert_eq!(report.assumptions.len(), 1);
    }
}

#[test]
fn a_matrix_that_no_variable_holds_still_needs_the_feature() {
    // With an override, naga drops the types that nothing names.
    let text = cooperative("coopStoreT(matrix, &output[START], 8u);", 32) + "override START = 0u;";
    assert_error!(
        gpu().kernel(&text),
        Error::Unsupported(_),
        "cooperative_matrices"
    );
    let gpu = as_if_with_cooperative_matrices(&gpu()).unwrap();
    assert_error!(
        gpu.kernel(&text.replace("8x8", "16x16")),
        Error::Unsupported(_),
        "cooperative_matrices"
    );
}

#[test]
fn an_array_of_bindings_is_not_bound() {
    let text = "enable wgpu_binding_array;
        struct Part { value: u32 }
        @group(0) @binding(0) var<storage, read_write> parts: binding_array<Part, 4>;
        @compute @workgroup_size(1) fn main() { parts[parts[0].value].value = 1u; }";
    assert_error!(
        gpu().kernel_with(text, &allowing(&EVERY_KIND)),
        Error::Unsupported(_),
        "`parts` is not a buffer"
    );
}
