// This kernel computes a GEMM with one tile of the result to a workgroup. The operands pass through
// workgroup memory, as stages.wgsl explains, and each invocation holds its sums in registers as 4x4
// blocks. A workgroup's z picks its matrix of the batch and its split of K.
//
// A small tile would leave a workgroup few invocations. So several thread groups may each sum a
// part of every stage for the whole tile, and add up their sums at the end.
//
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import shared/outer_product.wgsl
// @import gemm/left_matrix.wgsl
// @import gemm/right_matrix.wgsl | conv/patches.wgsl
// @import gemm/stages.wgsl
// @import gemm/every_tile.wgsl | matrix_units/fitting_blocks.wgsl
// @constant ROW_LANES: u32. The invocations of a thread group along the rows.
// @constant COLUMN_LANES: u32. The invocations of a thread group along the columns.
// @constant ROW_VEC4S: u32. The rows of one invocation, in fours.
// @constant COLUMN_VEC4S: u32. The columns of one invocation, in fours.
// @constant THREAD_GROUPS: u32. The thread groups of a workgroup.
// @constant EVEN_SPLITS: bool. Whether every split takes the same number of iterations.

const MEMBERS = ROW_LANES * COLUMN_LANES;
const THREADS = MEMBERS * THREAD_GROUPS;
// The rows and the columns of the tile, in fours.
const LEFT_VEC4S = ROW_LANES * ROW_VEC4S;
const RIGHT_VEC4S = COLUMN_LANES * COLUMN_VEC4S;
// The runs of four steps that a thread group takes from each stage.
const GROUP_RUNS = RUNS / THREAD_GROUPS;
const_assert RUNS % THREAD_GROUPS == 0u;
// The thread groups add up one block at a time, in the memory of the stages.
const EXCHANGED_VEC4S = select(4u * THREADS, 0u, THREAD_GROUPS == 1u);

alias Sums = array<array<mat4x4f, COLUMN_VEC4S>, ROW_VEC4S>;

// Where an invocation's sums go. Its other blocks lie whole rows or columns of lanes further on.
struct Destination {
    matrix: u32,
    // The first of its split's outputs.
    split_start: u32,
    // The first row and column of its first block.
    row: u32,
    column: u32,
}

// Adds the products of one run of a stage. The lane's x counts along the columns, and its y along
// the rows.
fn add_run(sums: ptr<function, Sums>, stage_start: u32, run: u32, lane: vec2u) {
    var right: array<mat4x4f, COLUMN_VEC4S>;
    for (var j = 0u; j < COLUMN_VEC4S; j++) {
        let position = LEFT_VEC4S + lane.x + j * COLUMN_LANES;
        right[j] = staged_block(stage_start, run, position, RIGHT_IN_RUNS);
    }
    for (var i = 0u; i < ROW_VEC4S; i++) {
        let left = staged_block(stage_start, run, lane.y + i * ROW_LANES, LEFT_IN_RUNS);
        for (var j = 0u; j < COLUMN_VEC4S; j++) {
            (*sums)[i][j] = add_product((*sums)[i][j], left, right[j]);
        }
    }
}

// Returns the column of one component of an invocation's block of this number.
fn column_of(destination: Destination, block: u32, component: u32) -> u32 {
    return destination.column + VECTOR_WIDTH * block * COLUMN_LANES + COLUMN_SPREAD * component;
}

// Emits the sums of the only thread group.
fn emit_own(sums: ptr<function, Sums>, destination: Destination) {
    for (var j = 0u; j < COLUMN_VEC4S; j++) {
        for (var component = 0u; component < 4u; component += VECTOR_WIDTH) {
            let column = column_of(destination, j, component);
            if column < gemm.columns {
                let column_target = target_of(destination.matrix, column);
                for (var i = 0u; i < ROW_VEC4S; i++) {
                    for (var block_row = 0u; block_row < 4u; block_row++) {
                        let row = destination.row + 4u * i * ROW_LANES + block_row;
                        let sum = vector_of((*sums)[i][j][block_row], component);
                        emit_row(destination.split_start, column_target, row, sum);
                    }
                }
            }
        }
    }
}

