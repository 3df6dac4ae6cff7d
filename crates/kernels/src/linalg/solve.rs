//! Small linear systems, on the host in f64.

use crate::{Error, Result, Tensor};
use nalgebra::{DMatrix, DVector};
use wgsure_runtime::internal::{block_on, desc, require_same};

const MAX_UNKNOWNS: usize = 4_096;
/// Past this, the rounding of the f32 entries alone can change the solution by a quarter.
const MAX_CONDITION: f64 = 0.5 / f32::EPSILON as f64;

/// Solves `A X = B` for a square `A`, with one right-hand side (`[n]`) or several (`[n, sides]`).
///
/// It waits for both and factorises on the host in f64. A matrix that is singular, or too nearly so
/// for its f32 entries to tell, is [`Error::Singular`].
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let a = gpu.tensor(&[0.0, 2.0, 4.0, 0.0], [2, 2])?;
/// let b = gpu.tensor(&[6.0, 4.0], [2])?;
/// assert_eq!(wgsure::linalg::solve(&a, &b)?.to_vec()?, [1.0, 3.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn solve(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    block_on(solve_async(a, b))
}

/// [`solve`] as a future.
pub async fn solve_async(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    solve_by(a, b, |matrix, sides| {
        let factors = matrix.lu();
        factors
            .solve(sides)
            .ok_or_else(|| Error::Singular("the matrix is singular".into()))
    })
    .await
}

/// [`solve`] for a symmetric positive-definite `A`, by Cholesky's method. Any other `A` is an error.
pub fn solve_positive_definite(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    block_on(solve_positive_definite_async(a, b))
}

/// [`solve_positive_definite`] as a future.
pub async fn solve_positive_definite_async(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    solve_by(a, b, |matrix, sides| {
        // The entries are scaled to 1 at most, and a product on the GPU may round its halves apart.
        if (&matrix - matrix.transpose()).amax() > 1e-4 {
            return Err(Error::Argument(
                "the matrix is not symmetric; use `solve`".into(),
            ));
        }
        let factors = matrix.cholesky().ok_or_else(|| {
            Error::Singular("the matrix is singular or not positive definite; try `solve`".into())
        })?;
        Ok(factors.solve(sides))
    })
    .await
}

async fn solve_by(
    a: &Tensor,
    b: &Tensor,
    method: impl FnOnce(DMatrix<f64>, &DMatrix<f64>) -> Result<DMatrix<f64>>,
) -> Result<Tensor> {
    let [n, _] = desc(a).sizes("the matrix", ["n", "n"])?;
    desc(a).require_shape("the matrix", &[n, n])?;
    let sides = b.shape().get(1).copied();
    desc(b).require_shape(
        "the right-hand side",
        &[n].into_iter().chain(sides).collect::<Vec<_>>(),
    )?;
    require_same(a.gpu(), b.gpu())?;
    if n > MAX_UNKNOWNS {
        return Err(Error::TooLarge(format!(
            "{n} unknowns are past the limit of {MAX_UNKNOWNS}"
        )));
    }
    let (mut matrix, b_values) = (
        download(a, n, n).await?,
        download(b, n, sides.unwrap_or(1)).await?,
    );
    if n == 0 {
        return a.gpu().zeros(b.shape());
    }

    let (row_scales, column_scales) = balance(&mut matrix);
    let (norm, count) = (one_norm(&matrix), b_values.ncols());
    // The inverse comes along, for the condition number.
    let with_identity = DMatrix::from_fn(n, count + n, |i, j| {
        if j < count {
            b_values[(i, j)] * row_scales[i]
        } else {
            f64::from(j - count == i)
        }
    });
    let solved = method(matrix, &with_identity)?;
    let condition = norm * one_norm(&solved.columns(count, n).into());
    if condition > MAX_CONDITION || solved.iter().any(|value| !value.is_finite()) {
        let advice = "for a regression, use `lstsq`";
        return Err(Error::Singular(format!(
            "the matrix is singular to the precision of f32 (condition number {condition:.1e}); {advice}"
        )));
    }
    let x: Vec<f32> = (0..n * count)
        .map(|at| (solved[(at / count, at % count)] * column_scales[at / count]) as f32)
        .collect();
    if x.iter().any(|value| !value.is_finite()) {
        return Err(Error::TooLarge(
            "the solution is too large for f32; scale the system".into(),
        ));
    }
    a.gpu().tensor(&x, b.shape())
}

async fn download(tensor: &Tensor, rows: usize, columns: usize) -> Result<DMatrix<f64>> {
    let values = tensor.to_vec_async().await?;
    match values.iter().position(|value| !value.is_finite()) {
        Some(at) => Err(Error::Argument(format!(
            "cannot solve a system with {} in row {}",
            values[at],
            at / columns
        ))),
        None => Ok(DMatrix::from_row_iterator(
            rows,
            columns,
            values.into_iter().map(f64::from),
        )),
    }
}

fn one_norm(matrix: &DMatrix<f64>) -> f64 {
    matrix
        .column_iter()
        .map(|column| column.abs().sum())
        .fold(0.0, f64::max)
}

/// Ruiz's scaling, in powers of two, so that the units of rows and columns do not count as
/// ill-conditioning. It keeps a symmetric matrix symmetric.
fn balance(matrix: &mut DMatrix<f64>) -> (DVector<f64>, DVector<f64>) {
    let n = matrix.nrows();
    let scale = |largest: f64| {
        if largest > 0.0 {
            (-largest.log2() / 2.0).floor().exp2()
        } else {
            1.0
        }
    };
    let (mut rows, mut columns) = (DVector::repeat(n, 1.0), DVector::repeat(n, 1.0));
    for _ in 0..10 {
        let (by_row, by_column) = (
            DVector::from_fn(n, |i, _| scale(matrix.row(i).amax())),
            DVector::from_fn(n, |j, _| scale(matrix.column(j).amax())),
        );
        matrix.component_mul_assign(&(&by_row * by_column.transpose()));
        rows.component_mul_assign(&by_row);
        columns.component_mul_assign(&by_column);
    }
    (rows, columns)
}
