//! Iterative refinement against the data as they were given.
//!
//! Fixed point keeps 58 bits below a column's largest value, so one huge value rounds the small
//! ones away. The factors of the rounded data still serve to solve for corrections, since the
//! condition number is bounded. All sizes here are in the scaled units of the factors.

use super::block::{Block, Source};
use super::data::Data;
use super::factors::Factors;
use super::spread::{Spread, blame_lost_digits};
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
/// A residual within this many times its own rounding error cannot be told from 0.
const EXACT_FIT: f64 = 1e3;

pub struct Solution {
    pub coefficients: Vec<DoubleDouble>,
    pub residual_norm: f64,
    /// Whether the residual is 0 but for the rounding of double-double arithmetic.
    pub is_exact: bool,
}

/// A regression whose normal equations are factorised.
pub struct Problem<'a, S> {
    pub data: &'a Data<'a, S>,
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
    fn of(
        block: &Block,
        rows: Range<usize>,
        scales: &[f64],
        coefficients: &[DoubleDouble],
    ) -> Self {
        let mut gradient = vec![DoubleDouble::default(); coefficients.len()];
        let mut residual_squares = DoubleDouble::default();
        let mut size_squares = 0.0;
        let mut fits_every_row = true;
        let mut row = Vec::new();
        for at in rows {
            row.clear();
            let scaled = |(column, &scale)| block.fitted(at, column).scaled(scale);
            row.extend(scales.iter().enumerate().map(scaled));
            let mut residual = row[block.columns];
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
        Self {
            squares: residual_squares,
            gradient,
            size_squares,
            fits_every_row,
        }
    }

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

impl<S: Source> Problem<'_, S> {
    /// Returns the fit, which seldom needs a pass over the rows. A fit that cannot be had is an
    /// error that names the row at fault.
    pub fn solve(&self) -> Result<Solution> {
        let response = self.data.response();
        let first = Solution {
            coefficients: self.factors.regress(response),
            residual_norm: self.factors.pivot(response).sqrt(),
            is_exact: false,
        };
        // Centred coefficients need more digits, since they may cancel in the restored intercept.
        if !self.data.is_centred() && self.is_unharmed_by_fixed_point(&first) {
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
        let column_error = 0.5 * (self.data.rows as f64).sqrt();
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
            let residuals = self.residuals(&coefficients)?;
            let correction = self.factors.solve(&residuals.gradient);
            // This is how far the correction would move the fitted values.
            let squared_movement = DoubleDouble::dot(&correction, &residuals.gradient);
            let movement = squared_movement.rounded().abs().sqrt();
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
        let residual_norm = residuals.squares.rounded().sqrt();
        let solution = Solution {
            coefficients,
            residual_norm,
            is_exact: residuals.fits_every_row || residual_norm <= EXACT_FIT * residuals.rounding(),
        };
        let error = residuals.rounding() + movement;
        if residuals.fits_every_row || self.is_accurate(&solution, error)? {
            return Ok(solution);
        }
        Err(blame_lost_digits(self.data)?)
    }

    fn residuals(&self, coefficients: &[DoubleDouble]) -> Result<Residuals> {
        let scales = &self.data.scales;
        let mut all: Option<Residuals> = None;
        self.data.pass(|block| {
            let runs = block.map_runs(|rows| Residuals::of(block, rows, scales, coefficients));
            all = all.take().into_iter().chain(runs).reduce(Residuals::joined);
            Ok(())
        })?;
        Ok(all.expect("there is a row for each coefficient"))
    }

    /// Returns whether `solution` can stand, where `error` bounds the norm of its fitted values'
    /// error.
    fn is_accurate(&self, solution: &Solution, error: f64) -> Result<bool> {
        let keeps_residual = error <= TOLERABLE * solution.residual_norm;
        if keeps_residual && self.keeps_coefficients(&solution.coefficients, error, TOLERABLE) {
            return Ok(true);
        }
        let response = self.data.response();
        let spread = Spread::of(self.data, response)?;
        // A residual or a coefficient of 0 has no digits to keep. Then the smallest response is the
        // measure.
        if error <= NEGLIGIBLE * spread.smallest * self.data.scales[response] {
            return Ok(true);
        }
        // Fill values in the response can swell the residual, and so hide an error as large as a
        // coefficient.
        Ok(keeps_residual && spread.rows_apart().is_none())
    }
}
