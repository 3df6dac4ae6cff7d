//! The buffers of dropped tensors, kept for the next ones. One queue runs all work in order, so a
//! buffer can be handed to new work while old work still uses it.

use crate::device::{Backend, Device, lock};
use crate::queue::{Loan, Queue};
use crate::{Error, Result};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use wgpu::BufferUsages;

const MAX_IDLE_BUFFERS: usize = 256;
const MAX_IDLE_BYTES: u64 = 2 << 30;
const MIN_BUFFER_BYTES: u64 = 256;
/// An idle buffer that no batch among this many last ones has used may have been outgrown.
const STALE_BATCHES: u64 = 16;

/// The memory and swap of a Linux machine. Newer lavapipe grants any amount, and fails only when it
/// is used.
static MACHINE_BYTES: LazyLock<u64> = LazyLock::new(|| {
    let listing = std::fs::read_to_string("/proc/meminfo").unwrap_or_default();
    match listed_bytes(&listing, "MemTotal:") {
        Some(memory) => memory + listed_bytes(&listing, "SwapTotal:").unwrap_or(0),
        None => u64::MAX,
    }
});

fn listed_bytes(listing: &str, name: &str) -> Option<u64> {
    let (_, after_name) = listing.split_once(name)?;
    let kibibytes: u64 = after_name.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes << 10)
}

/// Returns the usages of a tensor's buffer, which an application may also draw from.
fn widest_usage(device: &Device) -> BufferUsages {
    let mut usage = BufferUsages::STORAGE
        | BufferUsages::UNIFORM
        | BufferUsages::VERTEX
        | BufferUsages::COPY_SRC
        | BufferUsages::COPY_DST;
    // OpenGL may keep indices apart from all other data.
    usage.set(BufferUsages::INDEX, device.info().backend != Backend::Gl);
    // Only an adapter tells whether there are indirect calls, and an application gives us none.
    let probe = device.create_buffer("wgsure probe", MIN_BUFFER_BYTES, BufferUsages::INDIRECT);
    usage.set(BufferUsages::INDIRECT, probe.is_ok());
    usage
}

pub struct BufferPool {
    usage: BufferUsages,
    idle: Mutex<IdleBuffers>,
    buffers_created: AtomicU64,
    buffers_in_use: AtomicU64,
    peak_buffers_in_use: AtomicU64,
    bytes_in_use: AtomicU64,
    peak_bytes_in_use: AtomicU64,
    peak_bytes_held: AtomicU64,
    /// It comes last, so that no buffer outlives the device.
    queue: Arc<Queue>,
}

/// A buffer of the pool's.
pub struct PooledBuffer {
    pub buffer: wgpu::Buffer,
    /// The id of the last batch that used it, or 0.
    pub last_batch: u64,
}

#[derive(Default)]
struct IdleBuffers {
    oldest_first: VecDeque<IdleBuffer>,
    bytes: u64,
}

struct IdleBuffer {
    pooled: PooledBuffer,
    /// The buffer cannot be handed out until these are done.
    loans: Vec<Loan>,
}

impl BufferPool {
    pub fn new(queue: Arc<Queue>) -> Self {
        Self {
            usage: widest_usage(queue.device()),
            idle: Mutex::default(),
            buffers_created: AtomicU64::new(0),
            buffers_in_use: AtomicU64::new(0),
            peak_buffers_in_use: AtomicU64::new(0),
            bytes_in_use: AtomicU64::new(0),
            peak_bytes_in_use: AtomicU64::new(0),
            peak_bytes_held: AtomicU64::new(0),
            queue,
        }
    }

    pub fn usage(&self) -> BufferUsages {
        self.usage
    }

    pub fn buffers_created(&self) -> u64 {
        self.buffers_created.load(Ordering::Relaxed)
    }

    pub fn peak_buffers_in_use(&self) -> u64 {
        self.peak_buffers_in_use.load(Ordering::Relaxed)
    }

    pub fn peak_bytes_in_use(&self) -> u64 {
        self.peak_bytes_in_use.load(Ordering::Relaxed)
    }

    /// Returns the most bytes that buffers in use and idle ones held together.
    pub fn peak_bytes_held(&self) -> u64 {
        self.peak_bytes_held.load(Ordering::Relaxed)
    }

    /// Returns a buffer of at least `bytes` that no batch from `unused_since` on has used. It must
    /// be given back with [`release`](Self::release).
    pub fn acquire(&self, bytes: u64, unused_since: u64) -> Result<PooledBuffer> {
        let pooled = self.reuse_or_create(bytes, unused_since)?;
        let size = pooled.buffer.size();
        let bytes_in_use = self.bytes_in_use.fetch_add(size, Ordering::Relaxed) + size;
        self.peak_bytes_in_use
            .fetch_max(bytes_in_use, Ordering::Relaxed);
        let in_use = self.buffers_in_use.fetch_add(1, Ordering::Relaxed) + 1;
        self.peak_buffers_in_use
            .fetch_max(in_use, Ordering::Relaxed);
        Ok(pooled)
    }

