// This kernel combines the values of a chain over each part of each line.
//
// @import lines/lanes.wgsl
// @import lines/parts.wgsl

@group(0) @binding(2) var<storage, read_write> output: array<u32>;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let part = part_of(workgroup_id, local_index);
    let total = total_of(part, part.number, local_index);
    if part.has_line && lane_of(local_index) == 0u {
        output[part.place] = total;
    }
}
