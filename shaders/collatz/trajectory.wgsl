// The Collatz steps from one start. The low ten bits of n decide its next ten halvings and the c odd
// steps among them, which together take n to (n >> 10) * 3^c + d.
// Constants: LIMBS (the 32-bit words of n), MAX_JUMPS, TAILS, STARTS (to an invocation).
//
// @import collatz/wide_core.wgsl | collatz/wide_native.wgsl
// @constant THREADS: u32
// @constant LIMBS: u32
// @constant JUMP_BITS: u32
// @constant MAX_JUMPS: u32
// @constant TAILS: u32
// @constant STARTS: u32

struct Range { first_low: u32, first_high: u32, count: u32 }

@group(0) @binding(1) var<uniform> range: Range;
// For each ten bits, 3^c in the low half and d in the high one; then the steps from each n below TAILS.
@group(0) @binding(2) var<storage> tables: array<u32>;
@group(0) @binding(3) var<storage, read_write> first_failure: atomic<u32>;

const JUMPS = 1u << JUMP_BITS;

var<workgroup> jumps: array<u32, JUMPS>;

fn load_jumps(me: u32) {
    for (var at = me; at < JUMPS; at += THREADS) {
        jumps[at] = tables[at];
    }
    workgroupBarrier();
}

fn start_at(position: u32) -> vec2u {
    let low = range.first_low + position;
    return vec2u(low, range.first_high + u32(low < position));
}

// A start of 0, a number that outgrows its limbs and one that uses up its jumps are all reported.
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
            let product = multiply_add((n[limb] >> JUMP_BITS) | (n[limb + 1u] << (32u - JUMP_BITS)), factor, carry);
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
