// A block of a product is left to half_product.wgsl if every line that meets there fits in two halves.
// The twin of product/every_tile.wgsl.
//
// @import linalg/halves.wgsl
// @constant BLOCK: u32

@group(0) @binding(9) var<storage> band_fits: array<u32>;

fn is_left_to_halves(row: u32, column: u32) -> bool {
    let first = vec2u(row, lines.right_start + column) / BLOCK * (BLOCK / BAND);
    var fits = 1u;
    for (var band = 0u; band < BLOCK / BAND; band++) {
        fits &= band_fits[first.x + band] & band_fits[first.y + band];
    }
    return fits == 1u;
}
