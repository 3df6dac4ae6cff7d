// The steps from each start of a list or a range.
// Constants: IS_LIST.
//
// @import shared/grid.wgsl
// @import collatz/trajectory.wgsl
// @constant IS_LIST: bool

@group(0) @binding(4) var<storage> starts: array<vec2u>;
@group(0) @binding(5) var<storage, read_write> counts: array<u32>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    load_jumps(me);
    for (var turn = 0u; turn < STARTS; turn++) {
        let position = ((origin.x + workgroup.x) * STARTS + turn) * THREADS + me;
        if position < range.count {
            var start = start_at(position);
            if IS_LIST {
                start = starts[position];
            }
            counts[position] = steps_from(start, position);
        }
    }
}
