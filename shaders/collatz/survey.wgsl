// This kernel surveys a range of Collatz starts. Each workgroup takes one part of the range, and
// stores the total of its steps and its longest trajectory. A trajectory is packed as
// (steps << 16) | (0xffff - offset), so that the greatest number is the first of the longest.
//
// @import shared/grid.wgsl
// @import collatz/trajectory.wgsl

@group(0) @binding(4) var<storage, read_write> parts: array<vec2u>;

var<workgroup> total: atomic<u32>;
var<workgroup> longest: atomic<u32>;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let part = origin.x + workgroup_id.x;
    if local_index == 0u {
        atomicStore(&total, 0u);
        atomicStore(&longest, 0u);
    }
    // The barrier in this call also orders the stores above.
    load_jumps(local_index);
    var own_total = 0u;
    var own_longest = 0u;
    for (var iteration = 0u; iteration < STARTS; iteration++) {
        let offset = iteration * THREADS + local_index;
        let position = part * STARTS * THREADS + offset;
        if position < range.count {
            let steps = steps_from(start_at(position), position);
            own_total += steps;
            own_longest = max(own_longest, (steps << 16u) | (0xffffu - offset));
        }
    }
    atomicAdd(&total, own_total);
    atomicMax(&longest, own_longest);
    workgroupBarrier();
    if local_index == 0u {
        parts[part] = vec2u(atomicLoad(&total), atomicLoad(&longest));
    }
}
