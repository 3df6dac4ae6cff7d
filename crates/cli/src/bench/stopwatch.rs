use super::filler::Filler;
use crate::reference::Expected;
use anyhow::{Result, ensure};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use wgsure::internal::time_each_dispatch;
use wgsure::{Element, Gpu, Tensor};

/// An idle GPU lowers its clock, and takes a while to raise it.
const WARM_UP: Duration = Duration::from_secs(1);
const REPEATS: usize = 11;
const SAMPLES: usize = 16;

/// Times one row.
pub struct Stopwatch {
    pub gpu: Gpu,
    pub rng: fastrand::Rng,
    /// The microseconds of peers that run in this process.
    pub peers: BTreeMap<&'static str, f64>,
    /// The floating-point operations of one call, and the bytes that it must read and write.
    pub cost: Option<[usize; 2]>,
    /// Whether the host's part of a call matters.
    pub is_small: bool,
    /// For a small row, the microseconds from a call to its result on the host: the first, and a warm one.
    pub wall: Option<[f64; 2]>,
    /// Each dispatch of one call, if this starts as `Some`.
    pub dispatches: Option<Vec<(String, Duration)>>,
}

/// A result that can be waited for.
pub trait Outcome {
    fn fetch(&self) -> wgsure::Result<()> {
        Ok(())
    }
}

impl<T: Element> Outcome for Tensor<T> {
    fn fetch(&self) -> wgsure::Result<()> {
        self.to_vec().map(drop)
    }
}

impl Outcome for (Tensor, Tensor) {
    fn fetch(&self) -> wgsure::Result<()> {
        self.0.fetch().and(self.1.fetch())
    }
}

impl Outcome for Vec<f64> {}
impl Outcome for wgsure::collatz::Survey {}
impl Outcome for () {}

fn wall_microseconds<T: Outcome>(call: impl FnOnce() -> wgsure::Result<T>) -> Result<f64> {
    let start = Instant::now();
    call()?.fetch()?;
    Ok(start.elapsed().as_secs_f64() * 1e6)
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

impl Stopwatch {
    pub fn new(gpu: Gpu) -> Self {
        Self {
            gpu,
            rng: fastrand::Rng::with_seed(1),
            peers: BTreeMap::new(),
            cost: None,
            is_small: false,
            wall: None,
            dispatches: None,
        }
    }

    /// Values from -1 to 1, on the host and on the device.
    pub fn tensor(&mut self, shape: &[usize]) -> Result<(Vec<f32>, Tensor)> {
        let mut tensor = self.gpu.zeros(shape)?;
        let values: Vec<f32> = (0..tensor.len())
            .map(|_| 2.0 * self.rng.f32() - 1.0)
            .collect();
        tensor.write(&values)?;
        Ok((values, tensor))
    }

    /// The median microseconds of a call, over runs of about 5 ms each, and what the last call gave.
    pub fn time<T: Outcome>(
        &mut self,
        mut call: impl FnMut() -> wgsure::Result<T>,
    ) -> Result<(f64, T)> {
        self.gpu.finish()?;
        let first = if self.is_small {
            wall_microseconds(&mut call)?
        } else {
            call().map(|_| 0.0)?
        };
        let (mut last, once) = self.gpu.time(&mut call)?;
        let calls = (5e-3 / once.as_secs_f64()).clamp(1.0, 100.0) as u32;
        let (mut times, start) = (Vec::new(), Instant::now());
        let (mut filler, mut idle) = (Filler::new(&self.gpu)?, Duration::ZERO);
        while times.len() < REPEATS {
            filler.run_for(idle)?;
            let began = Instant::now();
            let run = || {
                (1..calls)
                    .try_for_each(|_| call().map(drop))
                    .and_then(|()| call())
            };
            let (result, time) = self.gpu.time(run)?;
            last = result;
            if idle.is_zero() {
                idle = began
                    .elapsed()
                    .saturating_sub(2 * time)
                    .max(Duration::from_nanos(1));
            }
            if start.elapsed() > WARM_UP {
                times.push(time.as_secs_f64() * 1e6 / f64::from(calls));
            }
        }
        if let Some(dispatches) = &mut self.dispatches {
            *dispatches = time_each_dispatch(&self.gpu, || call().map(drop))?;
        }
        if self.is_small {
            let warm = (0..REPEATS)
                .map(|_| wall_microseconds(&mut call))
                .collect::<Result<_>>()?;
            self.wall = Some([first, median(warm)]);
        }
        Ok((median(times), last))
    }

    /// Times a call that gives a tensor, and checks that.
    pub fn time_and_check<T: Element + Into<f64>>(
        &mut self,
        call: impl FnMut() -> wgsure::Result<Tensor<T>>,
        expected: impl Fn(usize) -> Expected,
    ) -> Result<f64> {
        let (time, output) = self.time(call)?;
        self.check(&output.to_vec()?, expected).map(|()| time)
    }

    /// Compares the first, the last and some random elements.
    pub fn check<T: Copy + Into<f64>>(
        &mut self,
        actual: &[T],
        expected: impl Fn(usize) -> Expected,
    ) -> Result<()> {
        for at in (0..SAMPLES)
            .map(|_| self.rng.usize(..actual.len()))
            .chain([0, actual.len() - 1])
        {
            let (actual, expected) = (actual[at].into(), expected(at));
            ensure!(
                expected.share(actual) <= 1.0,
                "element {at} is {actual:e}, not {:e}",
                expected.value
            );
        }
        Ok(())
    }
}
