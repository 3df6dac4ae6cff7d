//! The arguments of a dispatch, and the part of them that a proof rests on.

use super::Program;
use crate::{Error, Result};
use naga::{Scalar, ScalarKind};
use smallvec::SmallVec;
use wgsure_check::Launch;
use wgsure_check::internal::Binding;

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
}

/// What is bound to each variable of a program. It has room for any built-in kernel's.
pub type Arguments<B> = SmallVec<[Bound<B>; 12]>;

impl<B> Bound<B> {
    /// Returns the buffer, if it is one.
    pub fn buffer(&self) -> Option<&B> {
        match self {
            Self::Buffer(buffer) => Some(buffer),
            Self::Values { .. } => None,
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

/// All that a proof rests on, besides what its [`Program`] fixes. The checker's launch is built
/// from this alone, so a cached verdict cannot rest on anything that the key leaves out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LaunchKey {
    pub(super) workgroups: [u32; 3],
    /// One for each of the program's bindings.
    buffers: SmallVec<[BufferKey; 12]>,
    /// The integers that the runtime uploads.
    values: SmallVec<[FieldValue; 32]>,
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
    workgroups: [u32; 3],
    arguments: &[Bound<B>],
) -> Result<LaunchKey> {
    let mut key = LaunchKey {
        workgroups,
        buffers: SmallVec::new(),
        values: SmallVec::new(),
    };
    for (number, (binding, argument)) in program.bindings.iter().zip(arguments).enumerate() {
        let mut buffer_key = BufferKey {
            length: 0,
            first_alias: number as u32,
        };
        match argument {
            // An empty tensor is an array of length 0, and fits anything if no workgroup runs.
            Bound::Buffer(buffer)
                if buffer.bytes() == 0 && (binding.fixed_bytes == 0 || workgroups.contains(&0)) => {
            }
            Bound::Buffer(buffer) => {
                buffer_key.length = array_length(binding, buffer.bytes())?;
                if let Some(earlier) = first_overlap(&arguments[..number], buffer) {
                    buffer_key.first_alias = earlier as u32;
                }
            }
            Bound::Values { words, withheld } => key.add_integers(number, binding, words, withheld),
        }
        key.buffers.push(buffer_key);
    }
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
        Bound::Values { .. } => false,
    })
}

impl LaunchKey {
    #[inline]
    fn add_integers(&mut self, number: usize, binding: &Binding, words: &[u32], withheld: &[u16]) {
        for (index, field) in binding.fields.iter().enumerate() {
            // Floats stay unknown, so that a new `alpha` is not a new proof.
            if field.scalar.kind != ScalarKind::Float && !withheld.contains(&(index as u16)) {
                self.values
                    .push(FieldValue::new(number, index, words[field.word]));
            }
        }
    }

    /// Tells `launch` all that the key holds. `bindings` are those of the key's program.
    pub(super) fn describe(&self, bindings: &[Binding], mut launch: Launch) -> Launch {
        launch = launch.workgroups(self.workgroups);
        for (number, (binding, buffer)) in bindings.iter().zip(&self.buffers).enumerate() {
            if binding.stride.is_some() {
                launch = launch.len(&binding.name, buffer.length);
            }
            let first_alias = buffer.first_alias as usize;
            if first_alias != number {
                launch = launch.aliased(&bindings[first_alias].name, &binding.name);
            }
        }
        let mut path = String::new();
        for value in &self.values {
            let binding = &bindings[value.binding()];
            let field = &binding.fields[value.field()];
            let number = if field.scalar == Scalar::I32 {
                f64::from(value.bits().cast_signed())
            } else {
                f64::from(value.bits())
            };
            path.clone_from(&binding.name);
            path.push_str(&field.path);
            launch = launch.set(&path, number);
        }
        launch
    }
}
