// This kernel computes a GEMM on matrix units, with one tile of the result to a workgroup. The
// operands pass through workgroup memory, as stages.wgsl explains, and each subgroup holds
// ROW_MATRICES by COLUMN_MATRICES cooperative matrices of sums. A workgroup's z picks its matrix of
// the batch and its split of K. In a position, x is the row and y is the column.
//
// Values that are split in two take three products of f16 for one of f32 (Ootomo and Yokota, 2022).
//
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import reduce/epilogue.wgsl
// @import matrix_units/cooperative8.wgsl | matrix_units/cooperative16.wgsl
// @import matrix_units/left_lines.wgsl
// @import matrix_units/right_lines.wgsl | matrix_units/right_patches.wgsl
// @import matrix_units/scaled.wgsl | matrix_units/unscaled.wgsl
// @import matrix_units/scales.wgsl
// @import matrix_units/stages.wgsl
// @constant SUBGROUP_SIZE: u32. The subgroup size of the device.
// @constant ROW_SUBGROUPS: u32. The subgroups along the rows.
// @constant COLUMN_SUBGROUPS: u32. The subgroups along the columns.
// @constant ROW_MATRICES: u32. The cooperative matrices of one subgroup along the rows.
// @constant COLUMN_MATRICES: u32. The cooperative matrices of one subgroup along the columns.

const SUBGROUPS = ROW_SUBGROUPS * COLUMN_SUBGROUPS;
const THREADS = SUBGROUPS * SUBGROUP_SIZE;
// The size of a workgroup's tile of the result.
const ROWS = ROW_SUBGROUPS * ROW_MATRICES * SIDE;
const COLUMNS = COLUMN_SUBGROUPS * COLUMN_MATRICES * SIDE;
// The cooperative matrices along K that one stage holds.
const STEPS = STAGE_K / SIDE;
// The vectors in a row of a cooperative matrix, and the rows that a subgroup emits together.
const ROW_VECTORS = SIDE / VECTOR_WIDTH;
const EMITTED_ROWS = SUBGROUP_SIZE / ROW_VECTORS;

// Each subgroup has room for one matrix of sums on its way to the output.
var<workgroup> finished: array<Vector, SUBGROUPS * SIDE * ROW_VECTORS>;

alias AllSums = array<array<Sums, COLUMN_MATRICES>, ROW_MATRICES>;

// Returns the first position of a subgroup's sums within the tile.
fn corner_of(subgroup: u32) -> vec2u {
    let position = vec2u(subgroup / COLUMN_SUBGROUPS, subgroup % COLUMN_SUBGROUPS);
    return SIDE * position * vec2u(ROW_MATRICES, COLUMN_MATRICES);
}

fn add_stage(sums: ptr<function, AllSums>, corner: vec2u) {
    for (var step = 0u; step < STEPS; step++) {
        var right: array<Right, COLUMN_MATRICES>;
        for (var j = 0u; j < COLUMN_MATRICES; j++) {
            right[j] = staged_right(corner.y + j * SIDE, 0u, step);
        }
        for (var i = 0u; i < ROW_MATRICES; i++) {
            let left = staged_left(corner.x + i * SIDE, 0u, step);
            for (var j = 0u; j < COLUMN_MATRICES; j++) {
                (*sums)[i][j] = coopMultiplyAdd(left, right[j], (*sums)[i][j]);
            }
        }
    }
}

// For each step of a stage, a split operand has a matrix of high parts and one of low parts.
alias LeftParts = array<array<Left, 2>, STEPS>;
alias RightParts = array<array<Right, 2>, STEPS>;

// Returns (low * high + high * low) / LOW_SCALE + high * high, summed over one stage.
fn split_product(left: LeftParts, right: RightParts) -> Sums {
    var sums = Sums();
    for (var step = 0u; step < STEPS; step++) {
        sums = coopMultiplyAdd(left[step][1], right[step][0], sums);
        sums = coopMultiplyAdd(left[step][0], right[step][1], sums);
    }
    sums *= 1f / LOW_SCALE;
    for (var step = 0u; step < STEPS; step++) {
        sums = coopMultiplyAdd(left[step][0], right[step][0], sums);
    }
    return sums;
}

