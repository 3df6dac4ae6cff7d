//! Least squares by the normal equations, which are safe here because nothing rounds them: the GPU
//! sums them exactly, and the host solves them in 106 bits. Squaring a condition number of 1e10 still
//! leaves eleven digits.

use super::gram;
use super::wide::Wide;
use crate::{Error, Gpu, Result};
use nalgebra::DMatrix;

const MAX_COLUMNS: usize = 1_000;
/// Past this, rounding the data to f64 can cost the sixth digit of the coefficients.
const MAX_CONDITION: f64 = 1e10;
/// A column this near to the span of the others, relative to its length, lies in it but for rounding.
const COLLINEAR: f64 = 1e-14;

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
/// The device needs no f64, and the data need not fit on it.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let fit = wgsure::linalg::lstsq(&gpu, &[1.0, 0.0, 1.0, 1.0, 1.0, 2.0], [3, 2], &[1.0, 3.0, 5.0])?;
/// assert_eq!(fit.coefficients, [1.0, 2.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn lstsq(gpu: &Gpu, x: &[f64], shape: [usize; 2], y: &[f64]) -> Result<Fit> {
    pollster::block_on(lstsq_async(gpu, x, shape, y))
}

/// [`lstsq`] as a future.
pub async fn lstsq_async(gpu: &Gpu, x: &[f64], [rows, columns]: [usize; 2], y: &[f64]) -> Result<Fit> {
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
        return Err(Error::TooLarge(format!("{columns} columns are past the limit of {MAX_COLUMNS}")));
    }
    // The response is the last column.
    let row = |at: usize| x[at * columns..][..columns].iter().chain([&y[at]]);
    let mut largest = vec![0f64; columns + 1];
    for at in 0..rows {
        for (column, (largest, value)) in largest.iter_mut().zip(row(at)).enumerate() {
            if !value.is_finite() {
                let name = if column == columns { "y".into() } else { format!("column {column}") };
                return Err(Error::Argument(format!(
                    "row {at} of {name} is {value}; drop the row, or fill in a number"
                )));
            }
            *largest = largest.max(value.abs());
        }
    }
    if let Some(size) = largest.iter().find(|&&size| size != 0.0 && !(1e-140..=1e140).contains(&size)) {
        return Err(Error::TooLarge(format!(
            "a column of size {size:e} is outside the limits of 1e-140 to 1e140; change its unit"
        )));
    }
    let scales: Vec<f64> = largest
        .iter()
        .map(|&size| if size > 0.0 { 2f64.powi(gram::BITS - size.log2().ceil() as i32) } else { 1.0 })
        .collect();
    let gram = gram::exact(gpu, rows, columns + 1, |at, out| {
        out.extend(row(at).zip(&scales).map(|(value, scale)| (value * scale).round() as i64))
    })
    .await?;
    Factors::of(gram, columns + 1)?.fit(rows, &scales)
}

/// `gram = Uᵀ D U`, with `U` unit upper triangular.
struct Factors {
    /// Row-major; `D` lies on the diagonal.
    upper: Vec<Wide>,
    size: usize,
    lengths: Vec<f64>,
}

impl Factors {
    fn of(gram: Vec<Wide>, size: usize) -> Result<Self> {
        let lengths = (0..size).map(|j| gram[j * size + j].rounded().sqrt()).collect();
        let mut factors = Self { upper: gram, size, lengths };
        for j in 0..size - 1 {
            let pivot = factors.at(j, j);
            if pivot.rounded() <= (COLLINEAR * factors.lengths[j]).powi(2) {
                let matters = |&(i, weight): &(usize, &Wide)| {
                    weight.rounded().abs() * factors.lengths[i] > 1e-7 * factors.lengths[j]
                };
                return Err(Error::collinear(
                    factors.regress(j).iter().enumerate().filter(matters).map(|(i, _)| i).chain([j]).collect(),
                ));
            }
            for i in j + 1..size {
                let ratio = factors.at(j, i) / pivot;
                for k in i..size {
                    factors.upper[i * size + k] = factors.at(i, k) - ratio * factors.at(j, k);
                }
                factors.upper[j * size + i] = ratio;
            }
        }
        Ok(factors)
    }

    fn at(&self, row: usize, column: usize) -> Wide {
        self.upper[row * self.size + column]
    }

    /// The coefficients of column `j` on those before it. Negated, they are column `j` of the inverse of `U`.
    fn regress(&self, j: usize) -> Vec<Wide> {
        let mut weights = vec![Wide::default(); j];
        for i in (0..j).rev() {
            weights[i] = (i + 1..j).fold(self.at(i, j), |rest, k| rest - self.at(i, k) * weights[k]);
        }
        weights
    }

    fn fit(&self, rows: usize, scales: &[f64]) -> Result<Fit> {
        let columns = self.size - 1;
        let pivot = |j: usize| self.at(j, j).rounded().max(0.0);
        let triangle = DMatrix::from_fn(columns, columns, |i, j| match i.cmp(&j) {
            std::cmp::Ordering::Less => pivot(i).sqrt() * self.at(i, j).rounded() / self.lengths[j],
            std::cmp::Ordering::Equal => pivot(i).sqrt() / self.lengths[j],
            std::cmp::Ordering::Greater => 0.0,
        });
        let singular_values = triangle.singular_values();
        let condition_number = singular_values.max() / singular_values.min();
        if condition_number > MAX_CONDITION {
            let advice = "centre the columns, or drop one of those that are nearly collinear";
            return Err(Error::Singular(format!(
                "the problem is too ill-conditioned for six digits (condition number {condition_number:.1e}); {advice}"
            )));
        }

        let mut variances: Vec<f64> = (0..columns).map(|j| 1.0 / pivot(j)).collect();
        for j in 0..columns {
            variances
                .iter_mut()
                .zip(self.regress(j))
                .for_each(|(variance, weight)| *variance += weight.rounded().powi(2) / pivot(j));
        }
        let in_units = |(value, scale): (f64, &f64)| value * (scale / scales[columns]);
        let spread = (rows > columns).then(|| pivot(columns) / (rows - columns) as f64);
        Ok(Fit {
            coefficients: self.regress(columns).into_iter().map(Wide::rounded).zip(scales).map(in_units).collect(),
            standard_errors: spread.map(|spread| {
                variances.iter().map(|variance| (variance * spread).sqrt()).zip(scales).map(in_units).collect()
            }),
            residual_norm: pivot(columns).sqrt() / scales[columns],
            condition_number,
        })
    }
}
