// Balancing works on the exponents of floats, as integers. So it neither rounds nor overflows, and
// it sees the subnormal numbers that a device may flush to zero.

const SIGN_BIT = 0x80000000u;
const FRACTION_BITS = 23u;
const FRACTION_MASK = 0x7fffffu;
const INFINITY_BITS = 0x7f800000u;
// This stands for the logarithm of zero. No sum of exponents comes near it.
const LOG_OF_ZERO = -1000000;

// Returns the binary logarithm of a float's magnitude, rounded up.
fn ceiling_log2(bits: u32) -> i32 {
    let magnitude = bits & ~SIGN_BIT;
    let of_normal = i32((magnitude + FRACTION_MASK) >> FRACTION_BITS) - 127;
    let of_subnormal = i32(firstLeadingBit(2u * magnitude - 1u)) - 149;
    let of_nonzero = select(of_normal, of_subnormal, magnitude <= FRACTION_MASK);
    return select(of_nonzero, LOG_OF_ZERO, magnitude == 0u);
}

// Returns a finite float times 2^exponent, or zero if that is subnormal. It must not overflow.
fn times_power_of_two(bits: u32, exponent: i32) -> f32 {
    let magnitude = bits & ~SIGN_BIT;
    // A subnormal number is shifted until it looks like one of the least normal exponent.
    let shift = max(countLeadingZeros(magnitude | 1u), 8u) - 8u;
    let normal = magnitude << shift;
    let biased = i32(normal >> FRACTION_BITS) - i32(shift) + exponent;
    let scaled = (bits & SIGN_BIT) | (u32(biased) << FRACTION_BITS) | (normal & FRACTION_MASK);
    return bitcast<f32>(select(0u, scaled, (biased > 0) & (magnitude != 0u)));
}