    /// Returns a buffer of at least `bytes` that nothing has used, and that never comes back.
    pub fn acquire_for_good(&self, bytes: u64) -> Result<wgpu::Buffer> {
        self.create(self.size_class(bytes))
    }

    /// Does what [`release`](Self::release) does for a buffer that must not be handed out again.
    pub fn give_away(&self, buffer: &wgpu::Buffer) {
        self.count_out(buffer.size());
        self.queue.launcher().forget_buffer(buffer);
    }

    fn count_out(&self, size: u64) {
        self.buffers_in_use.fetch_sub(1, Ordering::Relaxed);
        self.bytes_in_use.fetch_sub(size, Ordering::Relaxed);
    }

    pub fn release(&self, pooled: PooledBuffer, loans: Vec<Loan>) {
        let size = pooled.buffer.size();
        self.count_out(size);
        let mut idle = lock(&self.idle);
        idle.bytes += size;
        idle.oldest_first.push_back(IdleBuffer { pooled, loans });
        self.free_oldest(&mut idle, MAX_IDLE_BUFFERS);
    }

    pub fn free_idle(&self) {
        self.free_oldest(&mut lock(&self.idle), 0);
    }

    /// Gives every idle buffer back to the driver, which frees one only once the work on it is
    /// done.
    pub fn reclaim(&self) -> Result<()> {
        self.free_idle();
        self.queue.submit_and_wait()
    }

    /// Rounds a size up. Eight sizes to a doubling let similar tensors share buffers, and waste an
    /// eighth at most.
    fn size_class(&self, bytes: u64) -> u64 {
        let step = (bytes.next_power_of_two() / 16).max(MIN_BUFFER_BYTES);
        let rounded = bytes.max(1).next_multiple_of(step);
        rounded.min(self.queue.device().info().max_binding_bytes)
    }

    fn reuse_or_create(&self, bytes: u64, unused_since: u64) -> Result<PooledBuffer> {
        let size = self.size_class(bytes);
        if let Some(pooled) = lock(&self.idle).take(size, unused_since) {
            return Ok(pooled);
        }
        self.free_outgrown(size);
        Ok(PooledBuffer {
            buffer: self.create(size)?,
            last_batch: 0,
        })
    }

    /// Frees the stale buffers that are a little smaller than a new one of `size`. A tensor that grows
    /// from step to step, as a key-value cache does, would else leave a buffer of every size behind.
    fn free_outgrown(&self, size: u64) {
        let stale_before = self.queue.submissions().saturating_sub(STALE_BATCHES);
        let is_outgrown = |idle: &IdleBuffer| {
            (size / 2..size).contains(&idle.pooled.buffer.size())
                && idle.pooled.last_batch < stale_before
        };
        let mut idle = lock(&self.idle);
        while let Some(position) = idle.oldest_first.iter().position(is_outgrown) {
            self.free(&mut idle, position);
        }
    }

    fn free(&self, idle: &mut IdleBuffers, position: usize) {
        if let Some(freed) = idle.oldest_first.remove(position) {
            idle.bytes -= freed.pooled.buffer.size();
            self.queue.launcher().forget_buffer(&freed.pooled.buffer);
        }
    }

    fn create(&self, size: u64) -> Result<wgpu::Buffer> {
        let device = self.queue.device();
        let total_bytes = self.bytes_in_use.load(Ordering::Relaxed) + size;
        if device.info().is_software && total_bytes > *MACHINE_BYTES {
            return Err(Error::out_of_memory(size));
        }
        self.buffers_created.fetch_add(1, Ordering::Relaxed);
        let bytes_held = total_bytes + lock(&self.idle).bytes;
        self.peak_bytes_held
            .fetch_max(bytes_held, Ordering::Relaxed);
        let attempt = || device.create_buffer("wgsure tensor", size, self.usage);
        if let Ok(buffer) = attempt() {
            return Ok(buffer);
        }
        self.reclaim()?;
        attempt()
    }

    /// Frees the oldest idle buffers until at most `max_buffers` are left, within the limit on
    /// bytes.
    fn free_oldest(&self, idle: &mut IdleBuffers, max_buffers: usize) {
        while idle.oldest_first.len() > max_buffers || idle.bytes > MAX_IDLE_BYTES {
            self.free(idle, 0);
        }
    }
}

impl IdleBuffers {
    fn take(&mut self, size: u64, unused_since: u64) -> Option<PooledBuffer> {
        let index = self.oldest_first.iter().rposition(|idle| {
            idle.pooled.buffer.size() == size
                && idle.pooled.last_batch < unused_since
                && idle.loans.iter().all(Loan::is_done)
        })?;
        self.bytes -= size;
        Some(self.oldest_first.remove(index)?.pooled)
    }
}
