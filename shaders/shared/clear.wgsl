// This kernel stores zeros.
//
// @import shared/grid.wgsl

struct Shape {
    count: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage, read_write> output: array<u32>;

const THREADS = 256u;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let position = (origin.x + workgroup_id.x) * THREADS + local_index;
    if position < shape.count {
        output[position] = 0u;
    }
}
