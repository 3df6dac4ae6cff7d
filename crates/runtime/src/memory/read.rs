//! Reading an allocation back to the host.

use super::allocation::Allocation;
use super::layer::Memory;
use crate::device::BufferRange;
use crate::{Error, Result};
use bytemuck::Pod;
use std::ops::Deref;

/// Larger tensors come back in parts, so that no second copy of the whole is needed.
const MAX_DOWNLOAD_BYTES: u64 = 64 << 20;

impl<M: Deref<Target = Memory>> Allocation<M> {
    /// Returns its first `bytes`, or the first of their deferred errors that fails.
    pub async fn read<T: Pod>(&self, bytes: u64) -> Result<Vec<T>> {
        let Self { storage, memory } = self;
        if storage.is_lent() {
            memory.queue().finish().await?;
        }
        memory.device().require_healthy()?;
        memory.require_returned(storage)?;
        memory.require_ready(storage)?;
        let Some(ledger) = storage.ledger_if_any() else {
            return self.download(bytes).await;
        };
        let range = storage.prefix(bytes);
        let mut errors = Vec::new();
        ledger.collect_errors(&range, &mut errors);
        // The download goes first, since its submission settles the errors of the open batch.
        let values = self.download(bytes).await?;
        ledger.report(memory.queue(), &range, &errors).await?;
        Ok(values)
    }

    async fn download<T: Pod>(&self, bytes: u64) -> Result<Vec<T>> {
        let mut values = Vec::new();
        if values
            .try_reserve_exact(bytes as usize / size_of::<T>())
            .is_err()
        {
            return Err(Error::out_of_memory(bytes));
        }
        for start in (0..bytes).step_by(MAX_DOWNLOAD_BYTES as usize) {
            let part = start..bytes.min(start + MAX_DOWNLOAD_BYTES);
            let sources = self
                .storage
                .buffer_ranges(part)
                .map(BufferRange::cloned)
                .collect();
            self.memory.queue().download(sources, &mut values).await?;
        }
        Ok(values)
    }
}
