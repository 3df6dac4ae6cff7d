use crate::program::{LaunchKey, Program, Value};
use crate::{Error, Result};
use smallvec::SmallVec;
use wgpu::naga::ScalarKind;
use wgsure_check::internal::Binding;

pub type Words = SmallVec<[u32; 14]>;

/// What is bound to one variable. `B` is a buffer, or a stand-in where there is no GPU.
#[derive(Clone)]
pub enum Bound<B> {
    Buffer(B),
    /// Uploaded with the dispatch. The checker is told the integers, except for the fields whose
    /// bit is set in `withheld`.
    Values {
        words: Words,
        withheld: u64,
    },
}

impl<B> Bound<B> {
    pub fn buffer(&self) -> Option<&B> {
        if let Self::Buffer(buffer) = self {
            Some(buffer)
        } else {
            None
        }
    }

    /// The same, with another buffer if it has one.
    pub fn with_buffer<C>(&self, buffer: impl FnOnce() -> C) -> Bound<C> {
        match self {
            Self::Buffer(_) => Bound::Buffer(buffer()),
            Self::Values { words, withheld } => Bound::Values {
                words: words.clone(),
                withheld: *withheld,
            },
        }
    }
}

pub type Arguments<B> = Vec<Bound<B>>;

/// What the checker needs to know of a buffer.
pub trait Extent {
    fn bytes(&self) -> u64;
    fn overlaps(&self, other: &Self) -> bool;
}

/// One element, since wgpu binds nothing smaller.
pub fn least_bytes(binding: &Binding) -> u64 {
    u64::from(binding.fixed_bytes) + u64::from(binding.stride.unwrap_or(0))
}

/// `arguments` are in the order of the program's bindings.
pub fn launch_key<B: Extent>(
    program: &Program,
    workgroups: [u32; 3],
    arguments: &[Bound<B>],
) -> Result<LaunchKey> {
    let mut key = LaunchKey {
        workgroups,
        buffers: Vec::with_capacity(arguments.len()),
        values: Vec::with_capacity(32),
    };
    for (at, (binding, argument)) in program.bindings.iter().zip(arguments).enumerate() {
        match argument {
            Bound::Buffer(buffer) => {
                let (fixed, stride) = (
                    u64::from(binding.fixed_bytes),
                    binding.stride.map(u64::from),
                );
                let (name, bytes, least) = (&binding.name, buffer.bytes(), least_bytes(binding));
                // An empty tensor is an array of length 0, and fits anything if no workgroup runs.
                if bytes == 0 && (fixed == 0 || workgroups.contains(&0)) {
                    key.buffers.push((0, at as u32));
                    continue;
                }
                if bytes < least {
                    return Err(Error::Binding(format!(
                        "`{name}` needs at least {least} bytes, but its tensor has {bytes}"
                    )));
                }
                let is_shared = |other: &B| other.bytes() > 0 && other.overlaps(buffer);
                let first = arguments[..at]
                    .iter()
                    .position(|other| other.buffer().is_some_and(is_shared));
                key.buffers.push((
                    stride.map_or(0, |stride| (bytes - fixed) / stride) as u32,
                    first.unwrap_or(at) as u32,
                ));
            }
            Bound::Values { words, withheld } => {
                let words = &words[..];
                key.buffers.push((0, at as u32));
                for (index, field) in binding.fields.iter().enumerate() {
                    // Floats stay unknown, so that a new `alpha` is not a new proof.
                    if field.scalar.kind != ScalarKind::Float
                        && (index >= 64 || withheld >> index & 1 == 0)
                    {
                        key.values.push(Value::new(at, index, words[field.word]));
                    }
                }
            }
        }
    }
    Ok(key)
}