// Totals and emits one row of the block that the thread groups have just exchanged. The block's x
// counts along the columns, and its y along the rows.
fn emit_total(destination: Destination, member: u32, block: vec2u, block_row: u32) {
    var total = vec4f();
    for (var other = 0u; other < THREAD_GROUPS; other++) {
        total += stages[block_row * THREADS + other * MEMBERS + member];
    }
    let row = destination.row + 4u * block.y * ROW_LANES + block_row;
    for (var component = 0u; component < 4u; component += VECTOR_WIDTH) {
        let column = column_of(destination, block.x, component);
        if column < gemm.columns {
            let column_target = target_of(destination.matrix, column);
            emit_row(destination.split_start, column_target, row, vector_of(total, component));
        }
    }
}

// Four neighbouring invocations form a square, so that they read each vec4 of a stage in pairs.
@compute @workgroup_size(4u, COLUMN_LANES / 2u, ROW_LANES / 2u * THREAD_GROUPS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_id) local_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let workgroup = origin + workgroup_id;
    let first_row = 4u * LEFT_VEC4S * workgroup.y;
    let first_column = 4u * RIGHT_VEC4S * workgroup.x;
    let matrix = workgroup.z / gemm.splits;
    // The grid has no workgroup past the last matrix, but a proof for many sizes must be told so.
    if matrix >= gemm.matrices || runs_on_matrix_units(matrix, first_row, first_column) {
        return;
    }
    let split = workgroup.z % gemm.splits;
    let first_k = split * gemm.split_k;
    let length = select(min(gemm.split_k, gemm.k - first_k), gemm.split_k, EVEN_SPLITS);
    let thread_group = select(local_id.z / (ROW_LANES / 2u), 0u, THREAD_GROUPS == 1u);
    let square = vec2u(local_id.y, local_id.z % (ROW_LANES / 2u));
    let lane = 2u * square + vec2u(local_id.x % 2u, local_id.x / 2u);

    // The first share goes into every stage, which spares the driver clearing them.
    let places = places_of(local_index, matrix, first_row, first_column);
    let first_share = load_share(local_index, places, first_k);
    for (var stage = 0u; stage < STAGES; stage++) {
        store_share(local_index, first_share, stage * TILE_K * LINE_VEC4S);
    }

    // Each iteration loads the next stage while it multiplies its own. It stores that stage too,
    // since NVIDIA's compiler delays a load whose value only the next iteration uses.
    var sums: Sums;
    for (var start = 0u; start < length; start += TILE_K) {
        workgroupBarrier();
        let next = load_share(local_index, places, first_k + start + TILE_K);
        let stage_start = start % (STAGES * TILE_K) * LINE_VEC4S;
        for (var run = 0u; run < GROUP_RUNS; run++) {
            add_run(&sums, stage_start, thread_group * GROUP_RUNS + run, lane);
        }
        if STAGES == 1u {
            workgroupBarrier();
        }
        store_share(local_index, next, (start + TILE_K) % (STAGES * TILE_K) * LINE_VEC4S);
    }

    let row = first_row + 4u * lane.y;
    let column = first_column + VECTOR_WIDTH * lane.x;
    let destination = Destination(matrix, split * gemm.split_vectors, row, column);
    if THREAD_GROUPS == 1u {
        emit_own(&sums, destination);
        return;
    }
    for (var j = 0u; j < COLUMN_VEC4S; j++) {
        for (var i = 0u; i < ROW_VEC4S; i++) {
            workgroupBarrier();
            for (var block_row = 0u; block_row < 4u; block_row++) {
                stages[block_row * THREADS + local_index] = sums[i][j][block_row];
            }
            workgroupBarrier();
            // The thread groups take the rows of the block in rotation.
            for (var first = 0u; first < 4u; first += THREAD_GROUPS) {
                if first + thread_group < 4u {
                    let member = local_index % MEMBERS;
                    emit_total(destination, member, vec2u(j, i), first + thread_group);
                }
            }
        }
    }
}
