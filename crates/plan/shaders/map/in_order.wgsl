// This kernel stores the value of a chain at each element of the output, in the order of the
// output's memory.
//
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import map/store_words.wgsl | map/store_half.wgsl | map/store_four_halves.wgsl
// @generated chain_at, output_place
// @constant THREADS: u32. The invocations of a workgroup.
// @constant ITEMS: u32. The vectors of one invocation.

struct Shape {
    // The length of the output, counted in vectors.
    count: u32,
    // The position of its first element in the whole tensor.
    first_position: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let first = (origin.x + workgroup_id.x) * ITEMS * THREADS + local_index;
    // No branch stands between the loads, so all of them are under way at once.
    var values: array<VectorBits, ITEMS>;
    for (var item = 0u; item < ITEMS; item++) {
        let index = min(first + item * THREADS, shape.count - 1u);
        let positions = shape.first_position + index * VECTOR_WIDTH + COMPONENT_NUMBERS;
        values[item] = chain_at(0u, 0u, index, positions);
    }
    for (var item = 0u; item < ITEMS; item++) {
        let index = first + item * THREADS;
        if index < shape.count {
            store(output_place(0u, 0u, index), values[item]);
        }
    }
}
