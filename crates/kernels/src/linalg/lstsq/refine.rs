//! Iterative refinement against the data as they were given.
//!
//! Fixed point keeps 58 bits below a column's largest value, so one huge value rounds the small
//! ones away. The factors of the rounded data still serve to solve for corrections, since the
//! condition number is bounded. All sizes here are in the scaled units of the factors.

use super::data::Data;
use super::factors::Factors;
use crate::Result;
use crate::linalg::double_double::DoubleDouble;
use std::ops::Range;

/// The relative error of a sum of products in double-double: 2^-104.
const DOUBLE_DOUBLE_EPSILON: f64 = f64::EPSILON * f64::EPSILON;
/// A result whose error is known to be below this share of it is left as it is.
const NEGLIGIBLE: f64 = 1e-9;
/// A result whose error may be above this share of it is refused.
const TOLERABLE: f64 = 1e-7;
/// Each correction gains at least five digits, and there are 32 to be had.
const MAX_CORRECTIONS: usize = 8;

pub struct Solution {
    pub coefficients: Vec<DoubleDouble>,
    pub residual_norm: f64,
}

/// A regression whose normal equations are factorised.
pub struct Problem<'a> {
    pub data: &'a Data<'a>,
    /// The result of [`Data::scales`].
    pub scales: &'a [f64],
    pub factors: &'a Factors,
    /// The sensitivities of [`Factors::conditioning`].
    pub sensitivities: &'a [f64],
}

/// What a pass over some rows finds for some coefficients.
struct Residuals {
    squares: DoubleDouble,
    /// The product of `Xᵀ` and the residuals, which is 0 at the solution.
    gradient: Vec<DoubleDouble>,
    /// The sum, over the rows, of the squared size of the terms that make up the residual.
    size_squares: f64,
    /// Whether each row, however small, is fitted to the precision of its own terms.
    fits_every_row: bool,
}

impl Residuals {
    /// Returns the norm of the errors with which the residuals were computed.
    fn rounding(&self) -> f64 {
        DOUBLE_DOUBLE_EPSILON * self.size_squares.sqrt()
    }

    fn joined(mut self, other: Self) -> Self {
        self.squares = self.squares + other.squares;
        for (slope, more) in self.gradient.iter_mut().zip(other.gradient) {
            *slope = *slope + more;
        }
        self.size_squares += other.size_squares;
        self.fits_every_row &= other.fits_every_row;
        self
    }
}

