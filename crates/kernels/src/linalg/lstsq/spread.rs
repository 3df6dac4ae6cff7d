//! Finds the row that is to blame when a column spans too many decades.
//!
//! A *fill value* is a huge number, such as 9.97e36, that a file holds in place of a missing one.

use super::block::{Block, Source};
use super::data::Data;
use crate::{Error, Result};
use std::collections::BTreeMap;
use std::ops::Range;

/// Values stand apart if the rest of their column is 2^GAP_BITS times smaller, about a million.
const GAP_BITS: i32 = 20;

/// The sizes of a column's fitted values. Zeros are left out, since no rounding harms them.
pub struct Spread {
    /// The column, or `None` for the response.
    predictor: Option<usize>,
    /// The number of values with each binary exponent.
    counts: BTreeMap<i32, usize>,
    pub smallest: f64,
    largest: f64,
    largest_row: usize,
    /// The given value in the row of the largest.
    largest_given: f64,
}

impl Spread {
    pub fn of(data: &Data<impl Source>, column: usize) -> Result<Self> {
        Ok(Self::of_each(data, column..column + 1)?.remove(0))
    }

    /// Measures the columns in one pass.
    fn of_each(data: &Data<impl Source>, columns: Range<usize>) -> Result<Vec<Self>> {
        let mut spreads = Vec::from_iter(columns.map(|column| Self {
            predictor: (column != data.response()).then_some(column),
            counts: BTreeMap::new(),
            smallest: f64::INFINITY,
            largest: 0.0,
            largest_row: 0,
            largest_given: 0.0,
        }));
        data.pass(|block| {
            for row in 0..block.rows() {
                for spread in &mut spreads {
                    spread.add(block, row);
                }
            }
            Ok(())
        })?;
        Ok(spreads)
    }

    fn add(&mut self, block: &Block, row: usize) {
        let column = self.predictor.unwrap_or(block.columns);
        let size = block.fitted(row, column).rounded().abs();
        if size > 0.0 {
            *self.counts.entry(size.log2() as i32).or_default() += 1;
            self.smallest = self.smallest.min(size);
        }
        if size > self.largest {
            self.largest = size;
            self.largest_row = block.first_row + row;
            self.largest_given = block.given(row, column);
        }
    }

    /// Counts the values that lie above the highest gap, if there is one.
    pub fn rows_apart(&self) -> Option<usize> {
        let exponents = Vec::from_iter(self.counts.keys().copied());
        let mut pairs = exponents.array_windows().rev();
        let &[_, above] = pairs.find(|&&[below, above]| above.saturating_sub(below) >= GAP_BITS)?;
        Some(self.counts.range(above..).map(|(_, count)| count).sum())
    }

    /// Returns the error that names the largest value.
    pub fn blame_largest(&self) -> Error {
        Error::outlier(self.largest_row, self.predictor, self.largest_given)
    }
}

/// Returns the error that names a row, if two predictors have outliers. A row with fill values in
/// several columns makes them look collinear, and then the row is at fault.
pub fn blame_shared_outlier(data: &Data<impl Source>) -> Result<Option<Error>> {
    let mut spreads = Spread::of_each(data, 0..data.columns)?;
    // Values that stand apart are outliers if they are no more than half of the column.
    spreads.retain(|spread| {
        spread
            .rows_apart()
            .is_some_and(|rows| 2 * rows <= data.rows)
    });
    Ok((spreads.len() > 1).then(|| spreads[0].blame_largest()))
}

/// Returns the error that names the largest response, unless only a predictor has values that stand
/// apart.
pub fn blame_lost_digits(data: &Data<impl Source>) -> Result<Error> {
    let spreads = Spread::of_each(data, 0..data.columns + 1)?;
    let last_with_gap = spreads.iter().rfind(|spread| spread.rows_apart().is_some());
    let at_fault = last_with_gap.unwrap_or(&spreads[data.response()]);
    Ok(at_fault.blame_largest())
}
