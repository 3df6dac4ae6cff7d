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
        Self { high, low: (a - (high - b_part)) + (b - b_part) }
    }

    pub fn from_integer(value: i128) -> Self {
        let high = value as f64;
        Self { high, low: (value - high as i128) as f64 }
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
        let (highs, lows) = (Self::exact_sum(self.high, other.high), Self::exact_sum(self.low, other.low));
        let sum = Self::exact_sum(highs.high, highs.low + lows.high);
        Self::exact_sum(sum.high, sum.low + lows.low)
    }
}

impl Neg for Wide {
    type Output = Self;

    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low }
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
        let high = self.high * other.high;
        Self::exact_sum(high, self.high.mul_add(other.high, -high) + (self.high * other.low + self.low * other.high))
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
    fn keeps_a_hundred_bits() {
        let (a, b) = (0x0003_1234_5678_9abd_i128, 0x0005_fedc_ba98_7655_i128);
        let product = Wide::from_integer(a) * Wide::from_integer(b);
        assert_eq!((product - Wide::from_integer(a * b - 1)).rounded(), 1.0);
        let third = Wide::from(1.0) / 3.0.into();
        assert!((third * 3.0.into() - 1.0.into()).rounded().abs() < 1e-31);
    }
}
