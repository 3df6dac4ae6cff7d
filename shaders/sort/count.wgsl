// This kernel counts each digit in each tile.
//
// @import shared/grid.wgsl
// @import sort/digits.wgsl
// @import sort/order.wgsl

@group(0) @binding(3) var<storage, read_write> counts: array<u32>;

var<workgroup> tile_counts: array<atomic<u32>, RADIX>;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let group = origin + workgroup_id;
    let first = group.x * TILE + local_index;
    var bits: array<u32, ITEMS>;
    for (var item = 0u; item < ITEMS; item++) {
        let index = min(first + item * THREADS, shape.length - 1u);
        bits[item] = elements[group.y * shape.length + index];
    }
    for (var digit = local_index; digit < RADIX; digit += THREADS) {
        atomicStore(&tile_counts[digit], 0u);
    }
    workgroupBarrier();
    for (var item = 0u; item < ITEMS; item++) {
        if first + item * THREADS < shape.length {
            atomicAdd(&tile_counts[digit_of(bits[item])], 1u);
        }
    }
    workgroupBarrier();
    for (var digit = local_index; digit < RADIX; digit += THREADS) {
        counts[table_place(group.y, digit, group.x)] = atomicLoad(&tile_counts[digit]);
    }
}
