// With this file, tiles.wgsl computes every tile of the result itself. The alternative is
// split_f16/fitting_blocks.wgsl.

fn runs_in_split_f16(row: u32, column: u32) -> bool {
    return false;
}
