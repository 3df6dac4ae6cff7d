use std::time::Duration;
use wgsure::{Gpu, Kernel, Result, Tensor};

pub const MULTIPLY_ADDS: &str = include_str!("multiply_adds.wgsl");
const WORKGROUPS: usize = 256;

/// Work that is not timed, for the GPU to do while the host prepares a run. A GPU that is idle most of
/// the time lowers its clock, which a peer that is replayed from a graph never meets.
pub struct Filler {
    kernel: Kernel,
    values: Tensor,
    /// Of one dispatch.
    time: Duration,
}

impl Filler {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let mut filler = Self {
            kernel: gpu.kernel(MULTIPLY_ADDS)?,
            values: gpu.zeros([WORKGROUPS, 256, 4])?,
            time: Duration::ZERO,
        };
        filler.time = gpu.time(|| filler.dispatch())?.1;
        Ok(filler)
    }

    fn dispatch(&mut self) -> Result<()> {
        self.kernel
            .bind("values", &mut self.values)
            .dispatch_workgroups([WORKGROUPS as u32, 1, 1])
            .map(drop)
    }

    pub fn run_for(&mut self, time: Duration) -> Result<()> {
        (0..time.as_nanos() / self.time.as_nanos().max(1_000)).try_for_each(|_| self.dispatch())
    }
}
