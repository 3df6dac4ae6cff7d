//! The arguments of a dispatch, and the part of them that a proof rests on.

use super::{Described, Program};
use crate::{Error, Result};
use naga::{ImageDimension, Scalar, ScalarKind};
use smallvec::SmallVec;
use wgsure_check::internal::{Binding, BindingSpace, Handle};

/// The contents of a uniform or of the immediates.
pub type Words = SmallVec<[u32; 14]>;

/// The numbers of the fields of a uniform that the checker is not told.
pub type Withheld = SmallVec<[u16; 8]>;

/// What is bound to one variable. `B` is a buffer, or a placeholder where there is no GPU.
#[derive(Clone)]
pub enum Bound<B> {
    /// Memory on the device, of which the checker knows only the size.
    Buffer(B),
    /// Values that are uploaded with the dispatch. The checker is told the integers among them.
    Values {
        /// The values.
        words: Words,
        /// The fields that are left out of what the checker is told.
        withheld: Withheld,
    },
    /// A texture or a sampler, which is given beside the arguments.
    Handle,
}

/// What is bound to each variable of a program. It has room for any built-in kernel's.
pub type Arguments<B> = SmallVec<[Bound<B>; 12]>;

impl<B> Bound<B> {
    /// Returns the buffer, if it is one.
    pub fn buffer(&self) -> Option<&B> {
        match self {
            Self::Buffer(buffer) => Some(buffer),
            Self::Values { .. } | Self::Handle => None,
        }
    }

    /// Returns the same values, or else the buffer that `buffer` gives.
    pub fn with_buffer<C>(&self, buffer: impl FnOnce() -> C) -> Bound<C> {
        match self {
            Self::Buffer(_) => Bound::Buffer(buffer()),
            Self::Values { words, withheld } => Bound::Values {
                words: words.clone(),
                withheld: withheld.clone(),
            },
            Self::Handle => Bound::Handle,
        }
    }
}

/// What the checker needs to know of a buffer.
pub trait Extent {
    /// Returns its size.
    fn bytes(&self) -> u64;
    /// Tells whether the two may share bytes.
    fn overlaps(&self, other: &Self) -> bool;
}

/// Returns the size of `binding` with one element in its array, since wgpu binds nothing smaller.
#[inline]
pub fn least_bytes(binding: &Binding) -> u64 {
    u64::from(binding.fixed_bytes) + u64::from(binding.stride.unwrap_or(0))
}

/// The workgroups of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Counts {
    /// These.
    Exactly([u32; 3]),
    /// Any number up to these along each axis, as an indirect dispatch may have.
    UpTo([u32; 3]),
}

impl Counts {
    /// Returns the greatest number along each axis.
    pub fn most(self) -> [u32; 3] {
        let (Self::Exactly(counts) | Self::UpTo(counts)) = self;
        counts
    }
}

/// The size of what a shader sees of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureSize {
    /// The width, the height, and the depth or the layers, of its first level.
    pub sides: [u32; 3],
    /// The number of mip levels.
    pub levels: u32,
    /// The samples of each texel.
    pub samples: u32,
}

