// This kernel multiplies a square matrix by vectors in groups of four, to about 48 bits: each
// result is the sum of two floats. LANES invocations share a row, and a workgroup's y picks its
// group.
//
// Products are made exact by Dekker's split, which needs no fused multiply-add, and sums by Knuth's
// two-sum. A compiler that reassociates would fold both away, so each step that must round as it
// is written goes through `opaque`.
//
// @import shared/grid.wgsl
// @constant LANES: u32. The invocations that share a row, and the rows of a workgroup.

struct Shape {
    // The side of the matrix, which is a multiple of 4 * LANES.
    size: u32,
    // It is 0, which no compiler can know.
    zero: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> matrix: array<vec4f>;
@group(0) @binding(3) var<storage> vectors: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> products: array<Product>;

var<workgroup> lane_sums: array<array<DoubleFloat, LANES>, LANES>;

// Four numbers, each the sum of a high part and a far smaller low one.
struct DoubleFloat {
    high: vec4f,
    low: vec4f,
}

struct Product {
    sum: DoubleFloat,
    // The entry of the vectors in the same row.
    operand: vec4f,
}

// Returns `value`, in a way that hides from the compiler where it came from.
fn opaque(value: vec4f) -> vec4f {
    return bitcast<vec4f>(bitcast<vec4u>(value) ^ vec4u(shape.zero));
}

// Splits each float into two of twelve bits, by rounding its bits as an integer.
fn halves(value: vec4f) -> DoubleFloat {
    let high = bitcast<vec4f>((bitcast<vec4u>(value) + 0x800u) & vec4u(0xfffff000u));
    return DoubleFloat(high, opaque(value - high));
}

// Returns the rounded product, and what the rounding lost. No operation but the first rounds.
fn exact_product(a: vec4f, b: vec4f) -> DoubleFloat {
    let a_halves = halves(a);
    let b_halves = halves(b);
    let rounded = opaque(a * b);
    let top = opaque(a_halves.high * b_halves.high - rounded);
    let middle = opaque(a_halves.high * b_halves.low + a_halves.low * b_halves.high);
    return DoubleFloat(rounded, opaque(opaque(top + middle) + a_halves.low * b_halves.low));
}

// Returns the rounded sum, and what the rounding lost.
fn exact_sum(a: vec4f, b: vec4f) -> DoubleFloat {
    let rounded = opaque(a + b);
    let from_b = opaque(rounded - a);
    let from_a = opaque(rounded - from_b);
    return DoubleFloat(rounded, opaque(a - from_a) + opaque(b - from_b));
}

fn add(a: DoubleFloat, b: DoubleFloat) -> DoubleFloat {
    let sum = exact_sum(a.high, b.high);
    return DoubleFloat(sum.high, a.low + b.low + sum.low);
}

// Moves into the high part what it can hold. A low part that grew would round more.
fn normalised(number: DoubleFloat) -> DoubleFloat {
    return exact_sum(number.high, opaque(number.low));
}

@compute @workgroup_size(LANES, LANES)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_id) local_id: vec3u,
) {
    let workgroup = origin + workgroup_id;
    let row = workgroup.x * LANES + local_id.y;
    let row_vec4s = shape.size / 4u;
    let group_start = workgroup.y * shape.size;
    var sum = DoubleFloat();
    for (var first = 0u; first < row_vec4s; first += LANES) {
        let column_vec4 = first + local_id.x;
        let entries = matrix[row * row_vec4s + column_vec4];
        let at = group_start + 4u * column_vec4;
        sum = add(sum, exact_product(entries.xxxx, vectors[at]));
        sum = add(sum, exact_product(entries.yyyy, vectors[at + 1u]));
        sum = add(sum, exact_product(entries.zzzz, vectors[at + 2u]));
        sum = add(sum, exact_product(entries.wwww, vectors[at + 3u]));
        sum = normalised(sum);
    }
    lane_sums[local_id.y][local_id.x] = sum;
    workgroupBarrier();

    if local_id.x == 0u {
        for (var lane = 1u; lane < LANES; lane++) {
            sum = normalised(add(sum, lane_sums[local_id.y][lane]));
        }
        products[group_start + row] = Product(sum, vectors[group_start + row]);
    }
}
