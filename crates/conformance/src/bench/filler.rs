//! Work that is not timed, for the GPU to do while the host prepares a run. A GPU that is idle most
//! of the time lowers its clock, which a peer that is replayed from a graph never meets.

use super::MULTIPLY_ADDS;
use std::time::Duration;
use wgsure::{Gpu, Kernel, Result, Tensor};

const WORKGROUPS: usize = 256;

pub struct Filler {
    kernel: Kernel,
    values: Tensor,
    /// The time of one dispatch.
    time: Duration,
}

impl Filler {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let mut filler = Self {
            kernel: gpu.kernel(MULTIPLY_ADDS)?,
            values: gpu.zeros([WORKGROUPS, 256, 4])?,
            time: Duration::ZERO,
        };
        let ((), time) = gpu.time(|| filler.dispatch())?;
        filler.time = time;
        Ok(filler)
    }

    fn dispatch(&mut self) -> Result<()> {
        let call = self.kernel.bind("values", &mut self.values);
        call.dispatch_workgroups([WORKGROUPS as u32, 1, 1])?;
        Ok(())
    }

    pub fn run_for(&mut self, time: Duration) -> Result<()> {
        let dispatches = time.as_nanos() / self.time.as_nanos().max(1_000);
        for _ in 0..dispatches {
            self.dispatch()?;
        }
        Ok(())
    }
}
