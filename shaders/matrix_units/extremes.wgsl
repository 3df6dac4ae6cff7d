// This kernel finds the extremes of each line. A workgroup's y picks its split of the lines' values.
// The extremes of all splits are themselves a line of floats, which a second pass takes.
//
// @import shared/grid.wgsl
// @import matrix_units/lines.wgsl
// @import matrix_units/scales.wgsl

struct Splits {
    count: u32,
    // The octets of each split but the last.
    split_octets: u32,
}

@group(0) @binding(4) var<uniform> splits: Splits;
@group(0) @binding(5) var<storage, read_write> extremes: array<Extremes>;

// The least magnitude is sought less 1. A zero then wraps to the top, and so does not count.
var<workgroup> greatest: array<atomic<u32>, LINE_LANES>;
var<workgroup> below_least: array<atomic<u32>, LINE_LANES>;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let workgroup = origin + workgroup_id;
    let lane = local_index % LINE_LANES;
    let first_line = workgroup.x * LINE_LANES;
    if local_index < LINE_LANES {
        atomicStore(&greatest[local_index], 0u);
        atomicStore(&below_least[local_index], 0xffffffffu);
    }
    workgroupBarrier();

    let line = min(first_line + lane, lines.count - 1u);
    var highs = vec4u();
    var lows = vec4u(0xffffffffu);
    for (var octet = local_index / LINE_LANES; octet < splits.split_octets; octet += OCTET_LANES) {
        let loaded = load_octet(line, workgroup.y * splits.split_octets + octet);
        let first = bitcast<vec4u>(loaded[0]) & vec4u(0x7fffffffu);
        let second = bitcast<vec4u>(loaded[1]) & vec4u(0x7fffffffu);
        highs = max(highs, max(first, second));
        lows = min(lows, min(first - 1u, second - 1u));
    }
    atomicMax(&greatest[lane], max(max(highs.x, highs.y), max(highs.z, highs.w)));
    atomicMin(&below_least[lane], min(min(lows.x, lows.y), min(lows.z, lows.w)));
    workgroupBarrier();

    if local_index < LINE_LANES && first_line + local_index < lines.count {
        extremes[(first_line + local_index) * splits.count + workgroup.y] = Extremes(
            atomicLoad(&greatest[local_index]),
            atomicLoad(&below_least[local_index]) + 1u,
        );
    }
}
