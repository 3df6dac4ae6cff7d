// This kernel adds runs of neighbouring rows, each of SAMPLES sums, in a fixed order. Two
// dispatches of it bring together the tasks that sampled at the same places.
//
// @import shared/grid.wgsl
// @import spectrum/extended.wgsl
// @import spectrum/positions.wgsl
// @constant MAX_RUN: u32. The most rows of one run, which is a multiple of 4.

struct Shape {
    rows: u32,
    runs: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> rows: array<Extended>;
// Each has the first row of a run, and the number of its rows.
@group(0) @binding(3) var<storage> runs: array<vec2u>;
@group(0) @binding(4) var<storage, read_write> totals: array<Extended>;

const THREADS = 64u;

// Returns a sum from the row at `offset` in `run`, or 0 past the run's end.
fn term(run: vec2u, offset: u32, sample: u32) -> Extended {
    let sum = rows[min(run.x + offset, shape.rows - 1u) * SAMPLES + sample];
    let is_in_run = offset < run.y;
    return Extended(
        select(0.0, sum.mantissa, is_in_run),
        select(ZERO_EXPONENT, sum.exponent, is_in_run),
    );
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let index = (origin.x + workgroup_id.x) * THREADS + local_index;
    if index >= shape.runs * SAMPLES {
        return;
    }
    let run = runs[index / SAMPLES];
    let sample = index % SAMPLES;
    var total = extended_zero();
    // Four rows at a time let the loads overlap, and shorten the chain of roundings.
    for (var offset = 0u; offset < MAX_RUN; offset += 4u) {
        if offset >= run.y {
            break;
        }
        let lower = add(term(run, offset, sample), term(run, offset + 1u, sample));
        let upper = add(term(run, offset + 2u, sample), term(run, offset + 3u, sample));
        total = add(total, add(lower, upper));
    }
    totals[index] = total;
}
