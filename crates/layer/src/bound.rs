//! What is bound when a dispatch runs, and the launch that the checker is told of it.

use crate::contents::Contents;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;
use wgsure_check::internal::{Binding, BindingSpace};
use wgsure_plan::admission::{Counts, LaunchKey, TextureSize, array_length};
use wgsure_plan::{WORD_BYTES, overlap};

/// Some bytes of a buffer.
#[derive(Clone)]
pub struct Span {
    pub contents: Arc<Contents>,
    pub bytes: Range<u64>,
}

impl Span {
    pub fn new(contents: &Arc<Contents>, offset: u64, bytes: Option<u64>) -> Self {
        Self {
            contents: contents.clone(),
            bytes: contents.range(offset, bytes),
        }
    }

    pub fn forget(&self) {
        self.contents.forget(self.bytes.clone());
    }
}

/// A part of a texture.
#[derive(Clone)]
pub struct View {
    /// It tells the texture from all others.
    pub texture: u64,
    pub levels: Range<u32>,
    pub layers: Range<u32>,
    pub size: TextureSize,
}

/// The contents of a bind group.
#[derive(Default)]
pub struct Group {
    /// Each has its binding number. A sampler, an array of bindings and the like have no entry.
    pub entries: Vec<(u32, Entry)>,
    /// All that a shader could write through the group, at any dynamic offsets.
    pub writable: Vec<Span>,
    /// How many dynamic offsets it is known to take.
    pub dynamic_offsets: usize,
}

pub enum Entry {
    Buffer {
        span: Span,
        /// The position of its dynamic offset among the group's.
        dynamic: Option<usize>,
    },
    Texture(View),
}

impl Group {
    pub fn forget_writable(&self) {
        self.writable.iter().for_each(Span::forget);
    }
}

/// A bind group with its dynamic offsets.
pub type SetGroup<'a> = (&'a Group, &'a [u32]);

/// What a compute pass has set so far.
#[derive(Default)]
pub struct Bound<'a> {
    pub groups: SmallVec<[Option<SetGroup<'a>>; 4]>,
    pub immediates: SmallVec<[Option<u32>; 32]>,
}

/// What one variable reaches in a dispatch.
enum Reach<'a> {
    Buffer(&'a Contents, Range<u64>),
    Texture(&'a View),
    Other,
}

impl Reach<'_> {
    fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Buffer(contents, bytes), Self::Buffer(other, other_bytes)) => {
                std::ptr::eq(*contents, *other) && overlap(bytes, other_bytes)
            }
            (Self::Texture(view), Self::Texture(other)) => {
                view.texture == other.texture
                    && overlap(&view.levels, &other.levels)
                    && overlap(&view.layers, &other.layers)
            }
            _ => false,
        }
    }
}

impl<'a> Bound<'a> {
    fn group(&self, binding: &Binding) -> Option<(&'a Group, &'a [u32])> {
        *self.groups.get(binding.group as usize)?
    }

    /// Returns `None` if wgpu will reject the dispatch, since something is not bound.
    fn reach(&self, binding: &Binding) -> Option<Reach<'a>> {
        if binding.space == BindingSpace::Immediate {
            return Some(Reach::Other);
        }
        let (group, offsets) = self.group(binding)?;
        if offsets.len() != group.dynamic_offsets {
            return None;
        }
        let entry = group
            .entries
            .iter()
            .find(|(number, _)| *number == binding.binding);
        match entry.map(|(_, entry)| entry) {
            Some(Entry::Buffer { span, dynamic }) => {
                let offset = dynamic.map_or(0, |at| u64::from(offsets[at]));
                Some(Reach::Buffer(
                    &span.contents,
                    span.bytes.start + offset..span.bytes.end + offset,
                ))
            }
            Some(Entry::Texture(view)) => Some(Reach::Texture(view)),
            None => (binding.space == BindingSpace::Other).then_some(Reach::Other),
        }
    }

    /// Returns the launch of a kernel with these `bindings`, or `None` if wgpu will reject it.
    pub fn key(&self, bindings: &[Binding], counts: Counts) -> Option<LaunchKey> {
        let mut key = LaunchKey::new(counts);
        let mut reaches = SmallVec::<[Reach; 12]>::new();
        for (number, binding) in bindings.iter().enumerate() {
            let reach = self.reach(binding)?;
            // wgpu lets `read_write` bindings overlap, which is harmless if neither is written.
            let is_alias = |(earlier, other): (&Reach, &Binding)| {
                (binding.is_written || other.is_written) && reach.overlaps(earlier)
            };
            let alias = reaches.iter().zip(bindings).position(is_alias);
            match &reach {
                Reach::Buffer(contents, bytes) => {
                    key.add_binding(array_length(binding, bytes.end - bytes.start).ok()?, alias);
                    if !binding.fields.is_empty() {
                        let words = contents.words();
                        key.add_integers(binding, |_, word| {
                            let offset = bytes.start + word as u64 * WORD_BYTES;
                            words
                                .at(offset)
                                .filter(|_| is_in_elements(binding, word, bytes))
                        });
                    }
                }
                Reach::Texture(view) => {
                    key.add_binding(0, alias);
                    key.add_texture(number, view.size);
                }
                Reach::Other => {
                    key.add_binding(0, None);
                    key.add_integers(binding, |_, word| *self.immediates.get(word)?);
                }
            }
            reaches.push(reach);
        }
        Some(key)
    }

    /// Forgets what a kernel with these `bindings` may write.
    pub fn forget_outputs(&self, bindings: &[Binding]) {
        for binding in bindings.iter().filter(|binding| binding.is_written) {
            match (self.reach(binding), self.group(binding)) {
                (Some(Reach::Buffer(contents, bytes)), _) => contents.forget(bytes),
                (Some(Reach::Other) | None, Some((group, _))) => group.forget_writable(),
                _ => {}
            }
        }
    }

    /// Forgets what any kernel could write.
    pub fn forget_writable(&self) {
        for (group, _) in self.groups.iter().flatten() {
            group.forget_writable();
        }
    }
}

/// Tells whether a word of `binding` lies before the end of the last element that fits in `bytes`.
fn is_in_elements(binding: &Binding, word: usize, bytes: &Range<u64>) -> bool {
    let length = array_length(binding, bytes.end - bytes.start).unwrap_or(0);
    let end =
        u64::from(binding.fixed_bytes) + u64::from(length) * u64::from(binding.stride.unwrap_or(0));
    (word as u64) * WORD_BYTES < end
}
