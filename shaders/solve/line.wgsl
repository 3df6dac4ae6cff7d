// An invocation holds its row or column of a panel in registers. Each step of the elimination drops
// the leading entry and moves the others up, so no index depends on the step, and the loop over
// steps need not be unrolled.
//
// @needs PANEL

const LINE_VEC4S = PANEL / 4u;

alias Line = array<vec4f, LINE_VEC4S>;

// Returns `line` minus `multiplier` times `pivot_line`, without its leading entry.
fn eliminated(line: Line, multiplier: f32, pivot_line: Line) -> Line {
    var rest: Line;
    var next = 0.0;
    for (var i = 0u; i < LINE_VEC4S; i++) {
        let last_first = LINE_VEC4S - 1u - i;
        let reduced = fma(vec4f(-multiplier), pivot_line[last_first], line[last_first]);
        rest[last_first] = vec4f(reduced.yzw, next);
        next = reduced.x;
    }
    return rest;
}

// Returns `entry / pivot`. A pivot that is all but zero eliminates nothing.
fn multiplier_of(entry: f32, pivot: f32) -> f32 {
    return select(entry / pivot, 0.0, abs(pivot) < 1e-30);
}
