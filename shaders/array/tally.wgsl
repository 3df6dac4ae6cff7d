// This kernel adds each update of a scatter to the tally of its target.
//
// @import shared/floats.wgsl
// @import array/indexed.wgsl
// @import array/tallies.wgsl

@group(0) @binding(2) var<storage> updates: array<u32>;
@group(0) @binding(3) var<storage> indices: array<u32>;
@group(0) @binding(4) var<storage, read_write> tallies: array<atomic<u32>>;

// Returns a finite float in the fixed point of a tally. Digits below its last place are dropped.
fn in_fixed_point(bits: u32, greatest: u32) -> vec2u {
    let digits = (bits & 0x7fffffu) | select(0x800000u, 0u, (bits & INFINITY_BITS) == 0u);
    let shift = i32(fixed_point.extra_bits) - (exponent_of(greatest) - exponent_of(bits));
    var size = vec2u(digits >> u32(clamp(-shift, 0, 31)), 0u);
    if shift >= 32 {
        size = vec2u(0u, digits << (u32(shift) % 32u));
    } else if shift > 0 {
        size = vec2u(digits << u32(shift), digits >> u32(32 - shift));
    }
    return select(size, negated(size), bits >= SIGN_BIT);
}

fn add_float(tally: u32, bits: u32) {
    let greatest = atomicLoad(&tallies[tally]);
    if greatest >= INFINITY_BITS {
        let value = bitcast<f32>(bits);
        let of_sign = select(HAS_PLUS_INFINITY, HAS_MINUS_INFINITY, has_sign(value));
        let flags = select(of_sign, HAS_PLUS_INFINITY | HAS_MINUS_INFINITY, is_nan(value));
        atomicOr(&tallies[tally + 1u], select(flags, 0u, is_finite(value)));
        return;
    }
    let term = in_fixed_point(bits, greatest);
    let carry = atomicAdd(&tallies[tally + 1u], term.x) + term.x < term.x;
    atomicAdd(&tallies[tally + 2u], term.y + u32(carry));
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let position = position_of(workgroup_id, local_index);
    if position >= shape.elements {
        return;
    }
    let partner = partner_of(position, indices[index_place(position)]);
    if !partner.exists {
        return;
    }
    let tally = partner.place * TALLY_WORDS;
    if TALLY == LAST_UPDATE {
        atomicMax(&tallies[tally], position + 1u);
    } else if TALLY == INTEGER_SUM {
        atomicAdd(&tallies[tally], updates[position]);
    } else if TALLY == GREATEST_SIZE {
        atomicMax(&tallies[tally], updates[position] & ~SIGN_BIT);
    } else {
        add_float(tally, updates[position]);
    }
}
