//! What can be given for a variable, and whether it fits.

use super::layout::HostType;
use super::program::UserProgram;
use super::texture::Texture;
use super::uniform::{Uniform, type_name};
use crate::Error;
use crate::device::Device;
use crate::launch::Object;
use crate::memory::Region;
use wgpu::naga::Scalar;
use wgsure_check::internal::{Binding, BindingSpace, Element, Handle};
use wgsure_plan::admission::Bound;

/// The largest uniform that is taken on any device.
const MAX_UNIFORM_BYTES: u64 = 64 << 10;
const NEEDS_MUT: &str = "is written by the kernel; bind it with `&mut`";

/// `&Tensor<T>`, `&Structs<T>`, `&Texture` or `&wgpu::Sampler`. A variable that the kernel writes
/// takes a `&mut`.
pub trait Bindable<'a>: Sealed<'a> {}

/// No other crate can name this trait, so none can implement [`Bindable`].
pub trait Sealed<'a> {
    fn into_argument(self) -> Given<'a>;
}

/// What the caller has given for a variable.
pub enum Given<'a> {
    Tensor(TensorArgument<'a>),
    /// A value, with its type if that is to be compared field by field.
    Value(Uniform, Option<HostType>),
    Texture(TextureArgument<'a>),
    Sampler(&'a wgpu::Sampler),
}

pub struct TensorArgument<'a> {
    pub(crate) region: Region<'a>,
    pub(crate) scalar: Scalar,
    pub(crate) is_mutable: bool,
    /// Whether its elements are other than the words of `region` in order.
    pub(crate) is_scattered: bool,
    /// The type of its elements, if those are structs.
    pub(crate) structs: Option<HostType>,
}

pub struct TextureArgument<'a> {
    pub(super) texture: &'a Texture,
    is_mutable: bool,
}

impl<'a> Bindable<'a> for &'a Texture {}

impl<'a> Sealed<'a> for &'a Texture {
    fn into_argument(self) -> Given<'a> {
        Given::Texture(TextureArgument {
            texture: self,
            is_mutable: false,
        })
    }
}

impl<'a> Bindable<'a> for &'a mut Texture {}

impl<'a> Sealed<'a> for &'a mut Texture {
    fn into_argument(self) -> Given<'a> {
        Given::Texture(TextureArgument {
            texture: self,
            is_mutable: true,
        })
    }
}

impl<'a> Bindable<'a> for &'a wgpu::Sampler {}

impl<'a> Sealed<'a> for &'a wgpu::Sampler {
    fn into_argument(self) -> Given<'a> {
        Given::Sampler(self)
    }
}

impl<'a> Given<'a> {
    /// Returns it as the counts of an indirect dispatch.
    pub(crate) fn into_counts(self) -> Result<Region<'a>, Error> {
        if let Self::Tensor(tensor) = self
            && tensor.scalar == Scalar::U32
            && !tensor.is_scattered
            && (4..=12).contains(&tensor.region.bytes())
        {
            return Ok(tensor.region);
        }
        let problem = "the counts of an indirect dispatch must be a contiguous tensor of one to \
                       three u32; take a `slice` of a longer one";
        Err(Error::Argument(problem.into()))
    }
}

/// Does what [`fit`] does, for a texture or a sampler.
pub fn fit_handle<'a>(binding: &Binding, given: Option<&Given<'a>>) -> Result<Object<'a>, String> {
    match (binding.handle, given) {
        (_, None) => Err(not_bound(binding, "bind")),
        (Some(Handle::Sampler { .. }), Some(Given::Sampler(sampler))) => {
            Ok(Object::Sampler(sampler))
        }
        (Some(Handle::Sampler { .. }), _) => {
            Err("is a sampler; bind a `wgpu::Sampler` to it".into())
        }
        (Some(handle), Some(Given::Texture(argument))) => {
            if binding.is_written && !argument.is_mutable {
                return Err(NEEDS_MUT.into());
            }
            argument.texture.view_for(handle)
        }
        _ => Err("is a texture; bind one from `Gpu::texture_in` to it".into()),
    }
}

