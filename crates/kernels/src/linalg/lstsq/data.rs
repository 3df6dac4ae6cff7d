//! The rows of a regression, and the units in which its columns are summed.

use super::block::{Block, Source};
use super::spread::Spread;
use crate::linalg::double_double::DoubleDouble;
use crate::linalg::exact_gram::{BITS, ExactGram};
use crate::{Error, Gpu, Result};
use std::ops::RangeInclusive;

/// The range of a column's largest value. The squares of these, and their quotients, are normal
/// f64s.
const COLUMN_SIZES: RangeInclusive<f64> = 1e-140..=1e140;

/// Rows that have been read once, to count them and to scale their columns.
pub struct Data<'a, S> {
    source: &'a S,
    /// What is taken from each column, the response included.
    centres: Option<&'a [f64]>,
    /// The number of columns of `X`.
    pub columns: usize,
    /// The number of rows, with those of weight 0.
    pub rows: usize,
    longest_block: usize,
    /// For each column, the power of two that brings its largest value to [`BITS`] bits.
    pub scales: Vec<f64>,
}

impl<'a, S: Source> Data<'a, S> {
    /// Makes the first pass over the rows. A value that is not finite is an error.
    pub fn survey(source: &'a S, columns: usize, centres: Option<&'a [f64]>) -> Result<Self> {
        let mut data = Self {
            source,
            centres,
            columns,
            rows: 0,
            longest_block: 0,
            scales: Vec::new(),
        };
        let mut rows = 0;
        let mut longest_block = 0;
        let mut largest_bits = vec![0; columns + 1];
        data.pass(|block| {
            rows += block.rows();
            longest_block = block.rows().max(longest_block);
            for run in block.map_runs(|rows| block.largest_bits(rows)) {
                for (largest, bits) in largest_bits.iter_mut().zip(run) {
                    *largest = bits.max(*largest);
                }
            }
            Ok(())
        })?;
        data.rows = rows;
        data.longest_block = longest_block;

        let sizes = Vec::from_iter(largest_bits.into_iter().map(f64::from_bits));
        if sizes.iter().any(|size| !size.is_finite()) {
            data.pass(require_finite)?;
        }
        for (column, size) in sizes.into_iter().enumerate() {
            let scale = data.scale(column, size)?;
            data.scales.push(scale);
        }
        Ok(data)
    }

    /// Returns the index of the response's column.
    pub fn response(&self) -> usize {
        self.columns
    }

    pub fn is_centred(&self) -> bool {
        self.centres.is_some()
    }

    /// Shows `visit` every block in order.
    pub fn pass(&self, mut visit: impl FnMut(&Block) -> Result<()>) -> Result<()> {
        let centres = self.centres;
        self.source
            .pass(&mut |block| visit(&Block { centres, ..*block }))
    }

    /// Returns the rows of the scaled columns' Gram matrix, each from its diagonal on.
    pub async fn gram(&self, gpu: &Gpu) -> Result<Vec<Vec<DoubleDouble>>> {
        let scales = &self.scales;
        let mut gram = ExactGram::new(gpu, self.longest_block, self.columns + 1)?;
        self.pass(|block| {
            // A device that is slower than the source would otherwise hold a queue of blocks.
            if block.first_row > 0 {
                gpu.finish()?;
            }
            gram.add(block.rows(), |first, values| {
                block.fill_fixed_point(scales, first, values)
            })
        })?;
        gram.totals().await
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
        if size > 1.0 {
            let spread = Spread::of(self, column)?;
            if spread.rows_apart().is_some() {
                return Err(spread.blame_largest());
            }
        }
        Err(Error::TooLarge(format!(
            "a column of size {size:e} is outside the limits of 1e-140 to 1e140; change its unit"
        )))
    }
}

/// Returns an error that names the first given value that is not finite.
fn require_finite(block: &Block) -> Result<()> {
    for row in 0..block.rows() {
        for column in 0..=block.columns {
            let value = block.given(row, column);
            if value.is_finite() {
                continue;
            }
            let name = if column == block.columns {
                "y".into()
            } else {
                format!("column {column}")
            };
            return Err(Error::Argument(format!(
                "row {} of {name} is {value}; drop the row, or fill in a number",
                block.first_row + row
            )));
        }
    }
    Ok(())
}
