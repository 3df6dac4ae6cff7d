//! A user's WGSL through the runtime.

use crate::{assert_error, gpu};
use wgsure::check::{Kind, Verdict};
use wgsure::internal::{counters, with_profile};
use wgsure::{Backend, Error, Gpu, Kernel, KernelOptions, RunTimeChecks, Tensor};
use wgsure_check_testing::case::{Case, Folder, header};

const SCALE: &str = "
    struct Params { n: u32, factor: f32 }
    @group(0) @binding(0) var<uniform> params: Params;
    @group(0) @binding(1) var<storage> src: array<f32>;
    @group(2) @binding(0) var<storage, read_write> dst: array<f32>;
    override SIZE = 4u;

    @compute @workgroup_size(SIZE)
    fn main(@builtin(global_invocation_id) id: vec3u) {
        for (var i = id.x; i < min(id.x + 1u, params.n); i++) {
            dst[i] = params.factor * src[i];
        }
    }";

fn params(n: u32, factor: f32) -> [u32; 2] {
    [n, factor.to_bits()]
}

#[test]
fn runs_with_bindings_by_name() {
    let gpu = gpu();
    let src = gpu.tensor(&[1.0f32, 2.0, 3.0, 4.0, 5.0], [5]).unwrap();
    let mut dst = gpu.zeros::<f32>([5]).unwrap();
    let kernel = gpu
        .kernel_with(SCALE, &KernelOptions::new().set_override("SIZE", 2))
        .unwrap();
    let report = kernel
        .bind("dst", &mut dst)
        .uniform("params", &params(5, 10.0))
        .bind("src", &src)
        .dispatch_workgroups([2, 1, 1])
        .unwrap();
    assert!(report.verdict == Verdict::Proved && report.facts.max_loop_turns.is_some());
    assert_eq!(dst.to_vec().unwrap(), [10.0, 20.0, 30.0, 40.0, 0.0]);
}

#[test]
fn an_immediate_is_known_to_the_checker() {
    let gpu = gpu();
    let kernel = gpu.kernel(&SCALE.replace("@group(0) @binding(0) var<uniform>", "var<immediate>"));
    if !gpu.info().features.contains(&"immediates") {
        return assert_error!(kernel, Error::Unsupported(_), "cannot build");
    }
    let kernel = kernel.unwrap();
    let src = gpu.tensor(&[1.0f32, 2.0], [2]).unwrap();
    let mut dst = gpu.zeros::<f32>([2]).unwrap();
    let mut run = |n| {
        kernel
            .uniform("params", &params(n, 3.0))
            .bind("src", &src)
            .bind("dst", &mut dst)
            .dispatch_workgroups([1, 1, 1])
    };
    assert_error!(run(3), Error::Refused(_), "index 2 is out of range");
    run(2).unwrap();
    assert_eq!(dst.to_vec().unwrap(), [3.0, 6.0]);
}

