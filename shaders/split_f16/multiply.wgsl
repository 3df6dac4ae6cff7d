// This kernel computes a GEMM of f32 on matrix units, as three GEMMs of f16 (Ootomo and Yokota,
// 2022). It reads the operands as split.wgsl left them, and lines.wgsl explains that layout. They
// pass through workgroup memory one stage at a time, and each subgroup holds ROW_MATRICES by
// COLUMN_MATRICES cooperative matrices of sums.
//
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import reduce/epilogue.wgsl
// @import split_f16/cooperative8.wgsl | split_f16/cooperative16.wgsl
// @import split_f16/lines.wgsl
// @import split_f16/fitting_blocks.wgsl
// @constant SUBGROUP_SIZE: u32. The least subgroup size of the device.
// @constant ROW_SUBGROUPS: u32. The subgroups along the rows.
// @constant COLUMN_SUBGROUPS: u32. The subgroups along the columns.
// @constant ROW_MATRICES: u32. The cooperative matrices of one subgroup along the rows.
// @constant COLUMN_MATRICES: u32. The cooperative matrices of one subgroup along the columns.
// @constant STAGE_STEPS: u32. The cooperative matrices along K that one stage holds.
// @constant STAGES: u32. The stages in workgroup memory. Two alternate, which saves a barrier.

@group(0) @binding(1) var<storage> f16_pairs: array<vec4u>;
@group(0) @binding(2) var<storage> exponents: array<i32>;

const SUBGROUPS = ROW_SUBGROUPS * COLUMN_SUBGROUPS;
const THREADS = SUBGROUPS * SUBGROUP_SIZE;
// The size of a workgroup's tile of the result.
const ROWS = ROW_SUBGROUPS * ROW_MATRICES * SIDE;
const COLUMNS = COLUMN_SUBGROUPS * COLUMN_MATRICES * SIDE;
// The pieces that an invocation loads for one step.
const LOADS = (ROWS + COLUMNS) * PIECES / THREADS;
// The spare piece spreads the lines over the banks.
const LINE_VEC4S = 2u * (STAGE_STEPS * PIECES + 1u);
const STAGE_VEC4S = (ROWS + COLUMNS) * LINE_VEC4S;
const MATRIX_VEC4S = SIDE * SIDE / 4u;

// A stage holds the lines of the left operand, and then those of the right one.
var<workgroup> stages: array<vec4h, STAGES * STAGE_VEC4S>;
// Each subgroup has room for one matrix of sums on its way to the output.
var<workgroup> finished: array<vec4f, SUBGROUPS * MATRIX_VEC4S>;

// For each step of a stage, an operand has a matrix of high parts and then one of low parts.
alias LeftStage = array<array<Left, 2>, STAGE_STEPS>;
alias RightStage = array<array<Right, 2>, STAGE_STEPS>;

// Returns the first row and column, within the workgroup's tile, of one of a subgroup's matrices.
fn corner_of(subgroup: u32, matrix: vec2u) -> vec2u {
    let position = vec2u(subgroup / COLUMN_SUBGROUPS, subgroup % COLUMN_SUBGROUPS);
    return SIDE * (position * vec2u(ROW_MATRICES, COLUMN_MATRICES) + matrix);
}

// Returns (low * high + high * low) / LOW_SCALE + high * high, summed over one stage.
fn stage_product(left: LeftStage, right: RightStage) -> Sums {
    var sums = Sums();
    for (var step = 0u; step < STAGE_STEPS; step++) {
        sums = coopMultiplyAdd(left[step][1], right[step][0], sums);
        sums = coopMultiplyAdd(left[step][0], right[step][1], sums);
    }
    sums *= 1f / LOW_SCALE;
    for (var step = 0u; step < STAGE_STEPS; step++) {
        sums = coopMultiplyAdd(left[step][0], right[step][0], sums);
    }
    return sums;
}

// Returns sum * 2^exponent. That power alone may lie beyond f32. A sum is 0, or from 2^-59 to 2^62,
// so its own exponent takes the excess.
fn scaled(sum: f32, exponent: i32) -> f32 {
    let factor = clamp(exponent, -126, 127);
    let excess = select(0, clamp(exponent - factor, -66, 65), sum != 0.0);
    return bitcast<f32>(bitcast<i32>(sum) + (excess << 23u)) * power_of_two(factor);
}

