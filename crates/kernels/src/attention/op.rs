//! Attention as an operation, and the choice of its tile.

use crate::reduce::{SplitBounds, iterations};
use crate::{Result, shaders};
use wgsure_plan::ElementType::F32;
use wgsure_plan::rewrite::Dialect;
use wgsure_plan::{Axis, Block, Grid, Op, Operand, Plan, Profile, Slot, Split, Step, TensorDesc};

const BATCH: Axis = Axis::parallel("batch");
const HEADS: Axis = Axis::parallel("heads");
const GROUPS: Axis = Axis::parallel("groups");
const QUERIES: Axis = Axis::parallel("queries");
const KEYS: Axis = Axis::whole("keys");
const KEY_WIDTH: Axis = Axis::whole("key width");
const VALUE_WIDTH: Axis = Axis::whole("value width");
/// A dimension of size 1 stays whole in every piece.
const SINGLE: Axis = Axis::whole("single");

/// These three are those of `attention/attention.wgsl`.
const LANES: usize = 8;
const ROW_LANES: usize = 16;
const BLOCK_KEYS: usize = 64;

/// Its inputs are the queries, the keys, the values and any mask. Each has the shape `[batch,
/// heads, groups, rows, width]`, where a size of 1 is broadcast, and none is empty or reversed. The
/// rows of the first three are aligned vec4s. Its scalar is `scale`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AttentionOp {
    /// Whether a query sees no key that comes after it.
    pub is_causal: bool,
    /// The number of queries after those of a piece.
    later_queries: usize,
}

/// The tuning parameters of attention.
#[derive(Clone, Copy, Debug, Default)]
pub struct AttentionParams {
    /// The queries of one invocation.
    pub rows: Option<usize>,
}

/// What one invocation holds.
#[derive(Clone, Copy)]
struct Tile {
    rows: usize,
    value_vec4s: usize,
}

impl Tile {
    /// Returns the largest tile that fits the device, and that the queries fill.
    fn choose(device: &Profile, query_count: usize, value_width: usize, heads: usize) -> Self {
        // With 8 rows an H100 runs out of registers, and takes half as long again.
        let mut tile = Self {
            rows: 4,
            value_vec4s: value_width.div_ceil(LANES).next_power_of_two().min(4),
        };
        // FXC takes too long over larger tiles.
        let most_sums = if device.dialect == Dialect::Fxc {
            32
        } else {
            device.max_sums()
        };
        let fits = |tile: Self| {
            tile.workgroup_bytes() <= device.limits.workgroup_bytes as usize
                && tile.rows * (8 + 4 * tile.value_vec4s) <= most_sums
        };
        let is_filled = |tile: Self| {
            let queries = tile.rows * ROW_LANES;
            query_count > queries / 2 && heads * query_count.div_ceil(queries) >= device.cores()
        };
        while !fits(Self { rows: 1, ..tile }) {
            tile.value_vec4s /= 2;
        }
        while tile.rows > 1 && !(fits(tile) && is_filled(tile)) {
            tile.rows /= 2;
        }
        tile
    }

    fn workgroup_bytes(self) -> usize {
        let left = self.rows * ROW_LANES * (LANES + 1);
        let right = (BLOCK_KEYS * (LANES + 1)).max(BLOCK_KEYS / 2 * LANES * self.value_vec4s);
        16 * (left + right) + 4 * self.rows * ROW_LANES * LANES
    }

    /// Returns a bound on the loop iterations that one block of keys takes.
    fn block_iterations(self, key_width: usize) -> usize {
        use iterations::of_loop;
        let product = |columns| of_loop(LANES, of_loop(columns, self.rows + 1));
        let staging = self.rows + 1 + of_loop(4, self.value_vec4s + 1);
        let weighing = of_loop(self.rows, LANES + self.value_vec4s + 6);
        of_loop(key_width.div_ceil(LANES), staging + product(2))
            + weighing
            + 2 * (staging + product(self.value_vec4s))
    }
}

/// Returns the stride of `view`, or 0 if it is absent or serves all indices along `dimension` with
/// one.
fn stride_along(view: Option<&TensorDesc>, dimension: usize) -> usize {
    match view {
        Some(view) if view.shape()[dimension] > 1 => view.strides()[dimension],
        _ => 0,
    }
}

/// Gives `step` the uniform `name` for `view`, whose binding has elements of `unit` floats.
fn with_strides(step: Step, name: &str, view: Option<&TensorDesc>, unit: usize) -> Step {
    let mut step = step.size(
        format!("{name}.offset"),
        view.map_or(0, |view| view.offset() / unit),
    );
    for (dimension, field) in ["batch", "head", "group", "row"].into_iter().enumerate() {
        step = step.size(
            format!("{name}.{field}"),
            stride_along(view, dimension) / unit,
        );
    }
    step
}

impl AttentionOp {
    /// Returns the operation on all the queries.
    pub fn new(is_causal: bool) -> Self {
        Self {
            is_causal,
            later_queries: 0,
        }
    }
}