#[test]
fn bindings_must_fit_the_shader() {
    let gpu = gpu();
    let kernel = gpu.kernel(SCALE).unwrap();
    let src = gpu.zeros::<f32>([4]).unwrap();
    let integers = gpu.zeros::<u32>([4]).unwrap();
    let mut dst = gpu.zeros::<f32>([4]).unwrap();
    let start = || kernel.uniform("params", &params(4, 1.0));
    let one = [1, 1, 1];
    assert_error!(
        start().bind("src", &src).dispatch_workgroups(one),
        Error::Binding(_),
        "`dst` is not bound"
    );
    assert_error!(
        start().bind("source", &src).dispatch_workgroups(one),
        Error::Binding(_),
        "it takes: params, src, dst"
    );
    assert_error!(
        start()
            .bind("src", &src)
            .bind("src", &src)
            .dispatch_workgroups(one),
        Error::Binding(_),
        "bound twice"
    );
    assert_error!(
        start()
            .bind("src", &src)
            .bind("dst", &dst)
            .dispatch_workgroups(one),
        Error::Binding(_),
        "`&mut`"
    );
    assert_error!(
        start()
            .bind("src", &integers)
            .bind("dst", &mut dst)
            .dispatch_workgroups(one),
        Error::Binding(_),
        "holds f32, but its tensor holds u32"
    );
    assert_error!(
        kernel.uniform("params", &4u32).dispatch_workgroups(one),
        Error::Binding(_),
        "has 8 bytes"
    );
    assert_error!(
        start()
            .bind("src", &src.first_rows(0).unwrap())
            .bind("dst", &mut dst)
            .dispatch_workgroups(one),
        Error::Refused(_),
        "out of range for `src`"
    );
    assert_error!(
        start()
            .bind("src", &dst.reshape([2, 2]).unwrap())
            .bind("dst", &mut dst)
            .dispatch_workgroups(one),
        Error::Refused(_),
        "share a buffer"
    );
    assert_error!(
        start()
            .bind("src", &crate::gpu().zeros::<f32>([4]).unwrap())
            .bind("dst", &mut dst)
            .dispatch_workgroups(one),
        Error::MixedDevices,
        "different devices"
    );
    assert_error!(
        start()
            .bind("src", &src)
            .bind("dst", &mut dst)
            .dispatch_workgroups([1 << 31, 1, 1]),
        Error::Refused(_),
        "past the limit"
    );
    assert_error!(
        kernel
            .bind("params", &integers.first_rows(1).unwrap())
            .bind("src", &src)
            .bind("dst", &mut dst)
            .dispatch_workgroups(one),
        Error::Binding(_),
        "at least 8 bytes"
    );
    let of_vectors = gpu
        .kernel(&SCALE.replace("array<f32>", "array<vec4f>"))
        .unwrap();
    let odd = gpu.zeros::<f32>([7]).unwrap();
    assert_error!(
        of_vectors
            .uniform("params", &params(1, 1.0))
            .bind("src", &odd)
            .bind("dst", &mut dst)
            .dispatch_workgroups(one),
        Error::Binding(_),
        "elements of 16 bytes"
    );
    assert_error!(gpu.kernel("fn main("), Error::Shader(_), "not valid WGSL");
    assert_error!(
        gpu.kernel_with(SCALE, &KernelOptions::new().entry("other")),
        Error::Shader(_),
        "it has: main"
    );
}

/// A launch of a kernel with the bindings of [`SCALE`].
#[derive(Clone, Copy)]
struct ScaleLaunch<'a> {
    kernel: &'a Kernel,
    n: u32,
    factor: f32,
    src: &'a Tensor,
    dst: &'a Tensor,
    workgroups: [u32; 3],
}

#[derive(Debug, PartialEq)]
enum Judgement {
    Proved,
    Refused,
    CachedProof,
    CachedRefusal,
}

impl ScaleLaunch<'_> {
    fn judgement(self) -> Judgement {
        let gpu = self.src.gpu();
        let checks_before = counters(gpu).checks;
        let mut dst = self.dst.reshape(self.dst.shape()).unwrap();
        let outcome = self
            .kernel
            .uniform("params", &params(self.n, self.factor))
            .bind("src", self.src)
            .bind("dst", &mut dst)
            .dispatch_workgroups(self.workgroups);
        let was_checked = counters(gpu).checks > checks_before;
        match outcome {
            Ok(_) if was_checked => Judgement::Proved,
            Ok(_) => Judgement::CachedProof,
            Err(_) if was_checked => Judgement::Refused,
            Err(_) => Judgement::CachedRefusal,
        }
    }
}

#[test]
fn a_change_to_anything_that_a_proof_rests_on_is_a_new_check() {
    use Judgement::{CachedProof, Proved, Refused};
    let gpu = gpu();
    let base = ScaleLaunch {
        kernel: &gpu.kernel(SCALE).unwrap(),
        n: 9,
        factor: 1.0,
        src: &gpu.zeros([8]).unwrap(),
        dst: &gpu.zeros([8]).unwrap(),
        workgroups: [2, 1, 1],
    };
    assert_eq!(base.judgement(), Proved);
    assert_eq!(base.judgement(), CachedProof);

    // A float and a buffer's identity are no part of a proof.
    let other_data = ScaleLaunch {
        factor: 2.5,
        src: &gpu.zeros([8]).unwrap(),
        ..base
    };
    assert_eq!(other_data.judgement(), CachedProof);

    for workgroups in [[3, 1, 1], [2, 2, 1], [2, 1, 2]] {
        let other_grid = ScaleLaunch { workgroups, ..base };
        assert!(matches!(other_grid.judgement(), Proved | Refused));
    }
    let other_uniform = ScaleLaunch {
        n: 8,
        workgroups: [3, 1, 1],
        ..base
    };
    assert_eq!(other_uniform.judgement(), Proved);
    let shorter_src = ScaleLaunch {
        src: &base.src.first_rows(7).unwrap(),
        ..base
    };
    assert_eq!(shorter_src.judgement(), Refused);
    let shorter_dst = ScaleLaunch {
        dst: &base.dst.first_rows(7).unwrap(),
        ..base
    };
    assert_eq!(shorter_dst.judgement(), Refused);
    let aliased = ScaleLaunch {
        src: base.dst,
        ..base
    };
    assert_eq!(aliased.judgement(), Refused);
    let wider = KernelOptions::new().set_override("SIZE", 5);
    let other_override = ScaleLaunch {
        kernel: &gpu.kernel_with(SCALE, &wider).unwrap(),
        ..base
    };
    assert_eq!(other_override.judgement(), Refused);
    let other_source = ScaleLaunch {
        kernel: &gpu.kernel(&SCALE.replace("src[i]", "src[i + 1u]")).unwrap(),
        ..base
    };
    assert_eq!(other_source.judgement(), Refused);
    assert_eq!(base.judgement(), CachedProof);

    // The cache is bounded, so some of these launches are checked again when they come a second
    // time.
    let launch_many = || {
        let checks_before = counters(&gpu).checks;
        for n in 10..1_100 {
            let other = ScaleLaunch {
                n,
                workgroups: [0, 1, 1],
                ..base
            };
            other.judgement();
        }
        counters(&gpu).checks - checks_before
    };
    assert_eq!(launch_many(), 1_090);
    assert!(launch_many() > 0);
}

