//! Double-double arithmetic: numbers of about 106 bits, as the sum of two f64s (Dekker, 1971).

use std::ops::{Add, Div, Mul, Neg, Sub};

/// The number `high + low`, where `high` is that sum rounded to f64.
#[derive(Clone, Copy, Debug, Default)]
pub struct DoubleDouble {
    high: f64,
    low: f64,
}

/// An f64 as `high + low`, in two parts of 26 bits whose products are exact.
struct Parts {
    high: f64,
    low: f64,
}

impl Parts {
    /// Rounds on the bits, since Veltkamp's way to the parts would overflow past 2^996.
    #[inline(always)]
    fn of(value: f64) -> Self {
        const DROPPED_BITS: u32 = 27;
        let rounded = value.to_bits().wrapping_add(1 << (DROPPED_BITS - 1));
        let high = f64::from_bits(rounded >> DROPPED_BITS << DROPPED_BITS);
        Self {
            high,
            low: value - high,
        }
    }
}

impl DoubleDouble {
    /// Returns `a + b` with no rounding, by Knuth's two-sum.
    #[inline(always)]
    fn exact_sum(a: f64, b: f64) -> Self {
        let high = a + b;
        let b_part = high - a;
        let a_part = high - b_part;
        let low = (a - a_part) + (b - b_part);
        Self { high, low }
    }

    /// Returns `a * b` with no rounding. `f64::mul_add` would give the error at once, but MinGW's
    /// rounds twice.
    #[inline(always)]
    fn exact_product(a: f64, b: f64) -> Self {
        let high = a * b;
        let a = Parts::of(a);
        let b = Parts::of(b);
        let low = ((a.high * b.high - high) + a.high * b.low + a.low * b.high) + a.low * b.low;
        Self { high, low }
    }

    pub fn from_integer(value: i128) -> Self {
        let high = value as f64;
        Self {
            high,
            low: (value - high as i128) as f64,
        }
    }

    pub fn rounded(self) -> f64 {
        self.high
    }

    /// Returns what [`Self::rounded`] leaves out.
    pub fn remainder(self) -> f64 {
        self.low
    }

    /// Multiplies by a power of two, which takes no rounding.
    pub fn scaled(self, power_of_two: f64) -> Self {
        Self {
            high: self.high * power_of_two,
            low: self.low * power_of_two,
        }
    }

    pub fn dot(left: &[Self], right: &[Self]) -> Self {
        let mut sum = Self::default();
        for (&a, &b) in left.iter().zip(right) {
            sum = sum + a * b;
        }
        sum
    }

    /// Takes `self` times each of `source` from the same element of `target`. Nearly all the time
    /// of a factorisation is spent here, in a loop that compilers vectorise.
    pub fn subtract_multiples(self, source: &[Self], target: &mut [Self]) {
        for (difference, &value) in target.iter_mut().zip(source) {
            *difference = *difference - self * value;
        }
    }
}

impl From<f64> for DoubleDouble {
    fn from(high: f64) -> Self {
        Self { high, low: 0.0 }
    }
}

impl Add for DoubleDouble {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let highs = Self::exact_sum(self.high, other.high);
        let lows = Self::exact_sum(self.low, other.low);
        let sum = Self::exact_sum(highs.high, highs.low + lows.high);
        Self::exact_sum(sum.high, sum.low + lows.low)
    }
}

impl Neg for DoubleDouble {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self {
            high: -self.high,
            low: -self.low,
        }
    }
}

impl Sub for DoubleDouble {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for DoubleDouble {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let highs = Self::exact_product(self.high, other.high);
        let cross_terms = self.high * other.low + self.low * other.high;
        Self::exact_sum(highs.high, highs.low + cross_terms)
    }
}

impl Div for DoubleDouble {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let estimate = self.high / other.high;
        let remainder = self - other * Self::from(estimate);
        Self::exact_sum(estimate, remainder.high / other.high)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_are_exact_at_any_scale() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let a = rng.i64(-(1 << 53)..1 << 53);
            let b = rng.i64(-(1 << 53)..1 << 53);
            let scale = 2_f64.powi(rng.i32(-960..=960));
            let product = DoubleDouble::exact_product(a as f64 * scale, b as f64 / scale);
            assert_eq!(
                product.high as i128 + product.low as i128,
                i128::from(a) * i128::from(b),
                "{a} * {b}"
            );
        }
    }

    #[test]
    fn keeps_a_hundred_bits() {
        let a = 0x0003_1234_5678_9abd_i128;
        let b = 0x0005_fedc_ba98_7655_i128;
        let product = DoubleDouble::from_integer(a) * DoubleDouble::from_integer(b);
        let one_less = DoubleDouble::from_integer(a * b - 1);
        assert_eq!((product - one_less).rounded(), 1.0);
        let third = DoubleDouble::from(1.0) / 3.0.into();
        assert!((third * 3.0.into() - 1.0.into()).rounded().abs() < 1e-31);
    }
}
