//! The shapes that are timed by the wall clock, from data on the host to a result on the host.

use crate::bench::Stopwatch;
use crate::bench::data::draw_in_parallel;
use crate::reference::{Expected, ROUNDOFF, dot_terms};
use anyhow::{Result, ensure};
use wgsure::internal::map_in_parallel;
use wgsure::linalg;

/// The matrix is random, plus a heavy antidiagonal. So it is well conditioned at any size, and
/// still needs pivoting.
pub fn solve(watch: &mut Stopwatch, unknowns: usize) -> Result<f64> {
    let mut a = watch.values(unknowns * unknowns)?;
    for row in 0..unknowns {
        a[row * unknowns + unknowns - 1 - row] += 2.0 * (unknowns as f32).sqrt();
    }
    let b = watch.values(unknowns)?;
    let gpu = watch.gpu.clone();
    let timed = watch.time_on_host(|| {
        let a = gpu.tensor(&a, [unknowns, unknowns])?;
        linalg::solve(&a, &gpu.tensor(&b, [unknowns])?)?.to_vec()
    })?;
    // The residual may be a few times that of the exact solution, rounded to f32.
    watch.check(&b, |row| {
        let terms = || dot_terms(&a[row * unknowns..], &timed.result);
        let size: f64 = terms().map(f64::abs).sum();
        Expected::within(terms().sum(), 4.0 * ROUNDOFF * size)
    })?;
    Ok(timed.microseconds)
}

/// The response is the first column, plus noise.
pub fn lstsq(watch: &mut Stopwatch, rows: usize, columns: usize) -> Result<f64> {
    let draw = |rng: &mut fastrand::Rng| 2.0 * rng.f64() - 1.0;
    let x = draw_in_parallel(rows * columns, &mut watch.rng, draw)?;
    let y = Vec::from_iter(x.chunks(columns).map(|row| row[0] + draw(&mut watch.rng)));
    let gpu = watch.gpu.clone();
    let timed = watch.time_on_host(|| linalg::lstsq(&gpu, &x, [rows, columns], &y))?;
    // At the solution no column correlates with the residual. Sums in f32 would leave about 1e-8.
    let slopes = mean_slopes(&x, &y, &timed.result.coefficients);
    watch.check(&slopes, |_| Expected::within(0.0, 1e-12))?;
    Ok(timed.microseconds)
}

/// Returns `Xᵀ(y - X coefficients)`, over the number of rows.
fn mean_slopes(x: &[f64], y: &[f64], coefficients: &[f64]) -> Vec<f64> {
    const BLOCK_ROWS: usize = 4_096;
    let columns = coefficients.len();
    let blocks = Vec::from_iter(x.chunks(BLOCK_ROWS * columns).zip(y.chunks(BLOCK_ROWS)));
    let sums_of_blocks = map_in_parallel(&blocks, |&(x, y)| {
        let mut sums = vec![0.0; columns];
        for (row, response) in x.chunks(columns).zip(y) {
            let fitted: f64 = row.iter().zip(coefficients).map(|(x, c)| x * c).sum();
            for (sum, value) in sums.iter_mut().zip(row) {
                *sum += value * (response - fitted);
            }
        }
        sums
    });
    let total = |column: usize| sums_of_blocks.iter().map(|sums| sums[column]).sum::<f64>();
    Vec::from_iter((0..columns).map(|column| total(column) / y.len() as f64))
}

pub fn round_trip(watch: &mut Stopwatch, elements: usize) -> Result<f64> {
    let values = watch.values(elements)?;
    let gpu = watch.gpu.clone();
    let timed = watch.time_on_host(|| gpu.tensor(&values, [elements])?.to_vec())?;
    ensure!(timed.result == values, "the values came back changed");
    Ok(timed.microseconds)
}
