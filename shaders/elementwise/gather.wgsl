// output[i] = values[indices[i]]. Values move as integers, so every bit survives on any device.
// Constants: WORDS (the 32-bit words of a value).
//
// @import shared/grid.wgsl
// @constant WORDS: u32

// `values` holds `window` of all `value_count`, from `first_value` on.
struct Shape { value_count: u32, first_value: u32, window: u32, index_count: u32 }

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> values: array<array<u32, WORDS>>;
@group(0) @binding(3) var<storage> indices: array<u32>;
@group(0) @binding(4) var<storage, read_write> output: array<array<u32, WORDS>>;
@group(0) @binding(5) var<storage, read_write> first_failure: atomic<u32>;

const THREADS = 256u;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let at = (origin.x + workgroup.x) * THREADS + me;
    if at >= shape.index_count {
        return;
    }
    let index = indices[at];
    if index - shape.first_value < shape.window {
        output[at] = values[index - shape.first_value];
    } else if index >= shape.value_count {
        atomicMin(&first_failure, at);
    }
}
