//! Forward and back substitution on the device.

use super::{BLOCK, count_groups, size_in_blocks, stride_of, unrolled};
use crate::{Result, shaders};
use wgsure_plan::ElementType::F32;
use wgsure_plan::{Grid, Op, Plan, Profile, Slot, Split, TensorDesc, typed};

const UNROLLED_TRIPS: usize = 8;

/// Its inputs are the first two outputs of a [`FactorOp`](super::FactorOp), and right-hand sides as
/// `[groups, n, 4]`. Its output is `(L U)⁻¹` times these. It exchanges no rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SubstituteOp {
    /// Whether it solves with `(L U)ᵀ` instead.
    pub is_transposed: bool,
}

impl Op for SubstituteOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [factors, inverses, sides] = typed(inputs, [F32; 3])?;
        let size = size_in_blocks(factors, stride_of)?;
        inverses.require_shape("the inverses", &[2, size, BLOCK])?;
        count_groups(sides, size)?;
        Ok(vec![sides.packed()])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        Ok(Split::none(inputs, outputs))
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        _: &[TensorDesc],
        device: &Profile,
        _: &(),
    ) -> Result<Plan> {
        let size = inputs[0].shape()[0];
        let grid = Grid::Workgroups([size / BLOCK, count_groups(&inputs[2], size)?, 1]);
        let blocks = (size / BLOCK) as u32;
        let mut plan = Plan::new();
        for is_backward in [false, true] {
            let mut previous = blocks;
            for finished in 0..blocks {
                let (next, open) = if is_backward {
                    (blocks - 1 - finished, 0..blocks - finished)
                } else {
                    (finished, finished..blocks)
                };
                let step = shaders::step("solve/substitute.wgsl", grid)
                    .constant("BLOCK", BLOCK)
                    .size("size", size)
                    .size("stride_vec4s", stride_of(size) / 4)
                    .word("first_open", open.start)
                    .word("end_open", open.end)
                    .word("previous", previous)
                    .word("next", next)
                    .word("factor", (is_backward != self.is_transposed).into())
                    .word("is_transposed", self.is_transposed.into())
                    .word("is_first", plan.steps.is_empty().into())
                    .bind("factors", Slot::Input(0))
                    .bind("inverses", Slot::Input(1))
                    .bind("sides", Slot::Input(2))
                    .bind("solution", Slot::Output(0));
                plan.steps.push(unrolled(step, UNROLLED_TRIPS, device));
                previous = next;
            }
        }
        Ok(plan)
    }
}
