//! Reads the elements of a tensor of the file.

use super::Folders;
use crate::data::{Constant, DataType, Elements, Shape, shape};
use crate::error::{ensure, error};
use crate::{Result, Value};
use bytemuck::Pod;
use rten_onnx::onnx::{DataLocation, TensorProto};
use std::borrow::Cow;
use wgsure::{Gpu, f16};

pub fn value_of(gpu: &Gpu, tensor: &TensorProto, folders: &Folders) -> Result<Value> {
    with_elements(tensor, folders, |elements, shape| {
        Value::of_elements(gpu, elements, shape)
    })
}

/// Returns a tensor that an attribute holds.
pub fn inline_constant(tensor: &TensorProto) -> Result<Constant> {
    with_elements(tensor, &Folders::default(), |elements, shape| {
        Ok(Constant::of_elements(elements, shape))
    })
}

/// Hands the elements to `take`, with no copy where the file has them as the device does.
fn with_elements<R>(
    tensor: &TensorProto,
    folders: &Folders,
    take: impl FnOnce(&Elements<'_>, &Shape) -> Result<R>,
) -> Result<R> {
    let data_type = DataType::of_code(tensor.data_type.map_or(0, |code| code.0.into()))
        .map_err(|name| error!(Unsupported, "{name} is not supported"))?;
    let shape = shape::sizes(&tensor.dims)?;
    let len = shape::checked_len(&shape)?;
    let byte_count = len * element_bytes(data_type);
    if tensor.data_location == Some(DataLocation::EXTERNAL) {
        let bytes = folders.read(&tensor.external_data, byte_count)?;
        return take(&of_bytes(&bytes, data_type), &shape);
    }
    if let Some(bytes) = &tensor.raw_data {
        let bytes = bytes.borrow();
        ensure!(
            bytes.len() == byte_count,
            Damaged,
            "its shape {shape:?} of {data_type} needs {byte_count} bytes, but it has {}",
            bytes.len()
        );
        return take(&of_bytes(&bytes, data_type), &shape);
    }
    let words = tensor.int32_data.iter();
    let elements = match data_type {
        DataType::F32 => Elements::F32(tensor.float_data.as_slice().into()),
        DataType::F16 => Elements::F16(words.map(|&bits| f16::from_bits(bits as u16)).collect()),
        DataType::I32 => Elements::I32(words.as_slice().into()),
        DataType::I64 => Elements::I64(tensor.int64_data.as_slice().into()),
        DataType::Bool => Elements::Bool(words.map(|&word| word != 0).collect()),
    };
    ensure!(
        elements.len() == len,
        Damaged,
        "its shape {shape:?} needs {len} elements of {data_type}, but it has {}",
        elements.len()
    );
    take(&elements, &shape)
}

fn element_bytes(data_type: DataType) -> usize {
    match data_type {
        DataType::Bool => 1,
        DataType::F16 => 2,
        DataType::F32 | DataType::I32 => 4,
        DataType::I64 => 8,
    }
}

/// The bytes are little-endian, as is every system that wgpu runs on.
fn of_bytes(bytes: &[u8], data_type: DataType) -> Elements<'_> {
    fn cast<T: Pod>(bytes: &[u8]) -> Cow<'_, [T]> {
        bytemuck::try_cast_slice(bytes).map_or_else(
            |_| bytemuck::pod_collect_to_vec(bytes).into(),
            Cow::Borrowed,
        )
    }
    match data_type {
        DataType::F32 => Elements::F32(cast(bytes)),
        DataType::F16 => Elements::F16(cast(bytes)),
        DataType::I32 => Elements::I32(cast(bytes)),
        DataType::I64 => Elements::I64(cast(bytes)),
        DataType::Bool => Elements::Bool(bytes.iter().map(|&byte| byte != 0).collect()),
    }
}
