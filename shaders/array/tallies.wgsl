// A scatter collects its updates in a tally for each target, through integer atomics. Those
// commute, so no order of the invocations can race or change a bit.
//
// A tally of floats has three words: the greatest size of any update, and a 64-bit sum in fixed
// point, scaled by that size. If the size is not finite, the sum's low word holds flags instead.
//
// @import shared/floats.wgsl
// @constant TALLY: u32. One of the four below.

// It keeps the number of the last update, counted from 1.
const LAST_UPDATE = 0u;
const INTEGER_SUM = 1u;
// These are the two passes over floats.
const GREATEST_SIZE = 2u;
const FLOAT_SUM = 3u;

const TALLY_WORDS = select(1u, 3u, TALLY >= GREATEST_SIZE);
// A NaN sets both flags.
const HAS_PLUS_INFINITY = 1u;
const HAS_MINUS_INFINITY = 2u;

struct FixedPoint {
    // The digits of the greatest update move up by this many bits, which leaves room for the sum.
    extra_bits: u32,
}

@group(0) @binding(6) var<uniform> fixed_point: FixedPoint;

// Returns the biased exponent of a float. A subnormal number has that of the least normal one.
fn exponent_of(bits: u32) -> i32 {
    return i32(max((bits & ~SIGN_BIT) >> 23u, 1u));
}

// Returns minus a 64-bit integer, whose low word comes first.
fn negated(words: vec2u) -> vec2u {
    return vec2u(0u - words.x, ~words.y + u32(words.x == 0u));
}
