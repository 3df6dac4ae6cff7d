// This kernel counts the Collatz steps from each start of a list or of a range.
//
// @import shared/grid.wgsl
// @import collatz/trajectory.wgsl
// @constant IS_LIST: bool. Whether the starts are read from `starts`. They are a range otherwise.

@group(0) @binding(4) var<storage> starts: array<vec2u>;
@group(0) @binding(5) var<storage, read_write> counts: array<u32>;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    load_jumps(local_index);
    for (var iteration = 0u; iteration < STARTS; iteration++) {
        let workgroup = origin.x + workgroup_id.x;
        let position = (workgroup * STARTS + iteration) * THREADS + local_index;
        if position < range.count {
            var start = start_at(position);
            if IS_LIST {
                start = starts[position];
            }
            counts[position] = steps_from(start, position);
        }
    }
}
