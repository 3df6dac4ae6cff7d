//! The element types that a model may use.

use rten_onnx::onnx;
use std::fmt;

/// The type of a value's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DataType {
    /// ONNX's `float`.
    F32,
    /// ONNX's `float16`. It is stored in 16 bits, and computed in f32.
    F16,
    /// ONNX's `int32`.
    I32,
    /// ONNX's `int64`. The device holds it as `i32`, and a value that does not fit is an error.
    I64,
    /// ONNX's `bool`. The device holds it as an `i32` of 0 or 1.
    Bool,
}

impl DataType {
    /// Returns the type that ONNX numbers `code`, or else a name for the one that is not supported.
    pub(crate) fn of_code(code: i64) -> Result<Self, String> {
        let code = onnx::DataType(code.try_into().unwrap_or(-1));
        match code {
            onnx::DataType::FLOAT => Ok(Self::F32),
            onnx::DataType::FLOAT16 => Ok(Self::F16),
            onnx::DataType::INT32 => Ok(Self::I32),
            onnx::DataType::INT64 => Ok(Self::I64),
            onnx::DataType::BOOL => Ok(Self::Bool),
            _ => Err(format!("the type {}", code.to_string().to_lowercase())),
        }
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F16)
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }
}

impl fmt::Display for DataType {
    /// Writes NumPy's name for it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::F32 => "float32",
            Self::F16 => "float16",
            Self::I32 => "int32",
            Self::I64 => "int64",
            Self::Bool => "bool",
        })
    }
}
