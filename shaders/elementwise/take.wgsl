// This kernel computes output[i] = values[indices[i]], and reports the first index that is out of
// range. Values move as integers, so every bit survives on any device.
//
// @import shared/grid.wgsl
// @constant WORDS: u32. The 32-bit words of a value.

struct Shape {
    // The number of all values, whether they are bound or not.
    value_count: u32,
    // `values` holds `window` of them, from `first_value` on. Other dispatches take the rest.
    first_value: u32,
    window: u32,
    index_count: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> values: array<array<u32, WORDS>>;
@group(0) @binding(3) var<storage> indices: array<u32>;
@group(0) @binding(4) var<storage, read_write> output: array<array<u32, WORDS>>;
@group(0) @binding(5) var<storage, read_write> first_failure: atomic<u32>;

const THREADS = 256u;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let position = (origin.x + workgroup_id.x) * THREADS + local_index;
    if position >= shape.index_count {
        return;
    }
    let index = indices[position];
    // An index before the window wraps to beyond it.
    if index - shape.first_value < shape.window {
        output[position] = values[index - shape.first_value];
    } else if index >= shape.value_count {
        atomicMin(&first_failure, position);
    }
}
