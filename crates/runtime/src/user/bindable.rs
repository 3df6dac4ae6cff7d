//! What can be bound to a variable, and whether it fits.

use super::uniform::Uniform;
use crate::dispatch::Bound;
use crate::region::Region;
use crate::{Element, Gpu, Tensor};
use wgpu::naga::{Scalar, ScalarKind};
use wgsure_check::internal::{self, Binding, BindingSpace};

/// `&Tensor<T>`, or `&mut Tensor<T>` for a variable that the kernel writes.
pub trait Bindable<'a>: sealed::Sealed<'a> {}

mod sealed {
    pub trait Sealed<'a> {
        fn given(self) -> Given<'a>;
    }

    pub enum Given<'a> {
        Tensor {
            region: super::Region<'a>,
            scalar: super::Scalar,
            is_mutable: bool,
        },
        Value(super::Uniform),
    }
}
pub use sealed::Given;

impl<'a, T: Element> Bindable<'a> for &'a Tensor<T> {}
impl<'a, T: Element> sealed::Sealed<'a> for &'a Tensor<T> {
    fn given(self) -> Given<'a> {
        Given::Tensor {
            region: self.into(),
            scalar: T::SCALAR,
            is_mutable: false,
        }
    }
}

impl<'a, T: Element> Bindable<'a> for &'a mut Tensor<T> {}
impl<'a, T: Element> sealed::Sealed<'a> for &'a mut Tensor<T> {
    fn given(self) -> Given<'a> {
        Given::Tensor {
            region: (&*self).into(),
            scalar: T::SCALAR,
            is_mutable: true,
        }
    }
}

pub fn fit<'a>(
    binding: &Binding,
    given: Option<&Given<'a>>,
    gpu: &Gpu,
) -> Result<Bound<Region<'a>>, String> {
    let (size, is_storage) = (
        binding.fixed_bytes as usize,
        matches!(
            binding.space,
            BindingSpace::ReadOnly | BindingSpace::ReadWrite
        ),
    );
    if !is_storage
        && size as u64
            > gpu
                .shared
                .limits
                .max_uniform_buffer_binding_size
                .min(64 << 10)
    {
        return Err(format!(
            "has {size} bytes, too many for a uniform; put it in storage"
        ));
    }
    match given {
        None => Err(format!(
            "is not bound; give it with `.{}(\"{}\", ..)`",
            if is_storage { "bind" } else { "uniform" },
            binding.name
        )),
        Some(Given::Value(_)) if is_storage => Err("is in storage; bind a tensor to it".into()),
        Some(Given::Value(value)) => Ok(Bound::Values {
            words: value.words(binding)?,
            withheld: 0,
        }),
        Some(Given::Tensor { .. }) if binding.space == BindingSpace::Immediate => {
            Err("is an immediate; give its value with `.uniform`".into())
        }
        Some(Given::Tensor {
            is_mutable: false, ..
        }) if binding.is_written => Err("is written by the kernel; bind it with `&mut`".into()),
        Some(&Given::Tensor { region, scalar, .. }) => {
            // Rust's tensors have no f16, and core WGSL has no 64-bit types: both travel as u32.
            let fits = |declared: Scalar| {
                declared == scalar
                    || declared == Scalar::U32 && scalar.width == 8
                    || declared == Scalar::F16 && scalar == Scalar::U32
            };
            if let internal::Element::All(declared) = binding.element
                && !fits(declared)
            {
                return Err(format!(
                    "holds {}, but its tensor holds {}",
                    type_name(declared),
                    type_name(scalar)
                ));
            }
            let limit = gpu.shared.profile.max_binding_bytes;
            match binding.stride {
                _ if region.bytes() > limit => Err(format!(
                    "has {} bytes, past this device's limit of {limit} for one binding; bind it in parts",
                    region.bytes()
                )),
                Some(stride)
                    if region.bytes().saturating_sub(size as u64) % u64::from(stride) != 0 =>
                {
                    Err(format!(
                        "has elements of {stride} bytes, and a tensor of {} bytes is not a whole number of them",
                        region.bytes()
                    ))
                }
                _ => Ok(Bound::Buffer(region)),
            }
        }
    }
}

pub fn type_name(scalar: Scalar) -> String {
    let letter = match scalar.kind {
        ScalarKind::Sint => 'i',
        ScalarKind::Uint => 'u',
        _ => 'f',
    };
    format!("{letter}{}", 8 * scalar.width)
}
