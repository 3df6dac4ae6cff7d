// This file converts between f32 and f16 in integers, so that it needs no feature and rounds alike
// on every device. WGSL leaves open how `pack2x16float` rounds, and what it and its inverse do with
// infinities, NaNs and subnormal numbers.
//
// Four f16 lie in two words, with the first in the low half of the first word.

const F16_INFINITY = 0x7c00u;
const F16_QUIET_BIT = 0x200u;
// An f16 lacks this many bits of an f32's fraction.
const F16_DROPPED_BITS = 13u;
// The exponent field of the f32 that equals the least normal f16.
const F16_LEAST_EXPONENT = 113u;

// Returns each f16 in the upper half of a word of its own, where an f32 has its sign too.
fn f16_in_upper_halves(words: vec2u) -> vec4u {
    return (words.xxyy << vec4u(16u, 0u, 16u, 0u)) & vec4u(0xffff0000u);
}

// Undoes `f16_in_upper_halves`. The lower halves must be 0.
fn f16_from_upper_halves(bits: vec4u) -> vec2u {
    return (bits.xz >> vec2u(16u)) | bits.yw;
}

// Returns the four f16 as f32, which is exact.
fn widened(words: vec2u) -> vec4f {
    let bits = f16_in_upper_halves(words);
    let signs = bits & vec4u(0x80000000u);
    let magnitude = (bits ^ signs) >> vec4u(16u);
    let aligned = magnitude << vec4u(F16_DROPPED_BITS);
    let normal = aligned + ((F16_LEAST_EXPONENT - 1u) << 23u);
    let subnormal = bitcast<vec4u>(vec4f(magnitude) * 0x1p-24f);
    let finite = select(normal, subnormal, magnitude < vec4u(0x400u));
    let is_finite = magnitude < vec4u(F16_INFINITY);
    return bitcast<vec4f>(signs | select(aligned | vec4u(0x7f800000u), finite, is_finite));
}

// Returns the bits, as an f32, of the f16 at `place` in an array. `word` is the word that holds it.
fn widened_half(word: u32, place: u32) -> u32 {
    return bitcast<u32>(widened(vec2u(word >> (place % 2u * 16u))).x);
}

// Returns the nearest f16 to each value, or the even one of two. A value too large for that becomes
// an infinity, and a NaN stays one.
fn narrowed(values: vec4f) -> vec2u {
    let bits = bitcast<vec4u>(values);
    let signs = bits & vec4u(0x80000000u);
    let magnitude = bits ^ signs;
    // This gives a normal result the exponent of an f16. A subnormal one is left with its leading
    // bit alone, and drops more of its fraction: at most 25 bits, which is all of it.
    let exponent = min(magnitude >> vec4u(23u), vec4u(F16_LEAST_EXPONENT));
    let rebased = magnitude + (1u << 23u) - (exponent << vec4u(23u));
    let dropped = min(F16_DROPPED_BITS + F16_LEAST_EXPONENT - exponent, vec4u(25u));
    // A carry out of the fraction raises the exponent, as it should.
    let below_half = (vec4u(1u) << (dropped - 1u)) - 1u;
    let is_odd = (rebased >> dropped) & vec4u(1u);
    let rounded = min((rebased + below_half + is_odd) >> dropped, vec4u(F16_INFINITY));
    let payload = (magnitude >> vec4u(F16_DROPPED_BITS)) & vec4u(0x3ffu);
    let nan = payload | vec4u(F16_INFINITY | F16_QUIET_BIT);
    let result = select(rounded, nan, magnitude > vec4u(0x7f800000u));
    return f16_from_upper_halves(signs | (result << vec4u(16u)));
}
