// This file sums over the whole workgroup: first within each subgroup, whatever its size, and then
// over the subgroups. The alternative is sum_core.wgsl.
//
// @needs THREADS

struct Invocation {
    @builtin(local_invocation_index) local_index: u32,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(num_subgroups) subgroups: u32,
}

var<workgroup> partial_sums: array<f32, THREADS>;

// Gives the first invocation the sum of all the values. `lanes` must be THREADS.
fn sum_of_lanes(invocation: Invocation, value: f32, lanes: u32) -> f32 {
    let subgroup_sum = subgroupAdd(value);
    if invocation.lane == 0u && invocation.subgroup < THREADS {
        partial_sums[invocation.subgroup] = subgroup_sum;
    }
    workgroupBarrier();
    var sum = 0.0;
    if invocation.local_index == 0u {
        for (var subgroup = 0u; subgroup < min(invocation.subgroups, THREADS); subgroup++) {
            sum += partial_sums[subgroup];
        }
    }
    return sum;
}
