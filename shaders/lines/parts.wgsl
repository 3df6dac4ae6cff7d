// The work is a tensor `[outer, length, inner]`, whose lines run along `length`. A workgroup's x
// picks some lines, and its y picks one part of each.
//
// @import lines/lanes.wgsl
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
    // Its place in a tensor `[outer, part_count, inner]`.
    place: u32,
}

fn part_of(group: vec2u, local_index: u32) -> Part {
    let wanted_line = group.x * LINES + line_of(local_index);
    let line = min(wanted_line, shape.lines - 1u);
    let outer = line / shape.inner;
    let inner = line % shape.inner;
    let place = (outer * shape.part_count + group.y) * shape.inner + inner;
    return Part(wanted_line < shape.lines, outer, inner, place);
}

// The vectors of a part. They are kept apart from `Part`, which differs between invocations, since
// WGSL takes all of a struct for non-uniform if any field is.
struct Stretch {
    first: u32,
    end: u32,
}

fn stretch_of(group: vec2u) -> Stretch {
    let first = group.y * shape.part_length;
    return Stretch(first, min(first + shape.part_length, shape.length));
}
