//! An affine map of each element.

use crate::shaders::{self, vector_file, vector_width};
use crate::{Error, Result, Tensor};
use wgsure_plan::ElementType::F32;
use wgsure_plan::{Grid, Op, Plan, Profile, Scalars, Slot, Split, TensorDesc, typed};
use wgsure_runtime::internal::execute;

/// Returns `p0 - y / p1 - p2` for each `y`.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let y = gpu.tensor(&[2.0, 4.0], [2])?;
/// assert_eq!(wgsure::elementwise::affine(&y, [10.0, 2.0, 1.0])?.to_vec()?, [8.0, 7.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn affine(y: &Tensor, parameters: [f32; 3]) -> Result<Tensor> {
    let [p0, p1, p2] = parameters;
    // WGSL promises nothing of a division by anything else.
    let divisors = f32::MIN_POSITIVE..=f32::MIN_POSITIVE.recip();
    if !parameters.iter().all(|value| value.is_finite()) || !divisors.contains(&p1.abs()) {
        return Err(Error::Argument(format!(
            "the parameters {parameters:?} must be finite, and the size of the divisor p1 within {divisors:?}"
        )));
    }
    let scalars = Scalars::new()
        .float("p0", p0)
        .float("p1", p1)
        .float("p2", p2);
    execute(y.gpu(), &AffineOp, [y.into()], &scalars)
}

/// Its input is `y`, and its scalars are `p0`, `p1` and `p2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AffineOp;

impl Op for AffineOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [y] = typed(inputs, [F32])?;
        Ok(vec![y.packed()])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        Split::elementwise(inputs, outputs)
    }

    fn plan(&self, inputs: &[TensorDesc], _: &[TensorDesc], _: &Profile, _: &()) -> Result<Plan> {
        let width = vector_width(&[inputs[0].len()]);
        let vectors = inputs[0].len() / width;
        let step = shaders::step("elementwise/affine.wgsl", Grid::line_of(vectors))
            .choose(vector_file(width))
            .size("vectors", vectors)
            .scalar("p0")
            .scalar("p1")
            .scalar("p2")
            .bind("input", Slot::Input(0))
            .bind("output", Slot::Output(0));
        Ok(step.into())
    }
}
