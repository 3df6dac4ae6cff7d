//! What an element should be, and how far a right answer may lie from that.

use crate::Array;
use wgsure::{Element, Precision, f16};

/// The unit roundoff of f32.
pub const ROUNDOFF: f64 = f32::EPSILON as f64 / 2.0;
/// The relative error of a division, which WGSL allows 2.5 units in the last place.
pub const DIVISION: f64 = 5.0 * ROUNDOFF;

/// A value, and how far a right answer may lie from it.
#[derive(Clone, Copy, Debug)]
pub struct Expected {
    /// The value by the formula.
    pub value: f64,
    /// The greatest distance of a right answer.
    pub tolerance: f64,
    /// For a sum that rounds, a bound on the root mean square of its error over many such sums.
    rms_tolerance: Option<f64>,
    /// For a copy, the very bits that it must have.
    bits: Option<u64>,
}

impl Expected {
    /// Allows no error. Any NaN matches any other.
    pub fn exactly(value: impl Into<f64>) -> Self {
        Self::within(value.into(), 0.0)
    }

    /// Allows an absolute error of `tolerance`.
    pub fn within(value: f64, tolerance: f64) -> Self {
        Self {
            value,
            tolerance,
            rms_tolerance: None,
            bits: None,
        }
    }

    /// Allows an error of `share` times the size of the value.
    pub fn relative(value: f64, share: f64) -> Self {
        Self::within(value, share * value.abs())
    }

    /// Also bounds the root mean square of the errors of many such values.
    #[must_use]
    pub fn with_rms(self, tolerance: f64) -> Self {
        Self {
            rms_tolerance: Some(tolerance),
            ..self
        }
    }

    /// Allows `error` more, for terms that were not exact themselves.
    #[must_use]
    pub fn widened(self, error: f64) -> Self {
        Self {
            tolerance: self.tolerance + error,
            rms_tolerance: self.rms_tolerance.map(|rms| rms + error),
            ..self
        }
    }

    /// Demands the bits of one element of `array`.
    pub fn copy_of(array: &Array, index: usize) -> Self {
        Self {
            bits: Some(array.bits(index)),
            ..Self::exactly(array.number(index))
        }
    }

    /// Allows the error of an f32 [`Sum`] of `terms`.
    pub fn sum(terms: impl IntoIterator<Item = f64>) -> Self {
        Sum::of(terms).expected()
    }

    /// Returns what is expected once the device has divided this by `divisor`.
    #[must_use]
    pub fn divided(self, divisor: f64) -> Self {
        let widened = |tolerance: f64| (tolerance + DIVISION * self.value.abs()) / divisor;
        Self {
            value: self.value / divisor,
            tolerance: widened(self.tolerance),
            rms_tolerance: self.rms_tolerance.map(widened),
            bits: None,
        }
    }

    /// Returns what is expected once the device has clipped this.
    #[must_use]
    pub fn clipped(mut self, low: f32, high: f32) -> Self {
        self.value = self.value.clamp(low.into(), high.into());
        self
    }

    /// Returns what is expected once the device has rounded this to the nearest f16. An exact value
    /// must be rounded exactly, ties included.
    #[must_use]
    pub fn rounded_to_f16(self) -> Self {
        let nearest = |value: f64| f16::from_f32(value as f32);
        let overflows = nearest((self.value.abs() - self.tolerance).max(0.0)).is_infinite();
        if self.tolerance == 0.0 || overflows || self.value.is_nan() {
            return Self::exactly(nearest(self.value));
        }
        let largest = (self.value.abs() + self.tolerance).max(f16::MIN_POSITIVE.into());
        let half_spacing = largest.log2().floor().exp2() * f64::from(f16::EPSILON) / 2.0;
        Self {
            value: self.value,
            tolerance: self.tolerance + half_spacing,
            rms_tolerance: self.rms_tolerance.map(|rms| rms + half_spacing),
            bits: None,
        }
    }

    /// Demands the bits of `value`, so that the sign of a zero counts. Any NaN matches any other.
    pub fn identical_to<T: Element>(value: T) -> Self {
        let expected = Self::copy_of(&Array::from_fn(&[1], |_| value), 0);
        Self {
            bits: expected.bits.filter(|_| !expected.value.is_nan()),
            ..expected
        }
    }

    /// Returns the error of `actual` as a share of the tolerance. Above 1 is a miss, and so is a
    /// NaN where a number is expected.
    pub fn share(self, actual: f64) -> f64 {
        if actual == self.value || (actual.is_nan() && self.value.is_nan()) {
            return 0.0;
        }
        let share = (actual - self.value).abs() / self.tolerance;
        if share.is_nan() { f64::INFINITY } else { share }
    }

