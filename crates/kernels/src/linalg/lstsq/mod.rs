//! Least squares by the normal equations, which are safe here because no sum is rounded: the GPU adds
//! fixed-point columns exactly, and the host solves in 106 bits. Squaring a condition number of 1e10 still
//! leaves eleven digits. Where the fixed point itself may have cost digits, the host refines the fit.

mod data;
mod factors;
mod refine;
#[cfg(test)]
mod tests;

use super::exact_gram::exact_gram;
use super::wide::Wide;
use crate::{Error, Gpu, Result};
use data::Data;
use factors::Factors;
use refine::Problem;
use wgsure_runtime::internal::block_on;

const MAX_COLUMNS: usize = 1_000;

/// The result of [`lstsq`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// One for each column.
    pub coefficients: Vec<f64>,
    /// One for each coefficient. `None` if there are no more rows than columns.
    pub standard_errors: Option<Vec<f64>>,
    /// The 2-norm of `y - X coefficients`.
    pub residual_norm: f64,
    /// The 2-norm condition number of `X` with its columns scaled to unit length.
    pub condition_number: f64,
}

/// The coefficients that bring `X coefficients` nearest to `y`. `x` is row-major, with a row for each
/// element of `y`; for an intercept, give it a column of ones.
///
/// The device needs no f64, and the data need not fit on it. A column may span some twenty decades. Past
/// that, a fit whose digits would be lost is [`Error::Outlier`], which names the row.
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

/// [`lstsq`] as a future.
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
    if columns == 0 || rows < columns {
        return Err(Error::Shape(format!(
            "cannot fit {columns} coefficients to {rows} rows; there must be at least one, and a row for each"
        )));
    }
    if columns > MAX_COLUMNS {
        return Err(Error::TooLarge(format!(
            "{columns} columns are past the limit of {MAX_COLUMNS}"
        )));
    }
    let data = Data { x, y, columns };
    let scales = data.scales()?;
    let gram = exact_gram(gpu, rows, columns + 1, |at, out| {
        out.extend(
            data.row(at)
                .zip(&scales)
                .map(|(value, scale)| (value * scale).round() as i64),
        )
    })
    .await?;
    fit(&data, &scales, gram)
}

fn fit(data: &Data, scales: &[f64], gram: Vec<Wide>) -> Result<Fit> {
    let explain = |error| data.blame_shared_outlier().unwrap_or(error);
    let factors = Factors::of(gram, data.columns + 1).map_err(explain)?;
    let condition_number = factors.condition_number().map_err(explain)?;
    let sensitivities = factors.sensitivities();
    let solution = Problem {
        data,
        scales,
        factors: &factors,
        sensitivities: &sensitivities,
    }
    .solve()?;

    let response_scale = scales[data.columns];
    let in_units = |(value, scale): (f64, &f64)| value * (scale / response_scale);
    let degrees_of_freedom = data.rows() - data.columns;
    let standard_errors = (degrees_of_freedom > 0).then(|| {
        let deviation = solution.residual_norm / (degrees_of_freedom as f64).sqrt();
        sensitivities
            .iter()
            .map(|sensitivity| sensitivity * deviation)
            .zip(scales)
            .map(in_units)
            .collect()
    });
    Ok(Fit {
        coefficients: solution
            .coefficients
            .into_iter()
            .map(Wide::rounded)
            .zip(scales)
            .map(in_units)
            .collect(),
        standard_errors,
        residual_norm: solution.residual_norm / response_scale,
        condition_number,
    })
}
