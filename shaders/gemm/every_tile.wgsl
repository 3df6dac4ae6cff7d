// With this file, tiles.wgsl computes every tile of the result itself. The alternative is
// matrix_units/fitting_blocks.wgsl.

fn runs_on_matrix_units(matrix: u32, row: u32, column: u32) -> bool {
    return false;
}
