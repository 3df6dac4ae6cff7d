// This kernel multiplies a matrix by a vector. A thread group of LANES invocations takes ROWS rows,
// and loads the vector once for all of them. A workgroup's y picks its split of the columns.
//
// @import shared/grid.wgsl
// @import reduce/epilogue.wgsl
// @constant Stored: type. What is loaded at a time: one value of the operands, or a vec4 of them.
// @constant Terms: type. The same in f32.
// @constant ARE_VEC4S: bool. Whether those are vec4s.
// @constant THREADS: u32. The invocations of a workgroup.
// @constant LANES: u32. The invocations that share a row. It is a power of two.
// @constant ROWS: u32. The rows of a thread group.
// @constant LOADS: u32. The loads from each row that an invocation has in flight.

struct Shape {
    rows: u32,
    // The columns, the distance between rows and the columns of a split, all counted in loads.
    columns: u32,
    stride: u32,
    split_columns: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> matrix: array<Stored>;
@group(0) @binding(3) var<storage> vector: array<Stored>;

const THREAD_GROUPS = THREADS / LANES;
const WORKGROUP_ROWS = THREAD_GROUPS * ROWS;
// The sums of a row's lanes meet in two rounds, of FIRST_TERMS and of LAST_TERMS each.
const LAST_TERMS = min(LANES, 16u);
const FIRST_TERMS = LANES / LAST_TERMS;
const_assert WORKGROUP_ROWS * LAST_TERMS <= THREADS;

// The spare float of each row spreads the rows over the banks.
var<workgroup> lane_sums: array<array<f32, LANES + 1u>, WORKGROUP_ROWS>;

fn sum_of_terms(terms: Terms) -> f32 {
    let all_four = vec4f(terms);
    return select(all_four.x, (all_four.x + all_four.y) + (all_four.z + all_four.w), ARE_VEC4S);
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let workgroup = origin + workgroup_id;
    let first_row = workgroup.x * WORKGROUP_ROWS;
    let thread_group = local_index / LANES;
    let lane = local_index % LANES;
    let first = workgroup.y * shape.split_columns;
    let end = min(first + shape.split_columns, shape.columns);

    var sums: array<Terms, ROWS>;
    for (var start = first + lane; start < end; start += LOADS * LANES) {
        // With no branch around them, the loads overlap. A row past the last repeats it.
        for (var i = 0u; i < LOADS; i++) {
            let column = min(start + i * LANES, shape.columns - 1u);
            let factors = Terms(vector[column]);
            for (var j = 0u; j < ROWS; j++) {
                let row = min(first_row + thread_group + j * THREAD_GROUPS, shape.rows - 1u);
                let sum = fma(Terms(matrix[row * shape.stride + column]), factors, sums[j]);
                sums[j] = select(sums[j], sum, start + i * LANES < end);
            }
        }
    }
    for (var j = 0u; j < ROWS; j++) {
        lane_sums[thread_group + j * THREAD_GROUPS][lane] = sum_of_terms(sums[j]);
    }
    workgroupBarrier();
    if FIRST_TERMS > 1u {
        if local_index < WORKGROUP_ROWS * LAST_TERMS {
            let own_row = local_index / LAST_TERMS;
            let own_term = local_index % LAST_TERMS;
            var sum = 0.0;
            for (var i = 0u; i < FIRST_TERMS; i++) {
                sum += lane_sums[own_row][own_term + i * LAST_TERMS];
            }
            lane_sums[own_row][own_term] = sum;
        }
        workgroupBarrier();
    }
    let row = first_row + local_index;
    if local_index < WORKGROUP_ROWS && row < shape.rows {
        var sum = 0.0;
        for (var i = 0u; i < LAST_TERMS; i++) {
            sum += lane_sums[local_index][i];
        }
        emit(workgroup.y * shape.rows + row, sum, row);
    }
}
