//! What a model says of its inputs and outputs, and the check of a run's inputs against that.

use crate::data::{DataType, shape};
use crate::error::{ensure, error};
use crate::{Result, Value};
use rten_onnx::onnx::{self, ValueInfoProto};
use std::fmt;

/// An input or an output, as the model declares it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ValueInfo {
    /// Its name.
    pub name: String,
    /// The type of its elements.
    pub data_type: DataType,
    /// Its size along each axis, unless the model leaves even their number open.
    pub shape: Option<Vec<Dimension>>,
}

/// The declared size of one axis.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dimension {
    /// It must have this size.
    Fixed(usize),
    /// It may have any size. The name, such as `batch`, may be empty.
    Symbolic(String),
}

impl ValueInfo {
    pub(crate) fn of_proto(value: &ValueInfoProto) -> Result<Self> {
        let name = value.name.clone().unwrap_or_default();
        let tensor = value
            .r#type
            .as_ref()
            .and_then(|stated| stated.tensor_type.as_ref());
        let data_type =
            tensor.and_then(|tensor| DataType::of_code(tensor.elem_type?.0.into()).ok());
        let data_type =
            data_type.ok_or_else(|| error!(Invalid, "the model states no type for {name:?}"))?;
        // Some exporters write -1 for a size that is open.
        let dimension = |stated: &onnx::Dimension| match stated.dim_value.map(usize::try_from) {
            Some(Ok(size)) => Dimension::Fixed(size),
            _ => Dimension::Symbolic(stated.dim_param.clone().unwrap_or_default()),
        };
        let shape = tensor
            .and_then(|tensor| Some(tensor.shape.as_ref()?.dim.iter().map(dimension).collect()));
        Ok(Self {
            name,
            data_type,
            shape,
        })
    }

    /// Returns `value` as this input, or an error if it does not fit.
    fn accept(&self, value: &Value) -> Result<Value> {
        // The device holds both kinds of integer alike, so a tensor can serve for either.
        let widens = value.data_type == DataType::I32 && self.data_type == DataType::I64;
        let fits = |(declared, size): (&Dimension, &usize)| match declared {
            Dimension::Fixed(fixed) => fixed == size,
            Dimension::Symbolic(_) => true,
        };
        let has_shape = |declared: &Vec<Dimension>| {
            declared.len() == value.shape().len() && declared.iter().zip(value.shape()).all(fits)
        };
        ensure!(
            (value.data_type == self.data_type || widens)
                && self.shape.as_ref().is_none_or(has_shape),
            Input,
            "the model takes {self}, but was given {}{:?}",
            value.data_type,
            value.shape()
        );
        shape::checked_len(value.shape())?;
        Ok(if widens {
            value.as_int64()
        } else {
            value.clone()
        })
    }
}

/// Returns the `given` values in the order of the `declared` inputs.
pub fn matched<'a>(
    declared: &[ValueInfo],
    given: impl Iterator<Item = (impl AsRef<str>, &'a Value)>,
) -> Result<Vec<Value>> {
    let listing = |inputs: &mut dyn Iterator<Item = &ValueInfo>| {
        Vec::from_iter(inputs.map(ValueInfo::to_string)).join(", ")
    };
    let mut values = vec![None; declared.len()];
    for (name, value) in given {
        let name = name.as_ref();
        let Some(position) = declared.iter().position(|input| input.name == name) else {
            return Err(error!(
                Input,
                "the model has no input {name:?}; its inputs are [{}]",
                listing(&mut declared.iter())
            ));
        };
        let earlier = values[position].replace(declared[position].accept(value)?);
        ensure!(
            earlier.is_none(),
            Input,
            "the input {name:?} is given twice"
        );
    }
    let mut missing = declared
        .iter()
        .zip(&values)
        .filter(|(_, value)| value.is_none())
        .map(|(input, _)| input);
    ensure!(
        values.iter().all(Option::is_some),
        Input,
        "no value is given for {}",
        listing(&mut missing)
    );
    Ok(values.into_iter().flatten().collect())
}

impl fmt::Display for ValueInfo {
    /// Writes `"images": float32[batch, 3, 224, 224]`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.name, self.data_type)?;
        match &self.shape {
            Some(shape) => write!(
                f,
                "[{}]",
                Vec::from_iter(shape.iter().map(Dimension::to_string)).join(", ")
            ),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Dimension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(size) => write!(f, "{size}"),
            Self::Symbolic(name) if name.is_empty() => f.write_str("?"),
            Self::Symbolic(name) => write!(f, "{}", name.escape_debug()),
        }
    }
}
