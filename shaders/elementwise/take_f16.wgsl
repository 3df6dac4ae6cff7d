// This kernel does for f16 what take.wgsl does for wider values. No device need store half a word,
// so each invocation takes the two positions of one word of the output.
//
// @import shared/grid.wgsl

struct Shape {
    // The number of all values, whether they are bound or not.
    value_count: u32,
    // `values` holds `window` of them, from `first_value` on. Other dispatches take the rest.
    first_value: u32,
    window: u32,
    index_count: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> values: array<u32>;
@group(0) @binding(3) var<storage> indices: array<u32>;
@group(0) @binding(4) var<storage, read_write> output: array<u32>;
@group(0) @binding(5) var<storage, read_write> first_failure: atomic<u32>;

const THREADS = 256u;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let word = (origin.x + workgroup_id.x) * THREADS + local_index;
    if 2u * word >= shape.index_count {
        return;
    }
    var pair = output[word];
    for (var i = 0u; i < 2u; i++) {
        let position = 2u * word + i;
        if position < shape.index_count {
            let index = indices[position];
            // An index before the window wraps to beyond it.
            let place = index - shape.first_value;
            if place < shape.window {
                let value = (values[place / 2u] >> (16u * (place % 2u))) & 0xffffu;
                pair = (pair & (0xffff0000u >> (16u * i))) | (value << (16u * i));
            } else if index >= shape.value_count {
                atomicMin(&first_failure, position);
            }
        }
    }
    output[word] = pair;
}
