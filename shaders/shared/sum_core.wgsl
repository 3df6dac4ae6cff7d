// Sums over runs of invocations, by a tree in workgroup memory. The twin of sum_subgroup.wgsl.
//
// @needs THREADS

struct Invocation { @builtin(local_invocation_index) index: u32 }

var<workgroup> partial_sums: array<f32, THREADS>;

// The first of each `lanes` invocations gets their sum. `lanes` is a power of two.
fn sum_of_lanes(me: Invocation, value: f32, lanes: u32) -> f32 {
    var sum = value;
    for (var reach = lanes / 2u; reach > 0u; reach /= 2u) {
        let lane = me.index % lanes;
        if lane >= reach && lane < 2u * reach {
            partial_sums[me.index] = sum;
        }
        workgroupBarrier();
        if lane < reach {
            sum += partial_sums[me.index + reach];
        }
    }
    return sum;
}
