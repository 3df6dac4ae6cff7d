// p0 - y / p1 - p2 for each y.
//
// @import shared/grid.wgsl
// @import shared/chunk1.wgsl | shared/chunk4.wgsl

struct Parameters { chunks: u32, p0: f32, p1: f32, p2: f32 }

@group(0) @binding(1) var<uniform> parameters: Parameters;
@group(0) @binding(2) var<storage> input: array<Chunk>;
@group(0) @binding(3) var<storage, read_write> output: array<Chunk>;

const THREADS = 256u;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let at = (origin.x + workgroup.x) * THREADS + me;
    if at < parameters.chunks {
        output[at] = parameters.p0 - input[at] / parameters.p1 - parameters.p2;
    }
}
