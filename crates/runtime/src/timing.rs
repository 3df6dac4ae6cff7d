use crate::cache::lock;
use crate::commands::Timestamps;
use crate::gpu::create_buffer;
use crate::{Error, Gpu, Result, read};
use std::time::Duration;

/// The first shader of each, and its time.
type Passes = Vec<(String, Duration)>;

/// The shader and the GPU time of each dispatch of `work`, which includes the start of a pass.
pub fn time_each_dispatch(gpu: &Gpu, work: impl FnOnce() -> Result<()>) -> Result<Vec<(String, Duration)>> {
    gpu.time_passes(true, work).map(|((), passes)| passes)
}

impl Gpu {
    /// Runs `work`, waits for it, and returns the GPU time of its dispatches, by timestamps.
    /// Transfers do not count; dispatches that other threads record meanwhile do.
    pub fn time<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
        let (value, passes) = self.time_passes(false, work)?;
        Ok((value, passes.iter().map(|(_, time)| time).sum()))
    }

    fn time_passes<T>(&self, are_apart: bool, work: impl FnOnce() -> Result<T>) -> Result<(T, Passes)> {
        let shared = &self.shared;
        if !shared.info.features.contains(&"timestamps") {
            return Err(Error::Unsupported(format!(
                "{} has no timestamp queries; time `Gpu::finish` with a clock",
                shared.info.name
            )));
        }
        {
            let mut batch = lock(&shared.batch);
            if batch.timestamps.is_some() {
                return Err(Error::Argument(
                    "this device is already being timed; time one piece of work at a time".into(),
                ));
            }
            batch.submit(shared, |_| {})?;
            batch.timestamps = Some(Timestamps { are_apart, passes: Vec::new() });
        }
        let timing = Timing(self);
        let value = work()?;
        self.flush()?;
        let passes = timing.stop();

        let (stride, count) = (wgpu::QUERY_RESOLVE_BUFFER_ALIGNMENT, passes.len() as u64);
        let usage = wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC;
        let resolved = create_buffer(&shared.device, "wgsure timestamps", stride * count.max(1), usage)?;
        let mut stamps: Vec<u64> = Vec::new();
        let resolve = |encoder: &mut wgpu::CommandEncoder, staging: &wgpu::Buffer| {
            (0..)
                .zip(&passes)
                .for_each(|(at, (pass, _))| encoder.resolve_query_set(pass, 0..2, &resolved, at * stride));
            encoder.copy_buffer_to_buffer(&resolved, 0, staging, 0, stride * count);
        };
        pollster::block_on(read::fetch(shared, resolved.size(), resolve, &mut stamps))?;
        let period = f64::from(shared.queue.get_timestamp_period());
        let time = |ends: &[u64]| Duration::from_nanos((ends[1].saturating_sub(ends[0]) as f64 * period) as u64);
        Ok((
            value,
            passes.into_iter().map(|(_, label)| label).zip(stamps.chunks(stride as usize / 8).map(time)).collect(),
        ))
    }
}

/// Ends the timing however `work` ends.
struct Timing<'a>(&'a Gpu);

impl Timing<'_> {
    fn stop(self) -> Vec<(wgpu::QuerySet, String)> {
        lock(&self.0.shared.batch).timestamps.as_mut().map(std::mem::take).unwrap_or_default().passes
    }
}

impl Drop for Timing<'_> {
    fn drop(&mut self) {
        lock(&self.0.shared.batch).timestamps = None;
    }
}
