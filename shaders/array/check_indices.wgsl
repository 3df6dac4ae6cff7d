// This kernel counts each index from the start of its axis, and reports the first that is out of
// range.
//
// @import shared/grid.wgsl
// @constant IS_SIGNED: bool. Whether an index may be negative, and then counts from the end.

struct Shape {
    count: u32,
    // The size of the axis.
    size: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> indices: array<u32>;
@group(0) @binding(3) var<storage, read_write> output: array<u32>;
@group(0) @binding(4) var<storage, read_write> first_failure: atomic<u32>;

const THREADS = 256u;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let position = (origin.x + workgroup_id.x) * THREADS + local_index;
    if position >= shape.count {
        return;
    }
    let given = indices[position];
    let index = given + select(0u, shape.size, IS_SIGNED && given >= 0x80000000u);
    output[position] = index;
    if index >= shape.size {
        atomicMin(&first_failure, position);
    }
}