    /// Returns the [`share`](Self::share) of one element of `array`.
    pub fn share_of_element(self, array: &Array, index: usize) -> f64 {
        match self.bits {
            Some(bits) if bits != array.bits(index) => f64::INFINITY,
            _ => self.share(array.number(index)),
        }
    }
}

/// A sum in f64, with what it takes to bound the error of the same sum in f32.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum {
    value: f64,
    /// The sum of the terms' absolute values.
    size: f64,
    squares: f64,
    count: f64,
    has_fraction: bool,
}

impl Sum {
    /// Starts with `terms`.
    pub fn of(terms: impl IntoIterator<Item = f64>) -> Self {
        let mut sum = Self::default();
        for term in terms {
            sum.add(term);
        }
        sum
    }

    /// Adds one term.
    #[inline]
    pub fn add(&mut self, term: f64) {
        self.value += term;
        self.size += term.abs();
        self.squares += term * term;
        self.count += 1.0;
        self.has_fraction |= term != f64::from(term as i32);
    }

    /// Returns the sum with its tolerances.
    ///
    /// An f32 sum of `n` terms, in any order, errs by at most about `n u` times the sum of their
    /// sizes, and all but surely by `4 sqrt(n) u` (Higham and Mary, 2019). Whole numbers sum
    /// exactly.
    ///
    /// Where terms cancel, that is loose enough to pass f16. But each addition errs by about
    /// `0.4 u` of a partial sum, and a partial sum of random terms is about as large as the total
    /// and the terms' 2-norm together. So the RMS error is within `sqrt(n) u` of that: one long
    /// chain, the worst order, takes about 0.3 of it.
    pub fn expected(self) -> Expected {
        let Self {
            value,
            size,
            squares,
            count,
            has_fraction,
        } = self;
        let is_exact = !has_fraction && size < 1.0 / ROUNDOFF;
        if is_exact || !value.is_finite() {
            return Expected::exactly(value);
        }
        let roundings = 2.0 + count.min(4.0 * count.sqrt());
        let rms_tolerance = ROUNDOFF * ((2.0 + count) * (squares + value * value)).sqrt();
        Expected {
            rms_tolerance: Some(rms_tolerance),
            ..Expected::within(value, roundings * ROUNDOFF * size)
        }
    }

    /// Returns the sum of products with the tolerances of `precision`.
    ///
    /// The reduced one rounds each factor to 11 bits, which moves a product by up to 2^-10 of its
    /// size, and in the RMS by 0.3 of that. Its additions truncate, so their errors do not cancel,
    /// and the worst case of `n u` holds for each run of terms that a matrix unit sums.
    pub fn expected_in(self, precision: Precision) -> Expected {
        const FACTOR_ROUNDOFF: f64 = 1.0 / 2_048.0;
        const LONGEST_RUN: f64 = 16_384.0;
        let mut expected = self.expected();
        if precision == Precision::Reduced && expected.tolerance > 0.0 {
            let truncation = self.count.min(LONGEST_RUN) * ROUNDOFF;
            let rounding = (2.0 + FACTOR_ROUNDOFF) * FACTOR_ROUNDOFF;
            expected.tolerance += (rounding + truncation) * self.size;
            let rms = FACTOR_ROUNDOFF * self.squares.sqrt() + truncation * self.value.abs() / 4.0;
            expected.rms_tolerance = expected.rms_tolerance.map(|of_f32| of_f32 + rms);
        }
        expected
    }
}

/// The root mean square of the errors of many sums, each measured by its own bound.
#[derive(Default)]
pub struct RmsError {
    squares: f64,
    count: f64,
}

impl RmsError {
    /// Counts one result, if it is a sum that rounds.
    pub fn add(&mut self, expected: Expected, actual: f64) {
        if let Some(tolerance) = expected.rms_tolerance {
            let share = Expected::within(expected.value, tolerance).share(actual);
            self.squares += share * share;
            self.count += 1.0;
        }
    }

    /// Returns the error as a share of its bound, where above 1 is a miss. The mean of a few errors
    /// scatters more, so their bound is up to three times as wide.
    pub fn share(&self) -> f64 {
        if self.count == 0.0 {
            return 0.0;
        }
        (self.squares / self.count).sqrt() / (1.0 + 2.0 / self.count.sqrt())
    }
}
