// This kernel adds each value to the count of its bin, which it finds by bisection among the edges.
//
// @import shared/grid.wgsl
// @import lines/keys.wgsl
// @constant THREADS: u32. The invocations of a workgroup.
// @constant ITEMS: u32. The values of one invocation.
// @constant LOCAL_BINS: u32. A workgroup first counts up to this many bins in its own memory.

struct Shape {
    count: u32,
    bins: u32,
    // The least power of two that is at least `bins`.
    span: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> values: array<u32>;
// The least value of each bin, and then the greatest of the last.
@group(0) @binding(3) var<storage> edges: array<u32>;
@group(0) @binding(4) var<storage, read_write> counts: array<atomic<u32>>;

var<workgroup> local_counts: array<atomic<u32>, LOCAL_BINS>;

// Returns the last bin whose edge is not above `key`.
fn bin_of(key: u32) -> u32 {
    var bin = 0u;
    for (var reach = shape.span / 2u; reach > 0u; reach /= 2u) {
        let next = min(bin + reach, shape.bins - 1u);
        bin = select(bin, next, key_of(edges[next]) <= key);
    }
    return min(bin, shape.bins - 1u);
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    for (var bin = local_index; bin < LOCAL_BINS; bin += THREADS) {
        atomicStore(&local_counts[bin], 0u);
    }
    workgroupBarrier();
    for (var item = 0u; item < ITEMS; item++) {
        let position = ((origin.x + workgroup_id.x) * ITEMS + item) * THREADS + local_index;
        if position < shape.count {
            let key = key_of(values[position]);
            if key >= key_of(edges[0]) && key <= key_of(edges[shape.bins]) {
                let bin = bin_of(key);
                if bin < LOCAL_BINS {
                    atomicAdd(&local_counts[bin], 1u);
                } else {
                    atomicAdd(&counts[bin], 1u);
                }
            }
        }
    }
    workgroupBarrier();
    for (var bin = local_index; bin < min(LOCAL_BINS, shape.bins); bin += THREADS) {
        let count = atomicLoad(&local_counts[bin]);
        if count > 0u {
            atomicAdd(&counts[bin], count);
        }
    }
}
