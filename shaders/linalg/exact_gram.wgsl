// The Gram matrix of fixed-point columns, with no rounding at all. A value is five digits of twelve
// bits, each stored plus 2048, so a product of two digits has 22 bits and BLOCK of them fit in an i32.
// Integer sums need no f64 and no error-free transform that a compiler could fold away.
//
// @import shared/grid.wgsl
// @constant SIDE: u32
// @constant PLACES: u32
// @constant BLOCK: u32

struct Shape { rows: u32, columns: u32, split_rows: u32 }

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> values: array<vec2u>;
// For each split and pair of columns: the sums of the nine digit places, as low + 2^16 * high.
@group(0) @binding(3) var<storage, read_write> sums: array<array<vec2i, PLACES>>;

struct Digits { low: vec4i, top: i32 }

// The first word holds 32 bits of the 60.
fn digits(value: vec2u) -> Digits {
    let low = vec4u(value.x, value.x >> 12u, (value.x >> 24u) | (value.y << 8u), value.y >> 4u) & vec4u(0xfffu);
    return Digits(vec4i(low) - 2048, i32(value.y >> 16u) - 2048);
}

@compute @workgroup_size(SIDE, SIDE)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_id) me: vec3u) {
    let group = origin + workgroup;
    let pair = group.xy * SIDE + me.xy;
    if pair.x >= shape.columns || pair.y >= shape.columns {
        return;
    }
    var places: array<vec2i, PLACES>;
    // The matrix is symmetric, so the half below the diagonal stays zero.
    let end = select(0u, min((group.z + 1u) * shape.split_rows, shape.rows), pair.y <= pair.x);
    for (var block = group.z * shape.split_rows; block < end; block += BLOCK) {
        var products: array<Digits, 5>;
        for (var row = block; row < min(block + BLOCK, end); row++) {
            let left = digits(values[row * shape.columns + pair.y]);
            let right = digits(values[row * shape.columns + pair.x]);
            for (var i = 0u; i < 5u; i++) {
                let digit = select(left.top, left.low[i % 4u], i < 4u);
                products[i].low += digit * right.low;
                products[i].top += digit * right.top;
            }
        }
        for (var i = 0u; i < 5u; i++) {
            for (var j = 0u; j < 5u; j++) {
                let product = select(products[i].top, products[i].low[j % 4u], j < 4u);
                places[i + j] += vec2i(product & 0xffff, product >> 16u);
            }
        }
    }
    sums[(group.z * shape.columns + pair.y) * shape.columns + pair.x] = places;
}
