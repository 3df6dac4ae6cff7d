//! An operation on f32, as one on f16.

use super::ConvertOp;
use crate::{Error, Result};
use wgsure_plan::ElementType::{F16, F32};
use wgsure_plan::{Block, Op, Plan, Profile, Slot, Split, TensorDesc};

/// It takes f16 wherever `O` takes f32, or f32 still, and rounds the one output of `O` to f16.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OnF16<O> {
    /// The operation on f32.
    pub op: O,
    /// Whether this is a piece that adds to the sums of an earlier one.
    resumes: bool,
}

impl<O> OnF16<O> {
    /// Wraps `op`.
    pub fn new(op: O) -> Self {
        Self { op, resumes: false }
    }
}

impl<O: Op> Op for OnF16<O> {
    type Params = O::Params;

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let widened = |input: &TensorDesc| match input.element() {
            F16 => input.with_element(F32),
            _ => input.clone(),
        };
        let outputs = self.op.infer(&Vec::from_iter(inputs.iter().map(widened)))?;
        Ok(vec![outputs[0].with_element(F16)])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        self.op.split(inputs, outputs)
    }

    fn for_block(&self, inputs: &[TensorDesc], block: &Block) -> Self {
        Self {
            op: self.op.for_block(inputs, block),
            resumes: block.resumes(),
        }
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        device: &Profile,
        params: &O::Params,
    ) -> Result<Plan> {
        if self.resumes {
            return Err(Error::TooLarge(
                "a sum that is cut into pieces would be rounded to f16 more than once".into(),
            ));
        }
        let mut plan = self.op.plan(inputs, outputs, device, params)?;
        for (number, input) in inputs.iter().enumerate() {
            let slot = Slot::Input(number);
            if let Some(scratch) = move_to_f32(&mut plan, slot, input) {
                let widen = ConvertOp::ToF32.step(slot, scratch, input.span());
                plan.steps.insert(0, widen);
            }
        }
        let slot = Slot::Output(0);
        let count = outputs[0].len();
        if let Some(scratch) = move_to_f32(&mut plan, slot, &outputs[0]) {
            if plan.reads_outputs {
                let widen = ConvertOp::ToF32.step(slot, scratch, count);
                plan.steps.insert(0, widen);
            }
            plan.steps.push(ConvertOp::ToF16.step(scratch, slot, count));
        }
        Ok(plan)
    }
}

/// If the steps of `plan` expect f32 where `slot` holds f16, this binds them to new scratch memory
/// in its place, and returns that.
fn move_to_f32(plan: &mut Plan, slot: Slot, operand: &TensorDesc) -> Option<Slot> {
    let is_read_or_written = !operand.is_empty() && plan.binds(slot);
    if operand.element() != F16 || plan.takes_f16(slot) || !is_read_or_written {
        return None;
    }
    let scratch = plan.scratch(F32, operand.span());
    plan.rebind(slot, scratch);
    Some(scratch)
}
