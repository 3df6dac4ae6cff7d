//! Least squares by the normal equations, which are safe here because no sum is rounded: the GPU
//! adds fixed-point columns exactly, and the host solves in double-double. Squaring a condition
//! number of 1e10 still leaves eleven digits. Where the fixed point itself may have cost digits,
//! the host refines the fit.

mod block;
mod centring;
mod data;
mod factors;
mod norm;
mod refine;
mod solved;
mod spread;
#[cfg(test)]
mod tests;
mod variation;

pub(super) use block::{Block, Source, rows_per_run};
pub(super) use solved::{Solved, solve};
pub(super) use variation::Variation;

use crate::{Error, Gpu, Result};
use wgsure_runtime::internal::block_on;

const MAX_COLUMNS: usize = 1_000;

/// The result of [`lstsq`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// The coefficient of each column.
    pub coefficients: Vec<f64>,
    /// The standard error of each coefficient, or `None` if there are no more rows than columns.
    pub standard_errors: Option<Vec<f64>>,
    /// The 2-norm of `y - X coefficients`.
    pub residual_norm: f64,
    /// The 2-norm condition number of `X` with its columns scaled to unit length.
    pub condition_number: f64,
    /// Whether large offsets, as of timestamps, called for centring the columns beside a constant
    /// one. Then `condition_number` is that of the centred columns. All else is of `X` as given.
    pub is_centred: bool,
}

/// Returns the coefficients that bring `X coefficients` nearest to `y`. `x` is row-major, with a
/// row for each element of `y`; for an intercept, give it a column of ones.
/// [`LinearModel`](super::LinearModel) adds weights, tests and streams of rows.
///
/// The device needs no f64, and the data need not fit on it. A column may span some twenty decades.
/// Past that, a fit whose digits would be lost is [`Error::Outlier`], which names the row.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let fit = wgsure::linalg::lstsq(&gpu, &[1.0, 0.0, 1.0, 1.0, 1.0, 2.0], [3, 2], &[1.0, 3.0, 5.0])?;
/// assert_eq!(fit.coefficients, [1.0, 2.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn lstsq(gpu: &Gpu, x: &[f64], shape: [usize; 2], y: &[f64]) -> Result<Fit> {
    block_on(lstsq_async(gpu, x, shape, y))
}

/// Does [`lstsq`] as a future.
pub async fn lstsq_async(
    gpu: &Gpu,
    x: &[f64],
    [rows, columns]: [usize; 2],
    y: &[f64],
) -> Result<Fit> {
    if rows.checked_mul(columns) != Some(x.len()) || y.len() != rows {
        return Err(Error::Shape(format!(
            "{rows} rows of {columns} columns do not fit {} values of x and {} of y",
            x.len(),
            y.len()
        )));
    }
    require_enough_rows(rows, columns)?;
    require_few_columns(columns)?;
    let all_rows = Block {
        first_row: 0,
        columns,
        x,
        y,
        root_weights: None,
        centres: None,
    };
    Ok(solve(gpu, &all_rows, columns).await?.fit(rows - columns))
}

pub(super) fn require_enough_rows(rows: usize, columns: usize) -> Result<()> {
    if columns == 0 || rows < columns {
        return Err(Error::Shape(format!(
            "cannot fit {columns} coefficients to {rows} rows; \
             there must be at least one, and a row for each"
        )));
    }
    Ok(())
}

pub(super) fn require_few_columns(columns: usize) -> Result<()> {
    if columns > MAX_COLUMNS {
        return Err(Error::TooLarge(format!(
            "{columns} columns are past the limit of {MAX_COLUMNS}"
        )));
    }
    Ok(())
}
