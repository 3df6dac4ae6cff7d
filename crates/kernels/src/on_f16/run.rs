//! How the public functions for f16 run their operations.
//!
//! [`OnF16`] has no schedule if its pieces would start within a word or cut a sum. The operation
//! then runs on f32 copies of the whole tensors, which can be cut anywhere.

use super::{ConvertOp, OnF16};
use crate::reduce::OldOutput;
use crate::{Error, Gpu, Result, Tensor, f16};
use wgsure_plan::ElementType::{F16, F32};
use wgsure_plan::{Chain, MapOp, Op, Scalars, TensorDesc};
use wgsure_runtime::internal::{self as runtime, View};

/// Records `op`, and returns its output in f16.
pub fn execute<'a>(
    gpu: &Gpu,
    op: &impl Op,
    inputs: impl IntoIterator<Item = View<'a>> + Clone,
    scalars: &Scalars,
) -> Result<Tensor<f16>> {
    match runtime::execute(gpu, &OnF16::new(op.clone()), inputs.clone(), scalars) {
        Err(Error::TooLarge(_)) => {
            let inputs = WideInputs::new(gpu, op, inputs)?;
            super::to_f16(&runtime::execute(gpu, op, inputs.views()?, scalars)?)
        }
        outcome => outcome,
    }
}

/// Records `op` into the caller's tensor. A message calls that `what`.
pub fn execute_into<'a>(
    op: &impl Op,
    inputs: impl IntoIterator<Item = View<'a>> + Clone,
    scalars: &Scalars,
    old_output: OldOutput,
    what: &str,
    output: &mut Tensor<f16>,
) -> Result<()> {
    let on_f16 = OnF16::new(op.clone());
    match runtime::execute_into(&on_f16, inputs.clone(), scalars, what, output) {
        Err(Error::TooLarge(_)) => {
            let inputs = WideInputs::new(output.gpu(), op, inputs)?;
            let mut sums = match old_output {
                OldOutput::Ignored => runtime::output(output.gpu(), output.shape())?,
                _ => super::to_f32(output)?,
            };
            runtime::execute_into(op, inputs.views()?, scalars, what, &mut sums)?;
            let sums = [(&sums).into()];
            runtime::execute_into(&ConvertOp::ToF16, sums, &Scalars::new(), what, output)
        }
        outcome => outcome,
    }
}

/// Returns a copy in f32 of all the memory from the first element of `view` to its last.
fn widened_span(gpu: &Gpu, view: &View<'_>) -> Result<Tensor> {
    let count = view.desc().span();
    let span = TensorDesc::dense(F16, &[count])?.with_offset(view.desc().offset());
    let op = MapOp::new(Chain::of_input(F16), TensorDesc::dense(F32, &[count])?);
    runtime::execute(
        gpu,
        &op,
        [View::of_part(view.clone(), span)?],
        &Scalars::new(),
    )
}

/// The inputs of a call, with a copy in f32 of each one of f16.
struct WideInputs<'a> {
    inputs: Vec<View<'a>>,
    copies: Vec<Option<Tensor>>,
}

impl<'a> WideInputs<'a> {
    fn new(gpu: &Gpu, op: &impl Op, inputs: impl IntoIterator<Item = View<'a>>) -> Result<Self> {
        let inputs = Vec::from_iter(inputs);
        // A call that is past a limit of the operation itself fails before anything is copied.
        let descs = Vec::from_iter(inputs.iter().map(|input| input.desc().clone()));
        OnF16::new(op.clone()).infer(&descs)?;

        let mut copies = Vec::new();
        for input in &inputs {
            let mut copy = None;
            if input.desc().element() == F16 {
                copy = Some(widened_span(gpu, input)?);
            }
            copies.push(copy);
        }
        Ok(Self { inputs, copies })
    }

    fn views(&self) -> Result<Vec<View<'_>>> {
        let mut views = Vec::new();
        for (input, copy) in self.inputs.iter().zip(&self.copies) {
            views.push(match copy {
                Some(copy) => input.moved_to(copy)?,
                None => input.clone(),
            });
        }
        Ok(views)
    }
}
