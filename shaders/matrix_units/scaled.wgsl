// With this file, multiply.wgsl undoes the scales of its operands, and leaves out the blocks that
// f16 cannot hold. The alternative is unscaled.wgsl.
//
// @import matrix_units/blocks.wgsl
// @import matrix_units/left_lines.wgsl
// @import matrix_units/right_lines.wgsl | matrix_units/right_patches.wgsl
// @import matrix_units/scales.wgsl
// @needs THREADS, ROWS, COLUMNS

@group(0) @binding(7) var<storage> left_extremes: array<Extremes>;
@group(0) @binding(8) var<storage> right_extremes: array<Extremes>;
// Each block gets 1 if all its lines fit, and else 0.
@group(0) @binding(9) var<storage, read_write> block_fits: array<u32>;

// A band is the lines of one side of a block. The rows of the tile come first, and then its columns.
const BANDS = (ROWS + COLUMNS) / BLOCK;
var<workgroup> factors: array<f32, ROWS + COLUMNS>;
var<workgroup> band_fits: array<atomic<u32>, BANDS>;

// Finds the factors of the tile at `corner`. They can be used after the next barrier.
fn prepare_scales(local_index: u32, matrix: u32, corner: vec2u) {
    if local_index < BANDS {
        atomicStore(&band_fits[local_index], 1u);
    }
    workgroupBarrier();
    for (var first = 0u; first < ROWS + COLUMNS; first += THREADS) {
        let line = first + local_index;
        var extremes = Extremes();
        if line < ROWS {
            extremes = left_extremes[left_line(matrix, corner.x + line)];
        } else {
            extremes = right_extremes[right_scale(matrix, corner.y + line - ROWS)];
        }
        if line < ROWS + COLUMNS {
            factors[line] = power_of_two(shift_of(extremes));
            if !fits(extremes) {
                atomicAnd(&band_fits[line / BLOCK], 0u);
            }
        }
    }
}

// Tells whether the matrix units take the output at this row and column of the tile.
fn takes(position: vec2u) -> bool {
    let row_fits = atomicLoad(&band_fits[position.x / BLOCK]);
    return (row_fits & atomicLoad(&band_fits[(ROWS + position.y) / BLOCK])) == 1u;
}

// Tells gemm/tiles.wgsl which blocks of the tile at `corner` are done.
fn report_blocks(local_index: u32, matrix: u32, corner: vec2u) {
    const ACROSS = COLUMNS / BLOCK;
    let position = BLOCK * vec2u(local_index / ACROSS, local_index % ACROSS);
    let first = corner + position;
    if position.x < ROWS && first.x < gemm.rows && first.y < gemm.columns {
        block_fits[block_of(matrix, first.x, first.y)] = u32(takes(position));
    }
}

fn row_factor(row: u32) -> f32 {
    return factors[row];
}

fn column_factor(column: u32) -> f32 {
    return factors[ROWS + column];
}
