// Indices pair each element of a tensor `[outer, count, inner]` with one of a tensor `[outer,
// window, inner]`. The second is a stretch of a longer one, and an index outside that stretch pairs
// with nothing.
//
// @import shared/grid.wgsl
// @constant SHARES_INDICES: bool. Whether all lines take the same `count` indices.

struct Shape {
    // The elements that the invocations take, one each.
    elements: u32,
    count: u32,
    inner: u32,
    // The index of the first element of the stretch, and its length.
    first: u32,
    window: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;

const THREADS = 256u;

fn position_of(workgroup_id: vec3u, local_index: u32) -> u32 {
    return (origin.x + workgroup_id.x) * THREADS + local_index;
}

struct Partner {
    exists: bool,
    // It is in range even if the partner does not exist.
    place: u32,
}

// Returns where the index of the element at `position` is stored.
fn index_place(position: u32) -> u32 {
    return select(position, position / shape.inner % shape.count, SHARES_INDICES);
}

fn partner_of(position: u32, index: u32) -> Partner {
    // An index before the stretch wraps to beyond it.
    let within = index - shape.first;
    let outer = position / shape.inner / shape.count;
    let row = outer * shape.window + min(within, shape.window - 1u);
    return Partner(within < shape.window, row * shape.inner + position % shape.inner);
}
