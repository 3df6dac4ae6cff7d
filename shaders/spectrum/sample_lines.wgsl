// This kernel runs the tasks of a sum of spectral lines. A task adds up some neighbouring lines, in
// a fixed order, at SAMPLES places, and an invocation takes one of those.
//
// @import shared/grid.wgsl
// @import spectrum/extended.wgsl
// @import spectrum/positions.wgsl
// @import spectrum/lorentz.wgsl | spectrum/voigt.wgsl
// @constant BLOCK: u32. The lines that are summed apart, which keeps the rounding error small.
// @constant MAX_BLOCKS: u32. The most blocks of one task.

struct Shape {
    points: u32,
    blocks: u32,
    tasks: u32,
}

struct Task {
    first_point: u32,
    // The number of points in the box at whose nodes the task samples. At 0, it samples at the
    // points themselves.
    box_points: u32,
    first_block: u32,
    blocks: u32,
}

// The words of a line lie in two vectors, so that a line is two loads.
struct Line {
    // These are the two words of the centre, the reciprocal of the width in quanta, and the y of
    // the Voigt function.
    shape: vec4u,
    // These are the two words of the height, the first point that the line reaches, and the point
    // after the last.
    extent: vec4u,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> points: array<Position>;
@group(0) @binding(3) var<storage> lines: array<Line>;
@group(0) @binding(4) var<storage> tasks: array<Task>;
@group(0) @binding(5) var<storage, read_write> sums: array<Extended>;

const THREADS = 64u;

// Returns the value of a line at `place`, or 0 unless it reaches the point of this number.
fn value_of(line: Line, place: Position, point: u32) -> Extended {
    let centre = Position(bitcast<i32>(line.shape.x), bitcast<f32>(line.shape.y));
    let x = difference(place, centre) * bitcast<f32>(line.shape.z);
    let is_reached = (point >= line.extent.z) & (point < line.extent.w);
    let value = select(0.0, profile(x, bitcast<f32>(line.shape.w)), is_reached);
    let unit = extended(value, 0);
    let mantissa = unit.mantissa * bitcast<f32>(line.extent.x);
    return Extended(mantissa, unit.exponent + bitcast<i32>(line.extent.y));
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let index = (origin.x + workgroup_id.x) * THREADS + local_index;
    if index >= shape.tasks * SAMPLES {
        return;
    }
    let task = tasks[index / SAMPLES];
    let sample = index % SAMPLES;
    let is_box = task.box_points > 0u;
    // The host gives a box only the lines that reach all of it, so its first point speaks for it.
    let point = min(task.first_point + select(sample, 0u, is_box), shape.points - 1u);
    var place = points[point];
    if is_box {
        let last = points[min(point + task.box_points - 1u, shape.points - 1u)];
        place.fraction += difference(last, place) * NODES_OF_BOX[sample];
    }

    var sum = EXTENDED_ZERO;
    for (var taken = 0u; taken < MAX_BLOCKS; taken++) {
        if taken >= task.blocks {
            break;
        }
        let block = min(task.first_block + taken, shape.blocks - 1u);
        var block_sum = EXTENDED_ZERO;
        for (var line = block * BLOCK; line < (block + 1u) * BLOCK; line++) {
            block_sum = add(block_sum, value_of(lines[line], place, point));
        }
        sum = add(sum, block_sum);
    }
    sums[index] = sum;
}
