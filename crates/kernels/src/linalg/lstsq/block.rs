//! The rows of a regression, which come in blocks so that they need not all be in memory.

use crate::Result;
use crate::linalg::double_double::DoubleDouble;
use crate::ranges::runs_of;
use std::ops::Range;
use wgsure_runtime::internal::map_in_parallel;

/// A thread takes rows with about this many values at a time.
const VALUES_PER_RUN: usize = 1 << 17;

/// Rows that can be read again and again.
pub trait Source {
    /// Shows `visit` every block in order. The blocks are the same in each pass, and none is longer
    /// than the first.
    fn pass(&self, visit: &mut dyn FnMut(&Block) -> Result<()>) -> Result<()>;
}

/// Consecutive rows of the predictors and the response. The response counts as one more column,
/// the last.
///
/// The *given* values are those in `x` and `y`. The *fitted* ones are centred and weighted.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    /// The number of rows before these.
    pub first_row: usize,
    /// The number of columns of `x`.
    pub columns: usize,
    pub x: &'a [f64],
    pub y: &'a [f64],
    /// The square root of each row's weight, by which the row is multiplied.
    pub root_weights: Option<&'a [f64]>,
    /// What is taken from each column before that.
    pub centres: Option<&'a [f64]>,
}

impl Source for Block<'_> {
    fn pass(&self, visit: &mut dyn FnMut(&Block) -> Result<()>) -> Result<()> {
        visit(self)
    }
}

/// Returns the number of rows that a thread takes at a time, if `x` has this many columns.
pub fn rows_per_run(columns: usize) -> usize {
    VALUES_PER_RUN.div_ceil(columns + 1)
}

impl Block<'_> {
    pub fn rows(&self) -> usize {
        self.y.len()
    }

    /// Returns whether the fitted values are the given ones, which spares double-double arithmetic.
    fn is_plain(&self) -> bool {
        self.root_weights.is_none() && self.centres.is_none()
    }

    pub fn predictors(&self, row: usize) -> &[f64] {
        &self.x[row * self.columns..][..self.columns]
    }

    /// Returns whether the row has a weight above 0.
    pub fn counts(&self, row: usize) -> bool {
        self.root_weights.is_none_or(|roots| roots[row] > 0.0)
    }

    pub fn given(&self, row: usize, column: usize) -> f64 {
        if column == self.columns {
            self.y[row]
        } else {
            self.x[row * self.columns + column]
        }
    }

    /// Returns a fitted value. Rounding it to f64 would cost an ill-conditioned fit its digits.
    #[inline]
    pub fn fitted(&self, row: usize, column: usize) -> DoubleDouble {
        let mut value = DoubleDouble::from(self.given(row, column));
        if let Some(centres) = self.centres {
            value = value - centres[column].into();
        }
        if let Some(roots) = self.root_weights {
            value = value * roots[row].into();
        }
        value
    }

    /// Applies `work` to runs of the rows in parallel, and returns the results in order. The runs
    /// are the same on every machine, and so are sums over them.
    pub fn map_runs<R: Send + Sync>(&self, work: impl Fn(Range<usize>) -> R + Sync) -> Vec<R> {
        let runs = Vec::from_iter(runs_of(0..self.rows(), rows_per_run(self.columns)));
        map_in_parallel(&runs, |run| work(run.clone()))
    }

    /// Returns the bits of the largest absolute fitted value of each column. Sizes are in the order
    /// of their bits, in which infinity and NaN come last.
    pub fn largest_bits(&self, rows: Range<usize>) -> Vec<u64> {
        let raise = |bits: &mut u64, value: f64| *bits = value.abs().to_bits().max(*bits);
        let mut largest = vec![0; self.columns + 1];
        for row in rows {
            if self.is_plain() {
                for (bits, &value) in largest.iter_mut().zip(self.predictors(row)) {
                    raise(bits, value);
                }
                raise(&mut largest[self.columns], self.y[row]);
            } else {
                for (column, bits) in largest.iter_mut().enumerate() {
                    raise(bits, self.fitted(row, column).rounded());
                }
            }
        }
        largest
    }

    /// Fills `values` with the fitted values, scaled and rounded, from the row-major position
    /// `first` on.
    pub fn fill_fixed_point(&self, scales: &[f64], first: usize, mut values: &mut [i64]) {
        let mut row = first / (self.columns + 1);
        let mut column = first % (self.columns + 1);
        while !values.is_empty() {
            let count = values.len().min(self.columns + 1 - column);
            let (front, rest) = values.split_at_mut(count);
            self.fill_from_row(row, column, scales, front);
            values = rest;
            row += 1;
            column = 0;
        }
    }

    /// Does as [`Self::fill_fixed_point`] within one row, from the column `first` on.
    #[inline]
    fn fill_from_row(&self, row: usize, first: usize, scales: &[f64], values: &mut [i64]) {
        if !self.is_plain() {
            for (fixed, column) in values.iter_mut().zip(first..) {
                let value = self.fitted(row, column).scaled(scales[column]);
                let whole = nearest_integer(value.rounded());
                let rest = (value.rounded() - whole as f64) + value.remainder();
                *fixed = whole.wrapping_add(nearest_integer(rest));
            }
            return;
        }
        let predictors = self.predictors(row)[first..].iter().zip(&scales[first..]);
        for (fixed, (value, scale)) in values.iter_mut().zip(predictors) {
            *fixed = nearest_integer(value * scale);
        }
        if let Some(response) = values.get_mut(self.columns - first) {
            *response = nearest_integer(self.y[row] * scales[self.columns]);
        }
    }
}

/// Rounds as `f64::round` does, which on x86-64 is a call into the C library.
///
/// Only rows that have changed since they were scaled can wrap, and their pass ends in an error.
fn nearest_integer(value: f64) -> i64 {
    let whole = value as i64;
    let fraction = value - whole as f64;
    whole.wrapping_add(i64::from(fraction >= 0.5) - i64::from(fraction <= -0.5))
}