// Scales and emits the sums in `finished`, which hold this matrix of every subgroup. In a position,
// x is the row and y is the column.
fn emit_finished(local_index: u32, tile_corner: vec2u, matrix: vec2u) {
    for (var index = local_index; index < SUBGROUPS * MATRIX_VEC4S; index += THREADS) {
        let matrix_corner = tile_corner + corner_of(index / MATRIX_VEC4S, matrix);
        let position = matrix_corner + vec2u(index % MATRIX_VEC4S / PIECES, 4u * (index % PIECES));
        var sums = finished[index];
        for (var i = 0u; i < 4u; i++) {
            let sum = sums[i];
            let exponent = exponents[position.x] + exponents[lines.right_start + position.y + i];
            sums[i] = scaled(sum, exponent);
        }
        for (var i = 0u; i < 4u; i += VECTOR_WIDTH) {
            if position.x < lines.rows && position.y + i < lines.columns {
                let row_start = position.x * (lines.columns / VECTOR_WIDTH);
                let output_index = row_start + (position.y + i) / VECTOR_WIDTH;
                emit(output_index, vector_of(sums, i), position.y + i);
            }
        }
    }
}

// Computes and emits the tile whose first row and column are `tile_corner`.
fn multiply(local_index: u32, subgroup: u32, tile_corner: vec2u) {
    let corner = corner_of(subgroup % SUBGROUPS, vec2u());
    var next: array<array<vec4u, LOADS>, STAGE_STEPS>;
    var sums: array<Sums, ROW_MATRICES * COLUMN_MATRICES>;

    // Each iteration loads one stage while it multiplies the one before.
    for (var start = 0u; start < lines.steps + STAGE_STEPS; start += STAGE_STEPS) {
        let stage_start = start / STAGE_STEPS % STAGES * STAGE_VEC4S;
        if STAGES == 1u {
            workgroupBarrier();
        }
        for (var step = 0u; step < STAGE_STEPS; step++) {
            for (var i = 0u; i < LOADS; i++) {
                let first_line = local_index / (BAND * PIECES) * BAND + local_index % BAND;
                let line = first_line + i * (THREADS / PIECES);
                let line_start = stage_start + line * LINE_VEC4S;
                let piece = step * PIECES + local_index / BAND % PIECES;
                let index = line_start + 2u * piece;
                stages[index] = bitcast<vec4h>(next[step][i].xy);
                stages[index + 1u] = bitcast<vec4h>(next[step][i].zw);
            }
        }
        workgroupBarrier();
        for (var step = 0u; step < STAGE_STEPS; step++) {
            for (var i = 0u; i < LOADS; i++) {
                // The first ROWS lines of a stage are the left operand's.
                let right_line = lines.right_start + tile_corner.y - ROWS;
                let line = select(right_line, tile_corner.x, i * THREADS < ROWS * PIECES);
                let source_step = min(start, lines.steps - STAGE_STEPS) + step;
                let first_piece = (source_step * lines.count + line) * PIECES;
                next[step][i] = f16_pairs[first_piece + local_index + i * THREADS];
            }
        }
        // The first iteration multiplies zeros.
        var right: array<RightStage, COLUMN_MATRICES>;
        for (var j = 0u; j < COLUMN_MATRICES; j++) {
            for (var part = 0u; part < 2u * STAGE_STEPS; part++) {
                let line = ROWS + corner.y + j * SIDE;
                let index = stage_start + line * LINE_VEC4S + part * PIECES;
                right[j][part / 2u][part % 2u] = coopLoad<Right>(&stages[index], LINE_VEC4S);
            }
        }
        for (var i = 0u; i < ROW_MATRICES; i++) {
            var left: LeftStage;
            for (var part = 0u; part < 2u * STAGE_STEPS; part++) {
                let line = corner.x + i * SIDE;
                let index = stage_start + line * LINE_VEC4S + part * PIECES;
                left[part / 2u][part % 2u] = coopLoadT<Left>(&stages[index], LINE_VEC4S);
            }
            for (var j = 0u; j < COLUMN_MATRICES; j++) {
                // A matrix unit rounds towards zero, so long sums are taken outside it.
                sums[i * COLUMN_MATRICES + j] += stage_product(left, right[j]);
            }
        }
    }

    for (var matrix = 0u; matrix < ROW_MATRICES * COLUMN_MATRICES; matrix++) {
        if subgroup < SUBGROUPS {
            coopStoreT(sums[matrix], &finished[subgroup * MATRIX_VEC4S], PIECES);
        }
        workgroupBarrier();
        let position = vec2u(matrix / COLUMN_MATRICES, matrix % COLUMN_MATRICES);
        emit_finished(local_index, tile_corner, position);
        workgroupBarrier();
    }
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
    @builtin(subgroup_id) subgroup: u32,
) {
    let tile_corner = (origin + workgroup_id).yx * vec2u(ROWS, COLUMNS);
    if runs_in_split_f16(tile_corner.x, tile_corner.y) {
        multiply(local_index, subgroup, tile_corner);
    }
}
