//! The operands of a shape in any mode, and the timing of a call on them.

use super::Mode;
use crate::bench::data::draw_in_parallel;
use crate::bench::{Cost, Stopwatch};
use crate::reference::Expected;
use anyhow::Result;
use wgsure::elementwise::to_f16;
use wgsure::internal::AnyTensor;
use wgsure::{Element, Tensor, f16};

/// Random values from -1 to 1, on the host and in the mode's type on the device.
pub struct Operand {
    pub values: Vec<f32>,
    tensor: AnyTensor,
}

impl Operand {
    pub fn draw(watch: &mut Stopwatch, mode: Mode, shape: &[usize]) -> Result<Self> {
        if mode != Mode::F16 {
            let floats = watch.floats(shape)?;
            return Ok(Self {
                values: floats.values,
                tensor: floats.tensor.into(),
            });
        }
        let mut tensor = watch.gpu.zeros(shape)?;
        let values = draw_in_parallel(tensor.len(), &mut watch.rng, |rng| {
            f16::from_f32(2.0 * rng.f32() - 1.0).to_f32()
        })?;
        tensor.write(&values)?;
        let tensor = to_f16(&tensor)?.into();
        Ok(Self { values, tensor })
    }

    pub fn tensor<T: Element>(&self) -> wgsure::Result<Tensor<T>> {
        self.tensor.typed()
    }
}

/// An element type in which a shape is timed.
pub trait Float: Element + Into<f64> {
    /// Returns what is expected once an f32 result is stored in this type.
    fn stored(expected: Expected) -> Expected;
}

impl Float for f32 {
    fn stored(expected: Expected) -> Expected {
        expected
    }
}

impl Float for f16 {
    fn stored(expected: Expected) -> Expected {
        expected.rounded_to_f16()
    }
}

/// Times `call`, and checks its result. `cost` and `expected` are those of the same call on f32.
pub fn time<T: Float>(
    watch: &mut Stopwatch,
    mut cost: Cost,
    call: impl FnMut() -> wgsure::Result<Tensor<T>>,
    expected: impl Fn(usize) -> Expected,
) -> Result<f64> {
    cost.bytes = cost.bytes / size_of::<f32>() * size_of::<T>();
    watch.cost = Some(cost);
    let timed = watch.time(call)?;
    watch.check_tensor(&timed.result, |index| T::stored(expected(index)))?;
    Ok(timed.microseconds)
}
