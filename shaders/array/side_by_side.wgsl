// This kernel sets two matrices of as many rows side by side, with one vector to an invocation.
//
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl

struct Sizes {
    // All sizes count vectors. These are the lengths of a row of each matrix and of the output.
    left_width: u32,
    right_width: u32,
    width: u32,
    // The last index of each matrix, and the length of the output.
    left_last: u32,
    right_last: u32,
    vectors: u32,
}

@group(0) @binding(1) var<uniform> sizes: Sizes;
@group(0) @binding(2) var<storage> left: array<VectorBits>;
@group(0) @binding(3) var<storage> right: array<VectorBits>;
@group(0) @binding(4) var<storage, read_write> output: array<VectorBits>;

const THREADS = 256u;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let index = (origin.x + workgroup_id.x) * THREADS + local_index;
    if index >= sizes.vectors {
        return;
    }
    let row = index / sizes.width;
    let column = index % sizes.width;
    // Neither `min` ever changes an index. They let one proof serve for all sizes.
    var value: VectorBits;
    if column < sizes.left_width {
        value = left[min(row * sizes.left_width + column, sizes.left_last)];
    } else {
        value = right[min(row * sizes.right_width + (column - sizes.left_width), sizes.right_last)];
    }
    output[index] = value;
}
