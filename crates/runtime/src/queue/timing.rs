//! The GPU time of passes, measured by timestamps.

use super::layer::Queue;
use super::quota::{self, Share};
use super::timestamps::{PassGrouping, Timestamps};
use crate::device::block_on;
use crate::{Error, Result};
use std::time::Duration;

/// The result of some work, and the passes that ran during it.
pub struct Timed<T> {
    pub value: T,
    pub passes: Vec<PassTime>,
}

pub struct PassTime {
    /// The shader of the first dispatch of the pass.
    pub shader: String,
    pub time: Duration,
}

impl Queue {
    /// Runs `work`, waits for it, and returns the GPU time of each of its passes.
    pub fn time_passes<T>(
        &self,
        grouping: PassGrouping,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<Timed<T>> {
        let mut timing = Timing::start(self, grouping)?;
        let value = work()?;
        let timestamps = timing.stop()?;
        block_on(self.finish())?;
        let passes = self.read_pass_times(timestamps)?;
        Ok(Timed { value, passes })
    }

    /// Downloads `timestamps`, whose passes must be done.
    fn read_pass_times(&self, mut timestamps: Timestamps) -> Result<Vec<PassTime>> {
        if let Some(resolve) = timestamps.resolve(self.device())? {
            self.batch().push(resolve)?;
        }
        let bytes: u64 = timestamps.resolved.iter().map(|range| range.bytes).sum();
        let mut ticks = vec![0u64; bytes as usize / size_of::<u64>()];
        block_on(self.download(timestamps.resolved, bytemuck::cast_slice_mut(&mut ticks)))?;

        let nanoseconds_per_tick = f64::from(self.device().wgpu_queue().get_timestamp_period());
        let (ticks_of_passes, _) = ticks.as_chunks();
        let mut passes = Vec::new();
        for (shader, &[start, end]) in timestamps.shaders.into_iter().zip(ticks_of_passes) {
            let nanoseconds = end.saturating_sub(start) as f64 * nanoseconds_per_tick;
            let time = Duration::from_nanos(nanoseconds as u64);
            passes.push(PassTime { shader, time });
        }
        Ok(passes)
    }
}

/// A guard that ends the timing however the timed work ends.
struct Timing<'a> {
    queue: &'a Queue,
    /// Until it is stopped, the batch's timestamps are this timing's.
    is_stopped: bool,
    _query_set: Share,
}

impl<'a> Timing<'a> {
    fn start(queue: &'a Queue, grouping: PassGrouping) -> Result<Self> {
        let device = queue.device();
        if !device.info().features.contains(&"timestamps") {
            return Err(Error::Unsupported(format!(
                "{} has no timestamp queries; time `Gpu::finish` with a clock",
                device.info().name
            )));
        }
        let mut batch = queue.batch();
        if batch.submitter.timestamps.is_some() {
            return Err(Error::Argument(
                "this device is already being timed; time one piece of work at a time".into(),
            ));
        }
        let query_set = quota::take_query_set(device)?;
        batch.submit()?;
        batch.submitter.timestamps = Some(Timestamps::new(device, grouping)?);
        Ok(Self {
            queue,
            is_stopped: false,
            _query_set: query_set,
        })
    }

    /// Submits the last of the timed work.
    fn stop(&mut self) -> Result<Timestamps> {
        let mut batch = self.queue.batch();
        batch.submit()?;
        self.is_stopped = true;
        let timestamps = batch.submitter.timestamps.take();
        Ok(timestamps.expect("they stay until the timing stops"))
    }
}

impl Drop for Timing<'_> {
    fn drop(&mut self) {
        if !self.is_stopped {
            self.queue.batch().submitter.timestamps = None;
            // wgpu keeps the query set for as long as a submission uses it.
            _ = self.queue.device().wait_until_idle();
        }
    }
}