#[test]
fn what_is_undecided_runs_with_its_checks_unless_strict() {
    let gpu = gpu();
    let src = gpu.tensor(&[1.0f32; 2], [2]).unwrap();
    let mut dst = gpu.zeros::<f32>([2]).unwrap();
    // In a tensor, the count is unknown to the checker.
    let unknown = gpu.tensor(&params(2, 7.0), [2]).unwrap();
    let mut run = |options: KernelOptions| {
        let kernel = gpu
            .kernel_with(SCALE, &options.run_time_checks(RunTimeChecks::Unproved))
            .unwrap();
        kernel
            .bind("params", &unknown)
            .bind("src", &src)
            .bind("dst", &mut dst)
            .dispatch_workgroups([1, 1, 1])
    };
    assert_error!(
        run(KernelOptions::new().strict(true)),
        Error::Refused(_),
        "undecided[out-of-bounds]"
    );
    if gpu.info().backend == Backend::Gl {
        return assert_error!(
            run(KernelOptions::new()),
            Error::Refused(_),
            "no index on OpenGL"
        );
    }
    let report = run(KernelOptions::new()).unwrap();
    assert!(report.verdict == Verdict::Undecided && !report.facts.indices_in_range);
    assert_eq!(
        run(KernelOptions::new()
            .strict(true)
            .allow(Kind::OutOfBounds, None))
        .unwrap()
        .verdict,
        Verdict::Proved
    );
    assert_eq!(dst.to_vec().unwrap(), [7.0; 2]);
}

#[test]
fn a_loop_that_the_driver_would_cut_short_is_refused() {
    let gpu = with_profile(&gpu(), |profile| profile.max_loop_iterations = Some(65_535)).unwrap();
    let text = "
        @group(0) @binding(0) var<uniform> n: u32;
        @group(0) @binding(1) var<storage, read_write> sum: u32;
        @compute @workgroup_size(1)
        fn main() {
            for (var i = 0u; i < n; i++) { sum ^= i; }
            for (var i = 0u; i < n; i++) { sum += 1u; }
        }";
    let kernel = gpu.kernel(text).unwrap();
    let mut sum = gpu.zeros::<u32>([1]).unwrap();
    assert_error!(
        kernel
            .uniform("n", &40_000u32)
            .bind("sum", &mut sum)
            .dispatch_workgroups([1, 1, 1]),
        Error::TooLarge(_),
        "after 65535 turns"
    );
    kernel
        .uniform("n", &30_000u32)
        .bind("sum", &mut sum)
        .dispatch_workgroups([1, 1, 1])
        .unwrap();
    assert_eq!(sum.to_vec().unwrap(), [30_000]);
}

