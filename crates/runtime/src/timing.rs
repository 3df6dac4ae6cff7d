//! The GPU time of passes, by timestamps.

use crate::batch::MAX_COMMANDS;
use crate::cache::lock;
use crate::commands::{Command, Stretch};
use crate::gpu::{create_buffer, scoped};
use crate::quota::{self, Share};
use crate::{Error, Gpu, Result, read};
use std::time::Duration;

/// The size of a query set. It holds the passes of four full batches.
const QUERIES: u32 = 8 * MAX_COMMANDS as u32;

/// The first shader of each, and its time.
type Passes = Vec<(String, Duration)>;

/// The shader and the GPU time of each dispatch of `work`, which includes the start of a pass.
pub fn time_each_dispatch(
    gpu: &Gpu,
    work: impl FnOnce() -> Result<()>,
) -> Result<Vec<(String, Duration)>> {
    gpu.time_passes(true, work).map(|((), passes)| passes)
}

impl Gpu {
    /// Runs `work`, waits for it, and returns the GPU time of its dispatches, by timestamps.
    /// Transfers do not count; dispatches that other threads record meanwhile do.
    pub fn time<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
        let (value, passes) = self.time_passes(false, work)?;
        Ok((value, passes.iter().map(|(_, time)| time).sum()))
    }

    fn time_passes<T>(
        &self,
        are_apart: bool,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<(T, Passes)> {
        let shared = &self.shared;
        let mut timing = Timing::start(self, are_apart)?;
        let value = work()?;
        let mut timestamps = timing.stop()?;
        self.finish()?;
        if let Some(resolve) = timestamps.resolve(&shared.device)? {
            lock(&shared.batch).push(shared, resolve)?;
        }

        let mut stamps: Vec<u64> = Vec::new();
        pollster::block_on(read::fetch(shared, timestamps.resolved, &mut stamps))?;
        let period = f64::from(shared.queue.get_timestamp_period());
        let time = |ends: &[u64]| {
            Duration::from_nanos((ends[1].saturating_sub(ends[0]) as f64 * period) as u64)
        };
        Ok((
            value,
            timestamps
                .labels
                .into_iter()
                .zip(stamps.chunks(2).map(time))
                .collect(),
        ))
    }
}

/// What the batch keeps while it is timed.
pub struct Timestamps {
    /// The start and the end of each pass. Metal allows few sets, so this one is emptied whenever it is full.
    queries: wgpu::QuerySet,
    used_queries: u32,
    /// Gives each dispatch a pass of its own.
    pub are_apart: bool,
    /// The shader of the first dispatch of each pass.
    labels: Vec<String>,
    /// Where the timestamps lie that have left the set.
    resolved: Vec<Stretch>,
}

impl Timestamps {
    pub fn of_next_pass(&mut self, label: &str) -> wgpu::ComputePassTimestampWrites<'_> {
        let first = self.used_queries;
        self.used_queries += 2;
        self.labels.push(label.into());
        wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: Some(first),
            end_of_pass_write_index: Some(first + 1),
        }
    }

    /// Whether another submission might not fit.
    pub fn is_full(&self) -> bool {
        self.used_queries + 2 * MAX_COMMANDS as u32 > QUERIES
    }

    /// The command that empties the set, unless it is empty. The passes must be done before it is submitted, since
    /// Apple's newer GPUs do not order it behind them.
    pub fn resolve(&mut self, device: &wgpu::Device) -> Result<Option<Command>> {
        if self.used_queries == 0 {
            return Ok(None);
        }
        let bytes = u64::from(self.used_queries * wgpu::QUERY_SIZE);
        let usage = wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC;
        let buffer = create_buffer(device, "wgsure timestamps", bytes, usage)?;
        self.resolved.push(Stretch {
            buffer: buffer.clone(),
            offset: 0,
            bytes,
        });
        let count = std::mem::take(&mut self.used_queries);
        Ok(Some(Command::Resolve {
            queries: self.queries.clone(),
            count,
            to: buffer,
        }))
    }
}

/// Ends the timing however `work` ends.
struct Timing<'a> {
    gpu: &'a Gpu,
    /// Until then, the batch's timestamps are this timing's.
    is_stopped: bool,
    _query_set: Share,
}

impl<'a> Timing<'a> {
    fn start(gpu: &'a Gpu, are_apart: bool) -> Result<Self> {
        let shared = &gpu.shared;
        if !shared.info.features.contains(&"timestamps") {
            return Err(Error::Unsupported(format!(
                "{} has no timestamp queries; time `Gpu::finish` with a clock",
                shared.info.name
            )));
        }
        let mut batch = lock(&shared.batch);
        if batch.timestamps.is_some() {
            return Err(Error::Argument(
                "this device is already being timed; time one piece of work at a time".into(),
            ));
        }
        let share = quota::query_set(shared)?;
        batch.submit(shared)?;
        let descriptor = wgpu::QuerySetDescriptor {
            label: Some("wgsure timing"),
            ty: wgpu::QueryType::Timestamp,
            count: QUERIES,
        };
        let queries = scoped(&shared.device, || {
            shared.device.create_query_set(&descriptor)
        })
        .map_err(|error| shared.fail(error))?;
        batch.timestamps = Some(Timestamps {
            queries,
            used_queries: 0,
            are_apart,
            labels: Vec::new(),
            resolved: Vec::new(),
        });
        Ok(Self {
            gpu,
            is_stopped: false,
            _query_set: share,
        })
    }

    /// Submits the last of the timed work.
    fn stop(&mut self) -> Result<Timestamps> {
        let mut batch = lock(&self.gpu.shared.batch);
        batch.submit(&self.gpu.shared)?;
        self.is_stopped = true;
        Ok(batch
            .timestamps
            .take()
            .expect("they stay until the timing stops"))
    }
}

impl Drop for Timing<'_> {
    fn drop(&mut self) {
        let shared = &self.gpu.shared;
        if !self.is_stopped {
            lock(&shared.batch).timestamps = None;
            // wgpu keeps the set for as long as a submission uses it.
            _ = shared.waiter.block(None);
        }
    }
}
