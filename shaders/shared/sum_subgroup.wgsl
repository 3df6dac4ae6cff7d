// Sums over the whole workgroup, by subgroups of any size. The twin of sum_core.wgsl.
//
// @needs THREADS

struct Invocation {
    @builtin(local_invocation_index) index: u32,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(num_subgroups) subgroups: u32,
}

var<workgroup> partial_sums: array<f32, THREADS>;

// The first invocation gets the sum. `lanes` must be THREADS.
fn sum_of_lanes(me: Invocation, value: f32, lanes: u32) -> f32 {
    let partial = subgroupAdd(value);
    if me.lane == 0u && me.subgroup < THREADS {
        partial_sums[me.subgroup] = partial;
    }
    workgroupBarrier();
    var sum = 0.0;
    if me.index == 0u {
        for (var subgroup = 0u; subgroup < min(me.subgroups, THREADS); subgroup++) {
            sum += partial_sums[subgroup];
        }
    }
    return sum;
}
