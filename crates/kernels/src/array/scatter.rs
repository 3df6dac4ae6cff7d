//! Elements placed, or added, along one axis. Every run gives the same bits, whatever indices
//! repeat.

use super::indices::{INNER, OUTER, Pairing, checked, lines_operand};
use crate::lines::{around, finished, widened};
use crate::{Element, Error, Index, Integer, Number, Result, Tensor, shaders};
use wgsure_plan::ElementType::{F32, U32};
use wgsure_plan::{
    Axis, Block, Grid, Op, Plan, Profile, Scalars, Slot, Split, Step, TensorDesc, axis_of,
};
use wgsure_runtime::internal::execute_all;

const TARGETS: Axis = Axis::parallel("targets");
const UPDATES: Axis = Axis::reduced("updates");

/// Returns a copy of `base` with `updates` put at `indices` along `axis`. Of several updates with
/// one target, the last wins.
///
/// Indices with one axis or none pick whole slices, as those of [`take`](super::take) do. Otherwise
/// they have as many axes as `base` and pick single elements, as those of
/// [`take_along_axis`](super::take_along_axis) do. The updates are broadcast to the shape of what
/// is picked.
///
/// ```
/// use wgsure::array::{scatter, scatter_add};
///
/// let gpu = wgsure::Gpu::new()?;
/// let base = gpu.tensor(&[10, 20, 30], [3])?;
/// let indices = gpu.tensor(&[2, 0, 2], [3])?;
/// let updates = gpu.tensor(&[1, 2, 3], [3])?;
/// assert_eq!(scatter(&base, &indices, &updates, 0)?.to_vec()?, [2, 20, 3]);
/// assert_eq!(scatter_add(&base, &indices, &updates, 0)?.to_vec()?, [12, 20, 34]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn scatter<T: Element, I: Integer>(
    base: &Tensor<T>,
    indices: &Tensor<I>,
    updates: &Tensor<T>,
    axis: impl Index,
) -> Result<Tensor<T>> {
    let axis = axis_of(base.shape(), axis)?;
    ScatterOp::new(false).run(base, &checked(indices, base.shape()[axis])?, updates, axis)
}

/// Does as [`scatter`], but adds every update to its target. Floats are summed in fixed point, so
/// the result does not depend on their order.
pub fn scatter_add<T: Number, I: Integer>(
    base: &Tensor<T>,
    indices: &Tensor<I>,
    updates: &Tensor<T>,
    axis: impl Index,
) -> Result<Tensor<T>> {
    let axis = axis_of(base.shape(), axis)?;
    ScatterOp::new(true).run(base, &checked(indices, base.shape()[axis])?, updates, axis)
}

/// Its inputs are the base `[outer, size, inner]`, indices `[count]` or `[outer, count, inner]`,
/// and updates of that last shape. None holds `f16`. An index that is out of range is skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScatterOp {
    /// Whether updates are added to their targets.
    pub adds: bool,
    /// The index of the first target that a piece holds.
    first: usize,
    /// Whether an earlier piece has applied some of the updates.
    resumes: bool,
}

/// What a dispatch does to the tally of each target. The numbers are those of `array/tallies.wgsl`.
#[derive(Clone, Copy)]
enum Tally {
    LastUpdate = 0,
    IntegerSum = 1,
    GreatestSize = 2,
    FloatSum = 3,
}

impl ScatterOp {
    /// Returns the operation that adds its updates, or else puts them.
    pub fn new(adds: bool) -> Self {
        Self {
            adds,
            first: 0,
            resumes: false,
        }
    }

    pub(super) fn run<T: Element>(
        self,
        base: &Tensor<T>,
        indices: &Tensor<u32>,
        updates: &Tensor<T>,
        axis: usize,
    ) -> Result<Tensor<T>> {
        let mut picked = base.shape().to_vec();
        let indices = match indices.shape() {
            [] => {
                picked.remove(axis);
                let updates = updates.broadcast_to(&picked)?.unsqueeze(axis)?;
                return self.run(base, &indices.flatten()?, &updates, axis);
            }
            &[count] => {
                picked[axis] = count;
                indices.flatten()?
            }
            shape if shape.len() == picked.len() => {
                picked[axis] = shape[axis];
                indices
                    .broadcast_to(&picked)?
                    .reshape(around(&picked, axis))?
            }
            shape => {
                return Err(Error::Shape(format!(
                    "indices of shape {shape:?} need at most one axis, or as many as the base of shape {picked:?}"
                )));
            }
        };
        let updates = widened(
            &updates
                .broadcast_to(&picked)?
                .reshape(around(&picked, axis))?,
        )?;
        if updates.desc().is_empty() {
            return base.copy();
        }
        let lines = widened(&base.reshape(around(base.shape(), axis))?)?;
        let inputs = [(&lines).into(), (&indices).into(), (&updates).into()];
        finished::<T>(&execute_all(base.gpu(), &self, inputs, &Scalars::new())?[0])?
            .reshape(base.shape())
    }
}

impl Op for ScatterOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        inputs[0].sizes("the base", ["outer", "size", "inner"])?;
        Ok(vec![inputs[0].packed()])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let shape = inputs[0].shape();
        Ok(Split::new()
            .axis(OUTER, shape[0])
            .axis(TARGETS, shape[1])
            .axis(UPDATES, inputs[2].shape()[1])
            .axis(INNER, shape[2])
            .input(lines_operand(&inputs[0], TARGETS))
            .input(lines_operand(&inputs[1], UPDATES))
            .input(lines_operand(&inputs[2], UPDATES))
            .output(lines_operand(&outputs[0], TARGETS)))
    }

    fn for_block(&self, _: &[TensorDesc], block: &Block) -> Self {
        Self {
            first: block.range(TARGETS).start,
            resumes: block.resumes(),
            ..*self
        }
    }

    fn plan(&self, inputs: &[TensorDesc], _: &[TensorDesc], _: &Profile, _: &()) -> Result<Plan> {
        let base = &inputs[0];
        let updates = &inputs[2];
        let (passes, tally_words): (&[Tally], _) = match base.element() {
            _ if !self.adds => (&[Tally::LastUpdate], 1),
            F32 => (&[Tally::GreatestSize, Tally::FloatSum], 3),
            _ => (&[Tally::IntegerSum], 1),
        };
        // A signed sum of 64 bits has room for the 24 digits of an update, for the carries of all
        // the updates of a line, and for these.
        let extra_bits = 63 - f32::MANTISSA_DIGITS - updates.shape()[1].next_power_of_two().ilog2();
        let mut plan = Plan::new();
        let tallies = plan.scratch(U32, tally_words * base.len());
        let with_tallies = |step: Step, tally: Tally| {
            step.constant("TALLY", tally as usize)
                .word("extra_bits", extra_bits)
                .bind("updates", Slot::Input(2))
                .bind("tallies", tallies)
        };
        plan.steps
            .push(shaders::clear(tallies, tally_words * base.len()));
        let pairing = Pairing {
            indexed: updates,
            indices: &inputs[1],
            window: base,
            first: self.first,
        };
        for &tally in passes {
            plan.steps
                .push(with_tallies(pairing.step("array/tally.wgsl"), tally));
        }
        let finish = shaders::step("array/scatter.wgsl", Grid::line_of(base.len()))
            .constant("WORDS", base.element().bytes() as usize / 4)
            .flag("RESUMES", self.resumes)
            .size("output_count", base.len())
            .size("update_count", updates.len())
            .bind("base", Slot::Input(0))
            .bind("output", Slot::Output(0));
        plan.steps
            .push(with_tallies(finish, passes[passes.len() - 1]));
        Ok(plan)
    }
}
