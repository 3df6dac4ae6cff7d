//! The two kernels for a matrix times a vector. Input 0 is the matrix, and input 1 the vector.

use crate::reduce::{ColumnSums, Epilogue, SplitBounds};
use crate::shaders::{self, vector_file, vector_width};
use wgsure_plan::{Grid, Plan, Profile, Slot, TensorDesc};

/// A part of a sum gives each invocation at least this many terms.
const LEAST_TERMS_PER_INVOCATION: usize = 8;

/// A row-major matrix whose rows start `stride` elements apart.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub rows: usize,
    pub columns: usize,
    pub stride: usize,
}

impl Layout {
    /// Reads the last two dimensions of `matrix`.
    pub fn of(matrix: &TensorDesc) -> Self {
        let row_dimension = matrix.shape().len() - 2;
        Self {
            rows: matrix.shape()[row_dimension],
            columns: matrix.shape()[row_dimension + 1],
            stride: matrix.strides()[row_dimension],
        }
    }
}

/// The tuning parameters. `None` leaves a choice to the rules.
#[derive(Clone, Copy, Debug, Default)]
pub struct GemvParams {
    /// The most invocations that share a row, in sums along rows.
    pub row_lanes: Option<usize>,
    /// Whether sums along rows use subgroup operations where they can.
    pub uses_subgroups: Option<bool>,
    /// The invocations of a workgroup, in sums down columns.
    pub threads: Option<usize>,
    /// The most vectors of columns that such a workgroup takes.
    pub column_lanes: Option<usize>,
    /// The number of such workgroups to aim for.
    pub workgroups: Option<usize>,
    /// The rows that an invocation has in flight.
    pub loads: Option<usize>,
}

/// Plans a product whose matrix is not empty.
pub fn plan(
    device: &Profile,
    params: &GemvParams,
    layout: Layout,
    is_transposed: bool,
    epilogue: &Epilogue,
) -> Plan {
    let width = vector_width(&[layout.columns, layout.stride]);
    let in_vectors = Layout {
        rows: layout.rows,
        columns: layout.columns / width,
        stride: layout.stride / width,
    };
    if is_transposed {
        down_columns(device, params, in_vectors, width, epilogue)
    } else {
        along_rows(device, params, in_vectors, width, epilogue)
    }
}

fn along_rows(
    device: &Profile,
    params: &GemvParams,
    layout: Layout,
    width: usize,
    epilogue: &Epilogue,
) -> Plan {
    const THREADS: usize = 256;
    let Layout {
        rows,
        columns,
        stride,
    } = layout;
    let lanes = columns
        .div_ceil(4)
        .next_power_of_two()
        .min(params.row_lanes.unwrap_or(THREADS));
    let workgroups = rows.div_ceil(THREADS / lanes);
    let bounds = SplitBounds {
        wanted_parts: 2 * device.busy_workgroups() / workgroups,
        unit: lanes,
        shortest: LEAST_TERMS_PER_INVOCATION * lanes,
        longest: device.max_repeats(1).saturating_mul(lanes),
    };
    let split_columns = bounds.part_length(columns);
    let splits = columns.div_ceil(split_columns);
    let uses_subgroups =
        device.has_subgroups && lanes == THREADS && params.uses_subgroups.unwrap_or(true);
    let sum_file = if uses_subgroups {
        "reduce/sum_subgroup.wgsl"
    } else {
        "reduce/sum_core.wgsl"
    };
    let step = shaders::step(
        "linalg/row_sums.wgsl",
        Grid::Workgroups([workgroups, splits, 1]),
    )
    .choose(vector_file(width))
    .choose(sum_file)
    .constant("THREADS", THREADS)
    .size("rows", rows)
    .size("columns", columns)
    .size("stride", stride)
    .size("split_columns", split_columns)
    .size("lanes", lanes)
    .bind("matrix", Slot::Input(0))
    .bind("vector", Slot::Input(1));
    epilogue.plan_with(splits, rows, |epilogue, output| {
        epilogue.attach_factors(step).bind("output", output)
    })
}

fn down_columns(
    device: &Profile,
    params: &GemvParams,
    layout: Layout,
    width: usize,
    epilogue: &Epilogue,
) -> Plan {
    const LARGE_WORKGROUP: usize = 1_024;
    let Layout {
        rows,
        columns,
        stride,
    } = layout;
    let most_threads = device
        .limits
        .workgroup_invocations
        .min(device.limits.workgroup_size[0]) as usize;
    // Large workgroups can keep the device busy on a wide matrix without a second pass.
    let is_wide = columns >= 1_024 && rows >= 128 && most_threads >= LARGE_WORKGROUP;
    let threads = params
        .threads
        .unwrap_or(if is_wide { LARGE_WORKGROUP } else { 256 });
    let lanes = params
        .column_lanes
        .unwrap_or(if is_wide { 32 } else { 64 })
        .min(columns);
    let usual_workgroups = if is_wide {
        device.cores()
    } else {
        2 * device.busy_workgroups()
    };
    let thread_groups = threads / lanes;
    let bounds = SplitBounds {
        wanted_parts: params.workgroups.unwrap_or(usual_workgroups) / columns.div_ceil(lanes),
        unit: thread_groups,
        shortest: LEAST_TERMS_PER_INVOCATION * thread_groups,
        longest: device.max_repeats(2).saturating_mul(thread_groups),
    };
    let splits = rows.div_ceil(bounds.part_length(rows));
    let sums = ColumnSums {
        matrix: Slot::Input(0),
        weights: Some(Slot::Input(1)),
        rows,
        columns,
        stride,
        splits,
        threads,
        lanes,
        loads: params.loads.unwrap_or(8),
    };
    epilogue.plan(sums.step(None), width, splits, columns * width)
}