#[test]
fn a_loop_that_the_driver_may_cut_short_is_in_the_report() {
    let text = "
        @group(0) @binding(0) var<storage> n: u32;
        @group(0) @binding(1) var<storage, read_write> sum: u32;
        @compute @workgroup_size(1) fn main() { for (var i = 0u; i < n; i++) { sum += i; } }";
    let run = |limit: Option<u64>, options: &KernelOptions| {
        let gpu = with_profile(&gpu(), |profile| profile.max_loop_iterations = limit)?;
        let count = gpu.tensor(&[4u32], [1])?;
        let mut sum = gpu.zeros::<u32>([1])?;
        let kernel = gpu.kernel_with(text, options)?;
        let report = kernel
            .bind("n", &count)
            .bind("sum", &mut sum)
            .dispatch_workgroups([1, 1, 1])?;
        assert_eq!(sum.to_vec()?, [6]);
        Ok::<_, Error>(report)
    };
    assert!(
        run(None, &KernelOptions::new())
            .unwrap()
            .findings
            .is_empty()
    );
    assert_error!(
        run(Some(65_535), &KernelOptions::new().strict(true)),
        Error::TooLarge(_),
        "after 65535 turns"
    );
    let outcome = run(Some(65_535), &KernelOptions::new());
    if gpu().info().backend == Backend::Gl {
        return assert_error!(outcome, Error::Refused(_), "warning[long-loop]");
    }
    let report = outcome.unwrap();
    assert_eq!(report.verdict, Verdict::Proved);
    assert_eq!(report.findings[0].kind, Kind::LongLoop);
    assert!(
        !report.facts.indices_in_range,
        "a loop that ends early breaks the proof, so the guards stay"
    );
}

/// Runs a ported convolution from the checker's cases, and compares its output with the built-in
/// one.
fn dispatch_port(gpu: &Gpu, name: &str, rows: u32) -> wgsure::Result<Vec<f32>> {
    let case = Case::read(Folder::Faults, name);
    let counts: Vec<u32> = header(&case.text, "args")
        .split([' ', ','])
        .skip(1)
        .take(3)
        .map(|count| count.parse().unwrap())
        .collect();
    let kernel = gpu.kernel_with(
        &case.text,
        &KernelOptions::new()
            .name(name)
            .set_override("LAUNCHED_ROWS", rows),
    )?;
    let filled = |length: usize| {
        let values: Vec<_> = (0..length).map(|index| (index % 7) as f32 - 3.0).collect();
        gpu.tensor(&values, [length])
    };
    let input = filled(24 * 56 * 56)?;
    let weights = filled(144 * 24)?;
    let bias = filled(144)?;
    let mut output = gpu.zeros::<f32>([144 * 56 * 56])?;
    kernel
        .bind("input", &input)
        .bind("weights", &weights)
        .bind("bias", &bias)
        .bind("output", &mut output)
        .dispatch_workgroups([counts[0], counts[1], counts[2]])?;
    let options = wgsure::conv::Conv2d::new().bias(&bias).clip(0.0, 6.0);
    let ours = wgsure::conv::conv2d_clip(
        &input.reshape([1, 24, 56, 56])?,
        &weights.reshape([144, 24, 1, 1])?,
        &options,
    )?;
    assert!(
        output.to_vec()? == ours.to_vec()?,
        "{name} is not the same layer"
    );
    output.to_vec()
}

#[test]
fn each_schedule_runs_at_its_own_size_and_the_second_is_refused_at_the_first_ones() {
    let gpu = gpu();
    assert!(
        dispatch_port(&gpu, "conv2d_first.bad.wgsl", 14)
            .unwrap()
            .contains(&6.0)
    );
    dispatch_port(&gpu, "conv2d_second.bad.wgsl", 4).unwrap();
    let pipelines = counters(&gpu).pipelines;
    let Err(Error::Refused(report)) = dispatch_port(&gpu, "conv2d_second.bad.wgsl", 14) else {
        panic!("the launch was not refused")
    };
    let finding = &report.findings[0];
    assert_eq!(finding.kind, Kind::OutOfBounds);
    assert_eq!(finding.location.line, 28);
    assert_eq!(finding.variable.as_deref(), Some("pixels"));
    let witness = finding.witness.as_ref().unwrap();
    assert_eq!(witness.invocations[0].local, [0, 4, 0]);
    assert_eq!(witness.index, Some(64));
    assert_eq!(witness.length, Some(64));
    assert_eq!(
        counters(&gpu).pipelines,
        pipelines,
        "nothing of a refused launch reaches the driver"
    );
}

#[test]
fn a_device_that_was_not_asked_for_cooperative_matrices_refuses_them() {
    let source = "
        enable wgpu_cooperative_matrix;
        @group(0) @binding(0) var<storage> input: array<f32>;
        @compute @workgroup_size(64)
        fn main() { _ = coopLoadT<coop_mat8x8<f32, C>>(&input[0], 8u); }";
    assert_error!(
        gpu().kernel(source),
        Error::Unsupported(_),
        "cooperative_matrices"
    );
}
