//! What `take` and `scatter` share: indices that are checked once, and lines that they pair.

use crate::{Error, Integer, Result, Tensor, shaders};
use wgsure_plan::ElementType::{I32, U32};
use wgsure_plan::{Axis, Grid, Op, Operand, Plan, Profile, Scalars, Slot, Split, Step, TensorDesc};
use wgsure_runtime::internal::execute;

pub const OUTER: Axis = Axis::parallel("outer");
pub const INNER: Axis = Axis::parallel("inner");

const PROBLEM: &str = "an index is out of range for its axis";

/// Returns `indices` counted from the start of an axis of `size`. If one is out of range, the
/// result holds that error, and passes it on to whatever is computed from it.
pub fn checked<I: Integer>(indices: &Tensor<I>, size: usize) -> Result<Tensor<u32>> {
    if size == 0 && !indices.is_empty() {
        return Err(Error::element(0, PROBLEM));
    }
    execute(
        indices.gpu(),
        &CheckIndicesOp { size },
        [indices.into()],
        &Scalars::new(),
    )
}

/// Its input is the indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CheckIndicesOp {
    /// The size of their axis.
    pub size: usize,
}

impl Op for CheckIndicesOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        if inputs[0].element() == I32 && i32::try_from(self.size).is_err() {
            return Err(Error::TooLarge(format!(
                "an axis of {} needs indices of u32",
                self.size
            )));
        }
        Ok(vec![inputs[0].packed().with_element(U32)])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        Split::elementwise(inputs, outputs)
    }

    fn plan(&self, inputs: &[TensorDesc], _: &[TensorDesc], _: &Profile, _: &()) -> Result<Plan> {
        let step = shaders::step("array/check_indices.wgsl", Grid::line_of(inputs[0].len()))
            .flag("IS_SIGNED", inputs[0].element() == I32)
            .size("count", inputs[0].len())
            .word("size", self.size as u32)
            .bind("indices", Slot::Input(0))
            .bind("output", Slot::Output(0))
            .bind("first_failure", Slot::Status);
        Ok(Plan::from(step).reporting(PROBLEM))
    }
}

/// Returns how a tensor `[outer, length, inner]` shrinks, where `middle` is the axis of its length.
/// Indices that all lines share have that axis alone.
pub fn lines_operand(tensor: &TensorDesc, middle: Axis) -> Operand {
    let operand = Operand::packed(tensor.clone());
    if tensor.shape().len() == 1 {
        operand.along(0, middle)
    } else {
        operand.along(0, OUTER).along(1, middle).along(2, INNER)
    }
}

/// The operands of `array/indexed.wgsl`.
pub struct Pairing<'a> {
    /// The tensor whose every element has an index.
    pub indexed: &'a TensorDesc,
    pub indices: &'a TensorDesc,
    /// The stretch that the indices point into.
    pub window: &'a TensorDesc,
    /// The index at which it starts.
    pub first: usize,
}

impl Pairing<'_> {
    /// Starts a step with an invocation for each index. Input 1 holds the indices.
    pub fn step(&self, path: &'static str) -> Step {
        shaders::step(path, Grid::line_of(self.indexed.len()))
            .flag("SHARES_INDICES", self.indices.shape().len() == 1)
            .size("elements", self.indexed.len())
            .size("count", self.indexed.shape()[1])
            .size("inner", self.indexed.shape()[2])
            .word("first", self.first as u32)
            .size("window", self.window.shape()[1])
            .bind("indices", Slot::Input(1))
    }
}