impl Problem<'_> {
    /// Returns the fit, which seldom needs a pass over the rows. A fit that cannot be had is an
    /// error that names the row at fault.
    pub fn solve(&self) -> Result<Solution> {
        let response = self.data.response();
        let first = Solution {
            coefficients: self.factors.regress(response),
            residual_norm: self.factors.pivot(response).sqrt(),
        };
        if self.is_unharmed_by_fixed_point(&first) {
            Ok(first)
        } else {
            self.refine(first.coefficients)
        }
    }

    /// Judges `solution` by first-order bounds on the effect of moving every value by half a unit.
    fn is_unharmed_by_fixed_point(&self, solution: &Solution) -> bool {
        let coefficients = &solution.coefficients;
        let sizes = Vec::from_iter(coefficients.iter().map(|value| value.rounded().abs()));
        let norm = solution.residual_norm;
        let column_error = 0.5 * (self.data.rows() as f64).sqrt();
        let residual_error = column_error * (1.0 + sizes.iter().sum::<f64>());

        // The squared residual is what is left of squares of this length. The response has a weight
        // of 1.
        let lengths = &self.factors.lengths;
        let weights = sizes.iter().chain([&1.0]);
        let length: f64 = weights
            .zip(lengths)
            .map(|(weight, length)| weight * length)
            .sum();
        let cancellation = DOUBLE_DOUBLE_EPSILON * lengths.len() as f64 * length * length / norm;
        let keeps_residual = residual_error + cancellation <= NEGLIGIBLE * norm;

        let total_sensitivity: f64 = self.sensitivities.iter().sum();
        let shift = residual_error + column_error * norm * total_sensitivity;
        keeps_residual && self.keeps_coefficients(coefficients, shift, NEGLIGIBLE)
    }

    /// Returns whether moving the response by `shift` leaves each coefficient within `tolerance` of
    /// itself.
    fn keeps_coefficients(
        &self,
        coefficients: &[DoubleDouble],
        shift: f64,
        tolerance: f64,
    ) -> bool {
        let mut pairs = coefficients.iter().zip(self.sensitivities);
        pairs.all(|(value, sensitivity)| sensitivity * shift <= tolerance * value.rounded().abs())
    }

    /// Corrects `coefficients` until the corrections are lost in rounding, or stop shrinking.
    fn refine(&self, mut coefficients: Vec<DoubleDouble>) -> Result<Solution> {
        let mut last_movement = f64::INFINITY;
        let mut corrections = 0;
        loop {
            let residuals = self.residuals(&coefficients);
            let correction = self.factors.solve(&residuals.gradient);
            // This is how far the correction would move the fitted values.
            let movement = dot(&correction, &residuals.gradient).abs().sqrt();
            let has_converged = movement <= residuals.rounding();
            let has_stalled = movement > last_movement / 2.0;
            if has_converged || has_stalled || corrections == MAX_CORRECTIONS {
                return self.accept(coefficients, &residuals, movement);
            }
            for (coefficient, change) in coefficients.iter_mut().zip(correction) {
                *coefficient = *coefficient + change;
            }
            last_movement = movement;
            corrections += 1;
        }
    }

    /// Returns the solution at which refinement ended, or an error if it is not accurate enough.
    /// One more correction would have moved the fitted values by `movement`.
    fn accept(
        &self,
        coefficients: Vec<DoubleDouble>,
        residuals: &Residuals,
        movement: f64,
    ) -> Result<Solution> {
        let solution = Solution {
            coefficients,
            residual_norm: residuals.squares.rounded().sqrt(),
        };
        if residuals.fits_every_row || self.is_accurate(&solution, residuals.rounding() + movement)
        {
            return Ok(solution);
        }
        Err(self.data.blame_largest(self.column_at_fault()))
    }

    fn residuals(&self, coefficients: &[DoubleDouble]) -> Residuals {
        let runs = self
            .data
            .map_runs(|rows| self.residuals_of(rows, coefficients));
        let all = runs.into_iter().reduce(Residuals::joined);
        all.expect("there is a row for each coefficient")
    }

    fn residuals_of(&self, rows: Range<usize>, coefficients: &[DoubleDouble]) -> Residuals {
        let mut gradient = vec![DoubleDouble::default(); coefficients.len()];
        let mut residual_squares = DoubleDouble::default();
        let mut size_squares = 0.0;
        let mut fits_every_row = true;
        let mut row = Vec::new();
        for at in rows {
            row.clear();
            let values = self.data.scaled_row(at, self.scales);
            row.extend(values.map(DoubleDouble::from));
            let mut residual = row[self.data.response()];
            // The sum of the terms' sizes sets the scale of the residual's rounding error.
            let mut size = residual.rounded().abs();
            for (&value, &coefficient) in row.iter().zip(coefficients) {
                let term = value * coefficient;
                residual = residual - term;
                size += term.rounded().abs();
            }
            (-residual).subtract_multiples(&row, &mut gradient);
            residual_squares = residual_squares + residual * residual;
            size_squares += size * size;
            fits_every_row &= residual.rounded().abs() <= DOUBLE_DOUBLE_EPSILON / NEGLIGIBLE * size;
        }
        Residuals {
            squares: residual_squares,
            gradient,
            size_squares,
            fits_every_row,
        }
    }

    /// Returns whether `solution` can stand, where `error` bounds the norm of its fitted values'
    /// error.
    fn is_accurate(&self, solution: &Solution, error: f64) -> bool {
        let response = self.data.response();
        // A residual or a coefficient of 0 has no digits to keep. Then the smallest response is the
        // measure.
        let sizes = self.data.nonzero_sizes(response);
        let smallest_response = sizes.fold(f64::INFINITY, f64::min);
        if error <= NEGLIGIBLE * smallest_response * self.scales[response] {
            return true;
        }
        let keeps_residual = error <= TOLERABLE * solution.residual_norm;
        // Fill values in the response can swell the residual, and so hide an error as large as a
        // coefficient.
        if keeps_residual && self.data.rows_apart(response).is_some() {
            return self.keeps_coefficients(&solution.coefficients, error, TOLERABLE);
        }
        keeps_residual
    }

    /// Returns the response's column, unless only a predictor has values that stand apart.
    fn column_at_fault(&self) -> usize {
        let response = self.data.response();
        for column in (0..=response).rev() {
            if self.data.rows_apart(column).is_some() {
                return column;
            }
        }
        response
    }
}

/// Returns the dot product, summed in double-double and then rounded.
fn dot(left: &[DoubleDouble], right: &[DoubleDouble]) -> f64 {
    let mut sum = DoubleDouble::default();
    for (&a, &b) in left.iter().zip(right) {
        sum = sum + a * b;
    }
    sum.rounded()
}
