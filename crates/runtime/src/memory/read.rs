//! Reading an allocation back to the host.

use super::allocation::Allocation;
use super::layer::Memory;
use crate::device::BufferRange;
use crate::queue::PIECE_BYTES;
use crate::{Error, Result};
use bytemuck::Pod;
use std::ops::Deref;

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
        // A long run of zeros is fresh pages, which nothing touches before the copy does.
        let Ok(mut values) = bytemuck::try_zeroed_vec::<T>(bytes as usize / size_of::<T>()) else {
            return Err(Error::out_of_memory(bytes));
        };
        let queue = self.memory.queue();
        let mut previous = None;
        let mut start = 0;
        for piece in bytemuck::cast_slice_mut::<T, u8>(&mut values).chunks_mut(PIECE_BYTES) {
            let end = start + piece.len() as u64;
            let sources = self.storage.buffer_ranges(start..end);
            let pending = queue.start_download(sources.map(BufferRange::cloned).collect())?;
            // The GPU copies this piece while the host takes the one before it.
            if let Some((pending, piece)) = previous.replace((pending, piece)) {
                queue.finish_download(pending, piece).await?;
            }
            start = end;
        }
        if let Some((pending, piece)) = previous {
            queue.finish_download(pending, piece).await?;
        }
        Ok(values)
    }
}
