//! Work that is not timed, for the GPU to do while the host prepares a run. A GPU that is idle most
//! of the time lowers its clock, which a peer that is replayed from a graph never meets.

use super::MULTIPLY_ADDS;
use std::time::Duration;
use wgsure::{Gpu, Kernel, Result, Tensor};

const WORKGROUPS: usize = 256;

pub struct Filler {
    kernel: Kernel,
    values: Tensor,
    /// The shortest time that one dispatch has taken.
    time: Duration,
}

impl Filler {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let mut filler = Self {
            kernel: gpu.kernel(MULTIPLY_ADDS)?,
            values: gpu.zeros([WORKGROUPS, 256, 4])?,
            time: Duration::MAX,
        };
        filler.measure()?;
        Ok(filler)
    }

    fn measure(&mut self) -> Result<()> {
        let gpu = self.values.gpu().clone();
        let ((), time) = gpu.time(|| self.dispatch())?;
        self.time = self.time.min(time);
        Ok(())
    }

    fn dispatch(&mut self) -> Result<()> {
        let call = self.kernel.bind("values", &mut self.values);
        call.dispatch_workgroups([WORKGROUPS as u32, 1, 1])?;
        Ok(())
    }

    /// Records dispatches that take about `time` at the highest clock seen so far.
    pub fn run_for(&mut self, time: Duration) -> Result<()> {
        if time < self.time {
            return Ok(());
        }
        // A row may start on a GPU that has been idle. A time that was taken only then would be too
        // long, and would give too few dispatches to bring the clock all the way up.
        self.measure()?;
        let dispatches = time.as_nanos() / self.time.as_nanos().max(1_000);
        for _ in 0..dispatches {
            self.dispatch()?;
        }
        Ok(())
    }
}
