//! Elements picked along one axis.

use super::indices::{INNER, OUTER, Pairing, checked, lines_operand};
use crate::lines::{around, finished, widened};
use crate::{Element, Error, Index, Integer, Result, Tensor};
use wgsure_plan::ElementType::F16;
use wgsure_plan::{
    Axis, Block, Op, Plan, Profile, Scalars, Slot, Split, TensorDesc, axis_of, broadcast_shapes,
};
use wgsure_runtime::internal::{desc, execute_all, profile, untyped};

const INDICES: Axis = Axis::parallel("indices");
/// A piece moves those of the values that it holds, and leaves the other outputs as they are.
const VALUES: Axis = Axis::reduced("values");

/// Returns the slices of `values` at `indices` along `axis`, as an embedding looks up rows. The
/// shape of the indices takes the place of that axis.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let table = gpu.tensor(&[1, 2, 3, 4, 5, 6], [3, 2])?;
/// let rows = wgsure::array::take(&table, &gpu.tensor(&[-1, 0], [2])?, 0)?;
/// assert_eq!(rows.to_vec()?, [5, 6, 1, 2]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn take<T: Element, I: Integer>(
    values: &Tensor<T>,
    indices: &Tensor<I>,
    axis: impl Index,
) -> Result<Tensor<T>> {
    let axis = axis_of(values.shape(), axis)?;
    let shape = [
        &values.shape()[..axis],
        indices.shape(),
        &values.shape()[axis + 1..],
    ]
    .concat();
    let indices = checked(indices, values.shape()[axis])?.flatten()?;
    take_checked(values, &indices, axis)?.reshape(shape)
}

/// Returns, for each element of `indices`, the element of `values` at the same place but for that
/// index along `axis`. Both have the same number of axes, and the others broadcast. PyTorch calls
/// it `gather`.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let values = gpu.tensor(&[1, 2, 3, 4], [2, 2])?;
/// let picked = wgsure::array::take_along_axis(&values, &gpu.tensor(&[1, 0], [2, 1])?, 1)?;
/// assert_eq!(picked.to_vec()?, [2, 3]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn take_along_axis<T: Element, I: Integer>(
    values: &Tensor<T>,
    indices: &Tensor<I>,
    axis: impl Index,
) -> Result<Tensor<T>> {
    let axis = axis_of(values.shape(), axis)?;
    let mismatch = || {
        Error::Shape(format!(
            "indices of shape {:?} do not fit values of shape {:?}: they need as many axes, which but for axis {axis} must broadcast",
            indices.shape(),
            values.shape()
        ))
    };
    if indices.shape().len() != values.shape().len() {
        return Err(mismatch());
    }
    let mut values_shape = values.shape().to_vec();
    values_shape[axis] = 1;
    let shape = broadcast_shapes(&values_shape, indices.shape()).map_err(|_| mismatch())?;
    values_shape.clone_from(&shape);
    values_shape[axis] = values.shape()[axis];
    let indices = checked(indices, values.shape()[axis])?
        .broadcast_to(&shape)?
        .reshape(around(&shape, axis))?;
    take_checked(&values.broadcast_to(values_shape)?, &indices, axis)?.reshape(shape)
}

/// Returns a tensor `[outer, count, inner]`, for `indices` of that shape or of `[count]`.
fn take_checked<T: Element>(
    values: &Tensor<T>,
    indices: &Tensor<u32>,
    axis: usize,
) -> Result<Tensor<T>> {
    let gpu = values.gpu();
    let lines = values.reshape(around(values.shape(), axis))?;
    // A piece of a tensor of f16 might start within a word.
    let most = profile(gpu).max_binding_bytes as usize / size_of::<u32>();
    let outputs = (lines.shape()[0] * lines.shape()[2]).saturating_mul(count_of(desc(indices)));
    let lines = if lines.len().max(outputs) < most {
        untyped(&lines).clone()
    } else {
        widened(&lines)?
    };
    let inputs = [(&lines).into(), indices.into()];
    finished(&execute_all(gpu, &TakeAlongOp::default(), inputs, &Scalars::new())?[0])
}

/// Its inputs are values `[outer, size, inner]`, and indices `[count]` or `[outer, count, inner]`
/// that are in range. Values of `f16` come out as `f32`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TakeAlongOp {
    /// The index of the first value that a piece holds.
    first: usize,
}

fn count_of(indices: &TensorDesc) -> usize {
    indices.shape()[indices.shape().len() / 2]
}

impl Op for TakeAlongOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [outer, _, inner] = inputs[0].sizes("the values", ["outer", "size", "inner"])?;
        let shape = [outer, count_of(&inputs[1]), inner];
        Ok(vec![TensorDesc::dense(
            inputs[0].element().computed(),
            &shape,
        )?])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let shape = inputs[0].shape();
        Ok(Split::new()
            .axis(OUTER, shape[0])
            .axis(VALUES, shape[1])
            .axis(INDICES, count_of(&inputs[1]))
            .axis(INNER, shape[2])
            .input(lines_operand(&inputs[0], VALUES))
            .input(lines_operand(&inputs[1], INDICES))
            .output(lines_operand(&outputs[0], INDICES)))
    }

    fn for_block(&self, _: &[TensorDesc], block: &Block) -> Self {
        Self {
            first: block.range(VALUES).start,
        }
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        _: &Profile,
        _: &(),
    ) -> Result<Plan> {
        let pairing = Pairing {
            indexed: &outputs[0],
            indices: &inputs[1],
            window: &inputs[0],
            first: self.first,
        };
        let step = pairing
            .step("array/take_along.wgsl")
            .constant("WORDS", outputs[0].element().bytes() as usize / 4)
            .flag("WIDENS", inputs[0].element() == F16)
            .flag("RESUMES", self.first > 0)
            .bind("values", Slot::Input(0))
            .bind("output", Slot::Output(0));
        Ok(step.into())
    }
}
