// This kernel finishes a sum of spectral lines. Each point takes what was summed at the point
// itself, and interpolates between the nodes of each box that holds it.
//
// The totals lie in slots of SAMPLES. The boxes have the first 2 * `leaves`: the root is slot 1,
// and the halves of slot n are 2n and 2n + 1. The points follow.
//
// @import shared/grid.wgsl
// @import spectrum/extended.wgsl
// @import spectrum/positions.wgsl
// @constant LEAF: u32. The points of the smallest boxes.

struct Shape {
    points: u32,
    // The number of the smallest boxes, rounded up to a power of two.
    leaves: u32,
    slots: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> points: array<Position>;
// Each has the run that was added up for a slot. A slot whose run has no rows holds zeros.
@group(0) @binding(3) var<storage> runs: array<vec2u>;
@group(0) @binding(4) var<storage> totals: array<Extended>;
// Each has a mantissa and an exponent.
@group(0) @binding(5) var<storage, read_write> output: array<vec2f>;

const THREADS = 128u;
const MAX_LEVELS = 26u;
// A place this near to a node takes that node's value, to within rounding.
const LEAST_GAP = 1e-12;

// Returns the polynomial through the nodes in `slot`, at `share` of the box's width. In the
// barycentric form, the errors of the weights cancel between the numerator and the divisor.
fn between_nodes(slot: u32, share: f32) -> Extended {
    var numerator = extended_zero();
    var divisor = 0.0;
    for (var node = 0u; node < SAMPLES; node++) {
        let gap = share - share_at_node(node);
        let is_end = (node == 0u) | (node == SAMPLES - 1u);
        let factor = select(1.0, 0.5, is_end) * select(1.0, -1.0, node % 2u == 1u);
        let weight = factor / select(gap, LEAST_GAP, abs(gap) < LEAST_GAP);
        let value = totals[slot * SAMPLES + node];
        numerator = add(numerator, Extended(weight * value.mantissa, value.exponent));
        divisor += weight;
    }
    // Where a Gaussian ends, the polynomial may dip below 0.
    return extended(max(numerator.mantissa / divisor, 0.0), numerator.exponent);
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let point = (origin.x + workgroup_id.x) * THREADS + local_index;
    if point >= shape.points {
        return;
    }
    let place = points[point];
    var sum = totals[2u * shape.leaves * SAMPLES + point];
    for (var level = 0u; level < MAX_LEVELS; level++) {
        let slot = min((shape.leaves + point / LEAF) >> level, shape.slots - 1u);
        if slot == 0u {
            break;
        }
        if runs[slot].y == 0u {
            continue;
        }
        let mask = (LEAF << level) - 1u;
        let first = points[min(point & ~mask, shape.points - 1u)];
        let last = points[min(point | mask, shape.points - 1u)];
        // All the points of a box may be the same.
        let width = max(difference(last, first), LEAST_GAP);
        let share = clamp(difference(place, first) / width, 0.0, 1.0);
        sum = add(sum, between_nodes(slot, share));
    }
    let result = extended(sum.mantissa, sum.exponent);
    output[point] = vec2f(result.mantissa, f32(result.exponent));
}
