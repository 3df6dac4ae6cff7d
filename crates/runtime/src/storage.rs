//! The memory behind a tensor and its views.

use crate::cache::lock;
use crate::gpu::Shared;
use crate::ledger::Ledger;
use crate::loan::Loan;
use crate::{Error, Gpu, Result, callers, pool};
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

pub struct Storage {
    /// Each but the last holds as much as one binding can.
    pub buffers: SmallVec<[wgpu::Buffer; 1]>,
    owner: Owner,
    pub bytes: u64,
    last_batch: AtomicU64,
    /// Most storages never need one.
    ledger: OnceLock<Arc<Ledger>>,
    /// It comes last, so that no buffer outlives the `Gpu`, which closes the device.
    pub gpu: Gpu,
}

/// Whose the buffers of a storage are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Pool,
    /// The `Gpu`, which keeps a static table in it.
    Gpu,
    /// The caller, in whose buffer the storage starts at `offset`.
    Caller {
        offset: u64,
    },
}

impl Storage {
    fn new(gpu: &Gpu, owner: Owner, bytes: u64) -> Self {
        let last_batch = AtomicU64::new(0);
        Self {
            gpu: gpu.clone(),
            buffers: SmallVec::new(),
            owner,
            bytes,
            last_batch,
            ledger: OnceLock::new(),
        }
    }

