//! How the public function of a built-in operation runs it: tensors in, and tensors out.

use crate::exec::View;
use crate::gpu::Gpu;
use crate::tensor::{AnyTensor, Tensor, untyped};
use crate::{Element, Error, Result};
use smallvec::SmallVec;
use wgsure_plan::{Op, Scalars};

type Views<'a> = SmallVec<[View<'a>; 4]>;

/// Tells whether this call has been made or prepared lately, so that there is no need to
/// [`prepare`](Gpu::prepare) it.
pub fn is_prepared(gpu: &Gpu, op: &impl Op, inputs: &[View<'_>]) -> bool {
    gpu.executor().has_schedule(op, inputs)
}

/// Runs `call` on `inputs`, or on copies of those whose layout an operation of type `O` cannot
/// take.
#[inline]
fn with_inputs<O: Op, R>(
    gpu: &Gpu,
    _: &O,
    inputs: &[View<'_>],
    call: impl FnOnce(&[View<'_>]) -> Result<R>,
) -> Result<R> {
    if O::TAKES_VIEWS || !inputs.iter().any(|input| input.is_scattered) {
        return call(inputs);
    }
    let mut copies = Vec::new();
    for input in inputs {
        let copy = input
            .is_scattered
            .then(|| AnyTensor::copy_of(gpu, input.clone()));
        copies.push(copy.transpose()?);
    }
    let mut packed = Views::new();
    for (input, copy) in inputs.iter().zip(&copies) {
        packed.push(copy.as_ref().map_or_else(|| input.clone(), View::from));
    }
    call(&packed)
}

/// Records an operation that has one output, and returns that.
pub fn execute<'a, T: Element>(
    gpu: &Gpu,
    op: &impl Op,
    inputs: impl IntoIterator<Item = View<'a>>,
    scalars: &Scalars,
) -> Result<Tensor<T>> {
    with_inputs(gpu, op, &Views::from_iter(inputs), |inputs| {
        let executor = gpu.executor();
        let schedule = executor.schedule(op, inputs)?;
        let [desc] = schedule.outputs() else {
            return Err(Error::Argument(format!(
                "{op:?} has several outputs; call `execute_all`"
            )));
        };
        let output = AnyTensor::uninitialized(gpu, desc.clone())?.into_typed()?;
        executor.record(
            &schedule,
            inputs,
            scalars,
            "the output",
            &[(&output).into()],
        )?;
        Ok(output)
    })
}

/// Records an operation that has one output, into the caller's tensor. A message calls that `what`.
/// Operations write dense tensors, so any other view is written through a copy.
pub fn execute_into<'a, T: Element>(
    op: &impl Op,
    inputs: impl IntoIterator<Item = View<'a>>,
    scalars: &Scalars,
    what: &str,
    output: &mut Tensor<T>,
) -> Result<()> {
    let output = untyped(output);
    let gpu = output.gpu();
    with_inputs(gpu, op, &Views::from_iter(inputs), |inputs| {
        let executor = gpu.executor();
        let schedule = executor.schedule(op, inputs)?;
        if output.is_dense() {
            return executor.record(&schedule, inputs, scalars, what, &[output.into()]);
        }
        output.require_writable()?;
        let dense = if schedule.reads_outputs() {
            AnyTensor::copy_of(gpu, output.into())?
        } else {
            AnyTensor::uninitialized(gpu, output.desc().packed())?
        };
        executor.record(&schedule, inputs, scalars, what, &[(&dense).into()])?;
        output.copy_from(&dense)
    })
}

/// Records an operation, and returns all its outputs.
pub fn execute_all<'a>(
    gpu: &Gpu,
    op: &impl Op,
    inputs: impl IntoIterator<Item = View<'a>>,
    scalars: &Scalars,
) -> Result<Vec<AnyTensor>> {
    with_inputs(gpu, op, &Views::from_iter(inputs), |inputs| {
        let executor = gpu.executor();
        let schedule = executor.schedule(op, inputs)?;
        let mut outputs = Vec::with_capacity(schedule.outputs().len());
        for desc in schedule.outputs() {
            outputs.push(AnyTensor::uninitialized(gpu, desc.clone())?);
        }
        let views: Views<'_> = outputs.iter().map(View::from).collect();
        executor.record(&schedule, inputs, scalars, "an output", &views)?;
        drop(views);
        Ok(outputs)
    })
}

/// Records an operation into the caller's tensors, which must be as it describes them.
pub fn execute_all_into<'a>(
    gpu: &Gpu,
    op: &impl Op,
    inputs: impl IntoIterator<Item = View<'a>>,
    scalars: &Scalars,
    outputs: &[AnyTensor],
) -> Result<()> {
    let executor = gpu.executor();
    let inputs = Views::from_iter(inputs);
    let schedule = executor.schedule(op, &inputs)?;
    let views: Views<'_> = outputs.iter().map(View::from).collect();
    executor.record(&schedule, &inputs, scalars, "an output", &views)
}
