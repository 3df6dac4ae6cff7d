// The sum of many lines at each point of a grid, in a fixed order. An invocation owns POINTS
// neighbouring points, and a workgroup's y picks its part of the lines.
//
// One f32 cannot place a narrow line on a wide grid, so a position is a whole number of quanta and a
// fraction of one. Integers subtract exactly, and no compiler can fold that away.
// Constants: POINTS, HAS_WING.
//
// @import shared/grid.wgsl
// @import shared/epilogue.wgsl
// @import spectrum/lorentz.wgsl | spectrum/voigt.wgsl
// @constant THREADS: u32
// @constant BLOCK: u32
// @constant POINTS: u32
// @constant HAS_WING: bool

struct Shape { point_count: u32, line_count: u32, split_lines: u32 }
struct Position { whole: i32, fraction: f32 }
// `inverse_width` is in 1 / quanta.
struct Line { centre: Position, inverse_width: f32, height: f32 }
// A line reaches the points from `first` to before `end`.
struct Extra { first: u32, end: u32, damping: f32 }

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> points: array<Position>;
@group(0) @binding(3) var<storage> lines: array<vec4u>;
@group(0) @binding(4) var<storage> extras: array<Extra>;

// Lines are summed in blocks, which keeps the rounding error of the total small.

// As one vector, a line is one load.
fn line_at(at: u32) -> Line {
    let words = lines[at];
    return Line(Position(bitcast<i32>(words.x), bitcast<f32>(words.y)), bitcast<f32>(words.z), bitcast<f32>(words.w));
}

fn apart(a: Position, b: Position) -> f32 {
    return f32(a.whole - b.whole) + (a.fraction - b.fraction);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let group = origin + workgroup;
    let first = (group.x * THREADS + me) * POINTS;
    if first >= shape.point_count {
        return;
    }
    // The host picks POINTS so that these offsets are a few line widths at most, and fit in an f32.
    let anchor = points[min(first + POINTS / 2u, shape.point_count - 1u)];
    var offsets: array<f32, POINTS>;
    for (var i = 0u; i < POINTS; i++) {
        offsets[i] = apart(points[min(first + i, shape.point_count - 1u)], anchor);
    }

    var sums: array<f32, POINTS>;
    let end = min((group.y + 1u) * shape.split_lines, shape.line_count);
    for (var block = group.y * shape.split_lines; block < end; block += BLOCK) {
        var block_sums: array<f32, POINTS>;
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
            if HAS_WING && all((vec2u(first + POINTS) <= first_reached) | (vec2u(first) >= end_reached)) {
                continue;
            }
            let one = line_at(block + pair);
            let other = line_at(block + pair + 1u);
            let inverse_width = vec2f(one.inverse_width, other.inverse_width);
            let from_anchor = vec2f(apart(anchor, one.centre), apart(anchor, other.centre)) * inverse_width;
            for (var i = 0u; i < POINTS; i++) {
                var height = vec2f(one.height, other.height);
                if HAS_WING {
                    height = select(vec2f(), height, (vec2u(first + i) >= first_reached) & (vec2u(first + i) < end_reached));
                }
                block_sums[i] += two_lines(fma(vec2f(offsets[i]), inverse_width, from_anchor), damping, height);
            }
        }
        for (var i = 0u; i < POINTS; i++) {
            sums[i] += block_sums[i];
        }
    }
    for (var i = 0u; i < POINTS; i++) {
        if first + i < shape.point_count {
            emit(group.y * shape.point_count + first + i, sums[i], 0u);
        }
    }
}