/// All that a proof rests on, besides what its [`Program`] fixes. The checker's launch is built
/// from this alone, so a cached verdict cannot rest on anything that the key leaves out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LaunchKey {
    counts: Counts,
    /// One for each of the program's bindings.
    buffers: SmallVec<[BufferKey; 12]>,
    /// The integers that are known, in the order of the bindings and their fields.
    values: SmallVec<[FieldValue; 32]>,
    /// The textures whose sizes are known, each with the number of its binding.
    textures: Vec<(usize, TextureSize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct BufferKey {
    /// The length of the binding's runtime-sized array, or 0 if it has none.
    length: u32,
    /// The first binding that shares memory with this one, which is mostly this one itself.
    first_alias: u32,
}

/// A binding, one of its fields and that field's bits. They share one word, since each call hashes
/// and compares them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct FieldValue(u64);

impl FieldValue {
    fn new(binding: usize, field: usize, bits: u32) -> Self {
        Self(u64::from(binding as u16) << 48 | u64::from(field as u16) << 32 | u64::from(bits))
    }

    fn binding(self) -> usize {
        usize::from((self.0 >> 48) as u16)
    }

    fn field(self) -> usize {
        usize::from((self.0 >> 32) as u16)
    }

    fn bits(self) -> u32 {
        self.0 as u32
    }
}

/// Returns the key of a launch. `arguments` are in the order of the program's bindings.
#[inline]
pub fn launch_key<B: Extent>(
    program: &Program,
    counts: Counts,
    arguments: &[Bound<B>],
) -> Result<LaunchKey> {
    let mut key = LaunchKey::new(counts);
    key.add_arguments(program, arguments)?;
    Ok(key)
}

/// Returns how many elements of the runtime-sized array of `binding` fit in `bytes`.
#[inline]
pub fn array_length(binding: &Binding, bytes: u64) -> Result<u32> {
    let least = least_bytes(binding);
    if bytes < least {
        return Err(Error::Binding(format!(
            "`{}` needs at least {least} bytes, but its tensor has {bytes}",
            binding.name
        )));
    }
    let Some(stride) = binding.stride else {
        return Ok(0);
    };
    Ok(((bytes - u64::from(binding.fixed_bytes)) / u64::from(stride)) as u32)
}

fn first_overlap<B: Extent>(arguments: &[Bound<B>], buffer: &B) -> Option<usize> {
    arguments.iter().position(|argument| match argument {
        Bound::Buffer(other) => other.overlaps(buffer) && other.bytes() > 0,
        Bound::Values { .. } | Bound::Handle => false,
    })
}

impl LaunchKey {
    /// Starts a key. Each of the program's bindings must then be added, in order.
    #[inline]
    pub fn new(counts: Counts) -> Self {
        Self {
            counts,
            buffers: SmallVec::new(),
            values: SmallVec::new(),
            textures: Vec::new(),
        }
    }

    /// Returns the workgroups.
    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// Adds all the bindings of `program`, in whose order the `arguments` are.
    #[inline]
    pub fn add_arguments<B: Extent>(
        &mut self,
        program: &Program,
        arguments: &[Bound<B>],
    ) -> Result<()> {
        for (number, (binding, argument)) in program.bindings.iter().zip(arguments).enumerate() {
            match argument {
                // An empty tensor is an array of length 0, and fits anything if no workgroup runs.
                Bound::Buffer(buffer)
                    if buffer.bytes() == 0
                        && (binding.fixed_bytes == 0 || self.counts.most().contains(&0)) =>
                {
                    self.add_binding(0, None)
                }
                Bound::Buffer(buffer) => {
                    let length = array_length(binding, buffer.bytes())?;
                    self.add_binding(length, first_overlap(&arguments[..number], buffer));
                }
                Bound::Values { words, withheld } => {
                    self.add_binding(0, None);
                    self.add_integers(binding, |field, word| {
                        (!withheld.contains(&(field as u16))).then(|| words[word])
                    });
                }
                Bound::Handle => self.add_binding(0, None),
            }
        }
        Ok(())
    }

    /// Adds the next binding, with the length of its runtime-sized array and the number of an earlier
    /// binding that shares its memory.
    #[inline]
    pub fn add_binding(&mut self, length: u32, alias: Option<usize>) {
        let first_alias = alias.unwrap_or(self.buffers.len()) as u32;
        self.buffers.push(BufferKey {
            length,
            first_alias,
        });
    }

    /// Adds the integers of `binding`, which was added last. `bits` is given the number of a field and
    /// its offset in words, and returns `None` for one that is unknown.
    #[inline]
    pub fn add_integers(
        &mut self,
        binding: &Binding,
        mut bits: impl FnMut(usize, usize) -> Option<u32>,
    ) {
        let number = self.buffers.len() - 1;
        for (index, field) in binding.fields.iter().enumerate() {
            // Floats stay unknown, so that a new `alpha` is not a new proof.
            if field.scalar.kind != ScalarKind::Float
                && let Some(bits) = bits(index, field.word)
            {
                self.values.push(FieldValue::new(number, index, bits));
            }
        }
    }

    /// Gives the size of the texture at the binding of this number.
    pub fn add_texture(&mut self, number: usize, size: TextureSize) {
        self.textures.push((number, size));
    }

    /// Returns the key that leaves every integer unknown.
    pub(super) fn without_integers(&self) -> Self {
        Self {
            counts: self.counts,
            buffers: self.buffers.clone(),
            values: SmallVec::new(),
            textures: self.textures.clone(),
        }
    }

    /// Leaves unknown each integer that `other` does not have the same value for.
    pub(super) fn keep_common_integers(&mut self, other: &Self) {
        self.values.retain(|value| other.has(*value));
    }

    /// Tells whether `other` has every integer that this key has.
    pub(super) fn has_only_integers_of(&self, other: &Self) -> bool {
        self.values.iter().all(|&value| other.has(value))
    }

    fn has(&self, value: FieldValue) -> bool {
        self.values
            .binary_search_by_key(&value.0, |known| known.0)
            .is_ok()
    }

    /// Returns all that the key holds, by name. `bindings` are those of the key's program.
    pub fn described(&self, bindings: &[Binding]) -> Described {
        let mut described = Described::new(self.counts);
        for (number, (binding, buffer)) in bindings.iter().zip(&self.buffers).enumerate() {
            if binding.stride.is_some() && binding.space != BindingSpace::Other {
                described
                    .lengths
                    .push((binding.name.clone(), buffer.length));
            }
            let first_alias = buffer.first_alias as usize;
            if first_alias != number {
                described
                    .aliases
                    .push((bindings[first_alias].name.clone(), binding.name.clone()));
            }
        }
        for value in &self.values {
            let binding = &bindings[value.binding()];
            let field = &binding.fields[value.field()];
            let number = if field.scalar == Scalar::I32 {
                value.bits().cast_signed().into()
            } else {
                value.bits().into()
            };
            described
                .values
                .push(([&*binding.name, &field.path].concat(), number));
        }
        for &(number, size) in &self.textures {
            describe_texture(&bindings[number], size, &mut described.values);
        }
        described
    }
}

/// Appends each part of `size` that the type of `binding` has.
fn describe_texture(binding: &Binding, size: TextureSize, values: &mut Vec<(String, i64)>) {
    let Some(Handle::Texture {
        dimension,
        is_array,
        class,
        ..
    }) = binding.handle
    else {
        return;
    };
    let mut add =
        |part: &str, value: u32| values.push((format!("{}.{part}", binding.name), value.into()));
    let [width, height, depth] = size.sides;
    add("width", width);
    if dimension != ImageDimension::D1 {
        add("height", height);
    }
    match dimension {
        // A shader counts the cubes of an array, each of six layers.
        ImageDimension::Cube if is_array => add("layers", depth / 6),
        ImageDimension::D3 => add("depth", depth),
        _ if is_array => add("layers", depth),
        _ => {}
    }
    if class.is_mipmapped() {
        add("levels", size.levels);
    }
    if class.is_multisampled() {
        add("samples", size.samples);
    }
}