    fn acquire(gpu: &Gpu, bytes: u64, used_before: u64) -> Result<Arc<Self>> {
        gpu.shared.health()?;
        let (mut storage, limit) = (
            Self::new(gpu, Owner::Pool, bytes),
            gpu.shared.profile.max_binding_bytes,
        );
        for start in (0..bytes.max(1)).step_by(limit as usize) {
            let (buffer, last_batch) =
                pool::acquire(&gpu.shared, limit.min(bytes - start), used_before)?;
            gpu.shared
                .tally
                .bytes
                .fetch_add(buffer.size(), Ordering::Relaxed);
            storage.buffers.push(buffer);
            gpu.shared.tally.most_buffers.fetch_max(
                gpu.shared.tally.buffers.fetch_add(1, Ordering::Relaxed) + 1,
                Ordering::Relaxed,
            );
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

    pub fn zeroed(gpu: &Gpu, bytes: u64) -> Result<Arc<Self>> {
        let storage = Self::stale(gpu, bytes)?;
        lock(&gpu.shared.batch).clear(&gpu.shared, &storage)?;
        Ok(storage)
    }

    pub fn of_table(gpu: &Gpu, buffer: &wgpu::Buffer, bytes: u64) -> Arc<Self> {
        let mut storage = Self::new(gpu, Owner::Gpu, bytes);
        storage.buffers.push(buffer.clone());
        Arc::new(storage)
    }

    pub fn in_callers(gpu: &Gpu, buffer: &wgpu::Buffer, offset: u64, bytes: u64) -> Arc<Self> {
        let mut storage = Self::new(gpu, Owner::Caller { offset }, bytes);
        storage.buffers.push(buffer.clone());
        storage.ledger = OnceLock::from(gpu.shared.callers.enter(buffer));
        Arc::new(storage)
    }

    pub fn is_pooled(&self) -> bool {
        self.owner == Owner::Pool
    }

    pub fn callers_buffer(&self) -> Option<&wgpu::Buffer> {
        matches!(self.owner, Owner::Caller { .. }).then(|| &self.buffers[0])
    }

    /// Where it lies in a caller's buffer. Any other starts at 0.
    pub fn extent(&self) -> Range<u64> {
        self.leading(self.bytes)
    }

    /// The first `bytes` of its extent.
    pub fn leading(&self, bytes: u64) -> Range<u64> {
        let start = if let Owner::Caller { offset } = self.owner {
            offset
        } else {
            0
        };
        start..start + bytes
    }

    pub fn shares_buffer(&self, other: &Self) -> bool {
        self.buffers[0] == other.buffers[0]
    }

    /// The parts of `range` that each lie in one buffer: the buffer, the offset in it and the length.
    pub fn stretches(
        &self,
        mut range: Range<u64>,
    ) -> impl Iterator<Item = (&wgpu::Buffer, u64, u64)> {
        let each = if self.is_pooled() {
            self.gpu.shared.profile.max_binding_bytes
        } else {
            u64::MAX
        };
        std::iter::from_fn(move || {
            let (buffer, offset) = if range.start < each {
                (0, range.start)
            } else {
                (range.start / each, range.start % each)
            };
            let bytes = (range.end - range.start).min(each - offset);
            range.start += bytes;
            (bytes > 0).then(|| {
                (
                    &self.buffers[buffer as usize],
                    self.extent().start + offset,
                    bytes,
                )
            })
        })
    }

    pub fn write(&self, contents: &[u8]) -> Result<()> {
        lock(&self.gpu.shared.batch).upload(&self.gpu.shared, self, contents)?;
        if let Some(ledger) = self.ledger_if_any() {
            ledger.overwrite(&self.leading(contents.len() as u64));
        }
        Ok(())
    }

    pub fn ledger(&self) -> &Arc<Ledger> {
        self.ledger.get_or_init(Arc::default)
    }

    pub fn ledger_if_any(&self) -> Option<&Arc<Ledger>> {
        self.ledger.get()
    }

    pub fn last_batch(&self) -> u64 {
        self.last_batch.load(Ordering::Relaxed)
    }

    /// Only call this with the batch locked.
    pub fn mark_used(&self, batch: u64) {
        self.last_batch.store(batch, Ordering::Relaxed);
    }

    pub fn lend(&self, loan: &Loan) {
        self.ledger().lend(self.extent(), loan);
    }

    pub fn is_lent(&self) -> bool {
        self.ledger_if_any()
            .is_some_and(|ledger| ledger.is_lent(&self.extent()))
    }

    /// Waits for the callers' encoders that use it. One that is not submitted yet is an error, since work of
    /// ours would overtake it.
    pub fn take_back(&self) -> Result<()> {
        if !self.is_lent() {
            return Ok(());
        }
        self.gpu.shared.waiter.block(None)?;
        self.require_returned()
    }

    /// Call this once all that was submitted is done.
    pub fn require_returned(&self) -> Result<()> {
        // Another thread may be about to run the callback that ends a loan. The wait has a limit, since
        // this thread may itself be within an earlier callback.
        const PATIENCE: Duration = Duration::from_secs(2);
        let mut since = None;
        while self.is_lent() {
            if !self.ledger().are_loans_done(&self.extent())
                || since.get_or_insert_with(Instant::now).elapsed() > PATIENCE
            {
                let problem = "a tensor is used by work that was recorded into an encoder of yours; submit that encoder first";
                return Err(Error::Argument(problem.into()));
            }
            std::thread::sleep(Duration::from_micros(50));
            self.gpu.shared.waiter.block(None)?;
        }
        Ok(())
    }

    /// An error if it lies in a buffer that the caller has destroyed or mapped.
    pub fn require_ready(&self) -> Result<()> {
        self.callers_buffer().map_or(Ok(()), |buffer| {
            callers::require_ready(&self.gpu.shared, buffer)
        })
    }

    /// Takes the buffer of a storage of one word, once the commands that write it are recorded.
    pub fn into_status(mut self) -> Status {
        let buffer = self.buffers.remove(0);
        Status {
            shared: Arc::downgrade(&self.gpu.shared),
            buffer,
            last_batch: self.last_batch(),
        }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        let shared = &self.gpu.shared;
        if let Some(buffer) = self.callers_buffer() {
            shared.callers.leave(buffer);
        }
        if !self.is_pooled() {
            shared.bind_groups.forget(&self.buffers[0]);
            return;
        }
        let last_batch = self.last_batch();
        let loans = self
            .ledger_if_any()
            .map(|ledger| ledger.loans())
            .unwrap_or_default();
        for buffer in self.buffers.drain(..) {
            release(shared, buffer, last_batch, loans.clone());
        }
    }
}

/// The word in which a kernel reports a bad element. The `Gpu` and wgpu's callbacks hold some of these,
/// so unlike a storage it does not keep the `Gpu` alive.
pub struct Status {
    shared: Weak<Shared>,
    buffer: wgpu::Buffer,
    last_batch: u64,
}

impl Status {
    pub fn buffer(&self) -> &wgpu::Buffer {
        &self.buffer
    }
}

impl Drop for Status {
    /// It needs no loan, since an encoder's effects hold it for as long as that encoder can run.
    fn drop(&mut self) {
        if let Some(shared) = self.shared.upgrade() {
            release(&shared, self.buffer.clone(), self.last_batch, Vec::new());
        }
    }
}

fn release(shared: &Shared, buffer: wgpu::Buffer, last_batch: u64, loans: Vec<Loan>) {
    shared.tally.buffers.fetch_sub(1, Ordering::Relaxed);
    shared
        .tally
        .bytes
        .fetch_sub(buffer.size(), Ordering::Relaxed);
    lock(&shared.pool).put(shared, buffer, last_batch, loans);
}
