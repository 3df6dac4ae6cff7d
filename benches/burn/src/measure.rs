//! Makes random inputs, times work on the GPU, and checks a sample of its result.

use burn::tensor::{Device, ProfileOptions, Tensor, TensorData};
use std::time::{Duration, Instant};

const WARM_UP: Duration = Duration::from_secs(1);
const REPEATS: usize = 11;
/// The length that one timed run aims for.
const RUN_MICROSECONDS: f64 = 5e3;
/// A run has few calls, so that the GPU does not wait for the host within it.
const MAX_CALLS_PER_RUN: f64 = 8.0;
const CHECKED_OUTPUTS: usize = 64;

/// Random values from -1 to 1, both on the host and on the device.
pub struct Random<const AXES: usize> {
    values: Vec<f32>,
    pub tensor: Tensor<AXES>,
}

impl<const AXES: usize> Random<AXES> {
    pub fn new(device: &Device, shape: [usize; AXES]) -> Self {
        let count: usize = shape.iter().product();
        let values: Vec<f32> = (0..count).map(|_| 2.0 * fastrand::f32() - 1.0).collect();
        let tensor = Tensor::from_data(TensorData::new(values.clone(), shape), device);
        Self { values, tensor }
    }

    /// Returns the value at a row-major index.
    pub fn at(&self, index: usize) -> f64 {
        f64::from(self.values[index])
    }
}

pub struct Measurement {
    /// The median GPU time of one call.
    pub microseconds: f64,
    /// The error of a sample of the result, as a share of its norm.
    pub error: f64,
}

/// Times `work`. `expected` gives the exact result at a row-major index.
pub fn measure<const AXES: usize>(
    device: &Device,
    work: impl Fn() -> Tensor<AXES> + Sync,
    expected: impl Fn(usize) -> f64,
) -> Measurement {
    // The first call runs the autotuner.
    drop(work().into_data());
    let actual: Vec<f32> = work().into_data().iter().collect();
    Measurement {
        error: sampled_error(&actual, expected),
        microseconds: median_microseconds(device, &work),
    }
}

fn sampled_error(actual: &[f32], expected: impl Fn(usize) -> f64) -> f64 {
    let mut error_squares = 0.0;
    let mut exact_squares = 0.0;
    for _ in 0..CHECKED_OUTPUTS {
        let index = fastrand::usize(..actual.len());
        let exact = expected(index);
        error_squares += (f64::from(actual[index]) - exact).powi(2);
        exact_squares += exact * exact;
    }
    f64::sqrt(error_squares / exact_squares)
}

fn median_microseconds<const AXES: usize>(
    device: &Device,
    work: &(impl Fn() -> Tensor<AXES> + Sync),
) -> f64 {
    let one_call = microseconds_per_call(device, 1, work);
    let calls = (RUN_MICROSECONDS / one_call).clamp(1.0, MAX_CALLS_PER_RUN) as usize;
    let mut times = Vec::new();
    let start = Instant::now();
    while times.len() < REPEATS {
        let time = microseconds_per_call(device, calls, work);
        if start.elapsed() > WARM_UP {
            times.push(time);
        }
    }
    times.sort_by(f64::total_cmp);
    times[REPEATS / 2]
}

/// Times one run of `calls` calls. The results are held, since Burn skips work that nothing uses.
fn microseconds_per_call<const AXES: usize>(
    device: &Device,
    calls: usize,
    work: &(impl Fn() -> Tensor<AXES> + Sync),
) -> f64 {
    let run = || Vec::from_iter((0..calls).map(|_| work()));
    let options = ProfileOptions::default().flush();
    let (_results, window) = device.profile_with(options, run).expect("Burn runs");
    let timing = pollster::block_on(window.resolve()).expect("work was timed");
    timing.duration().as_secs_f64() * 1e6 / calls as f64
}
