// This file sums over runs of neighbouring invocations, by a tree in workgroup memory. It needs no
// optional feature. The alternative is sum_subgroup.wgsl.
//
// @needs THREADS

struct Invocation {
    @builtin(local_invocation_index) local_index: u32,
}

var<workgroup> partial_sums: array<f32, THREADS>;

// Gives the first of each `lanes` invocations the sum of their values. `lanes` is a power of two.
fn sum_of_lanes(invocation: Invocation, value: f32, lanes: u32) -> f32 {
    var sum = value;
    for (var reach = lanes / 2u; reach > 0u; reach /= 2u) {
        let lane = invocation.local_index % lanes;
        if lane >= reach && lane < 2u * reach {
            partial_sums[invocation.local_index] = sum;
        }
        workgroupBarrier();
        if lane < reach {
            sum += partial_sums[invocation.local_index + reach];
        }
    }
    return sum;
}
