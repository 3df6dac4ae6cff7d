//! A tensor that the host knows, so that shapes can be computed from it.

use super::elements::narrowed;
use super::{DataType, DeviceTensor, Elements, Shape};
use crate::Result;
use crate::error::error;
use std::sync::OnceLock;
use wgsure::{Gpu, f16};

/// The host keeps tensors of at most this many elements, and computes no larger one.
pub const MAX_HOST_ELEMENTS: usize = 8_192;

/// Elements as the host computes with them. Booleans are the integers 0 and 1.
#[derive(Clone, Debug)]
pub enum Numbers {
    Floats(Vec<f32>),
    Integers(Vec<i64>),
}

impl Numbers {
    /// Returns the elements at `positions`.
    pub fn picked(&self, positions: &[usize]) -> Self {
        match self {
            Self::Floats(values) => Self::Floats(positions.iter().map(|&at| values[at]).collect()),
            Self::Integers(values) => {
                Self::Integers(positions.iter().map(|&at| values[at]).collect())
            }
        }
    }
}

#[derive(Debug)]
pub struct Constant {
    pub data_type: DataType,
    pub shape: Shape,
    /// Each is a value of `data_type`.
    pub numbers: Numbers,
    /// It is uploaded when a kernel first needs it, which for most shapes is never.
    uploaded: OnceLock<DeviceTensor>,
}

impl Constant {
    /// Rounds or wraps `numbers` to `data_type`, which must be of their kind.
    pub fn new(data_type: DataType, shape: &[usize], mut numbers: Numbers) -> Self {
        match (&mut numbers, data_type) {
            (Numbers::Floats(values), DataType::F16) => {
                for value in values {
                    *value = f16::from_f32(*value).into();
                }
            }
            (Numbers::Integers(values), DataType::I32) => {
                for value in values {
                    *value = (*value as i32).into();
                }
            }
            _ => {}
        }
        Self {
            data_type,
            shape: Shape::from_slice(shape),
            numbers,
            uploaded: OnceLock::new(),
        }
    }

    pub fn of_elements(elements: &Elements<'_>, shape: &[usize]) -> Self {
        Self::new(elements.data_type(), shape, elements.to_numbers())
    }

    pub fn integers(&self) -> Result<&[i64]> {
        match &self.numbers {
            Numbers::Integers(values) => Ok(values),
            Numbers::Floats(_) => Err(error!(Invalid, "it needs integers, not {}", self.data_type)),
        }
    }

    pub fn floats(&self) -> Result<&[f32]> {
        match &self.numbers {
            Numbers::Floats(values) => Ok(values),
            Numbers::Integers(_) => Err(error!(Invalid, "it needs floats, not {}", self.data_type)),
        }
    }

    /// Returns its element, if it is one float.
    pub fn as_float(&self) -> Option<f32> {
        match &self.numbers {
            Numbers::Floats(values) if values.len() == 1 => Some(values[0]),
            _ => None,
        }
    }

    /// Returns its element as the device holds it, if it is one integer or boolean.
    pub fn as_device_integer(&self) -> Option<Result<i32>> {
        match &self.numbers {
            Numbers::Integers(values) if values.len() == 1 => Some(narrowed(values[0])),
            _ => None,
        }
    }

    pub fn elements(&self) -> Elements<'_> {
        match (&self.numbers, self.data_type) {
            (Numbers::Floats(values), DataType::F16) => {
                Elements::F16(values.iter().copied().map(f16::from_f32).collect())
            }
            (Numbers::Floats(values), _) => Elements::F32(values.into()),
            (Numbers::Integers(values), DataType::I32) => {
                Elements::I32(values.iter().map(|&value| value as i32).collect())
            }
            (Numbers::Integers(values), DataType::Bool) => {
                Elements::Bool(values.iter().map(|&value| value != 0).collect())
            }
            (Numbers::Integers(values), _) => Elements::I64(values.into()),
        }
    }

    /// Returns its copy on the device, which must not be written.
    pub fn on_device(&self, gpu: &Gpu) -> Result<&DeviceTensor> {
        if let Some(tensor) = self.uploaded.get() {
            return Ok(tensor);
        }
        let tensor = self.elements().upload(gpu, &self.shape)?;
        Ok(self.uploaded.get_or_init(|| tensor))
    }
}
