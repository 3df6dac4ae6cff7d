//! The memory of a device as the layers above see it, and the rules by which a command may use a
//! storage.

use super::buffer_pool::BufferPool;
use super::external::ExternalBuffers;
use super::region::Region;
use super::storage::Storage;
use crate::device::Device;
use crate::launch::Launcher;
use crate::queue::{Batch, CommandList, Cost, Queue};
use crate::{Error, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use wgsure_plan::Cache;

static NEXT_ID: AtomicU64 = AtomicU64::new(0);

/// The buffers of a device's tensors, and the queue that works on them.
pub struct Memory {
    /// It tells the storages of this layer from those of any other in the process.
    pub(super) id: u64,
    /// Whether memory that work must write is filled with NaN first.
    pub(super) poisons_outputs: bool,
    pub(super) tables: Cache<TableKey, wgpu::Buffer>,
    pub(super) external: Arc<ExternalBuffers>,
    pub(super) pool: Arc<BufferPool>,
    /// It comes last, so that no buffer outlives the device.
    queue: Arc<Queue>,
}

/// The identity of a table: its kind, and the numbers that its contents follow from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TableKey {
    pub kind: &'static str,
    pub parameters: Vec<usize>,
}

/// An FFT of three axes takes up to nine tables, and a program may use several such.
const MAX_CACHED_TABLES: usize = 48;

impl Memory {
    /// Builds this layer and those between it and `device`. `sibling` is the memory of another
    /// `Device` on the same wgpu device, if there is one.
    pub fn new(device: Device, sibling: Option<&Self>, poisons_outputs: bool) -> Result<Self> {
        // The launcher is declared first, so that after an error the device closes last.
        let launcher = Arc::new(Launcher::new(device));
        let external = Arc::new(ExternalBuffers::default());
        let queue = Queue::new(launcher.clone(), external.clone(), sibling.map(Self::queue))?;
        let queue = Arc::new(queue);
        Ok(Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            poisons_outputs,
            tables: Cache::new(MAX_CACHED_TABLES),
            external,
            pool: Arc::new(BufferPool::new(queue.clone())),
            queue,
        })
    }

    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    pub fn launcher(&self) -> &Launcher {
        self.queue.launcher()
    }

    pub fn device(&self) -> &Device {
        self.queue.device()
    }

    /// Tells whether the counts of a dispatch can come from a tensor.
    pub fn has_indirect_dispatch(&self) -> bool {
        self.pool.usage().contains(wgpu::BufferUsages::INDIRECT)
    }

    pub fn buffers_created(&self) -> u64 {
        self.pool.buffers_created()
    }

    pub fn peak_buffers_in_use(&self) -> u64 {
        self.pool.peak_buffers_in_use()
    }

    pub fn peak_bytes_in_use(&self) -> u64 {
        self.pool.peak_bytes_in_use()
    }

    pub fn peak_bytes_held(&self) -> u64 {
        self.pool.peak_bytes_held()
    }

    /// Frees the buffers that the pool keeps for later tensors.
    pub fn free_idle_buffers(&self) {
        self.pool.free_idle();
    }

    /// Runs `attempt`. If the device runs out of memory, it frees what it can and tries once more.
    pub fn retrying_after_reclaim<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        match attempt() {
            Err(Error::OutOfMemory { .. }) => {
                // wgpu may have given up the device, and then this says so.
                self.pool.reclaim()?;
                attempt()
            }
            outcome => outcome,
        }
    }

    /// Returns an error if `region` is of another device.
    pub fn require_ours(&self, region: Region<'_>) -> Result<()> {
        if region.storage.memory_id == self.id {
            Ok(())
        } else {
            Err(Error::MixedDevices)
        }
    }

    /// Waits for the application's encoders that use the storage of `region`. One that is not
    /// submitted yet is an error, since work of ours would overtake it.
    pub fn wait_for_loans(&self, region: Region<'_>) -> Result<()> {
        if !region.storage.is_lent() {
            return Ok(());
        }
        self.take_back(&mut self.queue.batch(), region.storage)
    }

    pub(super) fn take_back(&self, batch: &mut Batch, storage: &Storage) -> Result<()> {
        // An encoder is known to be rejected only if wgpu had called it done before a collection, and
        // the wait for the first one brings that call.
        const COLLECTIONS: usize = 2;
        for _ in 0..COLLECTIONS {
            if !storage.is_lent() {
                return Ok(());
            }
            self.queue.collect_receipts(batch)?;
        }
        if !storage.is_lent() {
            return Ok(());
        }
        let problem = "a tensor is used by work that was recorded into an encoder of yours; \
                       submit that encoder first. Within `prepare`, no result can be read";
        Err(Error::Argument(problem.into()))
    }

    /// Returns an error if `storage` lies in a buffer that the application has destroyed or mapped.
    pub(super) fn require_ready(&self, storage: &Storage) -> Result<()> {
        match storage.external_buffer() {
            Some(buffer) => self.device().require_ready(buffer),
            None => Ok(()),
        }
    }

    /// Returns the list that takes a command on `storages`, with room for it. That is this thread's
    /// recording if it has one, and otherwise the open batch.
    pub(super) fn list_for<'b>(
        &self,
        batch: &'b mut Batch,
        storages: &[&Storage],
        cost: Cost,
    ) -> Result<&'b mut CommandList> {
        if !batch.recordings.include_this_thread() {
            return self.batch_list_for(batch, storages, cost);
        }
        let device = self.device();
        device.require_healthy()?;
        let recording = batch
            .recordings
            .of_this_thread()
            .expect("it was just found");
        recording
            .list
            .uniforms()
            .make_room_for(device, cost.uniform_bytes)?;
        for storage in storages {
            if let Some(buffer) = storage.external_buffer() {
                recording.list.add_external_buffer(buffer);
            }
            storage.lend(&recording.loan);
        }
        Ok(&mut recording.list)
    }

    /// Returns the list of the open batch, with room for a command on `storages`.
    pub(super) fn batch_list_for<'b>(
        &self,
        batch: &'b mut Batch,
        storages: &[&Storage],
        cost: Cost,
    ) -> Result<&'b mut CommandList> {
        let device = self.device();
        device.require_healthy()?;
        for storage in storages {
            self.take_back(batch, storage)?;
        }
        batch.reserve(cost)?;
        for storage in storages {
            if let Some(buffer) = storage.external_buffer()
                && !batch.list().uses(buffer)
            {
                device.require_alive(buffer)?;
                batch.list().add_external_buffer(buffer);
                storage.ledger().enter_batch();
            }
            storage.set_last_batch(batch.id());
        }
        Ok(batch.list())
    }
}
