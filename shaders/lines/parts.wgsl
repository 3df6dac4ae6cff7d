// The work is a tensor `[outer, length, inner]`, whose lines run along `length`. A workgroup's x picks
// some lines, and its y picks one part of each.
//
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import lines/combine.wgsl
// @import lines/lanes.wgsl
// @generated chain_at
// @constant OPERATION: u32. One of those in lines/combine.wgsl.

struct Shape {
    // The number of lines, which is `outer * inner`.
    lines: u32,
    // Lengths count vectors.
    length: u32,
    inner: u32,
    // The number of parts of a line, and the length of each but the last.
    part_count: u32,
    part_length: u32,
    // The part at which this step starts.
    first_part: u32,
    // The bits of the value that the operation leaves any other unchanged by.
    identity: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;

// The part of a line that an invocation works on.
struct Part {
    // An invocation past the last line takes that line again, and stores nothing.
    has_line: bool,
    outer: u32,
    inner: u32,
    // Its number among the parts of the line, and the indices that it covers.
    number: u32,
    first: u32,
    end: u32,
    // Its place in a tensor `[outer, part_count, inner]`.
    place: u32,
}

fn part_of(workgroup_id: vec3u, local_index: u32) -> Part {
    let group = origin + workgroup_id;
    let wanted_line = group.x * LINES + line_of(local_index);
    let line = min(wanted_line, shape.lines - 1u);
    let outer = line / shape.inner;
    let inner = line % shape.inner;
    let number = shape.first_part + group.y;
    let first = number * shape.part_length;
    let end = min(first + shape.part_length, shape.length);
    let place = (outer * shape.part_count + number) * shape.inner + inner;
    return Part(wanted_line < shape.lines, outer, inner, number, first, end, place);
}

// Gives every lane of the line of `part` the combination of the chain's values over the part of this number.
fn total_of(part: Part, number: u32, local_index: u32) -> u32 {
    let first = number * shape.part_length;
    // With one value to a vector, all four totals are the same.
    var totals = vec4u(shape.identity);
    let count = min(shape.part_length, shape.length - first);
    for (var within = lane_of(local_index); within < count; within += LANES) {
        let values = chain_at(part.outer, first + within, part.inner, VectorBits());
        totals = each_combined(OPERATION, totals, vec4u(values));
    }
    let of_lane = select(totals.x, all_combined(OPERATION, totals), VECTOR_WIDTH == 4u);
    return over_lanes(OPERATION, local_index, of_lane);
}
