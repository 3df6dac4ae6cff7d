//! A storage with an owner: how it is made, filled and given back.

use super::buffer_pool::PooledBuffer;
use super::deferred::StatusWord;
use super::layer::{Memory, TableKey};
use super::region::Region;
use super::storage::{Origin, Storage};
use crate::device::BufferRange;
use crate::queue::{Command, Contents, Cost};
use crate::{Error, Result};
use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use wgpu::BufferUsages;
use wgsure_plan::WORD_BYTES;

/// The NaN with which outputs are poisoned. Each half of it is a NaN of f16 too.
const POISON: u32 = 0x7fc0_fead;

/// A storage that goes back to its memory layer when it is dropped.
///
/// `M` is the handle to that layer. Scratch memory borrows it as `&Memory`, which costs nothing,
/// and a tensor holds a handle that keeps the device open.
pub struct Allocation<M: Deref<Target = Memory>> {
    pub(super) storage: Storage,
    /// It comes last, so that no buffer outlives the device.
    pub(super) memory: M,
}

impl<M: Deref<Target = Memory>> Allocation<M> {
    /// Allocates `bytes` that hold whatever their last user left, for work that writes them all.
    pub fn uninitialized(memory: M, bytes: u64) -> Result<Self> {
        if memory.poisons_outputs {
            let poison = vec![POISON; bytes.div_ceil(WORD_BYTES) as usize];
            return Self::holding(memory, &bytemuck::cast_slice(&poison)[..bytes as usize]);
        }
        Self::from_pool(memory, bytes, u64::MAX)
    }

    /// Allocates memory and uploads `contents` to it.
    pub fn holding(memory: M, contents: &[u8]) -> Result<Self> {
        Self::filled(memory, Contents::Bytes(contents))
    }

    /// Does what [`holding`](Self::holding) does, for contents that may be yet to compute.
    pub fn filled(memory: M, contents: Contents<'_>) -> Result<Self> {
        // A buffer that the open batch uses would force it to be submitted first.
        let open_batch = memory.queue().batch().id();
        let allocation = Self::from_pool(memory, contents.bytes() as u64, open_batch)?;
        allocation.upload(contents, 0)?;
        Ok(allocation)
    }

    pub fn zeroed(memory: M, bytes: u64) -> Result<Self> {
        let allocation = Self::uninitialized(memory, bytes)?;
        allocation.clear()?;
        Ok(allocation)
    }

    /// Returns the table `key` of `bytes` on the device. Unless it is there already, `make` gives
    /// its words. It must not be written.
    pub fn of_table(
        memory: M,
        key: &TableKey,
        bytes: u64,
        make: impl FnOnce() -> Cow<'static, [u32]>,
    ) -> Result<Self> {
        // The cache holds the buffer alone, since an allocation would keep its own layer alive.
        let buffer = memory.tables.get_or_make(key, || {
            let buffer = memory.pool.acquire_for_good(bytes)?;
            Allocation::in_table(&*memory, buffer.clone(), bytes)
                .write(bytemuck::cast_slice(&make()))?;
            Ok::<_, Error>(buffer)
        })?;
        Ok(Self::in_table(memory, buffer, bytes))
    }

    /// Wraps `bytes` of an application's buffer, from `offset` on.
    pub fn external(memory: M, buffer: &wgpu::Buffer, offset: u64, bytes: u64) -> Result<Self> {
        require_fit(buffer, offset, bytes)?;
        memory.device().require_alive(buffer)?;
        memory.external.settle_vacant_if_many(memory.queue());
        let ledger = memory.external.enter(buffer);
        let mut storage =
            Storage::new(memory.id, Origin::External { offset }, bytes).with_ledger(ledger);
        storage.buffers.push(buffer.clone());
        Ok(Self { storage, memory })
    }

    fn in_table(memory: M, buffer: wgpu::Buffer, bytes: u64) -> Self {
        let mut storage = Storage::new(memory.id, Origin::Table, bytes);
        storage.buffers.push(buffer);
        Self { storage, memory }
    }

    /// Takes buffers that no batch from `unused_since` on has used.
    fn from_pool(memory: M, bytes: u64, unused_since: u64) -> Result<Self> {
        memory.device().require_healthy()?;
        let bytes_per_buffer = memory.device().profile().max_binding_bytes;
        let storage = Storage::new(memory.id, Origin::Pool { bytes_per_buffer }, bytes);
        // If a later buffer cannot be had, dropping the allocation gives back the earlier ones.
        let mut allocation = Self { storage, memory };
        let Self { storage, memory } = &mut allocation;
        // Even an empty storage has a buffer.
        for start in (0..bytes.max(1)).step_by(bytes_per_buffer as usize) {
            let pooled = memory
                .pool
                .acquire(bytes_per_buffer.min(bytes - start), unused_since)?;
            storage.buffers.push(pooled.buffer);
            storage.set_last_batch(storage.last_batch().max(pooled.last_batch));
        }
        Ok(allocation)
    }

    /// Returns the handle to the memory layer.
    pub fn owner(&self) -> &M {
        &self.memory
    }

    /// Returns how often wgsure has written to it.
    pub fn write_count(&self) -> u64 {
        self.storage.writes().load(Ordering::Relaxed)
    }

