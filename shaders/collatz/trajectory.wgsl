// This file counts the Collatz steps from one start, in jumps. The low JUMP_BITS bits of n decide
// that many halvings and the c odd steps among them, which together take n to
// (n >> JUMP_BITS) * 3^c + d. Once n is below TAILS, a table has the steps that remain.
//
// @import collatz/wide_core.wgsl | collatz/wide_native.wgsl
// @constant THREADS: u32. The invocations of a workgroup.
// @constant LIMBS: u32. The 32-bit words of n.
// @constant JUMP_BITS: u32. The halvings of one jump.
// @constant MAX_JUMPS: u32. The jumps after which a trajectory counts as too long.
// @constant TAILS: u32. The numbers whose steps are in the table.
// @constant STARTS: u32. The starts that one invocation takes.

struct Range {
    // The two words of the first start.
    first_low: u32,
    first_high: u32,
    // The number of starts.
    count: u32,
}

@group(0) @binding(1) var<uniform> range: Range;
// The jumps come first, each with 3^c in its low half and d in its high one. The steps from each n
// below TAILS follow them.
@group(0) @binding(2) var<storage> tables: array<u32>;
@group(0) @binding(3) var<storage, read_write> first_failure: atomic<u32>;

const JUMPS = 1u << JUMP_BITS;

var<workgroup> jumps: array<u32, JUMPS>;

// Copies the jumps to workgroup memory. Every invocation must call it, since it ends in a barrier.
fn load_jumps(local_index: u32) {
    for (var index = local_index; index < JUMPS; index += THREADS) {
        jumps[index] = tables[index];
    }
    workgroupBarrier();
}

// Returns the low and the high word of the start at this position of the range.
fn start_at(position: u32) -> vec2u {
    let low = range.first_low + position;
    return vec2u(low, range.first_high + u32(low < position));
}

// Returns the steps from `start` to 1. It reports `position` if the start is 0, if n outgrows its
// limbs, or if the jumps are used up.
fn steps_from(start: vec2u, position: u32) -> u32 {
    // The limb past the last stays zero.
    var n: array<u32, LIMBS + 1u>;
    n[0] = start.x;
    n[1] = start.y;
    var steps = 0u;
    var is_done = false;
    for (var jump = 0u; jump < MAX_JUMPS; jump++) {
        var high = n[0] / TAILS;
        for (var limb = 1u; limb < LIMBS; limb++) {
            high |= n[limb];
        }
        is_done = high == 0u;
        if is_done {
            break;
        }
        let entry = jumps[n[0] % JUMPS];
        let factor = entry & 0xffffu;
        // The highest bit of 3^c gives c.
        steps += JUMP_BITS + (5u * firstLeadingBit(factor) + 7u) / 8u;
        var carry = entry >> 16u;
        for (var limb = 0u; limb < LIMBS; limb++) {
            let shifted = (n[limb] >> JUMP_BITS) | (n[limb + 1u] << (32u - JUMP_BITS));
            let product = multiply_add(shifted, factor, carry);
            n[limb] = product.x;
            carry = product.y;
        }
        if carry != 0u {
            break;
        }
    }
    if !is_done || n[0] == 0u {
        atomicMin(&first_failure, position);
    }
    return steps + tables[JUMPS + n[0] % TAILS];
}
