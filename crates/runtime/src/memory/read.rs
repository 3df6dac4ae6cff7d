//! Reading an allocation back to the host.

use super::allocation::Allocation;
use super::layer::Memory;
use crate::device::{BufferRange, block_on};
use crate::queue::PIECE_BYTES;
use crate::{Error, Result};
use bytemuck::Pod;
use std::ops::Deref;
use wgsure_plan::WORD_BYTES;

impl<M: Deref<Target = Memory>> Allocation<M> {
    /// Returns its first `bytes`, or the first of their deferred errors that fails.
    pub async fn read<T: Pod>(&self, bytes: u64) -> Result<Vec<T>> {
        let Self { storage, memory } = self;
        if storage.is_lent() {
            memory.queue().finish().await?;
        }
        memory.device().require_healthy()?;
        memory.wait_for_loans(self.region())?;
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

    /// Waits for the word at `offset`, and returns it whatever its deferred errors.
    pub(super) fn read_word(&self, offset: u64) -> Result<u32> {
        let Self { storage, memory } = self;
        memory.wait_for_loans(self.region())?;
        memory.require_ready(storage)?;
        let sources = storage.buffer_ranges(offset..offset + WORD_BYTES);
        let sources = sources.map(BufferRange::cloned).collect();
        let mut word = [0; 4];
        block_on(memory.queue().download(sources, &mut word))?;
        Ok(u32::from_ne_bytes(word))
    }

    async fn download<T: Pod>(&self, bytes: u64) -> Result<Vec<T>> {
        let len = bytes as usize / size_of::<T>();
        let bytes = bytes.next_multiple_of(WORD_BYTES);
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
        values.truncate(len);
        Ok(values)
    }
}
