//! Iterative refinement against the data as they were given.
//!
//! Fixed point keeps 58 bits below a column's largest value, so one huge value rounds the small ones away. The
//! factors of the rounded data still serve to solve for corrections, since the condition number is bounded.
//! All sizes here are in the scaled units of the factors.

use super::data::Data;
use super::factors::Factors;
use crate::Result;
use crate::linalg::wide::Wide;

/// The relative error of a sum of products in double-double: 2^-104.
const WIDE_EPSILON: f64 = f64::EPSILON * f64::EPSILON;
/// A result whose error is known to be below this share of it is left as it is.
const NEGLIGIBLE: f64 = 1e-9;
/// A result whose error may be above this share of it is refused.
const TOLERABLE: f64 = 1e-7;
/// Each step gains at least five digits, and there are 32 to be had.
const MAX_STEPS: usize = 8;

pub struct Solution {
    pub coefficients: Vec<Wide>,
    pub residual_norm: f64,
}

pub struct Problem<'a> {
    pub data: &'a Data<'a>,
    pub scales: &'a [f64],
    pub factors: &'a Factors,
    /// See [`Factors::sensitivities`].
    pub sensitivities: &'a [f64],
}

/// What one pass over the rows finds for some coefficients.
struct Residuals {
    norm: f64,
    /// `Xᵀ` times the residuals, which is 0 at the solution.
    gradient: Vec<Wide>,
    /// The norm of the errors with which the residuals were computed.
    rounding: f64,
    /// Whether each row, however small, is fitted to the precision of its own terms.
    fits_every_row: bool,
}

impl Problem<'_> {
    /// Most fits need no pass over the rows. One that cannot be had is an error that names the row at fault.
    pub fn solve(&self) -> Result<Solution> {
        let columns = self.data.columns;
        let first = Solution {
            coefficients: self.factors.regress(columns),
            residual_norm: self.factors.pivot(columns).sqrt(),
        };
        if self.is_unharmed_by_fixed_point(&first) {
            Ok(first)
        } else {
            self.refine(first.coefficients)
        }
    }

    /// By first-order bounds on the effect of moving every value by half a unit.
    fn is_unharmed_by_fixed_point(&self, solution: &Solution) -> bool {
        let sizes = Vec::from_iter(
            solution
                .coefficients
                .iter()
                .map(|value| value.rounded().abs()),
        );
        let norm = solution.residual_norm;
        let column_error = 0.5 * (self.data.rows() as f64).sqrt();
        let residual_error = column_error * (1.0 + sizes.iter().sum::<f64>());
        // The squared residual is what is left of squares of this length.
        let weights = sizes.iter().chain([&1.0]);
        let length: f64 = weights
            .zip(&self.factors.lengths)
            .map(|(weight, length)| weight * length)
            .sum();
        let cancellation =
            WIDE_EPSILON * self.factors.lengths.len() as f64 * length * length / norm;
        let shift = residual_error + column_error * norm * self.sensitivities.iter().sum::<f64>();
        residual_error + cancellation <= NEGLIGIBLE * norm
            && self.keeps(&solution.coefficients, shift, NEGLIGIBLE)
    }

    /// Whether moving the response by `shift` leaves each coefficient within `tolerance` of itself.
    fn keeps(&self, coefficients: &[Wide], shift: f64, tolerance: f64) -> bool {
        let is_kept = |(value, sensitivity): (&Wide, &f64)| {
            sensitivity * shift <= tolerance * value.rounded().abs()
        };
        coefficients.iter().zip(self.sensitivities).all(is_kept)
    }

    fn refine(&self, mut coefficients: Vec<Wide>) -> Result<Solution> {
        let mut last_step = f64::INFINITY;
        let mut steps = 0;
        loop {
            let residuals = self.residuals(&coefficients);
            let correction = self.factors.solve(&residuals.gradient);
            let products = correction
                .iter()
                .zip(&residuals.gradient)
                .map(|(&change, &slope)| change * slope);
            // This is how far the correction would move the fitted values.
            let step = products
                .fold(Wide::default(), |sum, product| sum + product)
                .rounded()
                .abs()
                .sqrt();
            if step <= residuals.rounding || step > last_step / 2.0 || steps == MAX_STEPS {
                let solution = Solution {
                    coefficients,
                    residual_norm: residuals.norm,
                };
                if residuals.fits_every_row
                    || self.is_accurate(&solution, residuals.rounding + step)
                {
                    return Ok(solution);
                }
                return Err(self.data.blame_largest(self.column_at_fault()));
            }
            for (coefficient, change) in coefficients.iter_mut().zip(correction) {
                *coefficient = *coefficient + change;
            }
            last_step = step;
            steps += 1;
        }
    }

    fn residuals(&self, coefficients: &[Wide]) -> Residuals {
        let mut gradient = vec![Wide::default(); coefficients.len()];
        let mut residual_squares = Wide::default();
        let mut size_squares = 0.0;
        let mut fits_every_row = true;
        let mut row = Vec::new();
        for at in 0..self.data.rows() {
            row.clear();
            row.extend(
                self.data
                    .row(at)
                    .zip(self.scales)
                    .map(|(value, scale)| Wide::from(value * scale)),
            );
            let mut residual = row[self.data.columns];
            let mut size = residual.rounded().abs();
            for (&value, &coefficient) in row.iter().zip(coefficients) {
                let term = value * coefficient;
                residual = residual - term;
                size += term.rounded().abs();
            }
            for (slope, &value) in gradient.iter_mut().zip(&row) {
                *slope = *slope + value * residual;
            }
            residual_squares = residual_squares + residual * residual;
            size_squares += size * size;
            fits_every_row &= residual.rounded().abs() <= WIDE_EPSILON / NEGLIGIBLE * size;
        }
        let rounding = WIDE_EPSILON * f64::sqrt(size_squares);
        Residuals {
            norm: residual_squares.rounded().sqrt(),
            gradient,
            rounding,
            fits_every_row,
        }
    }

    /// `error` bounds the norm of the error of the fitted values.
    fn is_accurate(&self, solution: &Solution, error: f64) -> bool {
        let response = self.data.columns;
        // A residual or a coefficient of 0 has no digits to keep. Then the smallest response is the measure.
        let sizes = self
            .data
            .y
            .iter()
            .map(|value| value.abs())
            .filter(|&size| size > 0.0);
        if error <= NEGLIGIBLE * sizes.fold(f64::INFINITY, f64::min) * self.scales[response] {
            return true;
        }
        // Fill values in the response can swell the residual, and so hide an error as large as a coefficient.
        error <= TOLERABLE * solution.residual_norm
            && (self.data.rows_apart(response).is_none()
                || self.keeps(&solution.coefficients, error, TOLERABLE))
    }

    /// The response, unless only a predictor has values that stand apart.
    fn column_at_fault(&self) -> usize {
        let response = self.data.columns;
        (0..=response)
            .rfind(|&column| self.data.rows_apart(column).is_some())
            .unwrap_or(response)
    }
}
