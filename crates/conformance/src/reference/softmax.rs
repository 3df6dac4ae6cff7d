//! `exp(x) / sum(exp(x))` over one line.

use super::{DIVISION, Expected, ROUNDOFF};

/// The denominator of one line, with all values shifted so that the greatest is 0.
pub struct SoftmaxLine {
    greatest: f64,
    sum: f64,
    /// The most by which the sum may err, relative to itself.
    sum_error: f64,
}

/// Returns the relative error of `exp(difference)`. WGSL allows `3 + 2|x|` units in the last place,
/// each of two roundoffs, and the difference itself is rounded. It may be a product of two such
/// factors.
fn exponential_error(difference: f64) -> f64 {
    (13.0 + 5.0 * difference.abs()) * ROUNDOFF
}

impl SoftmaxLine {
    /// Sums the line of `values`.
    pub fn new(values: &[f64]) -> Self {
        let greatest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let mut terms = Vec::new();
        let mut error_of_terms = 0.0;
        for value in values {
            let term = (value - greatest).exp();
            if term > 0.0 {
                error_of_terms += term * exponential_error(value - greatest);
            }
            terms.push(term);
        }
        let sum = Expected::sum(terms);
        Self {
            greatest,
            sum: sum.value,
            sum_error: (sum.tolerance + error_of_terms) / sum.value,
        }
    }

    /// Returns the logarithm of the [share](Self::share_of) of one of its values.
    pub fn log_share_of(&self, value: f64) -> Expected {
        let difference = value - self.greatest;
        let logarithm = self.sum.ln();
        let error = self.sum_error + ROUNDOFF * (2.0 * difference.abs() + 8.0 * logarithm);
        Expected::within(
            difference - logarithm,
            if difference.is_finite() { error } else { 0.0 },
        )
    }

    /// Returns the softmax of one of its values.
    pub fn share_of(&self, value: f64) -> Expected {
        /// A share below this may come out as 0.
        const LEAST_SHARE: f64 = 2e-38;
        let difference = value - self.greatest;
        let share = difference.exp() / self.sum;
        if share.is_nan() || share == 0.0 {
            return Expected::exactly(share);
        }
        let error = exponential_error(difference) + self.sum_error + DIVISION;
        Expected::within(share, share * error + LEAST_SHARE)
    }
}