fn not_bound(binding: &Binding, method: &str) -> String {
    format!(
        "is not bound; give it with `.{method}(\"{}\", ..)`",
        binding.name
    )
}

/// Returns what is bound to the variable at `index` among the program's bindings. An error is the
/// rest of a sentence that starts with its name.
pub fn fit<'a>(
    program: &UserProgram,
    index: usize,
    given: Option<&Given<'a>>,
) -> Result<Bound<Region<'a>>, String> {
    let binding = &program.pipelines.program().bindings[index];
    let device = program.memory.device();
    let is_storage = matches!(
        binding.space,
        BindingSpace::ReadOnly | BindingSpace::ReadWrite
    );
    let max_uniform_bytes = device
        .limits()
        .max_uniform_buffer_binding_size
        .min(MAX_UNIFORM_BYTES);
    let size = binding.fixed_bytes;
    if !is_storage && u64::from(size) > max_uniform_bytes {
        return Err(format!(
            "has {size} bytes, too many for a uniform; put it in storage"
        ));
    }
    match given {
        None => Err(not_bound(
            binding,
            if is_storage { "bind" } else { "uniform" },
        )),
        Some(Given::Texture(_) | Given::Sampler(_)) => {
            Err("is a buffer, and takes no texture or sampler".into())
        }
        Some(Given::Value(..)) if is_storage => Err("is in storage; bind a tensor to it".into()),
        Some(Given::Value(value, host)) => {
            match *host {
                Some(host) => program.require_layout(index, host, false)?,
                None => value.require_fit(binding)?,
            }
            Ok(Bound::Values {
                words: value.words(binding),
                withheld: Default::default(),
            })
        }
        Some(Given::Tensor(tensor)) => {
            tensor.require_access(binding)?;
            match tensor.structs {
                Some(host) => program.require_layout(index, host, true)?,
                None => tensor.require_type(binding)?,
            }
            tensor.require_size(binding, device)?;
            Ok(Bound::Buffer(tensor.region))
        }
    }
}

impl TensorArgument<'_> {
    fn require_access(&self, binding: &Binding) -> Result<(), String> {
        if binding.space == BindingSpace::Immediate {
            return Err("is an immediate; give its value with `.uniform`".into());
        }
        if self.is_scattered {
            return Err(
                "is given a view with gaps or in another order; bind its `contiguous()`".into(),
            );
        }
        if binding.is_written && !self.is_mutable {
            return Err(NEEDS_MUT.into());
        }
        Ok(())
    }

    fn require_type(&self, binding: &Binding) -> Result<(), String> {
        let Element::All(declared) = binding.element else {
            return Ok(());
        };
        // Core WGSL has only 32-bit types, so a kernel may take the others as words.
        let is_taken_as_words = declared == Scalar::U32 && self.scalar.width != 4;
        let holds_pairs_of_f16 = declared == Scalar::F16 && self.scalar == Scalar::U32;
        if declared == self.scalar || is_taken_as_words || holds_pairs_of_f16 {
            return Ok(());
        }
        Err(format!(
            "holds {}, but its tensor holds {}",
            type_name(declared),
            type_name(self.scalar)
        ))
    }

    fn require_size(&self, binding: &Binding, device: &Device) -> Result<(), String> {
        let bytes = self.region.bytes();
        let limit = device.profile().max_binding_bytes;
        if bytes > limit {
            return Err(format!(
                "has {bytes} bytes, past this device's limit of {limit} for one binding; bind it in parts"
            ));
        }
        let array_bytes = bytes.saturating_sub(binding.fixed_bytes.into());
        if let Some(stride) = binding.stride
            && !array_bytes.is_multiple_of(stride.into())
        {
            return Err(format!(
                "has elements of {stride} bytes, and a tensor of {bytes} bytes is not a whole number of them"
            ));
        }
        Ok(())
    }
}
