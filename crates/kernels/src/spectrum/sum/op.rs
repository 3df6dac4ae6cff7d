//! The dispatches that carry out a list of [tasks](super::tasks), as an operation.

use crate::{Error, Result, shaders};
use wgsure_plan::ElementType::{F32, U32};
use wgsure_plan::{DeviceClass, Grid, Op, Plan, Profile, Slot, Split, Step, TensorDesc, typed};

/// Neighbouring lines go to a task in blocks of this many.
pub const BLOCK: usize = 16;
/// The most blocks of one task.
pub const MAX_TASK_BLOCKS: usize = 16;
/// The places at which a task samples its lines, as `spectrum/positions.wgsl` has it.
pub const SAMPLES: usize = 16;
/// The points of the smallest boxes.
pub const LEAF: usize = 64;
/// The most rows that one run adds up.
pub const MAX_RUN: usize = 256;
/// The nodes of the quadrature in `spectrum/voigt.wgsl`. Beyond half as many, its Gaussian is
/// nothing.
const VOIGT_NODES: usize = 12;
/// The most places that one invocation samples. With more, it would pass lavapipe's limit on loops.
const MAX_POINTS: usize = 8;

/// The tuning parameters.
#[derive(Clone, Copy, Debug, Default)]
pub struct LineSumParams {
    /// The most places that one invocation samples.
    pub most_points: Option<usize>,
}

/// Returns the number of the smallest boxes, rounded up so that they make a whole binary tree.
pub fn leaf_count(points: usize) -> usize {
    points.div_ceil(LEAF).next_power_of_two()
}

/// Returns the number of slots, in the layout that `spectrum/interpolate.wgsl` describes.
pub fn slot_count(points: usize) -> usize {
    2 * leaf_count(points) + points.div_ceil(SAMPLES)
}

/// Its inputs hold the shaders' structs as words: the points (`[points, 2]`), the lines
/// (`[lines, 8]`), the tasks (`[tasks, 4]`), the runs of tasks that make bundles (`[bundles, 2]`),
/// and the run of bundles for each slot (`[slots, 2]`). Its output has a mantissa and an exponent
/// for each point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LineSumOp {
    /// Whether the lines are Voigt profiles. They are Lorentz profiles otherwise.
    pub is_voigt: bool,
}

/// Rows of [`SAMPLES`] sums, in scratch memory.
#[derive(Clone, Copy)]
struct Rows {
    slot: Slot,
    count: usize,
}

impl Rows {
    fn reserve(plan: &mut Plan, count: usize) -> Self {
        Self {
            slot: plan.scratch(U32, 2 * SAMPLES * count),
            count,
        }
    }

    /// Returns the step that adds up `runs` of these rows, one for each row of `totals`.
    fn add_runs(self, runs: Slot, totals: Self) -> Step {
        let grid = Grid::line_of(totals.count * SAMPLES);
        shaders::step("spectrum/add_runs.wgsl", grid)
            .constant("MAX_RUN", MAX_RUN)
            .size("rows", self.count)
            .size("runs", totals.count)
            .bind("rows", self.slot)
            .bind("runs", runs)
            .bind("totals", totals.slot)
    }
}

impl LineSumOp {
    fn sample_lines(self, points: usize, lines: usize, sums: Rows, per_invocation: usize) -> Step {
        let grid = Grid::line_of(sums.count * SAMPLES / per_invocation);
        let step = shaders::step("spectrum/sample_lines.wgsl", grid)
            .constant("BLOCK", BLOCK)
            .constant("POINTS", per_invocation)
            .constant("MAX_BLOCKS", MAX_TASK_BLOCKS)
            .size("points", points)
            .size("blocks", lines / BLOCK)
            .size("tasks", sums.count)
            .bind("points", Slot::Input(0))
            .bind("lines", Slot::Input(1))
            .bind("tasks", Slot::Input(2))
            .bind("sums", sums.slot);
        if self.is_voigt {
            step.choose("spectrum/voigt.wgsl")
                .constant("NODES", VOIGT_NODES)
        } else {
            step.choose("spectrum/lorentz.wgsl")
        }
    }
}

impl Op for LineSumOp {
    type Params = LineSumParams;

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [points, lines, tasks, bundles, slots] = typed(inputs, [U32; 5])?;
        let point_count = require_rows(points, "the points", 2)?;
        let line_count = require_rows(lines, "the lines", 8)?;
        lines.require_shape("the lines", &[line_count.next_multiple_of(BLOCK), 8])?;
        require_rows(tasks, "the tasks", 4)?;
        require_rows(bundles, "the bundles", 2)?;
        slots.require_shape("the slots", &[slot_count(point_count), 2])?;
        Ok(vec![TensorDesc::dense(F32, &[point_count, 2])?])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        // The host cuts the work, since each part of the grid needs its own positions and tasks.
        Ok(Split::none(inputs, outputs))
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        _: &[TensorDesc],
        device: &Profile,
        params: &LineSumParams,
    ) -> Result<Plan> {
        let rows_of = |input: usize| inputs[input].shape()[0];
        let points = rows_of(0);
        let mut plan = Plan::new();
        let sums = Rows::reserve(&mut plan, rows_of(2));
        let bundles = Rows::reserve(&mut plan, rows_of(3));
        let totals = Rows::reserve(&mut plan, rows_of(4));
        let per_invocation = match params.most_points {
            Some(most) => 1 << most.clamp(1, MAX_POINTS).ilog2(),
            // A GPU loads a line once for all the invocations that want it.
            None if device.class != DeviceClass::SOFTWARE => 1,
            // A CPU does not. More places than these save it little, and take long to compile.
            None if self.is_voigt => 2,
            None => 4,
        };
        let interpolate = shaders::step("spectrum/interpolate.wgsl", Grid::line_of(points))
            .constant("LEAF", LEAF)
            .size("points", points)
            .size("leaves", leaf_count(points))
            .size("slots", totals.count)
            .bind("points", Slot::Input(0))
            .bind("runs", Slot::Input(4))
            .bind("totals", totals.slot)
            .bind("output", Slot::Output(0));
        plan.steps.extend([
            self.sample_lines(points, rows_of(1), sums, per_invocation),
            sums.add_runs(Slot::Input(3), bundles),
            bundles.add_runs(Slot::Input(4), totals),
            interpolate,
        ]);
        Ok(plan)
    }
}

/// Returns the number of structs in `table`, which must have at least one, of this many `words`.
pub fn require_rows(table: &TensorDesc, what: &str, words: usize) -> Result<usize> {
    let [rows, _] = table.sizes(what, ["rows", "words"])?;
    table.require_shape(what, &[rows, words])?;
    if rows == 0 {
        return Err(Error::Shape(format!("{what} need at least one row")));
    }
    Ok(rows)
}
