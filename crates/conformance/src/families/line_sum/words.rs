//! The numbers that the words of the spectrum's operations stand for.

/// The exponent that goes with a mantissa of 0.
const ZERO_EXPONENT: i32 = -(1 << 24);

pub fn float(bits: u32) -> f64 {
    f32::from_bits(bits).into()
}

/// Returns the quanta that two words stand for, which are a whole number and a fraction.
pub fn position(whole: u32, fraction: u32) -> f64 {
    f64::from(whole as i32) + float(fraction)
}

/// Returns the value of a mantissa and an exponent.
pub fn extended(mantissa: u32, exponent: u32) -> f64 {
    float(mantissa) * f64::from(exponent as i32).exp2()
}

/// Returns the exponent that the kernels store `value` with: the multiple of 32 that leaves a
/// mantissa from 2^-16 to 2^16.
pub fn exponent_of(value: f64) -> i32 {
    if value == 0.0 {
        return ZERO_EXPONENT;
    }
    32 * ((value.log2() + 16.0) / 32.0).floor() as i32
}

/// Returns `value` over the power of two that the kernels store `stored` with.
pub fn scaled_as(value: f64, stored: f64) -> f64 {
    if stored == 0.0 {
        return 0.0;
    }
    value / f64::from(exponent_of(stored)).exp2()
}
