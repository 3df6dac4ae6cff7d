// This file shares out the result between two kernels. A block of it goes to multiply.wgsl if every
// line that meets there fits in split f16, and else to gemm/tiles.wgsl. The alternative is
// gemm/every_tile.wgsl.
//
// @import split_f16/lines.wgsl
// @constant BLOCK: u32. The side of a block.

// Each band has 1 if all its lines fit, and else 0.
@group(0) @binding(9) var<storage> band_fits: array<u32>;

// Tells whether multiply.wgsl takes the block that holds this row and column.
fn runs_in_split_f16(row: u32, column: u32) -> bool {
    let first_bands = vec2u(row, lines.right_start + column) / BLOCK * (BLOCK / BAND);
    var fits = 1u;
    for (var band = 0u; band < BLOCK / BAND; band++) {
        fits &= band_fits[first_bands.x + band] & band_fits[first_bands.y + band];
    }
    return fits == 1u;
}
