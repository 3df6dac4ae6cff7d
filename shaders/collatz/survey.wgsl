// For each workgroup's part of a range: the total of the steps, and the longest trajectory as
// (steps << 16) | (0xffff - offset), so that the greatest is the first of the longest.
//
// @import shared/grid.wgsl
// @import collatz/trajectory.wgsl

@group(0) @binding(4) var<storage, read_write> parts: array<vec2u>;

var<workgroup> total: atomic<u32>;
var<workgroup> longest: atomic<u32>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let part = origin.x + workgroup.x;
    if me == 0u {
        atomicStore(&total, 0u);
        atomicStore(&longest, 0u);
    }
    load_jumps(me);
    var my_total = 0u;
    var my_longest = 0u;
    for (var turn = 0u; turn < STARTS; turn++) {
        let offset = turn * THREADS + me;
        let position = part * STARTS * THREADS + offset;
        if position < range.count {
            let steps = steps_from(start_at(position), position);
            my_total += steps;
            my_longest = max(my_longest, (steps << 16u) | (0xffffu - offset));
        }
    }
    atomicAdd(&total, my_total);
    atomicMax(&longest, my_longest);
    workgroupBarrier();
    if me == 0u {
        parts[part] = vec2u(atomicLoad(&total), atomicLoad(&longest));
    }
}
