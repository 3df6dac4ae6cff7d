//! Times one row, and checks a sample of its output.

use super::data::draw_in_parallel;
use super::filler::Filler;
use crate::reference::{Expected, RmsError};
use crate::verify::Floats;
use crate::{Array, Call, Case, Numbers, array};
use anyhow::{Result, ensure};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use wgsure::elementwise::take;
use wgsure::internal::{AnyTensor, profile, time_each_dispatch};
use wgsure::{Element, Gpu, Tensor};

/// Once the clock is high, a row runs for this long before it is timed.
const WARM_UP: Duration = Duration::from_millis(50);
/// A run repeats a call until it takes about this long, but at most [`MAX_CALLS_PER_RUN`] times.
const RUN_SECONDS: f64 = 5e-3;
const MAX_CALLS_PER_RUN: f64 = 100.0;
/// A time is the median of this many runs.
const RUNS: usize = 11;
/// A call that is timed on the host has fewer runs, if they have taken this long.
const MAX_HOST_TIME: Duration = Duration::from_millis(500);
/// This many random elements of an output are checked, besides the first and the last.
const CHECKED_ELEMENTS: usize = 16;

/// The least work of one call.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// The floating-point operations.
    pub operations: usize,
    /// The bytes that it must read and write.
    pub bytes: usize,
}

impl Cost {
    /// Returns the cost of `outputs` sums of `terms` products each, from `input_floats`.
    pub fn of_sums(input_floats: usize, outputs: usize, terms: usize) -> Self {
        Self {
            operations: 2 * outputs * terms,
            bytes: 4 * (input_floats + outputs),
        }
    }
}

/// The microseconds from a call to its result on the host.
#[derive(Clone, Copy)]
pub(super) struct WallTimes {
    pub first: f64,
    pub warm: f64,
}

/// The median time of a call, and what the last call gave.
pub struct Timed<T> {
    /// The time of one call.
    pub microseconds: f64,
    /// What the last call returned.
    pub result: T,
}

/// A result that can be waited for.
pub trait Fetch {
    /// Brings the result to the host, unless it is there already.
    fn fetch(&self) -> wgsure::Result<()> {
        Ok(())
    }
}

impl<T: Element> Fetch for Tensor<T> {
    fn fetch(&self) -> wgsure::Result<()> {
        self.to_vec().map(drop)
    }
}

impl Fetch for Vec<AnyTensor> {
    fn fetch(&self) -> wgsure::Result<()> {
        self.iter().try_for_each(array::fetch)
    }
}

impl Fetch for Vec<f64> {}
impl Fetch for wgsure::collatz::Survey {}
impl Fetch for () {}

/// The measurements of one row.
pub struct Stopwatch {
    /// The device.
    pub gpu: Gpu,
    /// The generator of the row's data.
    pub rng: fastrand::Rng,
    /// The microseconds of peers that run in this process.
    pub peers: BTreeMap<&'static str, f64>,
    /// The cost of one call, if it is known.
    pub cost: Option<Cost>,
    /// Whether the host's part of a call matters.
    pub(super) is_small: bool,
    /// The times on the host, for a small row.
    pub(super) wall_times: Option<WallTimes>,
    /// The shader and time of each dispatch of one call. They are measured if this starts as
    /// `Some`.
    pub(super) dispatches: Option<Vec<(String, Duration)>>,
    /// A software device has none, since its clock needs no help.
    pub(super) filler: Option<Filler>,
}

impl Stopwatch {
    pub(super) fn new(gpu: Gpu) -> Self {
        Self {
            gpu,
            rng: fastrand::Rng::with_seed(1),
            peers: BTreeMap::new(),
            cost: None,
            is_small: false,
            wall_times: None,
            dispatches: None,
            filler: None,
        }
    }

    /// Draws values from -1 to 1.
    pub fn values(&mut self, count: usize) -> Result<Vec<f32>> {
        draw_in_parallel(count, &mut self.rng, |rng| Numbers::Fractions.draw(rng))
    }

    /// Draws a tensor of values from -1 to 1.
    pub fn floats(&mut self, shape: &[usize]) -> Result<Floats> {
        let mut tensor = self.gpu.zeros(shape)?;
        let values = self.values(tensor.len())?;
        tensor.write(&values)?;
        Ok(Floats { values, tensor })
    }

    /// Times `call` by the GPU's timestamps.
    pub fn time<T: Fetch>(
        &mut self,
        mut call: impl FnMut() -> wgsure::Result<T>,
    ) -> Result<Timed<T>> {
        self.gpu.finish()?;
        let mut first_wall_time = None;
        if self.is_small {
            first_wall_time = Some(wall_microseconds(&mut call)?);
        } else {
            call()?;
        }
        let timed = self.time_on_gpu(&mut call)?;
        if let Some(dispatches) = &mut self.dispatches {
            *dispatches = time_each_dispatch(&self.gpu, || call().map(drop))?;
        }
        if let Some(first) = first_wall_time {
            let mut warm_times = Vec::new();
            for _ in 0..RUNS {
                warm_times.push(wall_microseconds(&mut call)?);
            }
            self.wall_times = Some(WallTimes {
                first,
                warm: median(warm_times),
            });
        }
        Ok(timed)
    }

