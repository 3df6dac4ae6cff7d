// This file says how f32 is brought into the range of f16. The values that share a scale are
// multiplied by one power of two, which follows from their extremes.

// Extremes are bits of f32: x is the greatest magnitude, and y is the least one that is not 0. Both
// are 0 if all the values are.
alias Extremes = vec2u;

// The greatest value gets the exponent TOP. Within RANGE below that, a value is a normal f16, and
// its two parts keep 23 bits.
const TOP = 14;
const RANGE = 27;
// Within this, the product of two scales is a normal f32.
const MAX_SHIFT = 63;
// The low part of a split value is stored this many times larger, which keeps it normal too.
const LOW_SCALE = 2048.0;

fn powers_of(extremes: Extremes) -> vec2i {
    return vec2i(extremes >> vec2u(23u)) - 127;
}

// Tells whether f16 can hold the values. An infinity or a NaN has the power 128, so it cannot.
fn fits(extremes: Extremes) -> bool {
    let powers = powers_of(extremes);
    return extremes.x == 0u || (abs(powers.x - TOP) <= MAX_SHIFT && powers.x - powers.y <= RANGE);
}

// Returns the power of two that the values are divided by.
fn shift_of(extremes: Extremes) -> i32 {
    return clamp(powers_of(extremes).x - TOP, -MAX_SHIFT, MAX_SHIFT);
}

fn power_of_two(exponent: i32) -> f32 {
    return bitcast<f32>(u32(exponent + 127) << 23u);
}
