//! The rows of a regression, and the units in which its columns are summed.
//!
//! A *fill value* is a huge number, such as 9.97e36, that a file holds in place of a missing one.

use crate::linalg::exact_gram::BITS;
use crate::{Error, Result};
use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};
use wgsure_runtime::internal::map_in_parallel;

/// The range of a column's largest value. The squares of these, and their quotients, are normal
/// f64s.
const COLUMN_SIZES: RangeInclusive<f64> = 1e-140..=1e140;
/// Values stand apart if the rest of their column is 2^GAP_BITS times smaller, about a million.
const GAP_BITS: i32 = 20;
/// A thread takes rows with about this many values at a time.
const VALUES_PER_TASK: usize = 1 << 17;

/// The predictors and the response. The response counts as one more column, the last.
pub struct Data<'a> {
    pub x: &'a [f64],
    pub y: &'a [f64],
    /// The number of columns of `x`.
    pub columns: usize,
}

impl Data<'_> {
    pub fn rows(&self) -> usize {
        self.y.len()
    }

    /// Returns the index of the response's column.
    pub fn response(&self) -> usize {
        self.columns
    }

    fn predictors(&self, row: usize) -> &[f64] {
        &self.x[row * self.columns..][..self.columns]
    }

    fn row(&self, row: usize) -> impl Iterator<Item = f64> {
        self.predictors(row).iter().copied().chain([self.y[row]])
    }

    /// Applies `work` to runs of the rows in parallel, and returns the results in order. The runs
    /// are the same on every machine, and so are sums over them.
    pub fn map_runs<R: Send + Sync>(&self, work: impl Fn(Range<usize>) -> R + Sync) -> Vec<R> {
        let run_rows = VALUES_PER_TASK.div_ceil(self.columns + 1);
        let starts = Vec::from_iter((0..self.rows()).step_by(run_rows));
        map_in_parallel(&starts, |&start| {
            work(start..self.rows().min(start + run_rows))
        })
    }

    /// Fills `values` with the scaled and rounded values from the row-major position `first` on.
    pub fn fill_fixed_point(&self, scales: &[f64], first: usize, mut values: &mut [i64]) {
        let mut row = first / (self.columns + 1);
        let mut column = first % (self.columns + 1);
        while !values.is_empty() {
            let predictors = self.predictors(row)[column..].iter().zip(&scales[column..]);
            let (front, rest) = values.split_at_mut(predictors.len().min(values.len()));
            for (fixed, (value, scale)) in front.iter_mut().zip(predictors) {
                *fixed = nearest_integer(value * scale);
            }
            let Some((response, rest)) = rest.split_first_mut() else {
                return;
            };
            *response = nearest_integer(self.y[row] * scales[self.response()]);
            values = rest;
            row += 1;
            column = 0;
        }
    }

    /// Returns the values of a row, each times its column's scale.
    pub fn scaled_row(&self, row: usize, scales: &[f64]) -> impl Iterator<Item = f64> {
        self.row(row)
            .zip(scales)
            .map(|(value, scale)| value * scale)
    }

    fn value(&self, row: usize, column: usize) -> f64 {
        if column == self.response() {
            self.y[row]
        } else {
            self.x[row * self.columns + column]
        }
    }

    /// Returns the absolute values of a column, without its zeros.
    pub fn nonzero_sizes(&self, column: usize) -> impl Iterator<Item = f64> + Clone {
        let sizes = (0..self.rows()).map(move |row| self.value(row, column).abs());
        sizes.filter(|&size| size > 0.0)
    }

    /// Returns, for each column, the power of two that brings its largest value to [`BITS`] bits.
    pub fn scales(&self) -> Result<Vec<f64>> {
        let mut scales = Vec::new();
        for (column, size) in self.largest_sizes()?.into_iter().enumerate() {
            scales.push(self.scale(column, size)?);
        }
        Ok(scales)
    }

    /// Returns the largest absolute value of each column. A value that is not finite is an error.
    fn largest_sizes(&self) -> Result<Vec<f64>> {
        // Sizes are in the order of their bits, in which infinity and NaN come last.
        let size_bits = |value: f64| value.abs().to_bits();
        let runs = self.map_runs(|rows| {
            let mut largest = vec![0; self.columns + 1];
            for row in rows {
                for (bits, &value) in largest.iter_mut().zip(self.predictors(row)) {
                    *bits = size_bits(value).max(*bits);
                }
                largest[self.response()] = size_bits(self.y[row]).max(largest[self.response()]);
            }
            largest
        });
        let largest_of = |column| {
            runs.iter()
                .map(|run: &Vec<u64>| run[column])
                .fold(0, u64::max)
        };
        let largest = Vec::from_iter((0..=self.columns).map(largest_of).map(f64::from_bits));
        if largest.iter().any(|size| !size.is_finite()) {
            self.require_finite()?;
        }
        Ok(largest)
    }

    /// Returns an error that names the first value that is not finite.
    fn require_finite(&self) -> Result<()> {
        for row in 0..self.rows() {
            for (column, value) in self.row(row).enumerate() {
                if !value.is_finite() {
                    let name = self.name_of(column);
                    return Err(Error::Argument(format!(
                        "row {row} of {name} is {value}; drop the row, or fill in a number"
                    )));
                }
            }
        }
        Ok(())
    }

    fn name_of(&self, column: usize) -> String {
        if column == self.response() {
            "y".into()
        } else {
            format!("column {column}")
        }
    }

    /// Returns the scale of a column whose largest absolute value is `size`.
    fn scale(&self, column: usize, size: f64) -> Result<f64> {
        if size == 0.0 {
            return Ok(1.0);
        }
        if COLUMN_SIZES.contains(&size) {
            let exponent = size.log2().ceil() as i32;
            return Ok(2f64.powi(BITS - exponent));
        }
        if size > 1.0 && self.rows_apart(column).is_some() {
            return Err(self.blame_largest(column));
        }
        Err(Error::TooLarge(format!(
            "a column of size {size:e} is outside the limits of 1e-140 to 1e140; change its unit"
        )))
    }

    /// Counts the values of the column that lie above its highest gap, if it has one. Zeros are
    /// left out, since no rounding harms them.
    pub fn rows_apart(&self, column: usize) -> Option<usize> {
        let exponents = self.nonzero_sizes(column).map(|size| size.log2() as i32);
        let distinct = Vec::from_iter(BTreeSet::from_iter(exponents.clone()));
        for &[below, above] in distinct.array_windows().rev() {
            if above - below >= GAP_BITS {
                return Some(exponents.filter(|&exponent| exponent >= above).count());
            }
        }
        None
    }

    /// Returns the error that names the largest value of the column.
    pub fn blame_largest(&self, column: usize) -> Error {
        let mut largest_row = 0;
        for row in 1..self.rows() {
            if self.value(row, column).abs() > self.value(largest_row, column).abs() {
                largest_row = row;
            }
        }
        let predictor = (column != self.response()).then_some(column);
        Error::outlier(largest_row, predictor, self.value(largest_row, column))
    }

    /// Returns the error that names a row, if two predictors have outliers. A row with fill values
    /// in several columns makes them look collinear, and then the row is at fault.
    pub fn blame_shared_outlier(&self) -> Option<Error> {
        let mut columns = (0..self.columns).filter(|&column| self.has_outliers(column));
        let first = columns.next()?;
        let _second = columns.next()?;
        Some(self.blame_largest(first))
    }

    /// Returns whether some values of the column stand apart, and they are no more than half of it.
    fn has_outliers(&self, column: usize) -> bool {
        self.rows_apart(column)
            .is_some_and(|count| 2 * count <= self.rows())
    }
}

/// Rounds as `f64::round` does, which on x86-64 is a call into the C library.
fn nearest_integer(value: f64) -> i64 {
    let whole = value as i64;
    let fraction = value - whole as f64;
    whole + i64::from(fraction >= 0.5) - i64::from(fraction <= -0.5)
}
