// This kernel rounds f32 to f16, with four values to an invocation.
//
// @import shared/f16.wgsl
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl

struct Shape {
    // The number of values.
    count: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> input: array<Vector>;
// Each word holds two f16.
@group(0) @binding(3) var<storage, read_write> output: array<u32>;

const THREADS = 256u;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let index = (origin.x + workgroup_id.x) * THREADS + local_index;
    var values = vec4f();
    for (var component = 0u; component < 4u; component += VECTOR_WIDTH) {
        let position = min(4u * index + component, shape.count - 1u);
        values = with_vector(values, component, input[position / VECTOR_WIDTH]);
    }
    let words = narrowed(values);
    for (var i = 0u; i < 2u; i++) {
        let word = 2u * index + i;
        if word < shape.count / 2u {
            output[word] = words[i];
        } else if 2u * word < shape.count {
            // The rest of the last word is not this tensor's.
            output[word] = (output[word] & 0xffff0000u) | (words[i] & 0xffffu);
        }
    }
}
