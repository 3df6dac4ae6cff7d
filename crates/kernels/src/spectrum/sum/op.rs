//! The launch of `spectrum/line_sum.wgsl` as an operation.

use crate::reduce::iterations::{most_trips, of_loop};
use crate::reduce::{Epilogue, SplitBounds};
use crate::{Error, Result, shaders};
use wgsure_plan::ElementType::{F32, U32};
use wgsure_plan::{Grid, Op, Plan, Profile, Slot, Split, TensorDesc, typed};

pub const THREADS: usize = 128;
/// Lines are summed in blocks of this many, which keeps the rounding error of the total small.
pub const BLOCK: usize = 64;
/// With [`BLOCK`], this bounds the roundings on the way to a split's sum at 32 + 64.
pub const MAX_SPLIT_LINES: usize = 64 * BLOCK;
/// The nodes of the quadrature in `spectrum/voigt.wgsl`. Beyond half as many, its Gaussian is
/// nothing.
const VOIGT_NODES: usize = 12;

/// The tuning parameters. The host reads them, since only it sees how far apart the points are.
#[derive(Clone, Copy, Debug, Default)]
pub struct LineSumParams {
    /// The most points that one invocation takes.
    pub most_points: Option<usize>,
}

/// Its inputs hold the shader's structs as words: the points (`[points, 2]`), the lines
/// (`[lines, 4]`) and their extras (`[lines, 3]`). The number of lines is a multiple of 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LineSumOp {
    /// The neighbouring points that one invocation takes.
    pub points_per_invocation: usize,
    /// Whether the lines are Voigt profiles. They are Lorentz profiles otherwise.
    pub is_voigt: bool,
    /// Whether some line reaches only some of the points.
    pub has_wing: bool,
    /// Whether distances are short enough for two Lorentz lines to share one division.
    pub shares_division: bool,
}

impl LineSumOp {
    /// Returns the most lines that one invocation may sum.
    pub(super) fn most_lines(&self, device: &Profile) -> usize {
        let points = self.points_per_invocation;
        let two_lines = if self.is_voigt {
            2 * of_loop(VOIGT_NODES, 0)
        } else {
            0
        };
        let block = of_loop(BLOCK / 2, of_loop(points, two_lines)) + of_loop(points, 0);
        most_trips(device, block)
            .saturating_mul(BLOCK)
            .min(MAX_SPLIT_LINES)
    }
}

impl Op for LineSumOp {
    type Params = LineSumParams;

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [points, lines, extras] = typed(inputs, [U32; 3])?;
        let [point_count, _] = points.sizes("the points", ["points", "2"])?;
        let [line_count, _] = lines.sizes("the lines", ["lines", "4"])?;
        points.require_shape("the points", &[point_count, 2])?;
        lines.require_shape("the lines", &[line_count.next_multiple_of(BLOCK), 4])?;
        extras.require_shape("the extras", &[line_count, 3])?;
        if self.points_per_invocation == 0 {
            return Err(Error::Argument(
                "an invocation must take at least one point".into(),
            ));
        }
        Ok(vec![TensorDesc::dense(F32, &[point_count])?])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        // The host cuts the work, since each part of the grid needs its own lines and positions.
        Ok(Split::none(inputs, outputs))
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        device: &Profile,
        _: &LineSumParams,
    ) -> Result<Plan> {
        let points = outputs[0].len();
        let lines = inputs[1].shape()[0];
        let workgroups = points.div_ceil(THREADS * self.points_per_invocation);
        let bounds = SplitBounds {
            wanted_parts: 2 * device.busy_workgroups() / workgroups,
            unit: BLOCK,
            shortest: BLOCK,
            longest: self.most_lines(device),
        };
        let split_lines = bounds.part_length(lines);
        let splits = lines.div_ceil(split_lines);
        let step = shaders::step(
            "spectrum/line_sum.wgsl",
            Grid::Workgroups([workgroups, splits, 1]),
        )
        .constant("THREADS", THREADS)
        .constant("BLOCK", BLOCK)
        .constant("POINTS", self.points_per_invocation)
        .flag("HAS_WING", self.has_wing)
        .size("point_count", points)
        .size("line_count", lines)
        .size("split_lines", split_lines)
        .bind("points", Slot::Input(0))
        .bind("lines", Slot::Input(1))
        .bind("extras", Slot::Input(2));
        let step = if self.is_voigt {
            step.choose("spectrum/voigt.wgsl")
                .constant("NODES", VOIGT_NODES)
        } else {
            step.choose("spectrum/lorentz.wgsl")
                .flag("SHARES_DIVISION", self.shares_division)
        };
        Ok(Epilogue::default().plan(step, 1, splits, points))
    }
}
