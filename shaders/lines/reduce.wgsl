// This kernel combines the values of a chain over each part of each line.
//
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import lines/combine.wgsl
// @import lines/lanes.wgsl
// @import lines/parts.wgsl
// @generated chain_at

@group(0) @binding(2) var<storage, read_write> output: array<u32>;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    // The last part goes first, so that a scan which follows finds its first parts still in the
    // cache.
    let group = origin + workgroup_id;
    let reversed = vec2u(group.x, shape.part_count - 1u - group.y);
    let part = part_of(reversed, local_index);
    let stretch = stretch_of(reversed);
    let lane = lane_of(local_index);
    // With one value to a vector, all four totals are the same.
    var totals = vec4u(shape.identity);
    for (var index = stretch.first + lane; index < stretch.end; index += LANES) {
        let values = chain_at(part.outer, index, part.inner, VectorBits());
        totals = each_combined(OPERATION, totals, vec4u(values));
    }
    let of_lane = select(totals.x, all_combined(OPERATION, totals), VECTOR_WIDTH == 4u);
    let total = over_lanes(OPERATION, local_index, of_lane);
    if part.has_line && lane == 0u {
        output[part.place] = total;
    }
}
