//! Two tensors joined in one dispatch. A key-value cache grows so for each token, with a new shape
//! each time, and a copy for each part would cost the host twice the plans and bind groups.

use crate::shaders::{self, vector_file, vector_width};
use crate::{Element, Error, Result, Tensor};
use wgsure_plan::{
    Axis, Grid, Op, Operand, Plan, Profile, Scalars, Slot, Split, TensorDesc, WORD_BYTES,
};
use wgsure_runtime::internal::{execute, profile};

const ROWS: Axis = Axis::parallel("rows");

/// Tells whether [`joined`] can take the two, and is the faster way.
pub fn suits<T: Element>(left: &Tensor<T>, right: &Tensor<T>) -> bool {
    let bytes = (left.len() + right.len()) as u64 * WORD_BYTES;
    // A view is copied first, which only a small one is worth.
    size_of::<T>() as u64 == WORD_BYTES
        && left.is_contiguous()
        && (right.is_contiguous() || right.len() <= left.len() / 4)
        && !(left.is_empty() || right.is_empty())
        && bytes <= profile(left.gpu()).max_binding_bytes
}

/// Returns each of the `rows` of `left`, followed by the same of `right`.
pub fn joined<T: Element>(left: &Tensor<T>, right: &Tensor<T>, rows: usize) -> Result<Tensor<T>> {
    let left = left.reshape([rows, left.len() / rows])?;
    let right = right.reshape([rows, right.len() / rows])?;
    execute(
        left.gpu(),
        &SideBySideOp,
        [(&left).into(), (&right).into()],
        &Scalars::new(),
    )
}

/// Its inputs are two matrices of as many rows, with elements of one type of four bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SideBySideOp;

impl Op for SideBySideOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [rows, left_width] = inputs[0].sizes("the left matrix", ["rows", "columns"])?;
        let [_, right_width] = inputs[1].sizes("the right matrix", ["rows", "columns"])?;
        inputs[1].require_shape("the right matrix", &[rows, right_width])?;
        let element = inputs[0].element();
        if element.bytes() != WORD_BYTES
            || inputs[1].element() != element
            || inputs.iter().any(TensorDesc::is_empty)
        {
            return Err(Error::Argument(format!(
                "{inputs:?} do not both hold some words of one type"
            )));
        }
        Ok(vec![TensorDesc::dense(
            element,
            &[rows, left_width + right_width],
        )?])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let by_rows = |matrix: &TensorDesc| Operand::packed(matrix.clone()).along(0, ROWS);
        Ok(Split::new()
            .axis(ROWS, outputs[0].shape()[0])
            .input(by_rows(&inputs[0]))
            .input(by_rows(&inputs[1]))
            .output(by_rows(&outputs[0])))
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        _: &Profile,
        _: &(),
    ) -> Result<Plan> {
        let widths = [inputs[0].shape()[1], inputs[1].shape()[1]];
        let vector = vector_width(&widths);
        let step = shaders::step(
            "array/side_by_side.wgsl",
            Grid::line_of(outputs[0].len() / vector),
        )
        .choose(vector_file(vector))
        .size("vectors", outputs[0].len() / vector)
        .size("left_last", inputs[0].len() / vector - 1)
        .size("right_last", inputs[1].len() / vector - 1)
        .size("left_width", widths[0] / vector)
        .size("right_width", widths[1] / vector)
        .size("width", outputs[0].shape()[1] / vector)
        .bind("left", Slot::Input(0))
        .bind("right", Slot::Input(1))
        .bind("output", Slot::Output(0));
        Ok(step.into())
    }
}
