// A line's lanes take four rounds of vectors at a time, and scan the totals of all four at once.
//
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import lines/combine.wgsl
// @import lines/lanes.wgsl
// @import lines/parts.wgsl

const ROUNDS = 4u;

var<workgroup> running_totals: array<vec4u, THREADS>;

// For each round, the combination of the lanes before this one, and that of all lanes.
struct LaneScan {
    before: vec4u,
    total: vec4u,
}

// Scans across the lanes by the method of Hillis and Steele.
fn scan_lanes(local_index: u32, totals: vec4u) -> LaneScan {
    let identities = vec4u(shape.identity);
    if LANES == 1u {
        return LaneScan(identities, totals);
    }
    let lane = lane_of(local_index);
    var running = totals;
    for (var reach = 1u; reach < LANES; reach *= 2u) {
        running_totals[local_index] = running;
        workgroupBarrier();
        if lane >= reach {
            let earlier = running_totals[local_index - min(reach, lane) * LANE_STEP];
            running = each_combined(OPERATION, earlier, running);
        }
        workgroupBarrier();
    }
    running_totals[local_index] = running;
    workgroupBarrier();
    let previous = running_totals[local_index - min(1u, lane) * LANE_STEP];
    let total = running_totals[invocation_of(line_of(local_index), LANES - 1u, LANES)];
    workgroupBarrier();
    return LaneScan(select(previous, identities, lane == 0u), total);
}

// Returns the running combination within a vector. A single value fills all four components.
fn within_vector(values: vec4u) -> vec4u {
    if VECTOR_WIDTH == 1u {
        return values;
    }
    let second = combined(OPERATION, values.x, values.y);
    let third = combined(OPERATION, second, values.z);
    return vec4u(values.x, second, third, combined(OPERATION, third, values.w));
}
