//! Balances a matrix on the device, as the host would.

use super::{BLOCK, unrolled};
use crate::linalg::solve::scales::BALANCING_PASSES;
use crate::linalg::solve::{MAX_ASYMMETRY, Method};
use crate::{Result, shaders};
use wgsure_plan::ElementType::{F32, I32};
use wgsure_plan::{Grid, Op, Plan, Profile, Slot, Split, TensorDesc, typed};

/// A workgroup takes this many rows or columns.
const SIDE: usize = 16;

/// Its input is a square matrix. Its outputs are the balanced matrix, padded with the identity to
/// whole blocks, and a summary of `[n, 3]`: the exponent of each row's factor, that of each
/// column's, and the sum of the magnitudes in each balanced column.
///
/// A sum is -1 if its column holds a value that is not finite, or one that is too far from its
/// mirror image for the method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BalanceOp {
    /// For Cholesky's method, the lower triangle stands for the upper one too.
    pub method: Method,
}

impl Op for BalanceOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [matrix] = typed(inputs, [F32])?;
        let [unknowns, _] = matrix.sizes("the matrix", ["n", "n"])?;
        matrix.require_shape("the matrix", &[unknowns, unknowns])?;
        let size = unknowns.next_multiple_of(BLOCK);
        Ok(vec![
            TensorDesc::dense(F32, &[size, size])?,
            TensorDesc::dense(F32, &[unknowns, 3])?,
        ])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        Ok(Split::none(inputs, outputs))
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        device: &Profile,
        _: &(),
    ) -> Result<Plan> {
        let unknowns = inputs[0].shape()[0];
        let size = outputs[0].shape()[0];
        let mut plan = Plan::new();
        // The passes take turns with two buffers, so that the last one writes the first.
        let exponents = [(); 2].map(|()| plan.scratch(I32, 2 * unknowns));
        for passes_left in (0..BALANCING_PASSES).rev() {
            let grid = Grid::Workgroups([unknowns.div_ceil(SIDE), 2, 1]);
            let step = shaders::step("solve/balance.wgsl", grid)
                .constant("SIDE", SIDE)
                .size("unknowns", unknowns)
                .word("is_first", plan.steps.is_empty().into())
                .bind("matrix", Slot::Input(0))
                .bind("old_exponents", exponents[(passes_left + 1) % 2])
                .bind("exponents", exponents[passes_left % 2]);
            plan.steps.push(unrolled(step, SIDE, device));
        }
        let step = shaders::step("solve/scale.wgsl", Grid::Workgroups([size / SIDE, 1, 1]))
            .constant("SIDE", SIDE)
            .size("unknowns", unknowns)
            .size("size", size)
            .word("is_symmetric", (self.method == Method::Cholesky).into())
            .float("max_asymmetry", MAX_ASYMMETRY as f32)
            .bind("matrix", Slot::Input(0))
            .bind("exponents", exponents[0])
            .bind("balanced", Slot::Output(0))
            .bind("summaries", Slot::Output(1));
        plan.steps.push(unrolled(step, SIDE, device));
        Ok(plan)
    }
}
