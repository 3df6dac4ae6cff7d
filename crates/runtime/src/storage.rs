//! The memory behind a tensor and its views.

use crate::cache::lock;
use crate::{Error, Gpu, Result, pool, read};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

/// With more unread doubts than this, a tensor's are settled at once, so that they cannot pile up.
const MAX_DOUBTS: usize = 256;

pub struct Storage {
    pub gpu: Gpu,
    pub buffer: wgpu::Buffer,
    /// How much of the buffer is the tensor's.
    pub bytes: u64,
    last_batch: AtomicU64,
    doubts: Mutex<Vec<Arc<Doubt>>>,
}

/// A kernel that these contents came from may have met a bad element.
pub struct Doubt {
    /// Holds the first bad position, or `u32::MAX`.
    pub status: Arc<Storage>,
    pub problem: &'static str,
    pub outcome: OnceLock<Result<()>>,
}

impl Doubt {
    fn settle(&self) -> Result<()> {
        let read = || match read::download::<u32>(&self.status, 4)?[0] {
            u32::MAX => Ok(()),
            position => Err(Error::Element { position: position as usize, problem: self.problem }),
        };
        self.outcome.get_or_init(read).clone()
    }
}

impl Storage {
    fn acquire(gpu: &Gpu, bytes: u64, used_before: u64) -> Result<Arc<Self>> {
        gpu.shared.health()?;
        let (buffer, last_batch) = pool::acquire(&gpu.shared, bytes, used_before)?;
        Ok(Arc::new(Self { gpu: gpu.clone(), buffer, bytes, last_batch: last_batch.into(), doubts: Mutex::default() }))
    }

    /// Holds whatever its last user left. Only for work that writes all of it.
    pub fn stale(gpu: &Gpu, bytes: u64) -> Result<Arc<Self>> {
        const NAN: u32 = 0x7fc0_dead;
        if gpu.shared.profile.poisons_outputs && bytes <= gpu.info().max_tensor_bytes {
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

    pub fn write(&self, contents: &[u8]) -> Result<()> {
        lock(&self.gpu.shared.batch).upload(&self.gpu.shared, self, contents)?;
        self.forget_doubts_if_covered(contents.len() as u64);
        Ok(())
    }

    pub fn last_batch(&self) -> u64 {
        self.last_batch.load(Ordering::Relaxed)
    }

    /// Only call this with the batch locked.
    pub fn mark_used(&self, batch: u64) {
        self.last_batch.store(batch, Ordering::Relaxed);
    }

    pub fn forget_doubts_if_covered(&self, overwritten_bytes: u64) {
        if overwritten_bytes == self.bytes {
            lock(&self.doubts).clear();
        }
    }

    pub fn inherit_doubts(&self, source: &Self) {
        let inherited = lock(&source.doubts).clone();
        inherited.into_iter().for_each(|doubt| self.add_doubt(doubt));
    }

    pub fn add_doubt(&self, doubt: Arc<Doubt>) {
        let mut doubts = lock(&self.doubts);
        if !matches!(doubt.outcome.get(), Some(Ok(()))) && !doubts.iter().any(|held| Arc::ptr_eq(held, &doubt)) {
            doubts.push(doubt);
        }
        if doubts.len() > MAX_DOUBTS {
            *doubts = doubts.iter().find(|doubt| doubt.settle().is_err()).cloned().into_iter().collect();
        }
    }

    pub fn settle_doubts(&self) -> Result<()> {
        let doubts = lock(&self.doubts).clone();
        doubts.iter().try_for_each(|doubt| doubt.settle())
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        lock(&self.gpu.shared.pool).put(self.buffer.clone(), self.last_batch());
    }
}

/// The leading bytes of a storage, whatever their type.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub(crate) storage: &'a Storage,
    pub(crate) bytes: u64,
}
