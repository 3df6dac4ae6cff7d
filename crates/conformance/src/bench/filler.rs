//! Work that is not timed, for the GPU to do while the host prepares a run. A GPU that is idle most
//! of the time lowers its clock, which a peer that is replayed from a graph never meets.

use super::MULTIPLY_ADDS;
use std::time::{Duration, Instant};
use wgsure::{Gpu, Kernel, Result, Tensor};

const WORKGROUPS: usize = 256;
/// An idle GPU reaches its highest clock within this time.
const LONGEST_RISE: Duration = Duration::from_secs(1);
/// The clock is read after each burst of work of this length.
const BURST: Duration = Duration::from_millis(10);
/// The clock counts as high once a dispatch takes at most this multiple of its shortest time.
const NEARLY_SHORTEST: f64 = 1.03;

pub struct Filler {
    kernel: Kernel,
    values: Tensor,
    /// The shortest time that one dispatch has taken.
    time: Duration,
}

impl Filler {
    /// Works until the clock is at its highest, and so learns how fast that is.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let mut filler = Self {
            kernel: gpu.kernel(MULTIPLY_ADDS)?,
            values: gpu.zeros([WORKGROUPS, 256, 4])?,
            time: Duration::MAX,
        };
        filler.burst()?;
        let start = Instant::now();
        while start.elapsed() < LONGEST_RISE {
            filler.burst()?;
        }
        Ok(filler)
    }

    /// Works until the clock is back at its highest. It gives up on a GPU that has grown too hot
    /// for that.
    pub fn raise_clock(&mut self) -> Result<()> {
        let start = Instant::now();
        while self.burst()? > self.time.mul_f64(NEARLY_SHORTEST) && start.elapsed() < LONGEST_RISE {
        }
        log::debug!("the clock rose in {:.0?}", start.elapsed());
        Ok(())
    }

    /// Works for a moment, and returns the time of the last dispatch.
    fn burst(&mut self) -> Result<Duration> {
        self.run_for(BURST)?;
        let gpu = self.values.gpu().clone();
        let ((), time) = gpu.time(|| self.dispatch())?;
        self.time = self.time.min(time);
        Ok(time)
    }

    fn dispatch(&mut self) -> Result<()> {
        let call = self.kernel.bind("values", &mut self.values);
        call.dispatch_workgroups([WORKGROUPS as u32, 1, 1])?;
        Ok(())
    }

    /// Records dispatches that take about `time` at the highest clock.
    pub fn run_for(&mut self, time: Duration) -> Result<()> {
        let dispatches = time.as_nanos() / self.time.as_nanos().max(1_000);
        for _ in 0..dispatches {
            self.dispatch()?;
        }
        Ok(())
    }
}
