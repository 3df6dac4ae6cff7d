//! Where wgpu guards no access, a launch runs only on a proof that nothing has excused.

use super::support::{as_if_on, assert_error, gpu};
use crate::gpu::{Instruments, counters};
use crate::user::{Sealed, judge_only};
use crate::{Backend, Error, Gpu, KernelOptions, Result, RunTimeChecks};
use std::sync::Arc;
use wgsure_check::{Kind, Report, Verdict};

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
fn scatter(gpu: &Gpu, body: &str, options: &KernelOptions) -> Result<Vec<u32>> {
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
    let opengl = as_if_on(&guarded, Backend::Gl);
    struct Case {
        body: &'static str,
        allowed: &'static [Kind],
    }
    let cases = [
        Case {
            body: "values[i + 1u] = 1u;",
            allowed: &[Kind::OutOfBounds],
        },
        Case {
            body: "values[i] = indices[indices[i]];",
            allowed: &EVERY_KIND,
        },
        Case {
            body: "var local: array<u32, 4>; values[i] = local[indices[i]];",
            allowed: &[Kind::OutOfBounds],
        },
        // Each invocation would read back its own index, but for the race. FXC would refuse it with
        // no `if`.
        Case {
            body: "if indices[i] < 4u { slot = i; } values[i] = indices[slot - i];",
            allowed: &[Kind::Race, Kind::OutOfBounds],
        },
        Case {
            body: "values[i] = indices[u32(sin(f32(i)) * 2.0)];",
            allowed: &[],
        },
    ];
    for Case { body, allowed } in cases {
        for checks in [RunTimeChecks::All, RunTimeChecks::Unproved] {
            let options = allowing(allowed).run_time_checks(checks);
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
    let opengl = as_if_on(&gpu(), Backend::Gl);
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
    let opengl = as_if_on(&guarded, Backend::Gl);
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

#[test]
fn opengl_takes_a_launch_of_no_workgroups() {
    let gpu = as_if_on(&gpu(), Backend::Gl);
    let text = "
        @group(0) @binding(0) var<storage> src: array<u32>;
        @group(0) @binding(1) var<storage, read_write> dst: array<u32>;
        @compute @workgroup_size(2)
        fn main(@builtin(global_invocation_id) id: vec3u) {
            while src[id.x] != dst[id.x] { dst[id.x] += 1u; }
        }";
    let options = KernelOptions::new()
        .strict(true)
        .run_time_checks(RunTimeChecks::Unproved);
    let copy = gpu.kernel_with(text, &options).unwrap();
    let spoiled = gpu.zeros::<u32>([2]).unwrap();
    let whole = spoiled.into_argument().into_counts().unwrap();
    gpu.memory().note_half_written(whole, &Error::MixedDevices);
    let empty = gpu.zeros::<u32>([0]).unwrap();
    let mut dst = gpu.tensor(&[5u32, 6], [2]).unwrap();
    for workgroups in [[0, 1, 1], [3, 0, 1], [0; 3]] {
        for src in [&spoiled, &empty] {
            let report = copy
                .bind("src", src)
                .bind("dst", &mut dst)
                .dispatch_workgroups(workgroups)
                .unwrap();
            assert_eq!(report.verdict, Verdict::Proved);
        }
        copy.bind("src", &empty)
            .bind("dst", &mut empty.reshape([0, 3]).unwrap())
            .dispatch_workgroups(workgroups)
            .unwrap();
    }
    assert_eq!(dst.to_vec().unwrap(), [5, 6]);
    assert_eq!(counters(&gpu).pipelines, 0);
}

/// Returns a new `Gpu` on the device of `gpu`, which judges launches as if it had subgroups of 32
/// and 8x8 matrices of f32. Unless the device has the feature, wgpu builds none of them.
fn as_if_with_cooperative_matrices(gpu: &Gpu) -> Gpu {
    let shape = wgpu::CooperativeMatrixProperties {
        m_size: 8,
        n_size: 8,
        k_size: 8,
        ab_type: wgpu::CooperativeScalarType::F32,
        cr_type: wgpu::CooperativeScalarType::F32,
        saturating_accumulation: false,
    };
    let sibling = gpu.sibling(Instruments::default(), |description| {
        description.cooperative_matrices = [shape].as_slice().into();
        description.profile.subgroup_sizes = 32..=32;
    });
    sibling.unwrap()
}

/// Returns a shader of this workgroup size that loads `matrix` and then runs `body`.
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

fn judge_cooperative(gpu: &Gpu, body: &str, size: u32, kinds: &[Kind]) -> Result<Arc<Report>> {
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
    let gpu = as_if_with_cooperative_matrices(&gpu());
    struct Case {
        body: &'static str,
        workgroup_size: u32,
        mildest_verdict: Verdict,
    }
    let fault = |body| Case {
        body,
        workgroup_size: 32,
        mildest_verdict: Verdict::Fault,
    };
    let undecided = |body| Case {
        mildest_verdict: Verdict::Undecided,
        ..fault(body)
    };
    let cases = [
        fault("coopStoreT(matrix, &output[68], 8u);"),
        fault("coopStoreT(matrix, &output[0], 32u);"),
        undecided("coopStoreT(matrix, &output[8u * u32(input[0])], 8u);"),
        undecided("if i < 5u { coopStoreT(matrix, &output[0], 8u); }"),
        Case {
            workgroup_size: 20,
            ..undecided("coopStoreT(matrix, &output[0], 8u);")
        },
        // This assumes what `clamp` gives when its bounds cross.
        undecided("coopStoreT(matrix, &output[8u * clamp(0u, u32(input[0]), 8u)], 8u);"),
        // This assumes which invocations share a subgroup.
        Case {
            workgroup_size: 64,
            ..undecided("coopStoreT(matrix, &output[64u * (i / 32u)], 8u);")
        },
    ];
    for Case {
        body,
        workgroup_size,
        mildest_verdict,
    } in cases
    {
        for kinds in [
            &[][..],
            &[Kind::OutOfBounds],
            &[Kind::NotCovered],
            &EVERY_KIND,
        ] {
            let outcome = judge_cooperative(&gpu, body, workgroup_size, kinds);
            let Err(Error::Refused(report)) = outcome else {
                panic!("`{body}` with {kinds:?}: {outcome:?}")
            };
            assert!(report.verdict >= mildest_verdict, "{report}");
        }
        assert_error!(
            judge_cooperative(&gpu, body, workgroup_size, &EVERY_KIND),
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
    let gpu = as_if_with_cooperative_matrices(&gpu());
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