impl Op for AttentionOp {
    type Params = AttentionParams;
    const TAKES_VIEWS: bool = true;

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let mut shape =
            inputs[0].sizes("the queries", ["batch", "heads", "groups", "rows", "width"])?;
        shape[4] = inputs[2].shape()[4];
        Ok(vec![TensorDesc::dense(F32, &shape)?])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let mut split = Split::new()
            .axis(SINGLE, 1)
            .axis(KEYS, inputs[1].shape()[3])
            .axis(KEY_WIDTH, inputs[1].shape()[4])
            .axis(VALUE_WIDTH, inputs[2].shape()[4]);
        let mut output = Operand::packed(outputs[0].clone());
        for (dimension, axis) in [BATCH, HEADS, GROUPS, QUERIES].into_iter().enumerate() {
            split = split.axis(axis, outputs[0].shape()[dimension]);
            output = output.along(dimension, axis);
        }
        let last_axes = [
            [QUERIES, KEY_WIDTH],
            [KEYS, KEY_WIDTH],
            [KEYS, VALUE_WIDTH],
            [QUERIES, KEYS],
        ];
        for (input, [rows, width]) in inputs.iter().zip(last_axes) {
            let axes = [BATCH, HEADS, GROUPS, rows, width];
            let axis_of = |dimension: usize| {
                if input.shape()[dimension] == 1 {
                    SINGLE
                } else {
                    axes[dimension]
                }
            };
            split = split.input(Operand::in_place(input.clone(), axis_of));
        }
        Ok(split.output(output))
    }

    fn for_block(&self, inputs: &[TensorDesc], block: &Block) -> Self {
        let later_queries = inputs[0].shape()[3] - block.range(QUERIES).end;
        Self {
            later_queries: if self.is_causal { later_queries } else { 0 },
            ..*self
        }
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        device: &Profile,
        params: &AttentionParams,
    ) -> Result<Plan> {
        let [batch, heads, groups, query_count, value_floats] =
            outputs[0].sizes("the output", ["batch", "heads", "groups", "rows", "width"])?;
        let key_count = inputs[1].shape()[3];
        let key_width = inputs[1].shape()[4] / 4;
        let value_width = value_floats / 4;
        let all_heads = batch * heads * groups;
        let row_count = all_heads * query_count;
        let mask = inputs.get(3);

        let mut tile = Tile::choose(device, query_count, value_width, all_heads);
        tile.rows = params.rows.unwrap_or(tile.rows);
        let query_tiles = query_count.div_ceil(tile.rows * ROW_LANES);
        let value_tiles = value_width.div_ceil(tile.value_vec4s * LANES);
        let part_floats = 4 * row_count * (value_width + 1);
        let operand_floats = inputs[1].span() + inputs[2].span();
        let bounds = SplitBounds {
            wanted_parts: (device.busy_workgroups() / (all_heads * query_tiles * value_tiles))
                .min(operand_floats / part_floats),
            unit: BLOCK_KEYS,
            shortest: 2 * BLOCK_KEYS,
            longest: iterations::most_trips(device, tile.block_iterations(key_width))
                .saturating_mul(BLOCK_KEYS),
        };
        let part_length = bounds.part_length(key_count);
        let part_count = key_count.div_ceil(part_length);

        let grid = Grid::Workgroups([query_tiles, all_heads, value_tiles * part_count]);
        let mut step = shaders::step("attention/attention.wgsl", grid)
            .unrolled(LANES)
            .constant("ROWS", tile.rows)
            .constant("VALUE_VEC4S", tile.value_vec4s)
            .flag("HAS_MASK", mask.is_some())
            .flag("IS_CAUSAL", self.is_causal)
            .flag("WRITES_PARTS", part_count > 1)
            .size("heads", heads)
            .size("groups", groups)
            .size("query_count", query_count)
            .size("key_count", key_count)
            .size("key_width", key_width)
            .size("value_width", value_width)
            .size("row_count", row_count)
            .size("part_count", part_count)
            .size("part_length", part_length)
            .size("causal_lag", query_count + self.later_queries)
            .size("mask_key_stride", stride_along(mask, 4))
            .scalar("scale")
            .bind("queries", Slot::Input(0))
            .bind("keys", Slot::Input(1))
            .bind("values", Slot::Input(2))
            .bind("mask", mask.map_or(Slot::Unused, |_| Slot::Input(3)));
        for (name, input) in ["query_strides", "key_strides", "value_strides"]
            .into_iter()
            .zip(inputs)
        {
            step = with_strides(step, name, Some(input), 4);
        }
        let step = with_strides(step, "mask_strides", mask, 1);
        if part_count == 1 {
            return Ok(step.bind("output", Slot::Output(0)).into());
        }
        let mut plan = Plan::new();
        let parts = plan.scratch(F32, part_count * part_floats);
        let join = shaders::step(
            "attention/join.wgsl",
            Grid::line_of(row_count * value_width),
        )
        .size("row_count", row_count)
        .size("value_width", value_width)
        .size("part_count", part_count)
        .bind("parts", parts)
        .bind("output", Slot::Output(0));
        plan.steps = vec![step.bind("output", parts), join];
        Ok(plan)
    }
}
