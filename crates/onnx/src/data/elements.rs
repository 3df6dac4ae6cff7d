//! Elements on the host, in the type that the model gives them.

use super::{DataType, DeviceTensor, Numbers};
use crate::Result;
use crate::error::error;
use std::borrow::Cow;
use wgsure::{Gpu, f16};

/// The elements of one tensor, in row-major order.
pub enum Elements<'a> {
    F32(Cow<'a, [f32]>),
    F16(Cow<'a, [f16]>),
    I32(Cow<'a, [i32]>),
    I64(Cow<'a, [i64]>),
    Bool(Cow<'a, [bool]>),
}

/// What a [`Value`](crate::Value) is made of and read as: `f32`, `f16`, `i32`, `i64` or `bool`.
pub trait Element: Copy + sealed::Element {}

mod sealed {
    use super::{DataType, Elements};

    pub trait Element: Sized {
        const DATA_TYPE: DataType;
        fn wrap(values: &[Self]) -> Elements<'_>;
        fn unwrap(elements: Elements<'_>) -> Option<Vec<Self>>;
    }
}

macro_rules! elements {
    ($($type:ty => $variant:ident),*) => {
        $(impl Element for $type {}

        impl sealed::Element for $type {
            const DATA_TYPE: DataType = DataType::$variant;

            fn wrap(values: &[Self]) -> Elements<'_> {
                Elements::$variant(values.into())
            }

            fn unwrap(elements: Elements<'_>) -> Option<Vec<Self>> {
                match elements {
                    Elements::$variant(values) => Some(values.into_owned()),
                    _ => None,
                }
            }
        })*

        impl Elements<'_> {
            pub fn data_type(&self) -> DataType {
                match self {
                    $(Self::$variant(_) => DataType::$variant),*
                }
            }

            pub fn len(&self) -> usize {
                match self {
                    $(Self::$variant(values) => values.len()),*
                }
            }
        }
    };
}

elements!(f32 => F32, f16 => F16, i32 => I32, i64 => I64, bool => Bool);

impl Elements<'_> {
    /// Returns them in the form in which the host computes.
    pub fn to_numbers(&self) -> Numbers {
        match self {
            Self::F32(values) => Numbers::Floats(values.to_vec()),
            Self::F16(values) => Numbers::Floats(converted(values)),
            Self::I32(values) => Numbers::Integers(converted(values)),
            Self::I64(values) => Numbers::Integers(values.to_vec()),
            Self::Bool(values) => Numbers::Integers(converted(values)),
        }
    }

    pub fn upload(&self, gpu: &Gpu, shape: &[usize]) -> Result<DeviceTensor> {
        Ok(match self {
            Self::F32(values) => gpu.tensor(values, shape)?.into(),
            Self::F16(values) => gpu.tensor(values, shape)?.into(),
            Self::I32(values) => gpu.tensor(values, shape)?.into(),
            Self::I64(values) => {
                let narrow: Result<Vec<i32>> = values.iter().copied().map(narrowed).collect();
                gpu.tensor(&narrow?, shape)?.into()
            }
            Self::Bool(values) => gpu.tensor(&converted::<_, i32>(values), shape)?.into(),
        })
    }
}

fn converted<T: Copy, U: From<T>>(values: &[T]) -> Vec<U> {
    values.iter().copied().map(U::from).collect()
}

/// Returns an `i64` as the device holds it.
pub(super) fn narrowed(value: i64) -> Result<i32> {
    i32::try_from(value).map_err(|_| {
        error!(
            IntegerRange,
            "the int64 {value} does not fit the 32 bits in which the device computes"
        )
    })
}
