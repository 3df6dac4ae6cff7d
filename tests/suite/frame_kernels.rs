//! A user's kernels in a frame loop: launches that change, and the ways to dispatch them.

use crate::frames::Application;
use crate::{assert_error, gpu};
use wgsure::check::Verdict;
use wgsure::internal::{counters, with_profile};
use wgsure::wgpu::BufferUsages;
use wgsure::{Error, Gpu, Result, Tensor, s};

/// `BODY` runs for each element below `count`.
const STEP: &str = "
    struct Params { count: u32, frame: u32 }
    @group(0) @binding(0) var<uniform> params: Params;
    @group(0) @binding(1) var<storage, read_write> dst: array<u32>;
    fn mix(seed: ptr<function, u32>) -> u32 { *seed = *seed * 747796405u + 1u; return *seed % 1000u; }
    @compute @workgroup_size(8) fn main(@builtin(global_invocation_id) id: vec3u) {
        let own = params;
        var seed = own.frame;
        if id.x < own.count { BODY }
    }";

/// Returns a function that runs one frame of `body` on 1,000 elements, given the count and the frame.
fn stepper(gpu: &Gpu, body: &str) -> impl FnMut(u32, u32) -> Result<Verdict> + use<> {
    let kernel = gpu.kernel(&STEP.replace("BODY", body)).unwrap();
    let mut dst = gpu.zeros::<u32>([1_000]).unwrap();
    move |count, frame| {
        let call = kernel
            .uniform("params", &[count, frame])
            .bind("dst", &mut dst);
        Ok(call.dispatch_elements([count as usize, 1, 1])?.verdict)
    }
}

#[test]
fn an_integer_that_decides_nothing_is_no_new_check() {
    let gpu = gpu();
    let mut step = stepper(&gpu, "dst[id.x] = mix(&seed);");
    for frame in (0..100).chain([u32::MAX]) {
        assert_eq!(step(100, frame).unwrap(), Verdict::Proved);
    }
    assert_eq!(counters(&gpu).checks, 1);
}

#[test]
fn an_integer_that_decides_an_index_is_seen_through_calls_and_pointers() {
    let gpu = gpu();
    let mut step = stepper(&gpu, "dst[id.x + mix(&seed)] = 1u;");
    // `mix` makes 1 of the seed 0, and 406 of the seed 1.
    assert_eq!(step(999, 0).unwrap(), Verdict::Proved);
    assert_error!(step(999, 1), Error::Refused(_), "index 1000");
}

#[test]
fn launches_that_keep_changing_stop_being_checked_by_themselves() {
    let bodies = [
        ("if mix(&seed) < 500u { dst[id.x] = 1u; }", Verdict::Proved),
        // The checker does not follow floats, so it cannot decide this index.
        (
            "dst[id.x] = 1u; if mix(&seed) > 5000u + id.x { return; } _ = array(1, 2)[u32(sin(f32(id.x)))];",
            Verdict::Undecided,
        ),
    ];
    for (body, verdict) in bodies {
        let gpu = gpu();
        let mut step = stepper(&gpu, body);
        for frame in 0..300 {
            assert_eq!(step(100, frame * 14_000_000).unwrap(), verdict);
        }
        assert!(counters(&gpu).checks_alone <= 8, "{:?}", counters(&gpu));
    }
}

#[test]
fn a_changing_count_is_proved_for_its_range_and_no_further() {
    let gpu = gpu();
    let mut step = stepper(&gpu, "dst[id.x] = mix(&seed);");
    for count in 50..=1_000 {
        assert_eq!(step(count, count).unwrap(), Verdict::Proved);
    }
    assert_eq!(counters(&gpu).checks_alone, 2);
    assert_error!(step(1_001, 0), Error::Refused(_), "index 1000");
}

const COUNT_UP: &str = "
    @group(0) @binding(0) var<storage, read_write> dst: array<u32>;
    @compute @workgroup_size(2) fn main(@builtin(global_invocation_id) id: vec3u) { dst[id.x] += 1u; }";

