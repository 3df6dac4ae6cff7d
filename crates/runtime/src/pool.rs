//! Buffers of dropped tensors, kept for the next ones. One queue runs all work in order, so a buffer
//! can be handed to new work while old work still uses it.

use crate::cache::lock;
use crate::gpu::{Shared, count, create_buffer};
use crate::loan::Loan;
use crate::{Error, Result};
use std::collections::VecDeque;
use std::sync::LazyLock;
use std::sync::atomic::Ordering;
use wgpu::BufferUsages;

const MAX_IDLE_BUFFERS: usize = 256;
const MAX_IDLE_BYTES: u64 = 2 << 30;

/// The memory and swap of a Linux machine. Newer lavapipe grants any amount, and fails only when it is used.
static MACHINE_BYTES: LazyLock<u64> = LazyLock::new(|| {
    let listing = std::fs::read_to_string("/proc/meminfo").unwrap_or_default();
    let kibibytes = |name: &str| {
        listing
            .split_once(name)?
            .1
            .split_whitespace()
            .next()?
            .parse::<u64>()
            .ok()
    };
    kibibytes("MemTotal:").map_or(u64::MAX, |memory| {
        (memory + kibibytes("SwapTotal:").unwrap_or(0)) << 10
    })
});

/// Idle buffers, oldest first, each with the last batch and the callers' encoders that used it.
#[derive(Default)]
pub struct Pool {
    idle: VecDeque<(wgpu::Buffer, u64, Vec<Loan>)>,
    bytes: u64,
}

impl Pool {
    pub fn put(
        &mut self,
        shared: &Shared,
        buffer: wgpu::Buffer,
        last_batch: u64,
        loans: Vec<Loan>,
    ) {
        self.bytes += buffer.size();
        self.idle.push_back((buffer, last_batch, loans));
        self.shrink(shared, MAX_IDLE_BUFFERS);
    }

    /// Frees the oldest, until `most` are left at most.
    pub fn shrink(&mut self, shared: &Shared, most: usize) {
        while (self.idle.len() > most || self.bytes > MAX_IDLE_BYTES)
            && let Some((buffer, ..)) = self.idle.pop_front()
        {
            self.bytes -= buffer.size();
            shared.bind_groups.forget(&buffer);
        }
    }

    fn take(&mut self, size: u64, used_before: u64) -> Option<(wgpu::Buffer, u64)> {
        let at = self.idle.iter().rposition(|(buffer, last_batch, loans)| {
            buffer.size() == size && *last_batch < used_before && loans.iter().all(Loan::is_over)
        })?;
        self.bytes -= size;
        self.idle
            .remove(at)
            .map(|(buffer, last_batch, _)| (buffer, last_batch))
    }
}

/// A buffer of at least `bytes` that no batch from `used_before` on has used, and the last that did.
pub fn acquire(shared: &Shared, bytes: u64, used_before: u64) -> Result<(wgpu::Buffer, u64)> {
    // Eight sizes to a doubling let similar tensors share buffers, and waste an eighth at most.
    let size = bytes
        .max(1)
        .next_multiple_of((bytes.next_power_of_two() / 16).max(256))
        .min(shared.info.max_binding_bytes);
    if let Some(idle) = lock(&shared.pool).take(size, used_before) {
        return Ok(idle);
    }
    if shared.info.is_software && shared.tally.bytes.load(Ordering::Relaxed) + size > *MACHINE_BYTES
    {
        return Err(Error::OutOfMemory { bytes: size });
    }
    count(&shared.tally.allocations);
    let usage = BufferUsages::STORAGE
        | BufferUsages::UNIFORM
        | BufferUsages::COPY_SRC
        | BufferUsages::COPY_DST;
    let create = || create_buffer(&shared.device, "wgsure tensor", size, usage);
    let buffer = create().or_else(|_| {
        reclaim(shared)?;
        create()
    });
    Ok((buffer?, 0))
}

/// Gives every idle buffer back to the driver, which frees one only once the work on it is done.
pub fn reclaim(shared: &Shared) -> Result<()> {
    lock(&shared.pool).shrink(shared, 0);
    let submission = lock(&shared.batch).submit(shared)?;
    shared.waiter.block(Some(submission))
}
