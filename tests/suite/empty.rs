//! A user's kernel with no workgroups, or with empty tensors.

use crate::{assert_error, gpu};
use wgsure::check::Verdict;
use wgsure::elementwise::gather;
use wgsure::internal::{counters, with_profile};
use wgsure::{Error, Gpu, Kernel, KernelOptions, RunTimeChecks};

fn kernel(gpu: &Gpu, body: &str) -> Kernel {
    let text = format!(
        "@group(0) @binding(0) var<storage> src: array<u32>;
        @group(0) @binding(1) var<storage, read_write> dst: array<u32>;
        fn count() -> u32 {{ return arrayLength(&src); }}
        @compute @workgroup_size(2) fn main(@builtin(global_invocation_id) id: vec3u) {{ let i = id.x; {body} }}"
    );
    let options = KernelOptions::new()
        .strict(true)
        .run_time_checks(RunTimeChecks::Unproved);
    gpu.kernel_with(&text, &options).unwrap()
}

#[test]
fn no_workgroups_do_nothing_on_any_device() {
    let plain = gpu();
    let cutting_loops =
        with_profile(&plain, |profile| profile.max_loop_iterations = Some(65_535)).unwrap();
    for gpu in [cutting_loops, plain] {
        let copy = kernel(&gpu, "while src[i] != dst[i] { dst[i] += 1u; }");
        let spoiled = gather(
            &gpu.zeros::<u32>([1]).unwrap(),
            &gpu.tensor(&[0, 1], [2]).unwrap(),
        )
        .unwrap();
        let empty = gpu.zeros::<u32>([0]).unwrap();
        let mut dst = gpu.tensor(&[5u32, 6], [2]).unwrap();
        let pipelines = counters(&gpu).pipelines;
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
        assert_eq!(counters(&gpu).pipelines, pipelines);
    }
}

#[test]
fn an_empty_tensor_is_an_array_of_length_0() {
    let gpu = gpu();
    let run = |body: &str, src: &[u32], dst: &[u32]| {
        let src = gpu.tensor(src, [src.len()])?;
        let mut dst = gpu.tensor(dst, [dst.len()])?;
        kernel(&gpu, body)
            .bind("src", &src)
            .bind("dst", &mut dst)
            .dispatch_workgroups([1; 3])?;
        dst.to_vec()
    };
    let copy = "if i < min(count(), arrayLength(&dst)) { dst[i] = src[i]; }";
    assert_eq!(run(copy, &[], &[]).unwrap(), []);
    assert_eq!(run(copy, &[1, 2], &[]).unwrap(), []);
    assert_eq!(run(copy, &[], &[5, 6]).unwrap(), [5, 6]);
    let sum = "var sum = arrayLength(&src); for (var j = 0u; j < count(); j++) { sum += src[j]; } dst[i] = sum;";
    assert_eq!(run(sum, &[], &[5, 6]).unwrap(), [0, 0]);
    assert_error!(
        run("dst[i] = src[0];", &[], &[5, 6]),
        Error::Refused(_),
        "out of range for `src`"
    );
    assert_error!(
        run("dst[i] = src[0];", &[1], &[]),
        Error::Refused(_),
        "out of range for `dst`"
    );
}

#[test]
fn one_kernel_serves_empty_and_full_tensors_alternately() {
    let gpu = gpu();
    let measure = kernel(&gpu, "dst[i] = count();");
    let src = gpu.zeros::<u32>([3]).unwrap();
    let mut dst = gpu.tensor(&[9u32; 2], [2]).unwrap();
    for rows in [3, 0, 1, 0, 3] {
        measure
            .bind("src", &src.first_rows(rows).unwrap())
            .bind("dst", &mut dst)
            .dispatch_workgroups([1; 3])
            .unwrap();
        assert_eq!(dst.to_vec().unwrap(), [rows as u32; 2]);
    }
    // An empty view shares no byte with its tensor.
    measure
        .bind("src", &dst.first_rows(0).unwrap())
        .bind("dst", &mut dst)
        .dispatch_workgroups([1; 3])
        .unwrap();
    assert_eq!(dst.to_vec().unwrap(), [0; 2]);
}
