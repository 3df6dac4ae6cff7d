//! Balancing, so that the units of rows and columns do not count as ill-conditioning.

use super::parallel::Threads;
use super::vectors::{are_all_finite, infinity_norm, larger};
use crate::{Error, Result};

pub const BALANCING_PASSES: usize = 10;

const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;
const EXPONENT_BIAS: i32 = f64::MAX_EXP - 1;

/// The powers of two by which the rows and the columns of a matrix are multiplied.
pub struct Scales {
    pub rows: Vec<f64>,
    pub columns: Vec<f64>,
}

impl Scales {
    /// Finds Ruiz's scaling of a finite, row-major matrix. It keeps a symmetric matrix symmetric.
    pub fn balancing(matrix: &[f32], unknowns: usize) -> Self {
        let mut rows = vec![1.0; unknowns];
        let mut columns = vec![1.0; unknowns];
        let mut column_tops = vec![0.0; unknowns];
        let mut sizes = vec![0.0; unknowns];
        for _ in 0..BALANCING_PASSES {
            let mut is_settled = true;
            let mut rescale = |scale: &mut f64, top: f64| {
                let factor = balancing_factor(top);
                *scale *= factor;
                is_settled &= factor == 1.0;
            };
            column_tops.fill(0.0);
            for (entries, row) in matrix.chunks_exact(unknowns).zip(&mut rows) {
                for ((size, &entry), column) in sizes.iter_mut().zip(entries).zip(&columns) {
                    *size = f64::from(entry).abs() * column * *row;
                }
                for (top, &size) in column_tops.iter_mut().zip(&sizes) {
                    *top = larger(*top, size);
                }
                rescale(row, infinity_norm(&sizes));
            }
            for (column, &top) in columns.iter_mut().zip(&column_tops) {
                rescale(column, top);
            }
            if is_settled {
                break;
            }
        }
        Self { rows, columns }
    }

    /// Writes one right-hand side of the balanced system to `balanced`. `sides` is row-major.
    pub fn scale_side(&self, sides: &[f32], side: usize, balanced: &mut [f64]) {
        let values = sides[side..].iter().step_by(sides.len() / self.rows.len());
        for ((entry, &value), scale) in balanced.iter_mut().zip(values).zip(&self.rows) {
            *entry = f64::from(value) * scale;
        }
    }

    /// Fills the row-major `solution` in the caller's units. `balanced(side)` is the solution of
    /// the balanced system for one side.
    pub fn unscale_solution<'a>(
        &self,
        balanced: impl Fn(usize) -> &'a [f64] + Sync,
        threads: Threads,
        solution: &mut [f32],
    ) -> Result<()> {
        /// This many rows are written together, so that the reads use whole cache lines.
        const ROWS: usize = 16;
        let sides = solution.len() / self.columns.len();
        let threads = threads.for_work(2 * solution.len());
        let bands = solution.chunks_mut(ROWS * sides.max(1));
        let bands = bands.zip(self.columns.chunks(ROWS)).enumerate();
        let are_finite = threads.map(bands, |(band, (rows, scales))| {
            for side in 0..sides {
                let values = &balanced(side)[band * ROWS..];
                for (row, (value, scale)) in values.iter().zip(scales).enumerate() {
                    rows[row * sides + side] = (value * scale) as f32;
                }
            }
            are_all_finite(rows)
        });
        if are_finite.contains(&false) {
            return Err(Error::TooLarge(
                "the solution is too large for f32; scale the system".into(),
            ));
        }
        Ok(())
    }
}

/// Returns 2^exponent, which must be a normal number.
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + EXPONENT_BIAS) as u64) << FRACTION_BITS)
}

/// Returns the binary logarithm of a positive, normal number, rounded up.
pub fn ceiling_log2(value: f64) -> i32 {
    value.to_bits().div_ceil(1 << FRACTION_BITS) as i32 - EXPONENT_BIAS
}

/// Returns `1 / sqrt(largest)`, rounded down to a power of two. A row or column of zeros is left
/// alone.
fn balancing_factor(largest: f64) -> f64 {
    if largest > 0.0 {
        power_of_two((-ceiling_log2(largest)).div_euclid(2))
    } else {
        1.0
    }
}
