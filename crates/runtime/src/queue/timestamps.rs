//! The timestamp queries of the passes that are being timed.

use super::commands::{Command, MAX_COMMANDS};
use crate::Result;
use crate::device::{BufferRange, Device};

/// A pass has a timestamp at its start and one at its end.
const QUERIES_PER_PASS: u32 = 2;
const QUERIES_PER_BATCH: u32 = QUERIES_PER_PASS * MAX_COMMANDS as u32;
const QUERIES_PER_SET: u32 = 4 * QUERIES_PER_BATCH;

/// How dispatches are put into compute passes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PassGrouping {
    /// Dispatches that follow each other share a pass.
    Shared,
    /// Each dispatch has a pass of its own, so that it can be timed.
    OnePerDispatch,
}

/// What the batch keeps while it is timed.
pub struct Timestamps {
    /// Metal allows few sets, so this one is emptied whenever it is full.
    queries: wgpu::QuerySet,
    used_queries: u32,
    pub grouping: PassGrouping,
    /// The shader of the first dispatch of each pass.
    pub shaders: Vec<String>,
    /// Where the timestamps lie that have left the set.
    pub resolved: Vec<BufferRange>,
}

impl Timestamps {
    pub fn new(device: &Device, grouping: PassGrouping) -> Result<Self> {
        let descriptor = wgpu::QuerySetDescriptor {
            label: Some("wgsure timing"),
            ty: wgpu::QueryType::Timestamp,
            count: QUERIES_PER_SET,
        };
        Ok(Self {
            queries: device.failing_on_error(|| device.wgpu().create_query_set(&descriptor))?,
            used_queries: 0,
            grouping,
            shaders: Vec::new(),
            resolved: Vec::new(),
        })
    }

    /// Takes the queries for a pass that starts with `shader`.
    pub fn add_pass(&mut self, shader: &str) -> wgpu::ComputePassTimestampWrites<'_> {
        let first = self.used_queries;
        self.used_queries += QUERIES_PER_PASS;
        self.shaders.push(shader.into());
        wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: Some(first),
            end_of_pass_write_index: Some(first + 1),
        }
    }

    /// Returns whether the passes of another submission might not fit.
    pub fn is_full(&self) -> bool {
        self.used_queries + QUERIES_PER_BATCH > QUERIES_PER_SET
    }

    /// Returns the command that empties the set, unless it is empty. The passes must be done before
    /// the command is submitted, since Apple's newer GPUs do not order it behind them.
    pub fn resolve(&mut self, device: &Device) -> Result<Option<Command>> {
        if self.used_queries == 0 {
            return Ok(None);
        }
        let bytes = u64::from(self.used_queries * wgpu::QUERY_SIZE);
        let usage = wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC;
        let target = device.create_buffer("wgsure timestamps", bytes, usage)?;
        self.resolved.push(BufferRange {
            buffer: target.clone(),
            offset: 0,
            bytes,
        });
        Ok(Some(Command::ResolveQueries {
            queries: self.queries.clone(),
            count: std::mem::take(&mut self.used_queries),
            target,
        }))
    }
}
