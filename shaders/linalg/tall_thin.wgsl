// This kernel multiplies the transpose of a tall, thin matrix by another, and each workgroup takes
// one split of the rows. The whole result fits in the registers of one thread group, so the thread
// groups share out the rows of each stage. thin_blocks.wgsl says which sums each member holds, and
// thin_places.wgsl puts the totals of all splits in their places.
//
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import shared/outer_product.wgsl
// @import linalg/thin_blocks.wgsl
// @constant THREADS: u32. The invocations of a workgroup.
// @constant STAGE_ITERATIONS: u32. The rows that a thread group takes from one stage.

struct Shape {
    // The rows of both operands, which are the K of the GEMM.
    rows: u32,
    left_columns: u32,
    right_columns: u32,
    // The rows of each split but the last.
    split_rows: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> left: array<Vector>;
@group(0) @binding(3) var<storage> right: array<Vector>;
@group(0) @binding(4) var<storage> vector: array<f32>;
@group(0) @binding(5) var<storage, read_write> partial_sums: array<vec4f>;

const THREAD_GROUPS = THREADS / MEMBERS;
const STAGE_ROWS = THREAD_GROUPS * STAGE_ITERATIONS;
// A staged row holds the vec4s of the left operand, and then those of the right one.
const RIGHT_START = select(2u * LEFT_OCTETS, 0u, IS_GRAM);
const ROW_VEC4S = RIGHT_START + 2u * RIGHT_OCTETS;
// The values of `vector` follow the rows.
const VECTOR_START = STAGE_ROWS * ROW_VEC4S;
const LOADS = (VECTOR_START + THREADS - 1u) / THREADS;

var<workgroup> stage: array<vec4f, 4u * THREADS>;

// An invocation's share of one stage, on its way to workgroup memory.
struct Share {
    vec4s: array<vec4f, LOADS>,
    vector_value: f32,
}

// Loads the vec4 at this position of a staged row. A column past the edge repeats the last one, and
// its sums are never stored.
fn load_vec4(row: u32, position: u32) -> vec4f {
    var values = vec4f();
    for (var i = 0u; i < 4u; i += VECTOR_WIDTH) {
        if position < RIGHT_START {
            let row_vectors = shape.left_columns / VECTOR_WIDTH;
            let row_start = row * row_vectors;
            let column = 4u * position + i;
            let index = row_start + min(column / VECTOR_WIDTH, row_vectors - 1u);
            values = with_vector(values, i, left[index]);
        } else {
            let row_vectors = shape.right_columns / VECTOR_WIDTH;
            let row_start = row * row_vectors;
            let column = 4u * (position - RIGHT_START) + i;
            let index = row_start + min(column / VECTOR_WIDTH, row_vectors - 1u);
            values = with_vector(values, i, right[index]);
        }
    }
    return values;
}

// Loads an invocation's share of the stage from `first_row` on, with zeros from `end_row` on.
fn load_share(local_index: u32, first_row: u32, end_row: u32) -> Share {
    var share: Share;
    for (var i = 0u; i < LOADS; i++) {
        let index = local_index + i * THREADS;
        if (index < VECTOR_START) & (first_row + index / ROW_VEC4S < end_row) {
            share.vec4s[i] = load_vec4(first_row + index / ROW_VEC4S, index % ROW_VEC4S);
        }
    }
    if HAS_VECTOR & (local_index < STAGE_ROWS) & (first_row + local_index < end_row) {
        share.vector_value = vector[first_row + local_index];
    }
    return share;
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let split = origin.x + workgroup_id.x;
    let first_row = split * shape.split_rows;
    let end_row = min(first_row + shape.split_rows, shape.rows);
    // Invocations that are left over repeat the last thread group's work.
    let thread_group = min(local_index / MEMBERS, THREAD_GROUPS - 1u);
    var next = load_share(local_index, first_row, end_row);
    var sums: array<mat4x4f, 5>;

    // Each iteration loads the next stage while it multiplies its own.
    for (var start = 0u; start < shape.split_rows; start += STAGE_ROWS) {
        for (var i = 0u; i < LOADS; i++) {
            if local_index + i * THREADS < VECTOR_START {
                stage[local_index + i * THREADS] = next.vec4s[i];
            }
        }
        if HAS_VECTOR & (local_index < STAGE_ROWS) {
            stage[VECTOR_START + local_index] = vec4f(next.vector_value);
        }
        workgroupBarrier();
        next = load_share(local_index, first_row + start + STAGE_ROWS, end_row);
        for (var iteration = 0u; iteration < STAGE_ITERATIONS; iteration++) {
            let row = iteration * THREAD_GROUPS + thread_group;
            for (var block = 0u; block < 4u; block++) {
                let indices = row * ROW_VEC4S + vec4s_of(local_index % MEMBERS, block);
                sums[block] = add_outer_product(
                    sums[block],
                    stage[indices.x],
                    stage[RIGHT_START + indices.y],
                );
                if HAS_VECTOR && block % 2u == 0u {
                    sums[4][block] += stage[VECTOR_START + row].x * stage[indices.x];
                }
            }
        }
        workgroupBarrier();
    }

    for (var block = 0u; block < BLOCKS; block++) {
        for (var block_row = 0u; block_row < 4u; block_row++) {
            stage[block_row * THREADS + local_index] = sums[block][block_row];
        }
        workgroupBarrier();
        // Each of the first four thread groups totals one row of its members' blocks.
        if local_index < 4u * MEMBERS {
            var sum = vec4f();
            for (var other = 0u; other < THREAD_GROUPS; other++) {
                let row_start = local_index / MEMBERS * THREADS;
                sum += stage[row_start + other * MEMBERS + local_index % MEMBERS];
            }
            partial_sums[(split * BLOCKS + block) * 4u * MEMBERS + local_index] = sum;
        }
        workgroupBarrier();
    }
}
