//! What an upload carries, and how it gets into wgpu's staging memory.

use crate::device::for_each_in_parallel;
use wgpu::WriteOnly;

/// A thread takes this much of a copy at a time. Less is not worth starting one for.
pub const BYTES_PER_THREAD: usize = 1 << 20;
/// A plain copy is bound by memory, so more threads than this only cost the time to start them.
const COPYING_THREADS: usize = 6;
/// Contents are computed into a block of this many words, which stays in the cache. Staging memory
/// may lie across the bus, where only long runs of stores are fast.
const BLOCK_WORDS: usize = 2_048;

/// Fills its second argument with the bytes that start at the offset in its first. Both are aligned
/// for any element.
pub type Fill<'a> = &'a (dyn Fn(usize, &mut [u8]) + Sync);

/// Bytes on the host, or the way to compute them.
#[derive(Clone, Copy)]
pub enum Contents<'a> {
    Bytes(&'a [u8]),
    Computed {
        fill: Fill<'a>,
        offset: usize,
        bytes: usize,
    },
}

impl Contents<'_> {
    pub fn bytes(&self) -> usize {
        match *self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Computed { bytes, .. } => bytes,
        }
    }

    /// Writes all of it, on this thread, to the start of `target`.
    pub fn copy_to_start_of(&self, target: &mut [u8]) {
        let target = &mut target[..self.bytes()];
        match *self {
            Self::Bytes(bytes) => target.copy_from_slice(bytes),
            Self::Computed { fill, offset, .. } => fill(offset, target),
        }
    }

    /// Removes and returns its first `most` bytes, or all that are left.
    pub fn take_front(&mut self, most: usize) -> Self {
        let taken = most.min(self.bytes());
        match self {
            Self::Bytes(bytes) => {
                let (front, rest) = bytes.split_at(taken);
                *bytes = rest;
                Self::Bytes(front)
            }
            Self::Computed {
                fill,
                offset,
                bytes,
            } => {
                let front = Self::Computed {
                    fill: *fill,
                    offset: *offset,
                    bytes: taken,
                };
                *offset += taken;
                *bytes -= taken;
                front
            }
        }
    }

    /// Writes it to `target`, which has its size, on as many threads as pay.
    pub(super) fn write_in_parallel(mut self, mut target: WriteOnly<'_, [u8]>) {
        let part_bytes = match self {
            Self::Bytes(bytes) => {
                BYTES_PER_THREAD
                    * bytes
                        .len()
                        .div_ceil(COPYING_THREADS * BYTES_PER_THREAD)
                        .max(1)
            }
            Self::Computed { .. } => BYTES_PER_THREAD,
        };
        let part_count = self.bytes().div_ceil(part_bytes);
        let parts = (0..part_count).map(|_| {
            let part = self.take_front(part_bytes);
            (part, target.split_off(..part.bytes()))
        });
        for_each_in_parallel(parts, |(part, target)| {
            part.write(target.expect("the target is as long as the contents"));
        });
    }

    fn write(self, mut target: WriteOnly<'_, [u8]>) {
        match self {
            Self::Bytes(bytes) => target.copy_from_slice(bytes),
            Self::Computed {
                fill,
                offset,
                bytes,
            } => {
                let mut words = [0u64; BLOCK_WORDS];
                let block: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
                for start in (0..bytes).step_by(block.len()) {
                    let end = bytes.min(start + block.len());
                    let filled = &mut block[..end - start];
                    fill(offset + start, filled);
                    target.slice(start..end).copy_from_slice(filled);
                }
            }
        }
    }
}
