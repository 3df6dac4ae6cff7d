//! A matrix times vectors, to twice the precision of f32.

use super::{BLOCK, GROUP, count_groups, size_in_blocks};
use crate::{Result, shaders};
use wgsure_plan::ElementType::F32;
use wgsure_plan::{Grid, Op, Plan, Profile, Slot, Split, TensorDesc, typed};

/// The invocations that share a row take one block of it at a time.
const LANES: usize = BLOCK / 4;

/// The output has this many floats for each entry of a vector.
pub const PARTS: usize = 3;

/// Its inputs are a square matrix of whole blocks of 64, and vectors as `[groups, n, 4]`. Its
/// output is `[groups, n, 3, 4]`: the high part of each product, the low part, and the vector
/// again, which saves the host a second read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WideProductOp;

impl Op for WideProductOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [matrix, vectors] = typed(inputs, [F32; 2])?;
        let size = size_in_blocks(matrix, |size| size)?;
        let groups = count_groups(vectors, size)?;
        Ok(vec![TensorDesc::dense(F32, &[groups, size, PARTS, GROUP])?])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        Ok(Split::none(inputs, outputs))
    }

    fn plan(&self, inputs: &[TensorDesc], _: &[TensorDesc], _: &Profile, _: &()) -> Result<Plan> {
        let size = inputs[0].shape()[0];
        let grid = Grid::Workgroups([size / LANES, count_groups(&inputs[1], size)?, 1]);
        let step = shaders::step("solve/wide_product.wgsl", grid)
            .constant("LANES", LANES)
            .size("size", size)
            .word("zero", 0)
            .bind("matrix", Slot::Input(0))
            .bind("vectors", Slot::Input(1))
            .bind("products", Slot::Output(0));
        Ok(step.into())
    }
}
