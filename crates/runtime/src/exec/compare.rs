//! The operation with which the autotuner compares two results without downloading them.

use crate::Result;
use wgsure_plan::ElementType::F32;
use wgsure_plan::{Grid, Library, Op, Plan, Profile, Slot, Split, Step, TensorDesc, typed};

const LIBRARY: Library = Library {
    folder: "autotuner",
    read: |path| (path == "compare.wgsl").then_some(include_str!("compare.wgsl")),
};

/// Its input is the trusted result. Its output holds a candidate's, and gets a deferred error at
/// the first element that differs. Every element of the output is then [`SPOILT`](Self::SPOILT), so
/// that the next candidate must write each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CompareOp;

impl CompareOp {
    /// No sum of whole numbers gives this value.
    pub const SPOILT: f32 = 0.5;
}

impl Op for CompareOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [trusted] = typed(inputs, [F32])?;
        Ok(vec![trusted.packed()])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        Split::elementwise(inputs, outputs)
    }

    fn plan(&self, inputs: &[TensorDesc], _: &[TensorDesc], _: &Profile, _: &()) -> Result<Plan> {
        let length = inputs[0].len();
        let step = Step::new(LIBRARY, "compare.wgsl", Grid::line_of(length))
            .size("length", length)
            .float("spoilt", Self::SPOILT)
            .bind("trusted", Slot::Input(0))
            .bind("result", Slot::Output(0))
            .bind("first_failure", Slot::Status);
        let mut plan = Plan::from(step).reporting("the result differs from the default kernel's");
        plan.reads_outputs = true;
        Ok(plan)
    }
}
