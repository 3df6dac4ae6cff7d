// This kernel computes a GEMM with one tile of the result to a workgroup. The operands pass through
// workgroup memory, one stage of TILE_K at a time, and each invocation holds its sums in registers
// as 4x4 blocks. A workgroup's z picks its matrix of the batch and its split of K.
// left_matrix.wgsl explains how the operands are read.
//
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import shared/outer_product.wgsl
// @import gemm/left_matrix.wgsl
// @import gemm/right_matrix.wgsl | conv/patches.wgsl
// @import gemm/every_tile.wgsl | split_f16/fitting_blocks.wgsl
// @constant ROW_LANES: u32. The invocations along the rows.
// @constant COLUMN_LANES: u32. The invocations along the columns.
// @constant ROW_VEC4S: u32. The rows of one invocation, in fours.
// @constant COLUMN_VEC4S: u32. The columns of one invocation, in fours.
// @constant TILE_K: u32. The part of K that one stage holds.
// @constant STAGES: u32. The stages in workgroup memory. Two alternate, which saves a barrier.
// @constant WHOLE_K: bool. Whether TILE_K divides K.
// @constant EVEN_SPLITS: bool. Whether every split takes the same number of iterations.

const THREADS = ROW_LANES * COLUMN_LANES;
// The rows and the columns of the tile, in fours.
const LEFT_VEC4S = ROW_LANES * ROW_VEC4S;
const RIGHT_VEC4S = COLUMN_LANES * COLUMN_VEC4S;
// The vec4s that an invocation loads for one stage.
const LEFT_LOADS = (LEFT_VEC4S * TILE_K + THREADS - 1u) / THREADS;
const RIGHT_LOADS = (RIGHT_VEC4S * TILE_K + THREADS - 1u) / THREADS;
// Where the right operand lies across K, all the loads of an invocation are of the same columns.
const RIGHT_PLACES = select(1u, RIGHT_LOADS, RIGHT_ALONG_K);
const_assert THREADS % RIGHT_VEC4S == 0u && THREADS % LEFT_VEC4S == 0u;

// The spare vec4 in each line spreads a store along K over the banks.
var<workgroup> left_tile: array<array<vec4f, LEFT_VEC4S + 1u>, STAGES * TILE_K>;
var<workgroup> right_tile: array<array<vec4f, RIGHT_VEC4S + 1u>, STAGES * TILE_K>;

// The position of one vec4 in a stage.
struct Cell {
    k: u32,
    // Its rows or columns within the tile, counted in fours.
    across: u32,
    // It is false for a load that lies past the end of the stage.
    exists: bool,
}

// The places that an invocation loads from.
struct Places {
    left: array<vec4u, LEFT_LOADS>,
    right: array<Place, RIGHT_PLACES>,
}

// An invocation's share of one stage, on its way to workgroup memory.
struct Share {
    left: array<vec4f, LEFT_LOADS>,
    right: array<vec4f, RIGHT_LOADS>,
}

// Returns the cell for an invocation's load of this number, in a stage that is `vec4s` across.
// Neighbouring invocations load neighbours in memory.
fn cell_of(local_index: u32, load: u32, vec4s: u32, is_along_k: bool) -> Cell {
    let exists = (load + 1u) * THREADS <= vec4s * TILE_K
        || local_index + load * THREADS < vec4s * TILE_K;
    if is_along_k {
        return Cell(local_index % TILE_K, local_index / TILE_K + load * (THREADS / TILE_K), exists);
    }
    return Cell(local_index / vec4s + load * (THREADS / vec4s), local_index % vec4s, exists);
}

// Loads an invocation's share of the stage that starts at `wanted_k`, with zeros past the end of K.
fn load_share(local_index: u32, places: Places, wanted_k: u32) -> Share {
    // Whole stages need no zeros. One past the end is never multiplied, so the last serves for it.
    let start = select(wanted_k, min(wanted_k, gemm.k - TILE_K), WHOLE_K);
    var share: Share;
    for (var i = 0u; i < LEFT_LOADS; i++) {
        let cell = cell_of(local_index, i, LEFT_VEC4S, LEFT_ALONG_K);
        if cell.exists & (WHOLE_K | (start + cell.k < gemm.k)) {
            share.left[i] = left_vec4(places.left[i], start + cell.k);
        }
    }
    for (var i = 0u; i < RIGHT_LOADS; i++) {
        let cell = cell_of(local_index, i, RIGHT_VEC4S, RIGHT_ALONG_K);
        if cell.exists & (WHOLE_K | (start + cell.k < gemm.k)) {
            share.right[i] = right_vec4(places.right[i % RIGHT_PLACES], start + cell.k);
        }
    }
    return share;
}

