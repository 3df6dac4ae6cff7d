// A workgroup takes several lines, and LANES invocations share each. Nothing here needs subgroups.
//
// @import lines/combine.wgsl
// @constant THREADS: u32. The invocations of a workgroup.
// @constant LANES: u32. The invocations that share a line, which is a power of two.
// @constant LANES_ARE_ADJACENT: bool. Whether neighbouring invocations share a line.

const LINES = THREADS / LANES;
// The invocations of neighbouring lanes lie this far apart.
const LANE_STEP = select(LINES, 1u, LANES_ARE_ADJACENT);
// This many lanes of a line each combine a share of its values.
const FAN = min(LANES, 16u);

var<workgroup> lane_values: array<u32, THREADS>;
var<workgroup> fan_values: array<u32, LINES * FAN>;

fn lane_of(local_index: u32) -> u32 {
    return local_index / LANE_STEP % LANES;
}

// Returns the number of an invocation's line within its workgroup.
fn line_of(local_index: u32) -> u32 {
    return select(local_index % LINES, local_index / LANES, LANES_ARE_ADJACENT);
}

// Returns the local index of the invocation that is `lane` of `line`, where lines have `lanes`
// lanes.
fn invocation_of(line: u32, lane: u32, lanes: u32) -> u32 {
    return select(lane * LINES + line, line * lanes + lane, LANES_ARE_ADJACENT);
}

// Gives every lane of a line the combination of their values, taken in a fixed order.
fn over_lanes(operation: u32, local_index: u32, value: u32) -> u32 {
    if LANES == 1u {
        return value;
    }
    let line = line_of(local_index);
    let lane = lane_of(local_index);
    lane_values[local_index] = value;
    workgroupBarrier();
    if lane < FAN {
        var share = value;
        for (var step = 1u; step < LANES / FAN; step++) {
            share = combined(operation, share, lane_values[local_index + step * FAN * LANE_STEP]);
        }
        fan_values[invocation_of(line, lane, FAN)] = share;
    }
    workgroupBarrier();
    var total = fan_values[invocation_of(line, 0u, FAN)];
    for (var other = 1u; other < FAN; other++) {
        total = combined(operation, total, fan_values[invocation_of(line, other, FAN)]);
    }
    return total;
}
