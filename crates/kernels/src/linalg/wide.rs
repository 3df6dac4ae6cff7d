//! Numbers of about 106 bits, as the sum of two f64s (Dekker, 1971).

use std::ops::{Add, Div, Mul, Neg, Sub};

#[derive(Clone, Copy, Debug, Default)]
pub struct Wide {
    high: f64,
    low: f64,
}

impl Wide {
    fn exact_sum(a: f64, b: f64) -> Self {
        let high = a + b;
        let b_part = high - a;
        Self {
            high,
            low: (a - (high - b_part)) + (b - b_part),
        }
    }

    /// `f64::mul_add` would give the error at once, but MinGW's rounds twice.
    fn exact_product(a: f64, b: f64) -> Self {
        let high = a * b;
        let a = Self::halves(a);
        let b = Self::halves(b);
        Self {
            high,
            low: ((a.high * b.high - high) + a.high * b.low + a.low * b.high) + a.low * b.low,
        }
    }

    /// Two parts of 26 bits, whose products are exact. Veltkamp's way to them would overflow past 2^996.
    fn halves(value: f64) -> Self {
        const DROPPED_BITS: u32 = 27;
        let rounded = value.to_bits().wrapping_add(1 << (DROPPED_BITS - 1));
        let high = f64::from_bits(rounded >> DROPPED_BITS << DROPPED_BITS);
        Self {
            high,
            low: value - high,
        }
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
}

impl From<f64> for Wide {
    fn from(high: f64) -> Self {
        Self { high, low: 0.0 }
    }
}

impl Add for Wide {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (highs, lows) = (
            Self::exact_sum(self.high, other.high),
            Self::exact_sum(self.low, other.low),
        );
        let sum = Self::exact_sum(highs.high, highs.low + lows.high);
        Self::exact_sum(sum.high, sum.low + lows.low)
    }
}

impl Neg for Wide {
    type Output = Self;

    fn neg(self) -> Self {
        Self {
            high: -self.high,
            low: -self.low,
        }
    }
}

impl Sub for Wide {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Wide {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let highs = Self::exact_product(self.high, other.high);
        Self::exact_sum(
            highs.high,
            highs.low + (self.high * other.low + self.low * other.high),
        )
    }
}

impl Div for Wide {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let first = self.high / other.high;
        Self::exact_sum(first, (self - other * first.into()).high / other.high)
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
            let product = Wide::exact_product(a as f64 * scale, b as f64 / scale);
            assert_eq!(
                product.high as i128 + product.low as i128,
                i128::from(a) * i128::from(b),
                "{a} * {b}"
            );
        }
    }

    #[test]
    fn keeps_a_hundred_bits() {
        let (a, b) = (0x0003_1234_5678_9abd_i128, 0x0005_fedc_ba98_7655_i128);
        let product = Wide::from_integer(a) * Wide::from_integer(b);
        assert_eq!((product - Wide::from_integer(a * b - 1)).rounded(), 1.0);
        let third = Wide::from(1.0) / 3.0.into();
        assert!((third * 3.0.into() - 1.0.into()).rounded().abs() < 1e-31);
    }
}
