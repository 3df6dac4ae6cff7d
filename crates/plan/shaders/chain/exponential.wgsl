// These are a chain's exponentials, logarithms and powers. WGSL lets its own `exp` lose a unit in
// the last place for each half unit of the argument, and its `log` all relative accuracy near 1. So
// these use only arithmetic: the argument is reduced to a short range, where a Taylor series ends
// soon.
//
// @import shared/floats.wgsl

const LOG2_E = 1.4426950408889634;
const LOG10_E = 0.4342944819032518;
const LN_2 = 0.6931471805599453;
// The high part has so few bits that its product with any exponent is exact.
const LN_2_HIGH = 0.693359375;
const LN_2_LOW = LN_2 - LN_2_HIGH;

// Returns exp(r) - 1, for r of up to ln(2) / 2 in size.
fn expm1_near_zero(r: f32) -> f32 {
    let tail = 1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0 + r * (1.0 / 5040.0)));
    return r + opaque(r * r * (1.0 / 2.0 + r * (1.0 / 6.0 + r * tail)));
}

// Returns 2^n, for n from -126 to 127.
fn two_to_the(n: i32) -> f32 {
    return bitcast<f32>(bitcast<u32>(n + 127) << 23u);
}

// Returns exp(r) * 2^n. It scales in two steps, since 2^n itself may be no normal number.
fn scaled_exp(r: f32, n: f32) -> f32 {
    let half = i32(n) >> 1u;
    return opaque((1.0 + expm1_near_zero(r)) * two_to_the(half)) * two_to_the(i32(n) - half);
}

// Returns x - n * ln(2).
fn less_multiple_of_ln_2(x: f32, n: f32) -> f32 {
    return opaque(x - n * LN_2_HIGH) - n * LN_2_LOW;
}

fn exp_f32(x: f32) -> f32 {
    // The result is 0 or infinite before these bounds are reached.
    let bounded = clamp(x, -110.0, 100.0);
    let n = round(bounded * LOG2_E);
    return nan_if(is_nan(x), scaled_exp(less_multiple_of_ln_2(bounded, n), n));
}

fn exp2_f32(x: f32) -> f32 {
    let bounded = clamp(x, -160.0, 140.0);
    let n = round(bounded);
    return nan_if(is_nan(x), scaled_exp(opaque(bounded - n) * LN_2, n));
}

// Returns exp(x) - 1, for x of up to 20 in size.
fn expm1_of_moderate(x: f32) -> f32 {
    let n = round(x * LOG2_E);
    let scale = two_to_the(i32(n));
    return scale * expm1_near_zero(less_multiple_of_ln_2(x, n)) + opaque(scale - 1.0);
}

fn expm1_f32(x: f32) -> f32 {
    let is_large = is_nan(x) | (x > 20.0);
    return select(expm1_of_moderate(clamp(x, -20.0, 20.0)), exp_f32(x), is_large);
}

// The logarithm of a number `2^exponent * m`, where m lies between the roots of 1/2 and 2.
struct Logarithm {
    exponent: f32,
    ln_m: f32,
}

fn logarithm_of(x: f32) -> Logarithm {
    const ROOT_OF_HALF_BITS = 0x3f3504f3u;
    // The bits of a subnormal number count units of 2^-149.
    let is_subnormal = magnitude_bits(x) < 0x800000u;
    let bits = select(magnitude_bits(x), bitcast<u32>(f32(magnitude_bits(x))), is_subnormal);
    let exponent = bitcast<i32>(bits - ROOT_OF_HALF_BITS) >> 23u;
    let f = opaque(bitcast<f32>(bits - (bitcast<u32>(exponent) << 23u)) - 1.0);
    // ln(1 + f) is 2 atanh(s), and 2 s is f - s f. That keeps the division out of the leading term.
    let s = f / (2.0 + f);
    let z = s * s;
    let tail = z * (2.0 / 3.0 + z * (2.0 / 5.0 + z * (2.0 / 7.0 + z * (2.0 / 9.0))));
    return Logarithm(f32(exponent - select(0, 149, is_subnormal)), f - opaque(s * (f - tail)));
}

// Returns `value`, unless x lies at or beyond the edge of a logarithm's domain.
fn logarithm_or_limit(x: f32, value: f32) -> f32 {
    let of_any_but_zero = nan_if(has_sign(x), select(x, value, is_finite(x)));
    return select(of_any_but_zero, from_bits(SIGN_BIT | INFINITY_BITS), magnitude_bits(x) == 0u);
}

fn log_f32(x: f32) -> f32 {
    let parts = logarithm_of(x);
    let low = opaque(parts.exponent * LN_2_LOW + parts.ln_m);
    return logarithm_or_limit(x, parts.exponent * LN_2_HIGH + low);
}

fn log2_f32(x: f32) -> f32 {
    let parts = logarithm_of(x);
    return logarithm_or_limit(x, parts.exponent + parts.ln_m * LOG2_E);
}

fn log10_f32(x: f32) -> f32 {
    return log_f32(x) * LOG10_E;
}

fn log1p_f32(x: f32) -> f32 {
    let sum = opaque(1.0 + x);
    // The sum has lost this much of x, which the logarithm's slope brings back.
    let lost = opaque(x - opaque(sum - 1.0));
    let is_moderate = is_finite(x) & (sum > 0.0) & (sum < 0x1p24f);
    return log_f32(sum) + select(0.0, lost / sum, is_moderate);
}

fn pow_f32(x: f32, y: f32) -> f32 {
    const ONE_BITS = 0x3f800000u;
    let size = exp2_f32(y * log2_f32(bitcast<f32>(magnitude_bits(x))));
    let is_whole = !is_finite(y) | (trunc(y) == y);
    let is_odd = is_finite(y) & is_whole & (trunc(0.5 * y) != 0.5 * y);
    let is_negative = (bitcast<u32>(x) > SIGN_BIT) & is_finite(x);
    let power = nan_if(is_negative & !is_whole, select(size, with_sign_of(size, x), is_odd));
    // These powers are 1 whatever the other operand is, as in C.
    let is_one = (magnitude_bits(y) == 0u) | (bitcast<u32>(x) == ONE_BITS)
        | ((magnitude_bits(x) == ONE_BITS) & (magnitude_bits(y) == INFINITY_BITS));
    return select(power, 1.0, is_one);
}
