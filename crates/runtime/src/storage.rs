//! The memory behind a tensor and its views.

use crate::batch::Loan;
use crate::cache::lock;
use crate::doubt::Doubts;
use crate::{Error, Gpu, Result, pool};
use smallvec::{SmallVec, smallvec};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

pub struct Storage {
    pub gpu: Gpu,
    /// Each but the last holds as much as one binding can.
    pub buffers: SmallVec<[wgpu::Buffer; 1]>,
    /// Where it starts in a buffer of the caller's, if it is in one.
    callers_offset: Option<u64>,
    pub bytes: u64,
    last_batch: AtomicU64,
    /// The callers' encoders that use it.
    loans: OnceLock<Mutex<Vec<Loan>>>,
    pub doubts: Doubts,
}

impl Storage {
    fn new(gpu: &Gpu, bytes: u64) -> Self {
        let (last_batch, loans, doubts) = Default::default();
        Self { gpu: gpu.clone(), buffers: SmallVec::new(), callers_offset: None, bytes, last_batch, loans, doubts }
    }

    fn acquire(gpu: &Gpu, bytes: u64, used_before: u64) -> Result<Arc<Self>> {
        gpu.shared.health()?;
        let (mut storage, limit) = (Self::new(gpu, bytes), gpu.shared.profile.max_binding_bytes);
        for start in (0..bytes.max(1)).step_by(limit as usize) {
            let (buffer, last_batch) = pool::acquire(&gpu.shared, limit.min(bytes - start), used_before)?;
            gpu.shared.tally.bytes.fetch_add(buffer.size(), Ordering::Relaxed);
            storage.buffers.push(buffer);
            gpu.shared
                .tally
                .most_buffers
                .fetch_max(gpu.shared.tally.buffers.fetch_add(1, Ordering::Relaxed) + 1, Ordering::Relaxed);
            storage.last_batch.fetch_max(last_batch, Ordering::Relaxed);
        }
        Ok(Arc::new(storage))
    }

    /// Holds whatever its last user left. Only for work that writes all of it.
    pub fn stale(gpu: &Gpu, bytes: u64) -> Result<Arc<Self>> {
        const NAN: u32 = 0x7fc0_dead;
        if gpu.shared.profile.poisons_outputs {
            return Self::holding(gpu, bytemuck::cast_slice(&vec![NAN; bytes as usize / 4]));
        }
        Self::acquire(gpu, bytes, u64::MAX)
    }

    pub fn holding(gpu: &Gpu, contents: &[u8]) -> Result<Arc<Self>> {
        // A buffer that the open batch uses would force it to be submitted first.
        let open_batch = lock(&gpu.shared.batch).id;
        let storage = Self::acquire(gpu, contents.len() as u64, open_batch)?;
        storage.write(contents)?;
        Ok(storage)
    }

    pub fn in_callers(gpu: &Gpu, buffer: &wgpu::Buffer, offset: u64, bytes: u64) -> Arc<Self> {
        let mut storage = Self::new(gpu, bytes);
        (storage.buffers, storage.callers_offset) = (smallvec![buffer.clone()], Some(offset));
        Arc::new(storage)
    }

    pub fn is_callers(&self) -> bool {
        self.callers_offset.is_some()
    }

    pub fn extent(&self) -> Range<u64> {
        let start = self.callers_offset.unwrap_or(0);
        start..start + self.bytes
    }

    pub fn shares_buffer(&self, other: &Self) -> bool {
        self.buffers[0] == other.buffers[0]
    }

    /// The parts of `range` that each lie in one buffer: the buffer, the offset in it and the length.
    pub fn stretches(&self, mut range: Range<u64>) -> impl Iterator<Item = (&wgpu::Buffer, u64, u64)> {
        let each = if self.is_callers() { u64::MAX } else { self.gpu.shared.profile.max_binding_bytes };
        std::iter::from_fn(move || {
            let (buffer, offset) =
                if range.start < each { (0, range.start) } else { (range.start / each, range.start % each) };
            let bytes = (range.end - range.start).min(each - offset);
            range.start += bytes;
            (bytes > 0).then(|| (&self.buffers[buffer as usize], self.extent().start + offset, bytes))
        })
    }

    pub fn write(&self, contents: &[u8]) -> Result<()> {
        lock(&self.gpu.shared.batch).upload(&self.gpu.shared, self, contents)?;
        self.note_overwritten(contents.len() as u64);
        Ok(())
    }

    pub fn note_overwritten(&self, bytes: u64) {
        if bytes == self.bytes {
            self.doubts.clear();
        }
    }

    pub fn last_batch(&self) -> u64 {
        self.last_batch.load(Ordering::Relaxed)
    }

    /// Only call this with the batch locked.
    pub fn mark_used(&self, batch: u64) {
        self.last_batch.store(batch, Ordering::Relaxed);
    }

    pub fn lend(&self, loan: &Loan) {
        let mut loans = lock(self.loans.get_or_init(Mutex::default));
        loans.retain(|held| !held.is_over() && held != loan);
        loans.push(loan.clone());
    }

    pub fn is_lent(&self) -> bool {
        self.loans.get().is_some_and(|loans| lock(loans).iter().any(|loan| !loan.is_over()))
    }

    /// Call this once all that was submitted is done.
    pub fn require_returned(&self) -> Result<()> {
        let problem = "a tensor is used by work that was recorded into an encoder of yours; submit that encoder first";
        if self.is_lent() { Err(Error::Argument(problem.into())) } else { Ok(()) }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if self.is_callers() {
            self.gpu.shared.bind_groups.forget(&self.buffers[0]);
        } else {
            let loans = self.loans.get().map(|loans| lock(loans).clone()).unwrap_or_default();
            let (last_batch, mut pool) = (self.last_batch(), lock(&self.gpu.shared.pool));
            self.gpu.shared.tally.buffers.fetch_sub(self.buffers.len() as u64, Ordering::Relaxed);
            self.gpu.shared.tally.bytes.fetch_sub(self.buffers.iter().map(wgpu::Buffer::size).sum(), Ordering::Relaxed);
            self.buffers.drain(..).for_each(|buffer| pool.put(&self.gpu.shared, buffer, last_batch, loans.clone()));
        }
    }
}
