//! The rows of a regression, and the units in which its columns are summed.

use crate::linalg::exact_gram::BITS;
use crate::{Error, Result};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

/// The squares of these, and their quotients, are normal f64s.
const COLUMN_SIZES: RangeInclusive<f64> = 1e-140..=1e140;
/// Values stand apart if the rest of their column is 2^GAP_BITS times smaller, about a million.
const GAP_BITS: i32 = 20;

/// The response counts as one more column, the last.
pub struct Data<'a> {
    pub x: &'a [f64],
    pub y: &'a [f64],
    /// Of `x`.
    pub columns: usize,
}

impl Data<'_> {
    pub fn rows(&self) -> usize {
        self.y.len()
    }

    pub fn row(&self, at: usize) -> impl Iterator<Item = f64> {
        self.x[at * self.columns..][..self.columns]
            .iter()
            .copied()
            .chain([self.y[at]])
    }

    fn value(&self, row: usize, column: usize) -> f64 {
        if column == self.columns {
            self.y[row]
        } else {
            self.x[row * self.columns + column]
        }
    }

    /// For each column, the power of two that brings its largest value to [`BITS`] bits.
    pub fn scales(&self) -> Result<Vec<f64>> {
        let mut largest = vec![0f64; self.columns + 1];
        for at in 0..self.rows() {
            for (column, value) in self.row(at).enumerate() {
                if !value.is_finite() {
                    let name = if column == self.columns {
                        "y".into()
                    } else {
                        format!("column {column}")
                    };
                    return Err(Error::Argument(format!(
                        "row {at} of {name} is {value}; drop the row, or fill in a number"
                    )));
                }
                largest[column] = largest[column].max(value.abs());
            }
        }
        if let Some(column) = largest
            .iter()
            .position(|&size| size != 0.0 && !COLUMN_SIZES.contains(&size))
        {
            let size = largest[column];
            if size > 1.0 && self.rows_apart(column).is_some() {
                return Err(self.blame_largest(column));
            }
            return Err(Error::TooLarge(format!(
                "a column of size {size:e} is outside the limits of 1e-140 to 1e140; change its unit"
            )));
        }
        let scale = |&size: &f64| {
            if size > 0.0 {
                2f64.powi(BITS - size.log2().ceil() as i32)
            } else {
                1.0
            }
        };
        Ok(largest.iter().map(scale).collect())
    }

    /// How many values of the column lie above its highest gap, if it has one. Zeros are left out, since no
    /// rounding harms them.
    pub fn rows_apart(&self, column: usize) -> Option<usize> {
        let sizes = (0..self.rows())
            .map(|row| self.value(row, column).abs())
            .filter(|&size| size > 0.0);
        let exponents = sizes.map(|size| size.log2() as i32);
        let distinct = Vec::from_iter(BTreeSet::from_iter(exponents.clone()));
        let gap = distinct
            .windows(2)
            .rfind(|pair| pair[1] - pair[0] >= GAP_BITS)?;
        Some(exponents.filter(|&exponent| exponent >= gap[1]).count())
    }

    /// The error that names the largest value of the column.
    pub fn blame_largest(&self, column: usize) -> Error {
        let mut row = 0;
        for at in 1..self.rows() {
            if self.value(at, column).abs() > self.value(row, column).abs() {
                row = at;
            }
        }
        Error::outlier(
            row,
            (column < self.columns).then_some(column),
            self.value(row, column),
        )
    }

    /// A row with fill values in several columns makes them look collinear, and then the row is at fault.
    pub fn blame_shared_outlier(&self) -> Option<Error> {
        let has_outliers = |&column: &usize| {
            self.rows_apart(column)
                .is_some_and(|count| 2 * count <= self.rows())
        };
        let mut columns = (0..self.columns).filter(has_outliers);
        let first = columns.next()?;
        columns.next().map(|_| self.blame_largest(first))
    }
}
