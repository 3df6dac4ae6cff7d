//! What can be given for a variable, and whether it fits.

use super::uniform::{Uniform, type_name};
use crate::device::Device;
use crate::memory::Region;
use wgpu::naga::Scalar;
use wgsure_check::internal::{Binding, BindingSpace, Element};
use wgsure_plan::admission::Bound;

/// The largest uniform that is taken on any device.
const MAX_UNIFORM_BYTES: u64 = 64 << 10;

/// `&Tensor<T>`, or `&mut Tensor<T>` for a variable that the kernel writes.
pub trait Bindable<'a>: Sealed<'a> {}

/// No other crate can name this trait, so none can implement [`Bindable`].
pub trait Sealed<'a> {
    fn into_argument(self) -> TensorArgument<'a>;
}

/// What the caller has given for a variable.
pub enum Given<'a> {
    Tensor(TensorArgument<'a>),
    Value(Uniform),
}

pub struct TensorArgument<'a> {
    pub(crate) region: Region<'a>,
    pub(crate) scalar: Scalar,
    pub(crate) is_mutable: bool,
    /// Whether its elements are other than the words of `region` in order.
    pub(crate) is_scattered: bool,
}

/// Returns what is bound to a variable. An error is the rest of a sentence that starts with its
/// name.
pub fn fit<'a>(
    binding: &Binding,
    given: Option<&Given<'a>>,
    device: &Device,
) -> Result<Bound<Region<'a>>, String> {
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
        None => {
            let method = if is_storage { "bind" } else { "uniform" };
            Err(format!(
                "is not bound; give it with `.{method}(\"{}\", ..)`",
                binding.name
            ))
        }
        Some(Given::Value(_)) if is_storage => Err("is in storage; bind a tensor to it".into()),
        Some(Given::Value(value)) => Ok(Bound::Values {
            words: value.words(binding)?,
            withheld: Default::default(),
        }),
        Some(Given::Tensor(tensor)) => {
            tensor.require_access(binding)?;
            tensor.require_type(binding)?;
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
            return Err("is written by the kernel; bind it with `&mut`".into());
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