    /// Times `call`, which starts and ends on the host, by the wall clock.
    pub fn time_on_host<T>(
        &mut self,
        mut call: impl FnMut() -> wgsure::Result<T>,
    ) -> Result<Timed<T>> {
        self.raise_clock()?;
        let first_start = Instant::now();
        let mut result = call()?;
        let first = microseconds_since(first_start);
        let mut times = Vec::new();
        let start = Instant::now();
        while times.is_empty() || (times.len() < RUNS && start.elapsed() < MAX_HOST_TIME) {
            drop(result);
            let run_start = Instant::now();
            result = call()?;
            times.push(microseconds_since(run_start));
        }
        if let Some(dispatches) = &mut self.dispatches {
            *dispatches = time_each_dispatch(&self.gpu, || call().map(drop))?;
        }
        let warm = median(times);
        self.wall_times = Some(WallTimes { first, warm });
        Ok(Timed {
            microseconds: warm,
            result,
        })
    }

    /// Brings the clock back up, after the GPU has waited for data or for a pipeline.
    fn raise_clock(&mut self) -> wgsure::Result<()> {
        match &mut self.filler {
            Some(filler) => filler.raise_clock()?,
            None if self.gpu.info().is_software => {}
            None => self.filler = Some(Filler::new(&self.gpu)?),
        }
        Ok(())
    }

    fn time_on_gpu<T>(&mut self, call: &mut impl FnMut() -> wgsure::Result<T>) -> Result<Timed<T>> {
        self.raise_clock()?;
        let (mut result, one_call) = self.gpu.time(&mut *call)?;
        let calls = (RUN_SECONDS / one_call.as_secs_f64()).clamp(1.0, MAX_CALLS_PER_RUN) as u32;
        let mut times = Vec::new();
        let start = Instant::now();
        // This is how long the GPU would wait for the host in each run.
        let mut idle = Duration::ZERO;
        while times.len() < RUNS {
            if let Some(filler) = &mut self.filler {
                filler.run_for(idle)?;
            }
            let run_start = Instant::now();
            let (last_result, time) = self.gpu.time(|| {
                for _ in 1..calls {
                    call()?;
                }
                call()
            })?;
            result = last_result;
            if idle.is_zero() {
                idle = run_start
                    .elapsed()
                    .saturating_sub(2 * time)
                    .max(Duration::from_nanos(1));
            }
            if start.elapsed() > WARM_UP {
                times.push(time.as_secs_f64() * 1e6 / f64::from(calls));
            }
        }
        Ok(Timed {
            microseconds: median(times),
            result,
        })
    }

    /// Times a case of an operation, and checks its outputs.
    pub(crate) fn time_case(&mut self, case: &Case) -> Result<f64> {
        let case = case.on_device(profile(&self.gpu));
        let operands = case.operands(Numbers::Fractions, &mut self.rng)?;
        let call = Call::upload(&self.gpu, &operands)?;
        let timed = self.time(|| case.call(&call))?;
        for (number, output) in timed.result.iter().enumerate() {
            let output = Array::download(output)?;
            let indices = self.sample(output.len());
            let actual = indices.iter().map(|&index| output.number(index));
            compare(&indices, actual, case.reference(&operands, number))?;
        }
        Ok(timed.microseconds)
    }

    /// Compares the first, the last and some random elements.
    pub fn check<T: Copy + Into<f64>>(
        &mut self,
        actual: &[T],
        expected: impl Fn(usize) -> Expected,
    ) -> Result<()> {
        let indices = self.sample(actual.len());
        let values = indices.iter().map(|&index| actual[index].into());
        compare(&indices, values, expected)
    }

    /// Does what [`check`](Self::check) does, and downloads only the elements that it compares.
    pub fn check_tensor<T: Element + Into<f64>>(
        &mut self,
        actual: &Tensor<T>,
        expected: impl Fn(usize) -> Expected,
    ) -> Result<()> {
        let indices = self.sample(actual.len());
        let values = elements_at(actual, &indices)?;
        compare(&indices, values.into_iter().map(T::into), expected)
    }

    /// Draws the indices that are checked, out of `count`.
    pub fn sample(&mut self, count: usize) -> Vec<usize> {
        let mut indices = vec![0, count - 1];
        for _ in 0..CHECKED_ELEMENTS {
            indices.push(self.rng.usize(..count));
        }
        // The reference of a scan is quick only in rising order.
        indices.sort_unstable();
        indices
    }
}

/// Downloads the elements of `tensor` at `indices`.
pub fn elements_at<T: Element>(tensor: &Tensor<T>, indices: &[usize]) -> wgsure::Result<Vec<T>> {
    let indices = Vec::from_iter(indices.iter().map(|&index| index as u32));
    take(tensor, &tensor.gpu().tensor(&indices, [indices.len()])?)?.to_vec()
}

/// The bound on one long sum would pass a lower precision, so their RMS error is bounded too.
fn compare(
    indices: &[usize],
    actual: impl Iterator<Item = f64>,
    expected: impl Fn(usize) -> Expected,
) -> Result<()> {
    let mut rms = RmsError::default();
    for (&index, actual) in indices.iter().zip(actual) {
        let expected = expected(index);
        ensure!(
            expected.share(actual) <= 1.0,
            "element {index} is {actual:e}, not {:e}",
            expected.value
        );
        rms.add(expected, actual);
    }
    ensure!(
        rms.share() <= 1.0,
        "the RMS error is {:.2} times its bound",
        rms.share()
    );
    Ok(())
}

fn wall_microseconds<T: Fetch>(call: impl FnOnce() -> wgsure::Result<T>) -> Result<f64> {
    let start = Instant::now();
    call()?.fetch()?;
    Ok(microseconds_since(start))
}

fn microseconds_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e6
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
