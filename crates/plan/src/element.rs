//! The types of tensor elements, at compile time and at run time.

use half::f16;
use naga::Scalar;
use std::fmt;

/// Copies and bindings start and end at multiples of this many bytes, so an odd number of `f16` is
/// bound with the two bytes that follow it. A kernel leaves those as they are.
pub const WORD_BYTES: u64 = 4;

/// What a `Tensor` can hold: `f32`, `u32`, `i32`, `f16`, `f64`, `u64` or `i64`. Each can be stored
/// and moved on any device.
pub trait Element: bytemuck::Pod + Send + Sync + sealed::Sealed {}

/// An [`Element`] that kernels compute with: `f32`, `f16`, `i32` or `u32`.
pub trait Number: Element + PartialOrd + Into<f64> {}

/// A [`Number`] that is `f32` or `f16`. Arithmetic on either is done in `f32`.
pub trait Float: Number {}

/// A [`Number`] that is `i32` or `u32`. Arithmetic on either wraps around.
pub trait Integer: Number {}

impl Number for f32 {}
impl Number for f16 {}
impl Number for i32 {}
impl Number for u32 {}
impl Float for f32 {}
impl Float for f16 {}
impl Integer for i32 {}
impl Integer for u32 {}

mod sealed {
    pub trait Sealed {
        const TYPE: super::ElementType;
    }
}

/// An [`Element`] as a value. Each variant stands for the Rust type of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs)]
pub enum ElementType {
    F32,
    U32,
    I32,
    F16,
    F64,
    U64,
    I64,
}

macro_rules! elements {
    ($($type:ty => $variant:ident),*) => {$(
        impl Element for $type {}
        impl sealed::Sealed for $type {
            const TYPE: ElementType = ElementType::$variant;
        }
    )*};
}

elements!(f32 => F32, u32 => U32, i32 => I32, f16 => F16);
elements!(f64 => F64, u64 => U64, i64 => I64);

impl ElementType {
    /// Returns the value that stands for `T`.
    pub const fn of<T: Element>() -> Self {
        T::TYPE
    }

    /// Returns naga's name for the type.
    pub const fn scalar(self) -> Scalar {
        match self {
            Self::F32 => Scalar::F32,
            Self::U32 => Scalar::U32,
            Self::I32 => Scalar::I32,
            Self::F16 => Scalar::F16,
            Self::F64 => Scalar::F64,
            Self::U64 => Scalar::U64,
            Self::I64 => Scalar::I64,
        }
    }

    /// Returns the type in which kernels compute with such elements.
    pub const fn computed(self) -> Self {
        match self {
            Self::F16 => Self::F32,
            other => other,
        }
    }

    /// Returns the size of one element.
    pub const fn bytes(self) -> u64 {
        self.scalar().width as u64
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
