// This kernel writes the balanced matrix, padded with the identity, and sums the magnitudes in each
// of its columns. A workgroup takes SIDE columns.
//
// @import shared/grid.wgsl
// @import solve/magnitudes.wgsl
// @constant SIDE: u32. The side of a workgroup's square of invocations.

// An invocation has this many loads in flight.
const LOADS = 4u;
// This is the sum of a column with an entry that is not finite, or too far from its mirror image.
const FLAWED = -1.0;

struct Shape {
    unknowns: u32,
    // The side of the padded matrix. It is a multiple of LOADS * SIDE.
    size: u32,
    // It is 1 if the lower triangle is to stand for the upper one too.
    is_symmetric: u32,
    max_asymmetry: f32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> matrix: array<u32>;
// The exponents of all the rows come before those of all the columns.
@group(0) @binding(3) var<storage> exponents: array<i32>;
@group(0) @binding(4) var<storage, read_write> balanced: array<f32>;
@group(0) @binding(5) var<storage, read_write> summaries: array<Summary>;

var<workgroup> lane_sums: array<array<f32, SIDE>, SIDE>;

// What the host needs to know of the row and the column of one number, so that one read brings it.
struct Summary {
    row_exponent: f32,
    column_exponent: f32,
    column_sum: f32,
}

struct Entry {
    value: f32,
    is_flawed: bool,
}

fn scaled_entry(row: u32, column: u32) -> Entry {
    let bits = matrix[row * shape.unknowns + column];
    let value = times_power_of_two(bits, exponents[row] + exponents[shape.unknowns + column]);
    return Entry(value, (bits & INFINITY_BITS) == INFINITY_BITS);
}

fn balanced_entry(row: u32, column: u32) -> Entry {
    if row >= shape.unknowns || column >= shape.unknowns {
        return Entry(f32(row == column), false);
    }
    let entry = scaled_entry(row, column);
    if shape.is_symmetric != 1u || row >= column {
        return entry;
    }
    let mirrored = scaled_entry(column, row).value;
    return Entry(mirrored, entry.is_flawed || abs(entry.value - mirrored) > shape.max_asymmetry);
}

@compute @workgroup_size(SIDE, SIDE)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_id) local_id: vec3u,
) {
    let column = (origin + workgroup_id).x * SIDE + local_id.x;
    var sum = 0.0;
    var is_flawed = false;
    for (var first = 0u; first < shape.size; first += LOADS * SIDE) {
        var entries: array<Entry, LOADS>;
        for (var load = 0u; load < LOADS; load++) {
            entries[load] = balanced_entry(first + load * SIDE + local_id.y, column);
        }
        for (var load = 0u; load < LOADS; load++) {
            let row = first + load * SIDE + local_id.y;
            balanced[row * shape.size + column] = entries[load].value;
            sum += abs(entries[load].value);
            is_flawed |= entries[load].is_flawed;
        }
    }
    lane_sums[local_id.y][local_id.x] = select(sum, FLAWED, is_flawed);
    workgroupBarrier();

    if local_id.y == 0u && column < shape.unknowns {
        var total = 0.0;
        for (var lane = 0u; lane < SIDE; lane++) {
            total += lane_sums[lane][local_id.x];
            is_flawed |= lane_sums[lane][local_id.x] == FLAWED;
        }
        summaries[column] = Summary(
            f32(exponents[column]),
            f32(exponents[shape.unknowns + column]),
            select(total, FLAWED, is_flawed),
        );
    }
}
