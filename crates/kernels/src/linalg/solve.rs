//! Small linear systems, on the host in f64.

use crate::{Error, Result, Tensor};
use nalgebra::{DMatrix, DVector};
use wgsure_runtime::internal::{block_on, desc, require_same};

const MAX_UNKNOWNS: usize = 4_096;
/// Past this, the rounding of the f32 entries alone can change the solution by a quarter.
const MAX_CONDITION: f64 = 0.5 / f32::EPSILON as f64;
/// The balanced entries are 1 at most, and a GEMM on the GPU may round its two triangles this far
/// apart.
const MAX_ASYMMETRY: f64 = 1e-4;
const BALANCING_PASSES: usize = 10;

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

/// Does [`solve`] as a future.
pub async fn solve_async(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    solve_by(a, b, |matrix, sides| {
        let factors = matrix.lu();
        factors
            .solve(sides)
            .ok_or_else(|| Error::Singular("the matrix is singular".into()))
    })
    .await
}

/// Does [`solve`] for a symmetric positive-definite `A`, by Cholesky's method. Any other `A` is an
/// error.
pub fn solve_positive_definite(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    block_on(solve_positive_definite_async(a, b))
}

/// Does [`solve_positive_definite`] as a future.
pub async fn solve_positive_definite_async(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    solve_by(a, b, |matrix, sides| {
        if (&matrix - matrix.transpose()).amax() > MAX_ASYMMETRY {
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

/// Does what both solvers share. `method` solves the balanced system for several right-hand sides.
async fn solve_by(
    a: &Tensor,
    b: &Tensor,
    method: impl FnOnce(DMatrix<f64>, &DMatrix<f64>) -> Result<DMatrix<f64>>,
) -> Result<Tensor> {
    let unknowns = count_unknowns(a, b)?;
    let side_count = b.shape().get(1).copied().unwrap_or(1);
    let mut matrix = download(a, unknowns, unknowns).await?;
    let sides = download(b, unknowns, side_count).await?;
    if unknowns == 0 {
        return a.gpu().zeros(b.shape());
    }

    let scales = balance(&mut matrix);
    let norm = one_norm(&matrix);
    // The identity is solved for too, since the condition number needs the inverse.
    let solved = method(matrix, &scaled_beside_identity(&sides, &scales))?;
    let inverse = solved.columns(side_count, unknowns).into();
    let condition_number = norm * one_norm(&inverse);
    if condition_number > MAX_CONDITION || solved.iter().any(|value| !value.is_finite()) {
        return Err(Error::Singular(format!(
            "the matrix is singular to the precision of f32 (condition number {condition_number:.1e}); \
             for a regression, use `lstsq`"
        )));
    }
    let solution = unscaled_solution(&solved, side_count, &scales)?;
    a.gpu().tensor(&solution, b.shape())
}

/// Checks that `a` and `b` make a system that can be solved here, and returns its size.
fn count_unknowns(a: &Tensor, b: &Tensor) -> Result<usize> {
    let [unknowns, _] = desc(a).sizes("the matrix", ["n", "n"])?;
    desc(a).require_shape("the matrix", &[unknowns, unknowns])?;
    let mut shape_of_sides = vec![unknowns];
    if let Some(&side_count) = b.shape().get(1) {
        shape_of_sides.push(side_count);
    }
    desc(b).require_shape("the right-hand side", &shape_of_sides)?;
    require_same(a.gpu(), b.gpu())?;
    if unknowns > MAX_UNKNOWNS {
        return Err(Error::TooLarge(format!(
            "{unknowns} unknowns are past the limit of {MAX_UNKNOWNS}"
        )));
    }
    Ok(unknowns)
}

/// Reads `tensor` as a matrix. A value that is not finite is an error.
async fn download(tensor: &Tensor, rows: usize, columns: usize) -> Result<DMatrix<f64>> {
    let values = tensor.to_vec_async().await?;
    if let Some(at) = values.iter().position(|value| !value.is_finite()) {
        let value = values[at];
        let row = at / columns;
        return Err(Error::Argument(format!(
            "cannot solve a system with {value} in row {row}"
        )));
    }
    let widened = values.into_iter().map(f64::from);
    Ok(DMatrix::from_row_iterator(rows, columns, widened))
}

/// Returns the right-hand sides of the balanced system, followed by the columns of the identity.
fn scaled_beside_identity(sides: &DMatrix<f64>, scales: &Scales) -> DMatrix<f64> {
    let unknowns = sides.nrows();
    let side_count = sides.ncols();
    DMatrix::from_fn(unknowns, side_count + unknowns, |i, j| {
        if j < side_count {
            sides[(i, j)] * scales.rows[i]
        } else {
            f64::from(j - side_count == i)
        }
    })
}

/// Returns the first `side_count` columns of `solved`, row-major and in the caller's units.
fn unscaled_solution(
    solved: &DMatrix<f64>,
    side_count: usize,
    scales: &Scales,
) -> Result<Vec<f32>> {
    let mut solution = Vec::with_capacity(solved.nrows() * side_count);
    for i in 0..solved.nrows() {
        for j in 0..side_count {
            solution.push((solved[(i, j)] * scales.columns[i]) as f32);
        }
    }
    if solution.iter().any(|value| !value.is_finite()) {
        return Err(Error::TooLarge(
            "the solution is too large for f32; scale the system".into(),
        ));
    }
    Ok(solution)
}

fn one_norm(matrix: &DMatrix<f64>) -> f64 {
    let column_sums = matrix.column_iter().map(|column| column.abs().sum());
    column_sums.fold(0.0, f64::max)
}

/// The factors by which the rows and the columns of a matrix were multiplied.
struct Scales {
    rows: DVector<f64>,
    columns: DVector<f64>,
}

/// Applies Ruiz's scaling, in powers of two, so that the units of rows and columns do not count as
/// ill-conditioning. It keeps a symmetric matrix symmetric.
fn balance(matrix: &mut DMatrix<f64>) -> Scales {
    let size = matrix.nrows();
    let mut scales = Scales {
        rows: DVector::repeat(size, 1.0),
        columns: DVector::repeat(size, 1.0),
    };
    for _ in 0..BALANCING_PASSES {
        let by_row = DVector::from_fn(size, |i, _| balancing_factor(matrix.row(i).amax()));
        let by_column = DVector::from_fn(size, |j, _| balancing_factor(matrix.column(j).amax()));
        matrix.component_mul_assign(&(&by_row * by_column.transpose()));
        scales.rows.component_mul_assign(&by_row);
        scales.columns.component_mul_assign(&by_column);
    }
    scales
}

/// Returns `1 / sqrt(largest)`, rounded down to a power of two. A row or column of zeros is left
/// alone.
fn balancing_factor(largest: f64) -> f64 {
    if largest > 0.0 {
        (-largest.log2() / 2.0).floor().exp2()
    } else {
        1.0
    }
}
