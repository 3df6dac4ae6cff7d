// This kernel is one pass of Ruiz's scaling, in powers of two: each row and each column is divided
// by the square root of its largest entry. The matrix stays as it is, and only the exponents of the
// factors change. A workgroup takes SIDE lines, which are rows if its y is 0 and else columns.
//
// @import shared/grid.wgsl
// @import solve/magnitudes.wgsl
// @constant SIDE: u32. The side of a workgroup's square of invocations.

// An invocation has this many loads in flight.
const LOADS = 8u;

struct Pass {
    unknowns: u32,
    // It is 1 in the first pass, which starts from exponents of zero.
    is_first: u32,
}

@group(0) @binding(1) var<uniform> this_pass: Pass;
@group(0) @binding(2) var<storage> matrix: array<u32>;
// The exponents of all the rows come before those of all the columns.
@group(0) @binding(3) var<storage> old_exponents: array<i32>;
@group(0) @binding(4) var<storage, read_write> exponents: array<i32>;

var<workgroup> largest: array<array<i32, SIDE>, SIDE>;

fn old_exponent(axis: u32, line: u32) -> i32 {
    return select(old_exponents[axis * this_pass.unknowns + line], 0, this_pass.is_first == 1u);
}

@compute @workgroup_size(SIDE, SIDE)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_id) local_id: vec3u,
) {
    let workgroup = origin + workgroup_id;
    let unknowns = this_pass.unknowns;
    let axis = workgroup.y;
    let is_row = axis == 0u;
    // Either way, invocations that are neighbours along x read neighbours in memory.
    let own = select(local_id.x, local_id.y, is_row);
    let lane = select(local_id.y, local_id.x, is_row);
    let line = min(workgroup.x * SIDE + own, unknowns - 1u);

    var top = LOG_OF_ZERO;
    for (var first = 0u; first < unknowns; first += LOADS * SIDE) {
        for (var load = 0u; load < LOADS; load++) {
            // To see the last entry again does not change a maximum.
            let along = min(first + load * SIDE + lane, unknowns - 1u);
            let index = select(along * unknowns + line, line * unknowns + along, is_row);
            top = max(top, ceiling_log2(matrix[index]) + old_exponent(1u - axis, along));
        }
    }
    largest[local_id.y][local_id.x] = top;
    workgroupBarrier();

    let written = workgroup.x * SIDE + local_id.x;
    if local_id.y == 0u && written < unknowns {
        var line_top = LOG_OF_ZERO;
        for (var i = 0u; i < SIDE; i++) {
            let lane_top = select(largest[i][local_id.x], largest[local_id.x][i], is_row);
            line_top = max(line_top, lane_top);
        }
        let old = old_exponent(axis, written);
        // A line of zeros is left alone.
        let change = select((line_top + old + 1) >> 1u, 0, line_top < LOG_OF_ZERO / 2);
        exponents[axis * unknowns + written] = old - change;
    }
}
