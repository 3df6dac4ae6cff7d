// This kernel sums many spectral lines at each point of a grid, in a fixed order. An invocation
// takes POINTS neighbouring points, and a workgroup's y picks its split of the lines.
//
// One f32 cannot place a narrow line on a wide grid, so a position is a whole number of quanta and
// a fraction of one. Integers subtract exactly, and no compiler can fold that away.
//
// @import shared/grid.wgsl
// @import reduce/epilogue.wgsl
// @import spectrum/lorentz.wgsl | spectrum/voigt.wgsl
// @constant THREADS: u32. The invocations of a workgroup.
// @constant BLOCK: u32. The lines that are summed apart, which keeps the rounding error small.
// @constant POINTS: u32. The neighbouring points that one invocation takes.
// @constant HAS_WING: bool. Whether some line reaches only some of the points.

struct Shape {
    point_count: u32,
    // The number of all lines, and of those in each split but the last. BLOCK divides both.
    line_count: u32,
    split_lines: u32,
}

struct Position {
    whole: i32,
    fraction: f32,
}

struct Line {
    centre: Position,
    // The reciprocal of the line's width in quanta.
    inverse_width: f32,
    height: f32,
}

// The part of a line that only wings and Voigt profiles need.
struct Extra {
    // The line reaches the points from `first` to before `end`.
    first: u32,
    end: u32,
    // The y of the Voigt function.
    damping: f32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> points: array<Position>;
// Each vec4 has the words of a `Line`, so that a line is one load.
@group(0) @binding(3) var<storage> lines: array<vec4u>;
@group(0) @binding(4) var<storage> extras: array<Extra>;

fn line_at(index: u32) -> Line {
    let words = lines[index];
    let centre = Position(bitcast<i32>(words.x), bitcast<f32>(words.y));
    return Line(centre, bitcast<f32>(words.z), bitcast<f32>(words.w));
}

// Returns a - b, in quanta.
fn difference(a: Position, b: Position) -> f32 {
    return f32(a.whole - b.whole) + (a.fraction - b.fraction);
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let workgroup = origin + workgroup_id;
    let first = (workgroup.x * THREADS + local_index) * POINTS;
    if first >= shape.point_count {
        return;
    }
    // The host picks POINTS so that these offsets are a few line widths at most, and fit in an f32.
    let anchor = points[min(first + POINTS / 2u, shape.point_count - 1u)];
    var offsets: array<f32, POINTS>;
    for (var i = 0u; i < POINTS; i++) {
        offsets[i] = difference(points[min(first + i, shape.point_count - 1u)], anchor);
    }

    var sums: array<f32, POINTS>;
    let end_line = min((workgroup.y + 1u) * shape.split_lines, shape.line_count);
    for (var block = workgroup.y * shape.split_lines; block < end_line; block += BLOCK) {
        var block_sums: array<f32, POINTS>;
        // Lines go in pairs, and each vec2 below has one component for each line of the pair.
        for (var pair = 0u; pair < BLOCK; pair += 2u) {
            var first_reached = vec2u();
            var end_reached = vec2u();
            var damping = vec2f();
            if HAS_WING || IS_DAMPED {
                let one = extras[block + pair];
                let other = extras[block + pair + 1u];
                first_reached = vec2u(one.first, other.first);
                end_reached = vec2u(one.end, other.end);
                damping = vec2f(one.damping, other.damping);
            }
            // A pair that reaches none of the invocation's points is skipped.
            if HAS_WING
                && all((vec2u(first + POINTS) <= first_reached) | (vec2u(first) >= end_reached))
            {
                continue;
            }
            let one = line_at(block + pair);
            let other = line_at(block + pair + 1u);
            let inverse_width = vec2f(one.inverse_width, other.inverse_width);
            let quanta = vec2f(difference(anchor, one.centre), difference(anchor, other.centre));
            let anchor_x = quanta * inverse_width;
            for (var i = 0u; i < POINTS; i++) {
                var height = vec2f(one.height, other.height);
                if HAS_WING {
                    let has_begun = vec2u(first + i) >= first_reached;
                    let has_not_ended = vec2u(first + i) < end_reached;
                    height = select(vec2f(), height, has_begun & has_not_ended);
                }
                block_sums[i] += two_lines(
                    fma(vec2f(offsets[i]), inverse_width, anchor_x),
                    damping,
                    height,
                );
            }
        }
        for (var i = 0u; i < POINTS; i++) {
            sums[i] += block_sums[i];
        }
    }
    for (var i = 0u; i < POINTS; i++) {
        if first + i < shape.point_count {
            emit(workgroup.y * shape.point_count + first + i, sums[i], 0u);
        }
    }
}
