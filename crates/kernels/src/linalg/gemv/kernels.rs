//! The two kernels for a matrix times a vector.

use crate::reduce::iterations::{most_trips, of_loop};
use crate::reduce::{ColumnSums, Epilogue, SplitBounds};
use crate::shaders::{self, vector_width};
use wgsure_plan::ElementType::{F16, F32};
use wgsure_plan::{ElementType, Grid, Plan, Profile, Slot, TensorDesc};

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
    /// The rows of an invocation, in sums along rows. It is at most 4.
    pub rows: Option<usize>,
    /// The invocations of a workgroup, in sums down columns.
    pub threads: Option<usize>,
    /// The most vectors of columns that such a workgroup takes.
    pub column_lanes: Option<usize>,
    /// The number of such workgroups to aim for.
    pub workgroups: Option<usize>,
    /// The loads that an invocation has in flight.
    pub loads: Option<usize>,
}

/// A product whose matrix is not empty.
#[derive(Clone, Copy)]
pub struct Product {
    pub matrix: Slot,
    pub vector: Slot,
    /// The type in which the kernel sees both.
    pub element: ElementType,
    pub layout: Layout,
    pub is_transposed: bool,
}

/// The epilogue's bias, if it has one, has a value for each output.
pub fn plan(device: &Profile, params: &GemvParams, product: Product, epilogue: &Epilogue) -> Plan {
    let layout = product.layout;
    let width = vector_width(&[layout.columns, layout.stride]);
    let in_vectors = Product {
        layout: Layout {
            rows: layout.rows,
            columns: layout.columns / width,
            stride: layout.stride / width,
        },
        ..product
    };
    let plan = if product.is_transposed {
        down_columns(device, params, in_vectors, width, epilogue)
    } else {
        along_rows(device, params, in_vectors, width, epilogue)
    };
    match product.element {
        F16 => plan.taking_f16(&[product.matrix, product.vector]),
        _ => plan,
    }
}

fn along_rows(
    device: &Profile,
    params: &GemvParams,
    product: Product,
    width: usize,
    epilogue: &Epilogue,
) -> Plan {
    const THREADS: usize = 256;
    /// A longer vector does not stay in a core's cache, so more rows should share each load of it.
    const LONG_ROW: usize = 32 * THREADS;
    let Layout {
        rows,
        columns,
        stride,
    } = product.layout;
    let lanes = columns
        .div_ceil(4)
        .next_power_of_two()
        .min(params.row_lanes.unwrap_or(THREADS));
    let usual_rows = match lanes {
        THREADS if columns > LONG_ROW => 4,
        THREADS => 2,
        _ => 1,
    };
    let invocation_rows = params
        .rows
        .unwrap_or(usual_rows)
        .min(lanes)
        .min(1 << rows.ilog2());
    // Where few lanes share a row, a second row each would leave none to add up their sums.
    let invocation_rows = if lanes < 64 { 1 } else { invocation_rows };
    // Narrow loads must be more, to keep as many bytes in flight.
    let is_narrow = width == 1 || product.element == F16;
    let usual_loads = match columns.div_ceil(lanes) {
        3 => 3,
        _ if invocation_rows == 1 || is_narrow => 4,
        _ => 2,
    };
    let loads = params.loads.unwrap_or(usual_loads);
    let workgroups = rows.div_ceil(THREADS / lanes * invocation_rows);
    let fills_device = workgroups >= 2 * device.busy_workgroups();
    let most_iterations = most_trips(device, of_loop(loads, of_loop(invocation_rows, 0)));
    let bounds = SplitBounds {
        wanted_parts: if fills_device {
            1
        } else {
            8 * device.busy_workgroups() / workgroups
        },
        unit: loads * lanes,
        shortest: 2 * LEAST_TERMS_PER_INVOCATION * lanes,
        longest: most_iterations.saturating_mul(loads * lanes),
    };
    let split_columns = bounds.part_length(columns);
    let splits = columns.div_ceil(split_columns);
    let grid = Grid::Workgroups([workgroups, splits, 1]);
    let step = shaders::step("linalg/row_sums.wgsl", grid)
        .unrolled(16)
        .alias("Stored", product.element, width)
        .alias("Terms", F32, width)
        .flag("ARE_VEC4S", width == 4)
        .constant("THREADS", THREADS)
        .constant("LANES", lanes)
        .constant("ROWS", invocation_rows)
        .constant("LOADS", loads)
        .size("rows", rows)
        .size("columns", columns)
        .size("stride", stride)
        .size("split_columns", split_columns)
        .bind("matrix", product.matrix)
        .bind("vector", product.vector);
    epilogue.plan(step, 1, splits, rows)
}

/// How the sums down columns are shared out.
struct Sharing {
    /// The invocations of a workgroup, and the vectors of columns that it takes.
    threads: usize,
    lanes: usize,
    /// The number of workgroups to aim for. With 0, no sum is split.
    workgroups: usize,
}

impl Sharing {
    fn usual(device: &Profile, Layout { rows, columns, .. }: Layout) -> Self {
        const LARGE_WORKGROUP: usize = 1_024;
        let limits = &device.limits;
        let most_threads = limits.workgroup_invocations.min(limits.workgroup_size[0]) as usize;
        let allows_large = most_threads >= LARGE_WORKGROUP;
        let [threads, lanes, workgroups] = match (rows, columns) {
            // Large workgroups can keep the device busy on a wide matrix without a second pass.
            (128.., 1_024..) if allows_large => [LARGE_WORKGROUP, 32, device.cores()],
            // On a small matrix, a second pass would take longer than all the loads.
            (33..=1_024, ..1_024) => [256, 4, 0],
            _ => [256, 64, 2 * device.busy_workgroups()],
        };
        Self {
            threads,
            lanes,
            workgroups,
        }
    }
}

fn down_columns(
    device: &Profile,
    params: &GemvParams,
    product: Product,
    width: usize,
    epilogue: &Epilogue,
) -> Plan {
    let Layout {
        rows,
        columns,
        stride,
    } = product.layout;
    let usual = Sharing::usual(device, product.layout);
    let threads = params.threads.unwrap_or(usual.threads);
    let lanes = params.column_lanes.unwrap_or(usual.lanes).min(columns);
    let thread_groups = threads / lanes;
    let bounds = SplitBounds {
        wanted_parts: params.workgroups.unwrap_or(usual.workgroups) / columns.div_ceil(lanes),
        unit: thread_groups,
        shortest: LEAST_TERMS_PER_INVOCATION * thread_groups,
        longest: device.max_repeats(2).saturating_mul(thread_groups),
    };
    let splits = rows.div_ceil(bounds.part_length(rows));
    let sums = ColumnSums {
        matrix: product.matrix,
        weights: Some(product.vector),
        element: product.element,
        width,
        rows,
        columns,
        stride,
        splits,
        threads,
        lanes,
        loads: params.loads.unwrap_or(8),
    };
    epilogue.plan(sums.step(epilogue.bias), width, splits, columns * width)
}
