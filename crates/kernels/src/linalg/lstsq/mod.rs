//! Least squares by the normal equations, which are safe here because no sum is rounded: the GPU
//! adds fixed-point columns exactly, and the host solves in double-double. Squaring a condition
//! number of 1e10 still leaves eleven digits. Where the fixed point itself may have cost digits,
//! the host refines the fit.

mod data;
mod factors;
mod norm;
mod refine;
#[cfg(test)]
mod tests;

use super::double_double::DoubleDouble;
use super::exact_gram::exact_gram;
use crate::{Error, Gpu, Result};
use data::Data;
use factors::{Conditioning, Factors};
use refine::Problem;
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
}

/// Returns the coefficients that bring `X coefficients` nearest to `y`. `x` is row-major, with a
/// row for each element of `y`; for an intercept, give it a column of ones.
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
    validate_shape(x, rows, columns, y)?;
    let data = Data { x, y, columns };
    let scales = data.scales()?;
    let fill = |first, values: &mut [i64]| data.fill_fixed_point(&scales, first, values);
    let gram = exact_gram(gpu, rows, columns + 1, fill).await?;
    fit(&data, &scales, &gram)
}

fn validate_shape(x: &[f64], rows: usize, columns: usize, y: &[f64]) -> Result<()> {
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
    Ok(())
}

/// Solves the normal equations, whose matrix `gram` is in the units of `scales`.
fn fit(data: &Data, scales: &[f64], gram: &[Vec<DoubleDouble>]) -> Result<Fit> {
    let explain = |error| data.blame_shared_outlier().unwrap_or(error);
    let factors = Factors::of(gram).map_err(explain)?;
    let Conditioning {
        condition_number,
        sensitivities,
    } = factors.conditioning().map_err(explain)?;
    let problem = Problem {
        data,
        scales,
        factors: &factors,
        sensitivities: &sensitivities,
    };
    let solution = problem.solve()?;

    let degrees_of_freedom = data.rows() - data.columns;
    let mut standard_errors = None;
    if degrees_of_freedom > 0 {
        let deviation = solution.residual_norm / (degrees_of_freedom as f64).sqrt();
        let errors = sensitivities
            .iter()
            .map(|sensitivity| sensitivity * deviation);
        standard_errors = Some(in_units_of_data(errors, scales));
    }
    let coefficients = solution.coefficients.into_iter().map(DoubleDouble::rounded);
    Ok(Fit {
        coefficients: in_units_of_data(coefficients, scales),
        standard_errors,
        residual_norm: solution.residual_norm / scales[data.response()],
        condition_number,
    })
}

/// Undoes `scales` for coefficients, or for their errors. The last scale is the response's.
fn in_units_of_data(values: impl Iterator<Item = f64>, scales: &[f64]) -> Vec<f64> {
    let response_scale = scales[scales.len() - 1];
    values
        .zip(scales)
        .map(|(value, scale)| value * (scale / response_scale))
        .collect()
}
