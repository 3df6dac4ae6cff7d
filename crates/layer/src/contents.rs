//! What the host knows of the words of a buffer, as of the last write or submission.
//!
//! A word is known only if the host wrote it, cleared it or copied it from a known word, and nothing
//! that the GPU ran may have written it since. It is always safe to forget one.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard};
use wgsure_plan::{WORD_BYTES, lock};

const PAGE_WORDS: u64 = u64::BITS as u64;
/// Of a write that is too long to keep, this much of the start is kept, where counts and sizes lie.
const HEADER_BYTES: u64 = 1 << 10;
/// A buffer keeps this many times its longest write, and then starts afresh.
const WRITES_KEPT: u64 = 4;

/// What a buffer is for, which decides how much of it is worth keeping.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// It may hold the uniforms of a whole scene.
    Uniforms,
    /// A dispatch can read it, or a copy of it, but it may well hold bulk data.
    Mixed,
    /// No dispatch can see its words.
    Drawing,
}

pub struct Contents {
    size: u64,
    /// The longest write that is kept whole.
    longest_write: u64,
    words: Mutex<Words>,
}

pub struct Words {
    pages: BTreeMap<u64, Page>,
    /// Whether the words outside the pages are zero, as in a new buffer, rather than unknown.
    is_rest_zero: bool,
}

struct Page {
    words: Box<[u32; PAGE_WORDS as usize]>,
    /// It has a bit for each word.
    known: u64,
}

impl Words {
    /// Returns the word at this byte offset.
    pub fn at(&self, offset: u64) -> Option<u32> {
        let index = offset / WORD_BYTES;
        let Some(page) = self.pages.get(&(index / PAGE_WORDS)) else {
            return self.is_rest_zero.then_some(0);
        };
        let slot = index % PAGE_WORDS;
        (page.known >> slot & 1 == 1).then(|| page.words[slot as usize])
    }

    fn store(&mut self, offset: u64, words: impl IntoIterator<Item = Option<u32>>) {
        let mut words = words.into_iter().peekable();
        let mut index = offset / WORD_BYTES;
        while words.peek().is_some() {
            let page = self
                .pages
                .entry(index / PAGE_WORDS)
                .or_insert_with(|| Page {
                    words: Box::new([0; PAGE_WORDS as usize]),
                    known: if self.is_rest_zero { u64::MAX } else { 0 },
                });
            for (slot, word) in (index % PAGE_WORDS..PAGE_WORDS).zip(&mut words) {
                page.words[slot as usize] = word.unwrap_or(0);
                page.known = page.known & !(1 << slot) | u64::from(word.is_some()) << slot;
                index += 1;
            }
        }
    }

    fn forget(&mut self, bytes: Range<u64>) {
        let words = bytes.start / WORD_BYTES..bytes.end.div_ceil(WORD_BYTES);
        if words.is_empty() {
            return;
        }
        self.is_rest_zero = false;
        let numbers = words.start / PAGE_WORDS..words.end.div_ceil(PAGE_WORDS);
        let emptied = self.pages.extract_if(numbers, |number, page| {
            let slots_below = |index: u64| {
                let count = index.saturating_sub(number * PAGE_WORDS).min(PAGE_WORDS);
                u64::MAX.unbounded_shr((PAGE_WORDS - count) as u32)
            };
            page.known &= slots_below(words.start) | !slots_below(words.end);
            page.known == 0
        });
        emptied.for_each(drop);
    }
}

impl Contents {
    /// Returns the contents of a buffer that has just been created.
    pub fn zeroed(size: u64, purpose: Purpose) -> Self {
        Self {
            size,
            longest_write: match purpose {
                Purpose::Uniforms => 4 << 20,
                Purpose::Mixed => 64 << 10,
                Purpose::Drawing => 0,
            },
            words: Mutex::new(Words {
                pages: BTreeMap::new(),
                is_rest_zero: true,
            }),
        }
    }

    /// Returns the contents of a buffer whose writes the layer does not see.
    pub fn unseen(size: u64) -> Self {
        let contents = Self::zeroed(size, Purpose::Drawing);
        contents.forget(0..size);
        contents
    }

