// This kernel converts f16 to f32, with one vector of the output to an invocation.
//
// @import shared/f16.wgsl
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl

struct Shape {
    // The length of the output, counted in vectors.
    vectors: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
// Each word holds two f16.
@group(0) @binding(2) var<storage> input: array<u32>;
@group(0) @binding(3) var<storage, read_write> output: array<Vector>;

const THREADS = 256u;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let index = (origin.x + workgroup_id.x) * THREADS + local_index;
    if index < shape.vectors {
        let first = index * VECTOR_WIDTH;
        let last = first + VECTOR_WIDTH - 1u;
        let words = vec2u(input[first / 2u], input[last / 2u]);
        output[index] = vector_of(widened(words), first % 2u);
    }
}
