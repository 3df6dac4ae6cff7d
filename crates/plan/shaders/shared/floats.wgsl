// A compiler may take floats to be finite, flush subnormal numbers and reassociate sums. This file
// tells floats apart by their bits, and hides values from such a compiler.
//
// @import shared/grid.wgsl

const SIGN_BIT = 0x80000000u;
const INFINITY_BITS = 0x7f800000u;
const NAN_BITS = 0x7fc00000u;

// Returns a 0 that no compiler can see. No grid is so deep that the top bit of its origin is set.
fn opaque_zero() -> u32 {
    return origin.z >> 31u;
}

// Returns the float with these bits, whose value a compiler then cannot follow. With an XOR, two
// calls in a row would cancel.
fn from_bits(bits: u32) -> f32 {
    return bitcast<f32>(bits | opaque_zero());
}

// Returns `x`, rounded and cut off from the arithmetic that gave it.
fn opaque(x: f32) -> f32 {
    return from_bits(bitcast<u32>(x));
}

fn magnitude_bits(x: f32) -> u32 {
    return bitcast<u32>(x) & ~SIGN_BIT;
}

fn has_sign(x: f32) -> bool {
    return bitcast<u32>(x) >= SIGN_BIT;
}

fn is_nan(x: f32) -> bool {
    return magnitude_bits(x) > INFINITY_BITS;
}

fn is_finite(x: f32) -> bool {
    return magnitude_bits(x) < INFINITY_BITS;
}

// Returns the size of `size` with the sign of `signed`.
fn with_sign_of(size: f32, signed: f32) -> f32 {
    return bitcast<f32>(magnitude_bits(size) | (bitcast<u32>(signed) & SIGN_BIT));
}

// Returns `value`, or NaN if `is_undefined`.
fn nan_if(is_undefined: bool, value: f32) -> f32 {
    return select(value, from_bits(NAN_BITS), is_undefined);
}

// Returns a key whose order is that of the floats. Both zeros have one key, and every NaN the
// greatest.
fn float_key(bits: u32) -> u32 {
    let magnitude = bits & ~SIGN_BIT;
    let key = select(SIGN_BIT + magnitude, SIGN_BIT - magnitude, bits >= SIGN_BIT);
    return select(key, 0xffffffffu, magnitude > INFINITY_BITS);
}
