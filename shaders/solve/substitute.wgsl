// This kernel is one step of a substitution with a triangular factor, for right-hand sides in
// groups of four. Each block of unknowns that is still open takes away the share of the block that
// the step before finished, and the next block is then finished with its inverse on the diagonal.
// A workgroup's x picks its block, and its y its group.
//
// The checker is told the sizes alone, so that all steps share one proof.
//
// @import shared/grid.wgsl
// @constant BLOCK: u32. The unknowns of a block.

// A tile of the factor is cut into squares of four by four. PARTS invocations share a row of them.
const SQUARES = BLOCK / 4u;
const PARTS = 8u;
const OWN_SQUARES = SQUARES / PARTS;

struct Substitution {
    // The side of the matrix, and the distance between its rows in fours.
    size: u32,
    stride_vec4s: u32,
    // The blocks that are still open.
    first_open: u32,
    end_open: u32,
    // The block that the step before finished. In a factor's first step it is past the last block.
    previous: u32,
    // The block that this step finishes.
    next: u32,
    // It is 0 for L, and 1 for U.
    factor: u32,
    // It is 1 if the factor is to be transposed.
    is_transposed: u32,
    // It is 1 in the very first step, which starts from `sides`.
    is_first: u32,
}

@group(0) @binding(1) var<uniform> substitution: Substitution;
@group(0) @binding(2) var<storage> factors: array<vec4f>;
// The blocks of L come before those of U.
@group(0) @binding(3) var<storage> inverses: array<vec4f>;
@group(0) @binding(4) var<storage> sides: array<vec4f>;
@group(0) @binding(5) var<storage, read_write> solution: array<vec4f>;

// The block of unknowns that a tile multiplies, by its place in a square and then by the square.
var<workgroup> operand: array<array<vec4f, SQUARES>, 4>;
var<workgroup> partial_sums: array<array<vec4f, BLOCK + 1u>, PARTS>;

// An invocation's squares of a tile, each as its four stored rows.
alias Share = array<mat4x4f, OWN_SQUARES>;

// Returns the column and the row at which a place of the factor is stored.
fn as_stored(place: vec2u) -> vec2u {
    return select(place, place.yx, substitution.is_transposed == 1u);
}

// Returns where an invocation's square of this number is stored within a tile.
fn square_of(lane: vec2u, number: u32) -> vec2u {
    return as_stored(vec2u(lane.x + number * PARTS, lane.y));
}

fn share_of_factor(lane: vec2u, block: u32, previous: u32) -> Share {
    let tile = as_stored(vec2u(previous, block));
    var share: Share;
    for (var number = 0u; number < OWN_SQUARES; number++) {
        let square = tile * SQUARES + square_of(lane, number);
        for (var i = 0u; i < 4u; i++) {
            share[number][i] = factors[(4u * square.y + i) * substitution.stride_vec4s + square.x];
        }
    }
    return share;
}

fn share_of_inverse(lane: vec2u, block: u32) -> Share {
    let first_row = min(substitution.factor, 1u) * substitution.size + block * BLOCK;
    var share: Share;
    for (var number = 0u; number < OWN_SQUARES; number++) {
        let square = square_of(lane, number);
        for (var i = 0u; i < 4u; i++) {
            share[number][i] = inverses[(first_row + 4u * square.y + i) * SQUARES + square.x];
        }
    }
    return share;
}

// Multiplies a tile by a block of unknowns. Each of the first BLOCK invocations gives one row of
// that block, and gets one row of the product.
fn product(lane: vec2u, local_index: u32, share: Share, row_of_operand: vec4f) -> vec4f {
    if local_index < BLOCK {
        operand[local_index % 4u][local_index / 4u] = row_of_operand;
    }
    workgroupBarrier();
    var sums = mat4x4f();
    for (var number = 0u; number < OWN_SQUARES; number++) {
        let k = lane.x + number * PARTS;
        var square = share[number];
        if substitution.is_transposed == 1u {
            square = transpose(square);
        }
        sums += mat4x4f(operand[0][k], operand[1][k], operand[2][k], operand[3][k]) * square;
    }
    for (var i = 0u; i < 4u; i++) {
        partial_sums[lane.x][4u * lane.y + i] = sums[i];
    }
    workgroupBarrier();
    var sum = vec4f();
    if local_index < BLOCK {
        for (var part = 0u; part < PARTS; part++) {
            sum += partial_sums[part][local_index];
        }
    }
    return sum;
}

@compute @workgroup_size(PARTS, SQUARES)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_id) local_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let workgroup = origin + workgroup_id;
    let block = workgroup.x;
    let previous = substitution.previous;
    if (block < substitution.first_open) | (block >= substitution.end_open) | (block == previous) {
        return;
    }
    let lane = local_id.xy;
    let has_row = local_index < BLOCK;
    let row_in_first_block = workgroup.y * substitution.size + local_index;
    let index = row_in_first_block + block * BLOCK;
    var value = vec4f();
    if has_row {
        if substitution.is_first == 1u {
            value = sides[index];
        } else {
            value = solution[index];
        }
    }
    var inverse: Share;
    if block == substitution.next {
        inverse = share_of_inverse(lane, block);
    }
    if previous < substitution.size / BLOCK {
        var finished = vec4f();
        if has_row {
            finished = solution[row_in_first_block + previous * BLOCK];
        }
        value -= product(lane, local_index, share_of_factor(lane, block, previous), finished);
    }
    if block == substitution.next {
        value = product(lane, local_index, inverse, value);
    }
    if has_row {
        solution[index] = value;
    }
}
