// This kernel computes p0 - y / p1 - p2 for each y of the input, with one vector to an invocation.
//
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl

struct Parameters {
    // The length of the input, counted in vectors.
    vectors: u32,
    // The coefficients of the formula.
    p0: f32,
    p1: f32,
    p2: f32,
}

@group(0) @binding(1) var<uniform> parameters: Parameters;
@group(0) @binding(2) var<storage> input: array<Vector>;
@group(0) @binding(3) var<storage, read_write> output: array<Vector>;

const THREADS = 256u;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let index = (origin.x + workgroup_id.x) * THREADS + local_index;
    if index < parameters.vectors {
        output[index] = parameters.p0 - input[index] / parameters.p1 - parameters.p2;
    }
}