    /// Returns all its bytes.
    pub fn region(&self) -> Region<'_> {
        self.prefix(self.storage.bytes)
    }

    /// Returns its first `bytes`.
    pub fn prefix(&self, bytes: u64) -> Region<'_> {
        Region::prefix(&self.storage, bytes)
    }

    /// Uploads `contents` to its start. Work that was recorded earlier still sees the old contents.
    /// If they end within a word, the rest of that word becomes 0.
    pub fn write(&self, contents: &[u8]) -> Result<()> {
        self.write_over(contents, 0)
    }

    /// Does as [`write`](Self::write), but keeps the rest of a last word. That takes a download.
    pub fn write_exactly(&self, contents: &[u8]) -> Result<()> {
        let bytes = contents.len() as u64;
        match bytes % WORD_BYTES {
            0 => self.write(contents),
            rest => self.write_over(contents, self.read_word(bytes - rest)?),
        }
    }

    fn write_over(&self, contents: &[u8], last_word: u32) -> Result<()> {
        self.storage.note_write();
        self.upload(Contents::Bytes(contents), last_word)?;
        if let Some(ledger) = self.storage.ledger_if_any() {
            ledger.overwrite(&self.storage.prefix(contents.len() as u64));
        }
        Ok(())
    }

    /// `last_word` supplies the bytes that `contents` lack of a whole number of words.
    fn upload(&self, mut contents: Contents<'_>, mut last_word: u32) -> Result<()> {
        let Self { storage, memory } = self;
        let mut batch = memory.queue().batch();
        memory.take_back(&mut batch, storage)?;
        memory.require_ready(storage)?;
        // An upload runs before the commands of its batch, and must not overtake them. Those may
        // reach an external buffer through another tensor.
        if storage.last_batch() == batch.id() || storage.external_buffer().is_some() {
            batch.flush()?;
        }
        for range in storage.buffer_ranges(0..contents.bytes() as u64) {
            let word_bytes = range.bytes - range.bytes % WORD_BYTES;
            let words = contents.take_front(word_bytes as usize);
            batch.upload(range.buffer, range.offset, words)?;
            if word_bytes < range.bytes {
                let word = bytemuck::bytes_of_mut(&mut last_word);
                contents.copy_to_start_of(word);
                batch.upload(
                    range.buffer,
                    range.offset + word_bytes,
                    Contents::Bytes(word),
                )?;
            }
        }
        memory.device().require_healthy()
    }

    /// Clears a new storage. That never goes into a recording, so it happens even if the
    /// application drops its encoder.
    fn clear(&self) -> Result<()> {
        let mut batch = self.memory.queue().batch();

        let list = self
            .memory
            .batch_list_for(&mut batch, &[&self.storage], Cost::default())?;
        for buffer in &self.storage.buffers {
            list.push(Command::Clear(buffer.clone()));
        }
        Ok(())
    }

    /// Hands the buffer of `region` to the application, and submits the work on it so far. The pool
    /// then gives its buffers to no other tensor, since the application may keep them.
    pub fn expose<'a>(&self, region: Region<'a>) -> Result<BufferRange<&'a wgpu::Buffer>> {
        let Self { storage, memory } = self;
        let mut ranges = region.buffer_ranges();
        let range = ranges.next().unwrap_or(BufferRange {
            buffer: &region.storage.buffers[0],
            offset: 0,
            bytes: 0,
        });
        if ranges.next().is_some() {
            return Err(Error::TooLarge(format!(
                "a tensor of {} bytes lies in several buffers; take a slice that lies in one",
                region.bytes()
            )));
        }
        memory.device().require_healthy()?;
        storage.is_exposed.store(true, Ordering::Relaxed);
        let mut batch = memory.queue().batch();
        if storage.last_batch() == batch.id() {
            batch.flush()?;
        }
        Ok(range)
    }

    /// Takes the buffer of a pooled allocation of one word, once the commands that write it are
    /// recorded.
    pub fn into_status_word(mut self) -> StatusWord {
        StatusWord {
            pool: Arc::downgrade(&self.memory.pool),
            buffer: self.storage.buffers.remove(0),
            last_batch: self.storage.last_batch(),
        }
    }
}

impl<M: Deref<Target = Memory>> Drop for Allocation<M> {
    fn drop(&mut self) {
        let Self { storage, memory } = self;
        match storage.origin {
            Origin::Pool { .. } => release_to_pool(memory, storage),
            Origin::Table => memory.launcher().forget_buffer(&storage.buffers[0]),
            Origin::External { .. } => {
                memory.external.leave(&storage.buffers[0]);
                memory.launcher().forget_buffer(&storage.buffers[0]);
            }
        }
    }
}

fn release_to_pool(memory: &Memory, storage: &mut Storage) {
    if storage.is_exposed.load(Ordering::Relaxed) {
        return storage
            .buffers
            .iter()
            .for_each(|buffer| memory.pool.give_away(buffer));
    }
    let last_batch = storage.last_batch();
    let loans = match storage.ledger_if_any() {
        Some(ledger) => ledger.loans(),
        None => Vec::new(),
    };
    for buffer in storage.buffers.drain(..) {
        memory
            .pool
            .release(PooledBuffer { buffer, last_batch }, loans.clone());
    }
}

/// Returns an error unless a tensor can lie in these bytes of an application's buffer.
fn require_fit(buffer: &wgpu::Buffer, offset: u64, bytes: u64) -> Result<()> {
    let needed = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
    if !buffer.usage().contains(needed) {
        return Err(Error::Argument(format!(
            "a buffer needs the usages STORAGE, COPY_SRC and COPY_DST, not {:?}",
            buffer.usage()
        )));
    }
    let bytes = bytes.next_multiple_of(WORD_BYTES);
    if !offset.is_multiple_of(WORD_BYTES) || offset.saturating_add(bytes) > buffer.size() {
        return Err(Error::Argument(format!(
            "{bytes} bytes from offset {offset} are not whole words within a buffer of {}",
            buffer.size()
        )));
    }
    Ok(())
}
