//! The kernel for rows that fit in the registers of a workgroup, which softmax uses too.

use crate::Result;
use crate::lines::{THREADS, with_lanes};
use crate::shaders::{self, vector_file, vector_width};
use wgsure_plan::ElementType::F32;
use wgsure_plan::{Axis, Grid, Op, Operand, Plan, Profile, Slot, Split, TensorDesc, require_types};

const ROWS: Axis = Axis::parallel("rows");
/// A lane holds about this many vectors, unless the row has more than that for a whole workgroup.
const USUAL_ITEMS: usize = 4;
const MOST_ITEMS: usize = 16;

/// What is done to each row. The numbers are those of `norm/rows.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RowKind {
    /// `exp(x) / sum(exp(x))`.
    Softmax = 0,
    /// The logarithm of that.
    LogSoftmax = 1,
    /// `(x - mean) / sqrt(variance + epsilon)`.
    LayerNorm = 2,
    /// `x / sqrt(mean(x * x) + epsilon)`.
    RmsNorm = 3,
}

/// Its inputs are a tensor whose last axis [fits](Self::fits), and then the weight and the bias if
/// it has them. A norm has the scalar `epsilon`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RowsOp {
    /// What is done to each row.
    pub kind: RowKind,
    /// Whether each column of the result is scaled.
    pub has_weight: bool,
    /// Whether each is then shifted.
    pub has_bias: bool,
}

impl RowsOp {
    /// Returns the operation with no weight and no bias.
    pub fn plain(kind: RowKind) -> Self {
        Self {
            kind,
            has_weight: false,
            has_bias: false,
        }
    }

    /// Tells whether it takes rows of `length`.
    pub fn fits(length: usize) -> bool {
        length / vector_width(&[length]) <= THREADS * MOST_ITEMS
    }

    pub(crate) fn plan_rows(&self, rows: usize, length: usize) -> Plan {
        let width = vector_width(&[length]);
        let vectors = length / width;
        let lanes = vectors
            .div_ceil(USUAL_ITEMS)
            .next_power_of_two()
            .min(THREADS);
        let grid = Grid::Workgroups([rows.div_ceil(THREADS / lanes), 1, 1]);
        let slot_if = |is_given, number| {
            if is_given {
                Slot::Input(number)
            } else {
                Slot::Unused
            }
        };
        let step = with_lanes(shaders::step("norm/rows.wgsl", grid), F32, lanes, true)
            .choose(vector_file(width))
            .unrolled(MOST_ITEMS)
            .constant("KIND", self.kind as usize)
            .constant(
                "ITEMS",
                vectors
                    .div_ceil(lanes)
                    .next_multiple_of(USUAL_ITEMS)
                    .min(vectors),
            )
            .flag("HAS_WEIGHT", self.has_weight)
            .flag("HAS_BIAS", self.has_bias)
            .size("rows", rows)
            .size("length", vectors)
            .bind("input", Slot::Input(0))
            .bind("weight", slot_if(self.has_weight, 1))
            .bind(
                "bias",
                slot_if(self.has_bias, 1 + usize::from(self.has_weight)),
            )
            .bind("output", Slot::Output(0));
        Plan::from(match self.kind {
            RowKind::LayerNorm | RowKind::RmsNorm => step.scalar("epsilon"),
            RowKind::Softmax | RowKind::LogSoftmax => step.float("epsilon", 0.0),
        })
    }
}

impl Op for RowsOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        require_types(
            inputs,
            &vec![F32; 1 + usize::from(self.has_weight) + usize::from(self.has_bias)],
        )?;
        Ok(vec![inputs[0].packed()])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let length = inputs[0].shape().last().copied().unwrap_or(1);
        let shape = [inputs[0].len() / length, length];
        let mut split = Split::new()
            .axis(ROWS, shape[0])
            .input(Operand::packed(inputs[0].reshaped(&shape)?).along(0, ROWS));
        for per_column in &inputs[1..] {
            split = split.input(Operand::packed(per_column.clone()));
        }
        Ok(split.output(Operand::packed(outputs[0].reshaped(&shape)?).along(0, ROWS)))
    }

    fn plan(&self, inputs: &[TensorDesc], _: &[TensorDesc], _: &Profile, _: &()) -> Result<Plan> {
        let [rows, length] = inputs[0].sizes("the input", ["rows", "length"])?;
        Ok(self.plan_rows(rows, length))
    }
}