#[test]
fn an_indirect_dispatch_is_checked_up_to_its_bound_and_held_to_it() {
    let gpu = gpu();
    let kernel = gpu.kernel(COUNT_UP).unwrap();
    let run = |counts: &Tensor<u32>, most| {
        let mut dst = gpu.zeros::<u32>([6])?;
        kernel
            .bind("dst", &mut dst)
            .dispatch_indirect(counts, most)?;
        dst.to_vec()
    };
    let counts = |counts: &[u32]| gpu.tensor(counts, [counts.len()]).unwrap();
    assert_eq!(run(&counts(&[2]), [3, 1, 1]).unwrap(), [1, 1, 1, 1, 0, 0]);
    assert_eq!(run(&counts(&[3, 0, 1]), [3, 1, 1]).unwrap(), [0; 6]);
    let shifted = counts(&[9, 3, 1, 1]).slice(s![1..]).unwrap();
    assert_eq!(run(&shifted, [3, 1, 1]).unwrap(), [1; 6]);
    assert_error!(
        run(&counts(&[4]), [3, 1, 1]),
        Error::Element { position: 0, .. },
        "past its bound"
    );
    assert_error!(
        run(&counts(&[1, 1, 2]), [3, 1, 1]),
        Error::Element { position: 2, .. },
        "past its bound"
    );
    assert_error!(
        run(&counts(&[1]), [4, 1, 1]),
        Error::Refused(_),
        "num_workgroups.x = 4"
    );
    assert_error!(run(&counts(&[1]), [3, 2, 1]), Error::Refused(_), "race");
    assert_error!(
        run(&counts(&[1; 4]), [3, 1, 1]),
        Error::Argument(_),
        "one to three u32"
    );
}

#[test]
fn frames_make_no_submission_and_no_buffer_of_their_own() {
    let app = Application::new();
    let kernel = app.gpu.kernel(COUNT_UP).unwrap();
    let counts = app.gpu.tensor(&[1u32], [1]).unwrap();
    let mut dst = app.gpu.tensor(&[0u32; 4], [4]).unwrap();
    let mut frames = |count| {
        for _ in 0..count {
            let mut encoder = app.encoder();
            let frame = || {
                kernel
                    .bind("dst", &mut dst)
                    .dispatch_workgroups([2, 1, 1])?;
                kernel
                    .bind("dst", &mut dst)
                    .dispatch_indirect(&counts, [2, 1, 1])
            };
            app.gpu.record(&mut encoder, frame).unwrap();
            assert!(app.submit(encoder));
            app.device
                .poll(wgsure::wgpu::PollType::wait_indefinitely())
                .unwrap();
        }
        counters(&app.gpu)
    };
    let warm = frames(100);
    assert_eq!(warm.submissions, 0);
    assert_eq!(frames(900), warm);
    assert_eq!(dst.to_vec().unwrap(), [2_000, 2_000, 1_000, 1_000]);
}

#[test]
fn a_kernel_sees_the_whole_of_a_grid_that_is_cut() {
    let wgsl = "
        struct Ids { @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u }
        @group(0) @binding(0) var<storage, read_write> dst: array<u32>;
        @compute @workgroup_size(2) fn main(ids: Ids, @builtin(global_invocation_id) id: vec3u) {
            dst[id.y * 2u * ids.groups.x + id.x] = ids.group.x + 1000000u * ids.group.y;
        }";
    let small = with_profile(&gpu(), |profile| profile.limits.workgroups = 3).unwrap();
    for (gpu, width, height) in [(small, 14, 5), (gpu(), 140_000, 1)] {
        let kernel = gpu.kernel(wgsl).unwrap();
        let mut dst = gpu.zeros::<u32>([height, width]).unwrap();
        let report = kernel
            .bind("dst", &mut dst)
            .dispatch_elements([width - 1, height, 1])
            .unwrap();
        assert_eq!(report.verdict, Verdict::Proved);
        let expected =
            (0..width * height).map(|at| (at % width / 2 + 1_000_000 * (at / width)) as u32);
        assert!(dst.to_vec().unwrap().into_iter().eq(expected));
        assert_error!(
            kernel
                .bind("dst", &mut dst)
                .dispatch_elements([width + 1, height, 1]),
            Error::Refused(_),
            "out of range"
        );
        assert_error!(
            kernel
                .bind("dst", &mut dst)
                .dispatch_elements([usize::MAX, 1, 1]),
            Error::TooLarge(_),
            "2^32"
        );
    }
}

#[test]
fn the_buffer_of_a_tensor_holds_its_values_even_after_it_is_dropped() {
    let app = Application::new();
    let doubled = (&app.gpu.tensor(&[1u32, 2, 3, 4], [2, 2]).unwrap() * 2)
        .eval()
        .unwrap();
    let row = doubled.slice(s![1]).unwrap();
    assert_eq!(app.words_of(row.buffer().unwrap()), [6, 8]);
    assert_error!(
        doubled.permute([1, 0]).unwrap().buffer(),
        Error::Argument(_),
        "contiguous()"
    );

    let buffer = doubled.buffer().unwrap().buffer().clone();
    assert!(
        buffer
            .usage()
            .contains(BufferUsages::VERTEX | BufferUsages::INDEX | BufferUsages::INDIRECT)
    );
    drop((doubled, row));
    let _others = [(); 4].map(|()| app.gpu.tensor(&[9u32; 4], [4]).unwrap());
    assert_eq!(app.words_of(buffer.slice(..16)), [2, 4, 6, 8]);
}