// Stores an invocation's share in the stage whose first line is `stage_start`.
fn store_share(local_index: u32, share: Share, stage_start: u32) {
    for (var i = 0u; i < LEFT_LOADS; i++) {
        let cell = cell_of(local_index, i, LEFT_VEC4S, LEFT_ALONG_K);
        if cell.exists {
            left_tile[stage_start + cell.k][cell.across] = share.left[i];
        }
    }
    for (var i = 0u; i < RIGHT_LOADS; i++) {
        let cell = cell_of(local_index, i, RIGHT_VEC4S, RIGHT_ALONG_K);
        if cell.exists {
            right_tile[stage_start + cell.k][cell.across] = share.right[i];
        }
    }
}

// Four neighbouring invocations form a square, so that they read each vec4 of a stage in pairs.
@compute @workgroup_size(4u, COLUMN_LANES / 2u, ROW_LANES / 2u)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_id) local_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let workgroup = origin + workgroup_id;
    let first_row = 4u * LEFT_VEC4S * workgroup.y;
    let first_column = 4u * RIGHT_VEC4S * workgroup.x;
    if runs_in_split_f16(first_row, first_column) {
        return;
    }
    let matrix = workgroup.z / gemm.splits;
    let split = workgroup.z % gemm.splits;
    let first_k = split * gemm.split_k;
    let length = select(min(gemm.split_k, gemm.k - first_k), gemm.split_k, EVEN_SPLITS);
    // The lane's x counts along the columns, and its y along the rows.
    let lane = 2u * local_id.yz + vec2u(local_id.x % 2u, local_id.x / 2u);

    var places: Places;
    for (var i = 0u; i < LEFT_LOADS; i++) {
        let across = cell_of(local_index, i, LEFT_VEC4S, LEFT_ALONG_K).across;
        places.left[i] = left_place(matrix, first_row + 4u * across);
    }
    for (var i = 0u; i < RIGHT_PLACES; i++) {
        let across = cell_of(local_index, i, RIGHT_VEC4S, RIGHT_ALONG_K).across;
        let columns = first_column + VECTOR_WIDTH * across + COLUMN_SPREAD * COMPONENTS;
        places.right[i] = right_place(matrix, columns);
    }
    var next = load_share(local_index, places, first_k);
    var sums: array<array<mat4x4f, COLUMN_VEC4S>, ROW_VEC4S>;

    // Each iteration loads the next stage while it multiplies its own.
    for (var start = 0u; start < length; start += TILE_K) {
        let stage_start = start % (STAGES * TILE_K);
        if STAGES == 1u {
            workgroupBarrier();
        }
        store_share(local_index, next, stage_start);
        workgroupBarrier();
        next = load_share(local_index, places, first_k + start + TILE_K);
        for (var k = 0u; k < TILE_K; k++) {
            for (var i = 0u; i < ROW_VEC4S; i++) {
                for (var j = 0u; j < COLUMN_VEC4S; j++) {
                    let left_values = left_tile[stage_start + k][lane.y + i * ROW_LANES];
                    sums[i][j] = add_outer_product(
                        sums[i][j],
                        left_values,
                        right_tile[stage_start + k][lane.x + j * COLUMN_LANES],
                    );
                }
            }
        }
    }

    for (var j = 0u; j < COLUMN_VEC4S; j++) {
        for (var component = 0u; component < 4u; component += VECTOR_WIDTH) {
            let block_column = first_column + VECTOR_WIDTH * (lane.x + j * COLUMN_LANES);
            let column = block_column + COLUMN_SPREAD * component;
            if column < gemm.columns {
                let column_target = target_of(matrix, column);
                for (var i = 0u; i < ROW_VEC4S; i++) {
                    for (var block_row = 0u; block_row < 4u; block_row++) {
                        let row = first_row + 4u * (lane.y + i * ROW_LANES) + block_row;
                        let split_start = split * gemm.split_vectors;
                        let sum = vector_of(sums[i][j][block_row], component);
                        emit_row(split_start, column_target, row, sum);
                    }
                }
            }
        }
    }
}
