// This kernel adds rows to the Gram matrix of fixed-point columns, with no rounding at all. Each
// invocation takes one pair of columns, and a workgroup's z picks its split of the rows.
//
// A value is five digits of twelve bits, each stored plus 2048. So a product of two digits has 22
// bits, and BLOCK of them fit in an i32. Integer sums need no f64, and no error-free transform that
// a compiler could fold away.
//
// @import shared/grid.wgsl
// @constant SIDE: u32. The side of a workgroup's square of invocations.
// @constant WORDS: u32. The words of a sum. Each holds two digits, and the last one the sign too.
// @constant BLOCK: u32. The rows whose products of digits are summed in one i32.

struct Shape {
    rows: u32,
    columns: u32,
    // The rows of each split but the last.
    split_rows: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> values: array<vec2u>;
// Each split and pair of columns has a sum, before these rows and after them.
@group(0) @binding(3) var<storage> old_sums: array<i32>;
@group(0) @binding(4) var<storage, read_write> sums: array<i32>;

// Five digits, from the least significant on.
struct Digits {
    low: vec4i,
    top: i32,
}

// Unpacks a value, whose first word holds the low 32 of its 60 bits.
fn digits(value: vec2u) -> Digits {
    let shifted = vec4u(value.x, value.x >> 12u, (value.x >> 24u) | (value.y << 8u), value.y >> 4u);
    let low = shifted & vec4u(0xfffu);
    return Digits(vec4i(low) - 2048, i32(value.y >> 16u) - 2048);
}

@compute @workgroup_size(SIDE, SIDE)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_id) local_id: vec3u,
) {
    let workgroup = origin + workgroup_id;
    let pair = workgroup.xy * SIDE + local_id.xy;
    if pair.x >= shape.columns || pair.y >= shape.columns {
        return;
    }
    // The sum at each place of a digit. A place has room for more than its twelve bits.
    var places: array<i32, 2u * WORDS>;
    let split_end = min((workgroup.z + 1u) * shape.split_rows, shape.rows);
    // The matrix is symmetric, so nothing is added below the diagonal.
    let end = select(0u, split_end, pair.y <= pair.x);
    for (var block = workgroup.z * shape.split_rows; block < end; block += BLOCK) {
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
                places[i + j] += product & 0xfff;
                places[i + j + 1u] += product >> 12u;
            }
        }
    }

    let first = ((workgroup.z * shape.columns + pair.y) * shape.columns + pair.x) * WORDS;
    var carry = 0;
    for (var word = 0u; word < WORDS; word++) {
        let upper = places[2u * word + 1u];
        let sum = old_sums[first + word] + carry + places[2u * word] + (upper & 0xfff) * 4096;
        sums[first + word] = select(sum & 0xffffff, sum, word == WORDS - 1u);
        carry = (sum >> 24u) + (upper >> 12u);
    }
}
