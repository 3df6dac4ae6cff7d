//! A folder with `model.onnx`, and with a `test_data_set_N` of inputs and outputs for each run.

use anyhow::{Result, bail, ensure};
use rten_onnx::onnx::TensorProto;
use rten_onnx::protobuf::{DecodeMessage, ValueReader};
use std::fs;
use std::path::{Path, PathBuf};
use wgsure::{Gpu, f16};
use wgsure_onnx::{DataType, Model, Value};

/// An output, beside what it should be.
pub struct Comparison {
    pub name: String,
    pub data_type: DataType,
    pub found: Vec<f64>,
    pub expected: Vec<f64>,
}

pub fn data_sets(case: &Path) -> Vec<PathBuf> {
    let folders = (0..).map(|number| case.join(format!("test_data_set_{number}")));
    folders.take_while(|folder| folder.exists()).collect()
}

/// Reads `input_N.pb` or `output_N.pb`.
pub fn read(gpu: &Gpu, data_set: &Path, kind: &str, number: usize) -> Result<Value> {
    let bytes = fs::read(data_set.join(format!("{kind}_{number}.pb")))?;
    let tensor = TensorProto::decode(ValueReader::from_buf(bytes))?;
    Ok(wgsure_onnx::internal::value_of(gpu, &tensor)?)
}

pub fn numbers(value: &Value) -> Result<Vec<f64>> {
    fn widened<T: Into<f64>>(values: Vec<T>) -> Vec<f64> {
        values.into_iter().map(Into::into).collect()
    }
    Ok(match value.data_type() {
        DataType::F32 => widened(value.to_vec::<f32>()?),
        DataType::F16 => widened(value.to_vec::<f16>()?),
        DataType::I32 => widened(value.to_vec::<i32>()?),
        DataType::Bool => widened(value.to_vec::<bool>()?),
        DataType::I64 => value
            .to_vec::<i64>()?
            .into_iter()
            .map(|number| number as f64)
            .collect(),
        other => bail!("{other} is new"),
    })
}

/// Runs `model` on a data set. It fails unless each output has the expected type and shape.
pub fn compare(gpu: &Gpu, model: &Model, data_set: &Path) -> Result<Vec<Comparison>> {
    let inputs: Result<Vec<Value>> = (0..model.inputs().len())
        .map(|number| read(gpu, data_set, "input", number))
        .collect();
    let inputs = inputs?;
    let outputs = model.run(model.inputs().iter().map(|input| &input.name).zip(&inputs))?;
    let mut comparisons = Vec::new();
    for (number, (name, found)) in outputs.iter().enumerate() {
        let expected = read(gpu, data_set, "output", number)?;
        ensure!(
            found.data_type() == expected.data_type() && found.shape() == expected.shape(),
            "{name} is {found:?}, not {expected:?}"
        );
        comparisons.push(Comparison {
            name: name.into(),
            data_type: found.data_type(),
            found: numbers(found)?,
            expected: numbers(&expected)?,
        });
    }
    Ok(comparisons)
}

impl Comparison {
    /// Returns the greatest error, as a share of the largest finite expected value. A NaN or an
    /// infinity must be expected.
    pub fn relative_error(&self) -> f64 {
        let largest = self
            .expected
            .iter()
            .filter(|value| value.is_finite())
            .fold(f64::MIN_POSITIVE, |largest, value| value.abs().max(largest));
        let differs = |(found, expected): &(&f64, &f64)| {
            found != expected && !(found.is_nan() && expected.is_nan())
        };
        let errors = self
            .found
            .iter()
            .zip(&self.expected)
            .filter(differs)
            .map(|(found, expected)| (found - expected).abs());
        errors.max_by(f64::total_cmp).unwrap_or(0.0) / largest
    }
}
