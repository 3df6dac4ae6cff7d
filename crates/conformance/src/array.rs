//! A tensor on the host, of any element type.

use wgsure::internal::AnyTensor;
use wgsure::{Element, Gpu, Result, f16};
use wgsure_plan::ElementType;

/// Evaluates `$body` with `$T` as the Rust type of an [`ElementType`].
macro_rules! with_type {
    ($element:expr, $T:ident => $body:expr) => {
        match $element {
            ElementType::F32 => {
                type $T = f32;
                $body
            }
            ElementType::U32 => {
                type $T = u32;
                $body
            }
            ElementType::I32 => {
                type $T = i32;
                $body
            }
            ElementType::F16 => {
                type $T = f16;
                $body
            }
            ElementType::F64 => {
                type $T = f64;
                $body
            }
            ElementType::U64 => {
                type $T = u64;
                $body
            }
            ElementType::I64 => {
                type $T = i64;
                $body
            }
        }
    };
}

/// A row-major tensor on the host.
#[derive(Clone)]
pub struct Array {
    element: ElementType,
    shape: Vec<usize>,
    len: usize,
    /// The elements, in memory that is aligned for every type.
    memory: Vec<u64>,
}

impl Array {
    /// Makes an array of zeros.
    pub fn zeros<T: Element>(shape: &[usize]) -> Self {
        let len: usize = shape.iter().product();
        Self {
            element: ElementType::of::<T>(),
            shape: shape.into(),
            len,
            memory: vec![0; (len * size_of::<T>()).div_ceil(size_of::<u64>())],
        }
    }

    /// Makes an array whose element `i` is `value(i)`.
    pub fn from_fn<T: Element>(shape: &[usize], mut value: impl FnMut(usize) -> T) -> Self {
        let mut array = Self::zeros::<T>(shape);
        for (index, element) in array.values_mut().iter_mut().enumerate() {
            *element = value(index);
        }
        array
    }

    /// Reads a tensor back from its device.
    pub fn download(tensor: &AnyTensor) -> Result<Self> {
        with_type!(tensor.desc().element(), T => {
            let values = tensor.typed::<T>()?.to_vec()?;
            Ok(Self::from_fn(tensor.desc().shape(), |index| values[index]))
        })
    }

    /// Copies the array to `gpu`.
    pub fn upload(&self, gpu: &Gpu) -> Result<AnyTensor> {
        with_type!(self.element, T => Ok(gpu.tensor(self.values::<T>(), &self.shape)?.into()))
    }

    /// Returns the type of the elements.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// Returns the size along each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Returns the number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Tells whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Returns the elements, which must be of type `T`.
    pub fn values<T: Element>(&self) -> &[T] {
        assert_eq!(self.element, ElementType::of::<T>());
        &bytemuck::cast_slice(&self.memory)[..self.len]
    }

    /// Returns the elements for writing. They must be of type `T`.
    pub fn values_mut<T: Element>(&mut self) -> &mut [T] {
        assert_eq!(self.element, ElementType::of::<T>());
        &mut bytemuck::cast_slice_mut(&mut self.memory)[..self.len]
    }

    /// Returns the nearest `f64` to an element.
    pub fn number(&self, index: usize) -> f64 {
        let bits = self.bits(index);
        match self.element {
            ElementType::F32 => f32::from_bits(bits as u32).into(),
            ElementType::I32 => (bits as i32).into(),
            ElementType::F16 => f16::from_bits(bits as u16).into(),
            ElementType::F64 => f64::from_bits(bits),
            ElementType::U32 | ElementType::U64 => bits as f64,
            ElementType::I64 => bits as i64 as f64,
        }
    }

    /// Returns the bits of an element. Those of a narrower type are the low ones.
    pub fn bits(&self, index: usize) -> u64 {
        match self.element.bytes() {
            2 => bytemuck::cast_slice::<u64, u16>(&self.memory)[index].into(),
            4 => bytemuck::cast_slice::<u64, u32>(&self.memory)[index].into(),
            _ => self.memory[index],
        }
    }

    /// Sets an element of an array of `f32` or `f16`.
    pub fn set_float(&mut self, index: usize, value: f32) {
        match self.element {
            ElementType::F16 => self.values_mut()[index] = f16::from_f32(value),
            _ => self.values_mut()[index] = value,
        }
    }

    /// Converts an array of `f32` to `f16` or back, if `element` is the other of the two.
    #[must_use]
    pub fn converted(self, element: ElementType) -> Self {
        let value = |index| self.number(index) as f32;
        match (self.element, element) {
            (ElementType::F16, ElementType::F32) => Self::from_fn(&self.shape, value),
            (ElementType::F32, ElementType::F16) => {
                Self::from_fn(&self.shape, |index| f16::from_f32(value(index)))
            }
            _ => self,
        }
    }
}

/// Reads a tensor back as a caller would, and throws the values away.
pub(crate) fn fetch(tensor: &AnyTensor) -> Result<()> {
    with_type!(tensor.desc().element(), T => tensor.typed::<T>()?.to_vec().map(drop))
}
