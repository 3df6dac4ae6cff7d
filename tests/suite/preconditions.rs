//! Preconditions on what tensors hold, trusted and verified.

use crate::frames::Application;
use crate::{assert_error, gpu};
use wgsure::check::Verdict;
use wgsure::{Error, Gpu, Kernel, KernelOptions, Result};

const SCATTER: &str = "
    @group(0) @binding(0) var<storage> places: array<u32>;
    @group(0) @binding(1) var<storage, read_write> dst: array<u32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
        if id.x < arrayLength(&places) { dst[places[id.x]] = id.x; }
    }";
const IN_RANGE: &str = "places[] < arrayLength(&dst)";
const DISTINCT: &str = "distinct(places)";

fn scatter(gpu: &Gpu, kernel: &Kernel, places: &[u32]) -> Result<wgsure::Tensor<u32>> {
    let mut dst = gpu.zeros([places.len()])?;
    let tensor = gpu.tensor(places, [places.len()])?;
    let report = kernel
        .bind("places", &tensor)
        .bind("dst", &mut dst)
        .dispatch_elements([places.len(), 1, 1])?;
    assert_eq!(
        (report.verdict, report.preconditions.len()),
        (Verdict::Proved, 2)
    );
    Ok(dst)
}

/// Returns the position of an [`Error::Element`] that names `precondition`.
#[track_caller]
fn violation<T>(outcome: Result<T>, precondition: &str) -> Option<usize> {
    match outcome {
        Ok(_) => None,
        Err(Error::Element {
            position, problem, ..
        }) if problem.contains(precondition) => Some(position),
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn a_trusted_precondition_turns_a_fault_into_a_proof() {
    let gpu = gpu();
    assert_error!(
        scatter(&gpu, &gpu.kernel(SCATTER).unwrap(), &[1, 2, 0]),
        Error::Refused(_),
        "depends on what the buffers hold"
    );
    let kernel = |options| gpu.kernel_with(SCATTER, &options).unwrap();
    let trusting = kernel(KernelOptions::new().trust(IN_RANGE).trust(DISTINCT));
    assert_eq!(
        scatter(&gpu, &trusting, &[1, 2, 0])
            .unwrap()
            .to_vec()
            .unwrap(),
        [2, 0, 1]
    );
    assert_error!(
        scatter(
            &gpu,
            &kernel(KernelOptions::new().trust("plces[] < 3")),
            &[0]
        ),
        Error::Argument(_),
        "no variable `plces`"
    );
    let square = KernelOptions::new()
        .trust(IN_RANGE)
        .trust(DISTINCT)
        .verify("places[] * places[] < 9");
    assert_error!(
        scatter(&gpu, &kernel(square), &[1, 2, 0]),
        Error::Argument(_),
        "cannot be verified"
    );
}

#[test]
fn a_violation_is_named_by_its_position_and_the_kernel_does_not_run() {
    let app = Application::new();
    let options = KernelOptions::new().verify(IN_RANGE).verify(DISTINCT);
    let kernel = app.gpu.kernel_with(SCATTER, &options).unwrap();
    let mut places = Vec::from_iter((0..5_000).rev());
    assert_eq!(
        scatter(&app.gpu, &kernel, &places)
            .unwrap()
            .to_vec()
            .unwrap(),
        places
    );
    places[4_000] = places[17];
    places[3_000] = places[17];
    assert_eq!(
        violation(
            scatter(&app.gpu, &kernel, &places).unwrap().to_vec(),
            DISTINCT
        ),
        Some(3_000)
    );
    places[4_321] = 5_000;
    places[4_500] = u32::MAX;
    let mut encoder = app.encoder();
    let dst = app
        .gpu
        .record(&mut encoder, || scatter(&app.gpu, &kernel, &places))
        .unwrap();
    assert!(app.submit(encoder));
    assert_eq!(violation(dst.to_vec(), IN_RANGE), Some(4_321));
    assert!(
        app.words_of(dst.buffer().unwrap())
            .iter()
            .all(|&word| word == 0)
    );
}

/// Each claim is tested on words near the ends of their types, and compared with the host's answer.
#[test]
fn a_test_agrees_with_whole_numbers() {
    type Holds = fn(&[i64], &[i64], usize) -> bool;
    const LIMIT: i64 = 4_000_000_000;
    let claims: [(&str, Holds); 7] = [
        ("rows[].start + rows[].count <= limit", |a, b, i| {
            a[i] + b[i] <= LIMIT
        }),
        ("rows[].count >= -1", |_, b, i| b[i] >= -1),
        (
            "16777216 * rows[].count - 3 * rows[].start < 7",
            |a, b, i| 16_777_216 * b[i] - 3 * a[i] < 7,
        ),
        ("rows[].start != rows[].count", |a, b, i| a[i] != b[i]),
        ("rows[].start == rows[0].start", |a, _, i| a[i] == a[0]),
        ("sorted(rows[].count)", |_, b, i| i == 0 || b[i - 1] <= b[i]),
        ("distinct(rows[].start)", |a, _, i| !a[..i].contains(&a[i])),
    ];
    let wgsl = "struct Row { start: u32, count: i32 }
        @group(0) @binding(0) var<uniform> limit: u32;
        @group(0) @binding(1) var<storage> rows: array<Row>;
        @group(0) @binding(2) var<storage, read_write> dst: u32;
        @compute @workgroup_size(1) fn main() { dst = limit + rows[0].start; }";
    let gpu = gpu();
    let mut rng = fastrand::Rng::with_seed(16);
    let edges = [
        0,
        1,
        2,
        0xffff,
        0x1_0000,
        0x7fff_ffff,
        0x8000_0000,
        4_000_000_000,
        u32::MAX - 1,
        u32::MAX,
    ];
    for (claim, holds) in claims {
        let kernel = gpu
            .kernel_with(wgsl, &KernelOptions::new().verify(claim))
            .unwrap();
        for _ in 0..40 {
            let rows = [(); 3].map(|()| [(); 2].map(|()| rng.choice(edges).unwrap()));
            let starts = rows.map(|row| i64::from(row[0]));
            let counts = rows.map(|row| i64::from(row[1].cast_signed()));
            let tensor = gpu.tensor(rows.as_flattened(), [3, 2]).unwrap();
            let mut dst = gpu.zeros::<u32>([1]).unwrap();
            kernel
                .uniform("limit", &LIMIT)
                .bind("rows", &tensor)
                .bind("dst", &mut dst)
                .dispatch_workgroups([1; 3])
                .unwrap();
            let expected = (0..rows.len()).find(|&at| !holds(&starts, &counts, at));
            assert_eq!(
                violation(dst.to_vec(), claim),
                expected,
                "{claim} on {rows:?}"
            );
        }
    }
}