fn add_split_stage(sums: ptr<function, AllSums>, corner: vec2u) {
    var right: array<RightParts, COLUMN_MATRICES>;
    for (var j = 0u; j < COLUMN_MATRICES; j++) {
        for (var n = 0u; n < 2u * STEPS; n++) {
            right[j][n / 2u][n % 2u] = staged_right(corner.y + j * SIDE, n % PARTS, n / 2u);
        }
    }
    for (var i = 0u; i < ROW_MATRICES; i++) {
        var left: LeftParts;
        for (var n = 0u; n < 2u * STEPS; n++) {
            left[n / 2u][n % 2u] = staged_left(corner.x + i * SIDE, n % PARTS, n / 2u);
        }
        for (var j = 0u; j < COLUMN_MATRICES; j++) {
            // A matrix unit rounds towards zero, so long sums are taken outside it.
            (*sums)[i][j] += split_product(left, right[j]);
        }
    }
}

// Scales and emits the sums in `finished`, which hold the matrix at `offset` of every subgroup.
fn emit_finished(local_index: u32, workgroup: vec3u, offset: vec2u) {
    let tile_corner = workgroup.yx * vec2u(ROWS, COLUMNS);
    let owner = local_index / SUBGROUP_SIZE;
    let lane = local_index % SUBGROUP_SIZE;
    let own = vec2u(lane / ROW_VECTORS, lane % ROW_VECTORS * VECTOR_WIDTH);
    let first = corner_of(owner) + offset + own;
    let column = tile_corner.y + first.y;
    if column >= gemm.columns || !takes(first) {
        return;
    }
    var column_factors = vec4f();
    for (var i = 0u; i < VECTOR_WIDTH; i++) {
        column_factors[i] = column_factor(first.y + i);
    }
    let column_target = target_of(workgroup.z / gemm.splits, column);
    let split_start = workgroup.z % gemm.splits * gemm.split_vectors;
    for (var down = 0u; down < SIDE; down += EMITTED_ROWS) {
        let row = tile_corner.x + first.x + down;
        let sum = finished[(owner * SIDE + down) * ROW_VECTORS + lane];
        if row < gemm.rows {
            let index = split_start + column_target.index + row * column_target.step;
            let factors = row_factor(first.x + down) * vector_of(column_factors, 0u);
            emit(index, sum * factors, column_target.bias_index + row * column_target.bias_step);
        }
    }
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
    @builtin(subgroup_id) subgroup: u32,
) {
    let workgroup = origin + workgroup_id;
    let tile_corner = workgroup.yx * vec2u(ROWS, COLUMNS);
    let matrix = workgroup.z / gemm.splits;
    // The grid has no workgroup past the last matrix, but a proof for many sizes must be told so.
    if matrix >= gemm.matrices {
        return;
    }
    let split = workgroup.z % gemm.splits;
    let first_piece = split * gemm.split_pieces;
    let length = min(gemm.split_pieces, gemm.pieces - first_piece);
    let corner = corner_of(subgroup % SUBGROUPS);

    let places = places_of(local_index, matrix, tile_corner.x, tile_corner.y);
    let first_share = load_share(local_index, places, first_piece);
    prepare_scales(local_index, matrix, tile_corner);
    store_share(local_index, first_share);

    // Each iteration loads the next stage while it multiplies its own.
    var sums: AllSums;
    for (var start = 0u; start < length; start += STAGE_PIECES) {
        workgroupBarrier();
        let next = load_share(local_index, places, first_piece + start + STAGE_PIECES);
        if PARTS == 1u {
            add_stage(&sums, corner);
        } else {
            add_split_stage(&sums, corner);
        }
        workgroupBarrier();
        store_share(local_index, next);
    }

    for (var j = 0u; j < COLUMN_MATRICES; j++) {
        for (var i = 0u; i < ROW_MATRICES; i++) {
            if subgroup < SUBGROUPS {
                coopStoreT(sums[i][j], &finished[subgroup * SIDE * ROW_VECTORS], ROW_VECTORS);
            }
            workgroupBarrier();
            emit_finished(local_index, workgroup, SIDE * vec2u(i, j));
            workgroupBarrier();
        }
    }
    if split == 0u {
        report_blocks(local_index, matrix, tile_corner);
    }
}
