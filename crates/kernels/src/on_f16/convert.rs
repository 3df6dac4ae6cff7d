//! Conversions between f32 and f16.

use crate::shaders::{self, vector_file, vector_width};
use crate::{Result, Tensor, f16};
use wgsure_plan::ElementType::{F16, F32};
use wgsure_plan::{Grid, Op, Plan, Profile, Scalars, Slot, Split, Step, TensorDesc, typed};
use wgsure_runtime::internal::execute;

/// Rounds each element to the nearest f16, or to the even one of two. A value of 65,520 or more in
/// size becomes an infinity, and a NaN stays one.
///
/// ```
/// use wgsure::elementwise::{to_f16, to_f32};
///
/// let gpu = wgsure::Gpu::new()?;
/// let rounded = to_f16(&gpu.tensor(&[0.5, 2049.0, 1e5], [3])?)?;
/// assert_eq!(to_f32(&rounded)?.to_vec()?, [0.5, 2048.0, f32::INFINITY]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn to_f16(values: &Tensor) -> Result<Tensor<f16>> {
    let inputs = [values.into()];
    execute(values.gpu(), &ConvertOp::ToF16, inputs, &Scalars::new())
}

/// Returns each element as an f32, which is exact.
pub fn to_f32(values: &Tensor<f16>) -> Result<Tensor> {
    let inputs = [values.into()];
    execute(values.gpu(), &ConvertOp::ToF32, inputs, &Scalars::new())
}

/// Its input is the values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ConvertOp {
    /// It rounds f32.
    ToF16,
    /// It widens f16.
    ToF32,
}

impl ConvertOp {
    /// Returns the step that converts `count` values.
    pub(super) fn step(self, input: Slot, output: Slot, count: usize) -> Step {
        let width = vector_width(&[count]);
        let step = match self {
            Self::ToF16 => shaders::step("f16/narrow.wgsl", Grid::line_of(count.div_ceil(4)))
                .unrolled(4)
                .size("count", count),
            Self::ToF32 => shaders::step("f16/widen.wgsl", Grid::line_of(count / width))
                .size("vectors", count / width),
        };
        step.choose(vector_file(width))
            .bind("input", input)
            .bind("output", output)
    }
}

impl Op for ConvertOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [from, to] = match self {
            Self::ToF16 => [F32, F16],
            Self::ToF32 => [F16, F32],
        };
        let [values] = typed(inputs, [from])?;
        Ok(vec![values.packed().with_element(to)])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        Split::elementwise(inputs, outputs)
    }

    fn plan(&self, inputs: &[TensorDesc], _: &[TensorDesc], _: &Profile, _: &()) -> Result<Plan> {
        let step = self.step(Slot::Input(0), Slot::Output(0), inputs[0].len());
        Ok(step.into())
    }
}
