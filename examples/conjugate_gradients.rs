//! Solves Poisson's equation on a square by conjugate gradients. The matrix is never formed, and
//! all that comes back to the host is the residual, once in every ten iterations.

use wgsure::array::pad;
use wgsure::reduction::{max, sum};
use wgsure::{Gpu, Result, Tensor, s};

const SIDE: usize = 127;

/// Applies the five-point Laplacian, with zeros on the boundary.
fn laplacian(u: &Tensor) -> Result<Tensor> {
    let padded = pad(u, &[[1, 1], [1, 1]], 0.0)?;
    let vertical = padded.slice(s![..-2, 1..-1])? + padded.slice(s![2.., 1..-1])?;
    let horizontal = padded.slice(s![1..-1, ..-2])? + padded.slice(s![1..-1, 2..])?;
    (u * 4.0 - vertical - horizontal).eval()
}

fn main() -> Result<()> {
    let gpu = Gpu::new()?;
    let spacing = 1.0 / (SIDE + 1) as f32;
    let mut solution = gpu.zeros([SIDE, SIDE])?;
    let mut residual = gpu.full(spacing * spacing, [SIDE, SIDE])?;
    let mut direction = residual.copy()?;
    let mut error = sum(residual.square(), ..)?;
    let goal = 1e-10 * error.to_scalar()?;

    let mut iterations = 0;
    while iterations % 10 != 0 || error.to_scalar()? > goal {
        let bent = laplacian(&direction)?;
        let step = &error / sum(&direction * &bent, ..)?;
        solution = (solution + &step * &direction).eval()?;
        residual = (residual - step * bent).eval()?;
        let new_error = sum(residual.square(), ..)?;
        direction = (&residual + &new_error / error * direction).eval()?;
        error = new_error;
        iterations += 1;
    }

    // The series solution of this problem has the peak 0.07367.
    let peak: f32 = max(&solution, ..)?.to_scalar()?;
    println!("{iterations} iterations give a peak of {peak:.5}");
    assert!((peak - 0.07367).abs() < 1e-4);
    Ok(())
}
