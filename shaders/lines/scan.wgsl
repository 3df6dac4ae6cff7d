// This kernel stores the running combination of the values of a chain along each part of each line.
// What comes before a part was found by earlier dispatches, so no workgroup waits for another.
//
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import lines/combine.wgsl
// @import lines/lanes.wgsl
// @import lines/parts.wgsl
// @import lines/lane_scan.wgsl
// @generated chain_at
// @constant HAS_CARRIES: bool. Whether a line has several parts.
// @constant IS_EXCLUSIVE: bool. Whether each result leaves out the value at its own place.

// The combination of all that comes before each part.
@group(0) @binding(2) var<storage> carries: array<u32>;
@group(0) @binding(3) var<storage, read_write> output: array<VectorBits>;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let group = origin.xy + workgroup_id.xy;
    let part = part_of(group, local_index);
    let stretch = stretch_of(group);
    let lane = lane_of(local_index);
    var carry = shape.identity;
    if HAS_CARRIES {
        carry = carries[part.place];
    }
    for (var start = stretch.first; start < stretch.end; start += ROUNDS * LANES) {
        // Past its end a line repeats its last vector, which comes before no result that is stored.
        var running: array<vec4u, ROUNDS>;
        for (var round = 0u; round < ROUNDS; round++) {
            let index = min(start + round * LANES + lane, shape.length - 1u);
            let values = chain_at(part.outer, index, part.inner, VectorBits());
            running[round] = within_vector(vec4u(values));
        }
        let totals = vec4u(running[0].w, running[1].w, running[2].w, running[3].w);
        let lanes = scan_lanes(local_index, totals);
        for (var round = 0u; round < ROUNDS; round++) {
            var own = running[round];
            if IS_EXCLUSIVE {
                own = vec4u(shape.identity, own.xyz);
            }
            let before = combined(OPERATION, carry, lanes.before[round]);
            let results = each_combined(OPERATION, vec4u(before), own);
            let index = start + round * LANES + lane;
            if part.has_line && index < stretch.end {
                let place = (part.outer * shape.length + index) * shape.inner + part.inner;
                output[place] = vector_bits(results);
            }
            carry = combined(OPERATION, carry, lanes.total[round]);
        }
    }
}
