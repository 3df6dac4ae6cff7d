// This kernel scans long lines of neighbours, and reads them only once. A workgroup holds one part
// of a line, its tile, in registers. It publishes the tile's total, and combines those of the tiles
// before it.
//
// Nothing promises that another workgroup makes progress, so a workgroup waits only briefly. If a
// total is still missing, it gives up and stores nothing. The kernel then runs again, with every
// total at hand, on the tiles that gave up. Both runs are of one pipeline and combine the same
// totals in the same order, so the bits do not depend on which run stores them.
//
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import lines/combine.wgsl
// @import lines/lanes.wgsl
// @import lines/parts.wgsl
// @import lines/lane_scan.wgsl
// @generated chain_at
// @constant BATCHES: u32. A lane holds this many times ROUNDS vectors.
// @constant LOOKS: u32. The totals that a lane loads at once, so that their latencies overlap.

struct Run {
    is_second: u32,
}

// The board has a word for each tile's total, and then one for each that says whether it is stored.
// It starts as zeros. The first run has it as `board`, and the second as `final_board`.
@group(0) @binding(2) var<storage, read_write> board: array<atomic<u32>>;
@group(0) @binding(3) var<storage> final_board: array<u32>;
@group(0) @binding(4) var<storage, read_write> output: array<VectorBits>;
@group(0) @binding(5) var<uniform> run: Run;

// A total stands on the board XORed with these bits, so that 0 can mean a missing one. A total
// with just these bits seems missing too, which only leaves the later tiles to the second run.
const RARE_BITS = 0xffa5c3e1u;
const VECTORS = BATCHES * ROUNDS;
// A lane looks this often for a total before it gives up.
const MAX_POLLS = 64u;

// The combination of the tiles before a workgroup's own.
struct Carry {
    value: u32,
    is_whole: bool,
}

// Waits briefly for one of the nearest earlier tiles, which are the likeliest to be still at work.
// Returns whether it waited in vain. A compiler drops the loop if nothing uses that.
fn waits_in_vain(first_tile: u32, number: u32, lane: u32) -> bool {
    var is_missing = lane < number;
    let tile = first_tile + number - min(lane + 1u, number);
    for (var poll = 0u; poll < MAX_POLLS && is_missing; poll++) {
        is_missing = atomicLoad(&board[tile]) == 0u;
    }
    return is_missing;
}

// Combines the totals of the `count` tiles from `first_tile` on.
fn carry_of(first_tile: u32, count: u32, lane: u32) -> Carry {
    var value = shape.identity;
    var lacks_any = run.is_second == 0u && waits_in_vain(first_tile, count, lane);
    for (var start = 0u; start < count; start += LOOKS * LANES) {
        var words: array<u32, LOOKS>;
        if run.is_second == 0u {
            for (var look = 0u; look < LOOKS; look++) {
                let earlier = min(start + look * LANES + lane, count - 1u);
                words[look] = atomicLoad(&board[first_tile + earlier]);
            }
        } else {
            for (var look = 0u; look < LOOKS; look++) {
                let earlier = min(start + look * LANES + lane, count - 1u);
                words[look] = final_board[first_tile + earlier];
            }
        }
        for (var look = 0u; look < LOOKS; look++) {
            let counts = start + look * LANES + lane < count;
            value = select(value, combined(OPERATION, value, words[look] ^ RARE_BITS), counts);
            lacks_any |= words[look] == 0u;
        }
    }
    let lacking = over_lanes(ANY_BITS, lane, u32(lacks_any));
    return Carry(over_lanes(OPERATION, lane, value), lacking == 0u);
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let line = origin.x + workgroup_id.x;
    let number = origin.y + workgroup_id.y;
    let first_tile = line * shape.part_count;
    let stored_mark = shape.lines * shape.part_count + first_tile + number;
    if run.is_second != 0u && final_board[stored_mark] != 0u {
        return;
    }

    // Past its end a line repeats its last vector, which comes before no result that is stored.
    let first = number * VECTORS * LANES + lane;
    var running: array<vec4u, VECTORS>;
    for (var round = 0u; round < VECTORS; round++) {
        let index = min(first + round * LANES, shape.length - 1u);
        running[round] = within_vector(vec4u(chain_at(line, index, 0u, VectorBits())));
    }

    // The total goes out first, so that it travels while the tile is scanned.
    if run.is_second == 0u {
        var lane_total = shape.identity;
        for (var round = 0u; round < VECTORS; round++) {
            lane_total = combined(OPERATION, lane_total, running[round].w);
        }
        let total = over_lanes(OPERATION, lane, lane_total);
        if lane == 0u {
            atomicOr(&board[first_tile + number], total ^ RARE_BITS);
        }
    }
    var so_far = shape.identity;
    for (var start = 0u; start < VECTORS; start += ROUNDS) {
        var totals = vec4u();
        for (var round = 0u; round < ROUNDS; round++) {
            totals[round] = running[start + round].w;
        }
        let lanes = scan_lanes(lane, totals);
        for (var round = 0u; round < ROUNDS; round++) {
            let before = vec4u(combined(OPERATION, so_far, lanes.before[round]));
            running[start + round] = each_combined(OPERATION, before, running[start + round]);
            so_far = combined(OPERATION, so_far, lanes.total[round]);
        }
    }

    let carry = carry_of(first_tile, number, lane);
    if run.is_second == 0u {
        if !carry.is_whole {
            return;
        }
        if lane == 0u {
            atomicOr(&board[stored_mark], 1u);
        }
    }
    for (var round = 0u; round < VECTORS; round++) {
        let index = first + round * LANES;
        if index < shape.length {
            let results = each_combined(OPERATION, vec4u(carry.value), running[round]);
            output[line * shape.length + index] = vector_bits(results);
        }
    }
}