    pub fn words(&self) -> MutexGuard<'_, Words> {
        lock(&self.words)
    }

    /// Returns `bytes` from `offset` on, or all the rest, as far as they lie in the buffer.
    pub fn range(&self, offset: u64, bytes: Option<u64>) -> Range<u64> {
        let end = offset.saturating_add(bytes.unwrap_or(u64::MAX));
        offset.min(self.size)..end.min(self.size)
    }

    /// Returns how much of the start of a write of `bytes` is kept.
    pub fn kept_of(&self, bytes: u64) -> u64 {
        if bytes <= self.longest_write {
            bytes
        } else {
            HEADER_BYTES.min(self.longest_write)
        }
    }

    pub fn forget(&self, bytes: Range<u64>) {
        self.words().forget(bytes);
    }

    /// Notes a write to `bytes`. `start` must hold as much of it as is [kept](Self::kept_of).
    pub fn write(&self, bytes: Range<u64>, start: &[u8]) {
        let (words, _) = start.as_chunks();
        self.replace(
            bytes,
            words.iter().map(|&word| Some(u32::from_le_bytes(word))),
        );
    }

    pub fn clear(&self, bytes: Range<u64>) {
        self.replace(bytes, std::iter::repeat(Some(0)));
    }

    /// Notes a copy to `bytes` of what `source` holds from `offset` on.
    pub fn copy(&self, bytes: Range<u64>, source: &Self, offset: u64) {
        let from = source.range(offset, Some(self.kept_of(bytes.end - bytes.start)));
        let known = source.words();
        if known.pages.is_empty() && !known.is_rest_zero {
            drop(known);
            return self.forget(bytes);
        }
        let words = Vec::from_iter(from.step_by(WORD_BYTES as usize).map(|at| known.at(at)));
        drop(known);
        self.replace(bytes, words.into_iter().chain(std::iter::repeat(None)));
    }

    fn replace(&self, bytes: Range<u64>, new: impl Iterator<Item = Option<u32>>) {
        let kept = self.kept_of(bytes.end - bytes.start);
        let mut words = self.words();
        if words.pages.len() as u64 * PAGE_WORDS * WORD_BYTES > WRITES_KEPT * self.longest_write {
            words.forget(0..self.size);
        }
        words.forget(bytes.start + kept..bytes.end);
        words.store(bytes.start, new.take((kept / WORD_BYTES) as usize));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Random writes, copies, clears and losses are made on a buffer and on a plain model of it.
    #[test]
    fn a_word_that_is_known_is_never_stale() {
        const WORDS: u64 = 100_000;
        let mut rng = fastrand::Rng::with_seed(16);
        let buffers = [(); 2].map(|()| Contents::zeroed(WORDS * WORD_BYTES, Purpose::Mixed));
        let mut models = [(); 2].map(|()| vec![Some(0u32); WORDS as usize]);
        for _ in 0..300 {
            let target = rng.usize(..2);
            let longest = [3, 200, 30_000][rng.usize(..3)];
            let count = rng.u64(1..=longest);
            let [to, from] = [(); 2].map(|()| rng.u64(..=WORDS - count));
            let bytes = to * WORD_BYTES..(to + count) * WORD_BYTES;
            let new = match rng.u8(..4) {
                0 => {
                    let words = Vec::from_iter((0..count).map(|_| rng.u32(..)));
                    buffers[target].write(bytes, bytemuck::cast_slice(&words));
                    assert_eq!(buffers[target].words().at(to * WORD_BYTES), Some(words[0]));
                    words.into_iter().map(Some).collect()
                }
                1 => {
                    buffers[target].clear(bytes);
                    vec![Some(0); count as usize]
                }
                2 => {
                    buffers[target].copy(bytes, &buffers[1 - target], from * WORD_BYTES);
                    models[1 - target][from as usize..][..count as usize].to_vec()
                }
                _ => {
                    buffers[target].forget(bytes);
                    vec![None; count as usize]
                }
            };
            models[target][to as usize..][..count as usize].copy_from_slice(&new);
            let words = buffers[target].words();
            for (index, &expected) in (0..).zip(&models[target]) {
                let known = words.at(index * WORD_BYTES);
                assert!(known.is_none() || known == expected, "word {index}");
            }
        }
    }
}
