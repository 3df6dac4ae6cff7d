//! A tensor on the device whose element type is known only at run time.

use super::{DataType, Elements};
use crate::Result;
use crate::error::error;
use std::sync::Arc;
use wgsure::{Number, Tensor, f16};

/// A clone is another handle to the same elements. All integers and booleans are `I32`.
#[derive(Clone, Debug)]
pub enum DeviceTensor {
    F32(Arc<Tensor<f32>>),
    F16(Arc<Tensor<f16>>),
    I32(Arc<Tensor<i32>>),
}

/// A type in which the device holds values: `f32`, `f16` or `i32`.
pub trait Stored: Number + sealed::Stored {}

mod sealed {
    use super::{DeviceTensor, Tensor};

    pub trait Stored: Sized {
        fn wrap(tensor: Tensor<Self>) -> DeviceTensor;
        fn unwrap(tensor: &DeviceTensor) -> Option<&Tensor<Self>>;
    }
}

macro_rules! stored {
    ($($type:ty => $variant:ident),*) => {$(
        impl Stored for $type {}

        impl sealed::Stored for $type {
            fn wrap(tensor: Tensor<Self>) -> DeviceTensor {
                DeviceTensor::$variant(Arc::new(tensor))
            }

            fn unwrap(tensor: &DeviceTensor) -> Option<&Tensor<Self>> {
                match tensor {
                    DeviceTensor::$variant(typed) => Some(typed),
                    _ => None,
                }
            }
        }
    )*};
}

stored!(f32 => F32, f16 => F16, i32 => I32);

/// Evaluates an expression that is generic in the element type of a [`DeviceTensor`].
macro_rules! each_storage {
    ($tensor:expr, |$typed:ident| $body:expr) => {
        match $tensor {
            $crate::data::DeviceTensor::F32($typed) => $body,
            $crate::data::DeviceTensor::F16($typed) => $body,
            $crate::data::DeviceTensor::I32($typed) => $body,
        }
    };
}

/// Does the same for an expression that gives a tensor, and returns that as a [`DeviceTensor`].
macro_rules! map_storage {
    ($tensor:expr, |$typed:ident| $body:expr) => {
        $crate::data::each_storage!($tensor, |$typed| $crate::data::DeviceTensor::from($body))
    };
}

pub(crate) use {each_storage, map_storage};

impl<T: Stored> From<Tensor<T>> for DeviceTensor {
    fn from(tensor: Tensor<T>) -> Self {
        T::wrap(tensor)
    }
}

impl DeviceTensor {
    pub fn shape(&self) -> &[usize] {
        each_storage!(self, |tensor| tensor.shape())
    }

    /// Returns the type whose elements it holds as they are.
    pub fn storage(&self) -> DataType {
        match self {
            Self::F32(_) => DataType::F32,
            Self::F16(_) => DataType::F16,
            Self::I32(_) => DataType::I32,
        }
    }

    pub fn typed<T: Stored>(&self) -> Result<&Tensor<T>> {
        T::unwrap(self).ok_or_else(|| {
            let wanted = std::any::type_name::<T>();
            error!(
                Input,
                "the device holds this value as {}, not as {wanted}",
                self.storage()
            )
        })
    }

    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        if self.shape() == shape {
            return Ok(self.clone());
        }
        Ok(map_storage!(self, |tensor| tensor.reshape(shape)?))
    }

    /// Waits for its elements, and returns them as those of `data_type`.
    pub fn download(&self, data_type: DataType) -> wgsure::Result<Elements<'static>> {
        let integers = match self {
            Self::F32(tensor) => return Ok(Elements::F32(tensor.to_vec()?.into())),
            Self::F16(tensor) => return Ok(Elements::F16(tensor.to_vec()?.into())),
            Self::I32(tensor) => tensor.to_vec()?,
        };
        Ok(match data_type {
            DataType::I64 => Elements::I64(integers.into_iter().map(i64::from).collect()),
            DataType::Bool => Elements::Bool(integers.iter().map(|&value| value != 0).collect()),
            _ => Elements::I32(integers.into()),
        })
    }
}
