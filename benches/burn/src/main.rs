//! Times Burn on the rows of `wgsure bench` that are named as arguments, and prints JSON as
//! `benches/peers.py` does.

use burn::tensor::module::conv2d;
use burn::tensor::ops::ConvOptions;
use burn::tensor::{Device, DeviceKind, ProfileOptions, Tensor, TensorData};
use serde_json::{Map, json};
use std::time::{Duration, Instant};

const NAME: &str = if cfg!(feature = "spirv") {
    "Burn, SPIR-V"
} else {
    "Burn, WGSL"
};
const WARM_UP: Duration = Duration::from_secs(1);
const REPEATS: usize = 11;

fn random<const AXES: usize>(device: &Device, shape: [usize; AXES]) -> (Vec<f32>, Tensor<AXES>) {
    let values: Vec<f32> = (0..shape.iter().product())
        .map(|_| 2.0 * fastrand::f32() - 1.0)
        .collect();
    let tensor = Tensor::from_data(TensorData::new(values.clone(), shape), device);
    (values, tensor)
}

/// The GPU time of each of `calls`. The results are held, since Burn skips work that nothing uses.
fn microseconds<const AXES: usize>(
    device: &Device,
    calls: usize,
    work: &(impl Fn() -> Tensor<AXES> + Sync),
) -> f64 {
    let run = || Vec::from_iter((0..calls).map(|_| work()));
    let (_results, window) = device
        .profile_with(ProfileOptions::default().flush(), run)
        .expect("Burn runs");
    pollster::block_on(window.resolve())
        .expect("work was timed")
        .duration()
        .as_secs_f64()
        * 1e6
        / calls as f64
}

/// The median time, and the error of a sample of the result against `expected`, as a share of its norm.
fn timed<const AXES: usize>(
    device: &Device,
    work: impl Fn() -> Tensor<AXES> + Sync,
    expected: impl Fn(usize) -> f64,
) -> (f64, f64) {
    // The first call runs the autotuner.
    drop(work().into_data());
    let actual: Vec<f32> = work().into_data().iter().collect();
    let sample = (0..64)
        .map(|_| fastrand::usize(..actual.len()))
        .map(|at| (f64::from(actual[at]), expected(at)));
    let (error, norm) = sample.fold((0.0, 0.0), |sums, (actual, exact)| {
        (sums.0 + (actual - exact).powi(2), sums.1 + exact * exact)
    });
    // Few calls at a time, so that the GPU does not wait for the host within the window.
    let calls = (5e3 / microseconds(device, 1, &work)).clamp(1.0, 8.0) as usize;
    let (mut times, start) = (Vec::new(), Instant::now());
    while times.len() < REPEATS {
        let time = microseconds(device, calls, &work);
        times.extend((start.elapsed() > WARM_UP).then_some(time));
    }
    times.sort_by(f64::total_cmp);
    (times[REPEATS / 2], f64::sqrt(error / norm))
}

fn matmul(
    device: &Device,
    [rows, depth, columns]: [usize; 3],
    transposed: [bool; 2],
) -> (f64, f64) {
    let operand = |[down, across]: [usize; 2], is_transposed| {
        let (values, tensor) = random(
            device,
            if is_transposed {
                [across, down]
            } else {
                [down, across]
            },
        );
        let at = move |i: usize, j: usize| {
            f64::from(
                values[if is_transposed {
                    j * down + i
                } else {
                    i * across + j
                }],
            )
        };
        (
            at,
            if is_transposed {
                tensor.transpose()
            } else {
                tensor
            },
        )
    };
    let ((a, left), (b, right)) = (
        operand([rows, depth], transposed[0]),
        operand([depth, columns], transposed[1]),
    );
    let expected = |at: usize| {
        (0..depth)
            .map(|k| a(at / columns, k) * b(k, at % columns))
            .sum()
    };
    timed(device, || left.clone().matmul(right.clone()), expected)
}

fn conv(
    device: &Device,
    [images, channels]: [usize; 2],
    shape @ [filters, depth, side, _]: [usize; 4],
) -> (f64, f64) {
    const SIZE: usize = 56;
    let ((x, input), (w, weights)) = (
        random(device, [images, channels, SIZE, SIZE]),
        random(device, shape),
    );
    let ((b, bias), groups, padding) = (random(device, [filters]), channels / depth, side / 2);
    let expected = |at: usize| {
        let (image, filter) = (at / (SIZE * SIZE * filters), at / (SIZE * SIZE) % filters);
        let term = |tap: usize| {
            let plane =
                image * channels + filter / (filters / groups) * depth + tap / (side * side);
            let [y, column] = [at / SIZE % SIZE + tap / side % side, at % SIZE + tap % side]
                .map(|padded| padded.checked_sub(padding).filter(|&inside| inside < SIZE));
            Some(
                f64::from(w[filter * depth * side * side + tap])
                    * f64::from(x[(plane * SIZE + y?) * SIZE + column?]),
            )
        };
        (f64::from(b[filter]) + (0..depth * side * side).filter_map(term).sum::<f64>())
            .clamp(0.0, 6.0)
    };
    let options = ConvOptions::new([1; 2], [padding; 2], [1; 2], groups);
    let layer = || {
        conv2d(
            input.clone(),
            weights.clone(),
            Some(bias.clone()),
            options.clone(),
        )
        .clamp(0.0, 6.0)
    };
    timed(device, layer, expected)
}

fn main() {
    let (device, mut rows) = (&Device::wgpu(DeviceKind::DefaultDevice), Map::new());
    for id in std::env::args().skip(1) {
        let (time, error) = match id.as_str() {
            "conv-pointwise-1" => conv(device, [1, 24], [144, 24, 1, 1]),
            "conv-pointwise-64" => conv(device, [64, 24], [144, 24, 1, 1]),
            "conv-depthwise-64" => conv(device, [64, 144], [144, 1, 3, 3]),
            "conv-3x3-64" => conv(device, [64, 64], [64, 64, 3, 3]),
            "gemv-n" => matmul(device, [16_384, 16_384, 1], [false; 2]),
            "gemv-t" => matmul(device, [1, 16_384, 16_384], [false; 2]),
            "matmul-nn" | "matmul-split" => matmul(device, [4_096; 3], [false; 2]),
            "matmul-tn" => matmul(device, [4_096; 3], [true, false]),
            "matmul-nt" => matmul(device, [4_096; 3], [false, true]),
            "matmul-1000" => matmul(device, [1_000; 3], [false; 2]),
            "matmul-4097" => matmul(device, [4_097; 3], [false; 2]),
            _ => continue,
        };
        assert!(error < 1e-2, "{id} is off by {error:e}");
        // Burn's autotuner may choose a kernel that rounds its inputs to f16.
        let name = if error < 1e-5 {
            NAME.into()
        } else {
            format!("{NAME}, error {error:.0e}")
        };
        rows.insert(id, json!({ name: time }));
    }
    println!(
        "{}",
        json!({ "device": format!("{NAME} 0.22.1"), "rows": rows })
    );
}
