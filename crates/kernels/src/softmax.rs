//! The softmax along one axis of a tensor.

use crate::lines::around;
use crate::norm::{RowKind, RowsOp};
use crate::reduce::SplitBounds;
use crate::reduction::{max, sum};
use crate::{Keep, Result, Tensor, shaders};
use wgsure_plan::ElementType::F32;
use wgsure_plan::{
    Axis, Grid, Op, Operand, Plan, Profile, Scalars, Slot, Split, TensorDesc, axis_of, typed,
};
use wgsure_runtime::internal::execute;

/// The dimensions before the one that the softmax runs along.
const OUTER: Axis = Axis::parallel("outer");
const LINE: Axis = Axis::whole("line");
/// A cut across the dimensions after it costs a copy command for each index along the line. With
/// longer lines than this, the copies would be so many and so short that the call would seem to
/// hang.
const MAX_LENGTH_TO_CUT_INNER: usize = 1 << 16;

const THREADS: usize = 256;
/// A lane should have this many elements, or the tree that joins the lanes costs more than they do.
const LEAST_LANE_ELEMENTS: usize = 8;
/// A lane adds at most this many terms one after another. That bounds its rounding error, and keeps
/// its loops far below any driver's limit.
const MOST_LANE_ELEMENTS: usize = 4_096;

/// Returns `exp(x) / sum(exp(x))` for each line of `input` along `axis`, which counts from 0.
///
/// No finite value overflows. Minus infinity gives exactly 0, so it can serve as a mask. A line
/// that holds a NaN or plus infinity, or nothing but minus infinity, is all NaN.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let scores = gpu.tensor(&[1000.0, 1000.0, 7.0, f32::NEG_INFINITY], [2, 2])?;
/// assert_eq!(wgsure::softmax::softmax(&scores, 1)?.to_vec()?, [0.5, 0.5, 1.0, 0.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn softmax(input: &Tensor, axis: usize) -> Result<Tensor> {
    execute(
        input.gpu(),
        &SoftmaxOp { axis },
        [input.into()],
        &Scalars::new(),
    )
}

/// Returns the logarithm of [`softmax`], which stays accurate where that underflows.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let scores = gpu.tensor(&[0.0, -1000.0], [2])?;
/// assert_eq!(wgsure::softmax::log_softmax(&scores, 0)?.to_vec()?, [0.0, -1000.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn log_softmax(input: &Tensor, axis: usize) -> Result<Tensor> {
    let length = input.shape()[axis_of(input.shape(), axis)?];
    if input.is_empty() {
        return input.copy();
    }
    if axis + 1 == input.shape().len() && RowsOp::fits(length) {
        let op = RowsOp::plain(RowKind::LogSoftmax);
        return execute(input.gpu(), &op, [input.into()], &Scalars::new());
    }
    let shifted = input - max(input, Keep(axis))?;
    let sums = sum(shifted.exp(), Keep(axis))?;
    (shifted - sums.log()).eval()
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SoftmaxOp {
    pub axis: usize,
}

impl Op for SoftmaxOp {
    type Params = ();

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [input] = typed(inputs, [F32])?;
        axis_of(input.shape(), self.axis)?;
        Ok(vec![input.packed()])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let [outer, length, inner] = around(inputs[0].shape(), self.axis);
        let inner_axis = if length <= MAX_LENGTH_TO_CUT_INNER {
            Axis::parallel("inner")
        } else {
            Axis::whole("inner")
        };
        let by_line = |tensor: &TensorDesc| {
            let view = tensor.reshaped(&[outer, length, inner])?;
            Result::<_>::Ok(
                Operand::packed(view)
                    .along(0, OUTER)
                    .along(1, LINE)
                    .along(2, inner_axis),
            )
        };
        Ok(Split::new()
            .axis(OUTER, outer)
            .axis(LINE, length)
            .axis(inner_axis, inner)
            .input(by_line(&inputs[0])?)
            .output(by_line(&outputs[0])?))
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        _: &[TensorDesc],
        device: &Profile,
        _: &(),
    ) -> Result<Plan> {
        let [outer, length, inner] = inputs[0].sizes("the input", ["outer", "length", "inner"])?;
        if inner == 1 && RowsOp::fits(length) {
            return Ok(RowsOp::plain(RowKind::Softmax).plan_rows(outer, length));
        }
        let lines = outer * inner;
        // Neighbouring invocations read neighbours in memory, which lie in different lines unless
        // `inner` is 1.
        let adjacent_lines = inner.next_power_of_two().min(32);
        let lanes = (length / LEAST_LANE_ELEMENTS)
            .next_power_of_two()
            .min(THREADS / adjacent_lines);
        let workgroups = lines.div_ceil(THREADS / lanes);
        let bounds = SplitBounds {
            wanted_parts: device.busy_workgroups() / workgroups,
            unit: lanes,
            // A shorter part would not pay for the second dispatch.
            shortest: 4 * LEAST_LANE_ELEMENTS * lanes,
            longest: MOST_LANE_ELEMENTS * lanes,
        };
        let part_length = bounds.part_length(length);
        let part_count = length.div_ceil(part_length);

        let step = |parts: Slot, output: Slot| {
            shaders::step(
                "softmax/softmax.wgsl",
                Grid::Workgroups([workgroups, part_count, 1]),
            )
            .constant("THREADS", THREADS)
            .constant("LANES", lanes)
            .flag("LANES_ARE_ADJACENT", inner == 1)
            .flag("WRITES_PARTS", output != Slot::Output(0))
            .flag("READS_PARTS", parts != Slot::Unused)
            .size("lines", lines)
            .size("length", length)
            .size("inner", inner)
            .size("part_count", part_count)
            .size("part_length", part_length)
            .bind("input", Slot::Input(0))
            .bind("parts", parts)
            .bind("output", output)
        };
        if part_count == 1 {
            return Ok(step(Slot::Unused, Slot::Output(0)).into());
        }
        let mut plan = Plan::new();
        let parts = plan.scratch(F32, 2 * lines * part_count);
        plan.steps = vec![step(Slot::Unused, parts), step(parts, Slot::Output(0))];
        Ok(plan)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;
    use wgsure_plan::Schedule;

    fn schedule(shape: &[usize], axis: usize) -> Result<Schedule> {
        let input = TensorDesc::dense(F32, shape)?;
        Schedule::new(&SoftmaxOp { axis }, &[input], &Profile::core())
    }

    #[test]
    fn a_missing_axis_is_refused() {
        for shape in [&[][..], &[3, 4]] {
            let error = schedule(shape, shape.len()).unwrap_err();
            assert!(
                matches!(&error, Error::Shape(text) if text.contains("no axis")),
                "{error}"
            );
        }
    }

    #[test]
    fn long_lines_that_would_be_copied_in_scraps_are_refused() {
        assert_eq!(schedule(&[65_536, 1_024], 0).unwrap().pieces.len(), 2);
        assert_eq!(schedule(&[2, 20_000_000], 1).unwrap().pieces.len(), 2);
        assert!(matches!(
            schedule(&[20_000_000, 2], 0),
            Err(Error::TooLarge(_))
        ));
    }
}
