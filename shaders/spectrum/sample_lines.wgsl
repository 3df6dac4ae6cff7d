// This kernel runs the tasks of a sum of spectral lines. A task adds up some neighbouring lines, in
// a fixed order, at SAMPLES places, and an invocation takes POINTS of those.
//
// @import shared/grid.wgsl
// @import spectrum/extended.wgsl
// @import spectrum/line.wgsl
// @import spectrum/positions.wgsl
// @import spectrum/lorentz.wgsl | spectrum/voigt.wgsl
// @constant BLOCK: u32. The lines that are summed apart, which keeps the rounding error small.
// @constant MAX_BLOCKS: u32. The most blocks of one task.
// @constant POINTS: u32. The places of one invocation. It divides SAMPLES.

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

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> points: array<Position>;
@group(0) @binding(3) var<storage> lines: array<Line>;
@group(0) @binding(4) var<storage> tasks: array<Task>;
@group(0) @binding(5) var<storage, read_write> sums: array<Extended>;

const THREADS = 64u;
const INVOCATIONS_PER_TASK = SAMPLES / POINTS;

struct Place {
    position: Position,
    // A line counts here if it reaches the point of this number.
    point: u32,
}

fn place_of(task: Task, sample: u32) -> Place {
    let last_point = shape.points - 1u;
    if task.box_points == 0u {
        let point = min(task.first_point + sample, last_point);
        return Place(points[point], point);
    }
    // The host gives a box only the lines that reach all of it, so its first point speaks for it.
    let point = min(task.first_point, last_point);
    let first = points[point];
    let last = points[min(point + task.box_points - 1u, last_point)];
    let offset = difference(last, first) * share_at_node(sample);
    return Place(Position(first.whole, first.fraction + offset), point);
}

fn value_of(line: Line, place: Place) -> Extended {
    let centre = Position(bitcast<i32>(line.shape.x), bitcast<f32>(line.shape.y));
    let x = difference(place.position, centre) * bitcast<f32>(line.shape.z);
    let is_reached = (place.point >= line.extent.z) & (place.point < line.extent.w);
    let unit = extended(select(0.0, profile(x, bitcast<f32>(line.shape.w)), is_reached), 0);
    let mantissa = unit.mantissa * bitcast<f32>(line.extent.x);
    return Extended(mantissa, unit.exponent + bitcast<i32>(line.extent.y));
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let index = (origin.x + workgroup_id.x) * THREADS + local_index;
    if index >= shape.tasks * INVOCATIONS_PER_TASK {
        return;
    }
    let task = tasks[index / INVOCATIONS_PER_TASK];
    var places: array<Place, POINTS>;
    var totals: array<Extended, POINTS>;
    for (var i = 0u; i < POINTS; i++) {
        places[i] = place_of(task, index % INVOCATIONS_PER_TASK * POINTS + i);
        totals[i] = extended_zero();
    }

    for (var taken = 0u; taken < MAX_BLOCKS; taken++) {
        if taken >= task.blocks {
            break;
        }
        let block = min(task.first_block + taken, shape.blocks - 1u);
        var block_sums: array<Extended, POINTS>;
        for (var i = 0u; i < POINTS; i++) {
            block_sums[i] = extended_zero();
        }
        for (var number = block * BLOCK; number < (block + 1u) * BLOCK; number++) {
            let line = lines[number];
            for (var i = 0u; i < POINTS; i++) {
                block_sums[i] = add(block_sums[i], value_of(line, places[i]));
            }
        }
        for (var i = 0u; i < POINTS; i++) {
            totals[i] = add(totals[i], block_sums[i]);
        }
    }
    for (var i = 0u; i < POINTS; i++) {
        sums[index * POINTS + i] = totals[i];
    }
}
