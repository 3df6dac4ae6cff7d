// With this file, gemm/tiles.wgsl takes only the blocks that multiply.wgsl has left. The
// alternative is gemm/every_tile.wgsl.
//
// @import matrix_units/blocks.wgsl

// Each block has 1 if all its lines fit, and else 0.
@group(0) @binding(9) var<storage> block_fits: array<u32>;

fn runs_on_matrix_units(matrix: u32, row: u32, column: u32) -> bool {
    return block_fits[block_of(matrix, row, column)] == 1u;
}
