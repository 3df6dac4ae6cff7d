//! The sum of many lines at many points, cut into parts that f32 and 32-bit positions can hold.

mod launch;
mod op;
mod scaled;

pub use op::{LineSumOp, LineSumParams};

use super::{Line, tiers};
use crate::{Error, Gpu, Result};
use launch::Axis;
use op::MAX_SPLIT_LINES;
use scaled::Scaled;
use wgsure_runtime::internal::block_on;

/// Longer lists are summed in parts, which the host adds in f64.
const MAX_LINES: usize = 256 * MAX_SPLIT_LINES;
/// A Gaussian up to this many times the spectrum's peak matters only within six widths, where f32 is good enough.
const MAX_GAUSSIAN_OVER_PEAK: f64 = 1e9;

/// The sum of `lines` at each of `points`, which may be in any order and at any spacing.
///
/// Lorentz lines are summed to 1e-5 of the exact value at every point. With Doppler or Voigt lines
/// it is 1e-4, at every point above 1e-6 of the peak. The device needs no f64, and the same input gives
/// the same bits on every run.
///
/// ```
/// use wgsure::spectrum::{Line, line_sum};
///
/// let sums = line_sum(&wgsure::Gpu::new()?, &[Line::lorentz(2000.0, 0.001, 1e-40)], &[2000.0, 2000.001])?;
/// assert!((sums[0] * std::f64::consts::PI / 1e-37 - 1.0).abs() < 1e-5);
/// assert!((sums[1] / sums[0] - 0.5).abs() < 1e-5);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn line_sum(gpu: &Gpu, lines: &[Line], points: &[f64]) -> Result<Vec<f64>> {
    block_on(line_sum_async(gpu, lines, points))
}

/// [`line_sum`] as a future.
pub async fn line_sum_async(gpu: &Gpu, lines: &[Line], points: &[f64]) -> Result<Vec<f64>> {
    if let Some(at) = lines.iter().position(|line| !line.is_valid()) {
        return Err(Error::Argument(format!(
            "line {at} needs finite values, a width above 0, and no negative one: {:?}",
            lines[at]
        )));
    }
    if let Some(at) = points.iter().position(|point| !point.is_finite()) {
        return Err(Error::Argument(format!(
            "point {at} of the grid is {}",
            points[at]
        )));
    }
    let mut order: Vec<usize> = (0..points.len()).collect();
    order.sort_by(|&a, &b| points[a].total_cmp(&points[b]));
    let sorted: Vec<f64> = order.iter().map(|&at| points[at]).collect();
    let mut sorted_sums = vec![0.0; points.len()];
    for lines in tiers::by_height(lines, MAX_LINES) {
        let is_voigt = lines.iter().any(|line| line.sigma > 0.0);
        let mut lines: Vec<Scaled> = lines
            .iter()
            .filter_map(|line| Scaled::new(line, is_voigt, &sorted))
            .collect();
        add_gaussian_tails(&mut lines, &sorted, &mut sorted_sums);
        add_in_pieces(gpu, &lines, is_voigt, &sorted, &mut sorted_sums).await?;
    }
    let mut sums = vec![0.0; points.len()];
    for (at, sum) in order.into_iter().zip(sorted_sums) {
        sums[at] = sum;
    }
    Ok(sums)
}

/// A coarse grid can miss the core of every strong Gaussian, so that the whole spectrum lies in tails
/// that underflow in f32. This takes those lines out of `lines`, and adds their few terms in f64.
fn add_gaussian_tails(lines: &mut Vec<Scaled>, points: &[f64], sums: &mut [f64]) {
    let gaussians = lines.iter().filter(|line| line.is_gaussian());
    let peak = gaussians
        .map(|line| line.gaussian_at(line.nearest_distance(points)))
        .fold(0.0, f64::max);
    for line in lines.extract_if(.., |line| {
        line.is_gaussian() && line.height > MAX_GAUSSIAN_OVER_PEAK * peak
    }) {
        for at in line.reach.clone() {
            sums[at] += line.gaussian_at(points[at] - line.centre);
        }
    }
}

/// Halves the span of the sorted `points` until each piece can place its lines.
async fn add_in_pieces(
    gpu: &Gpu,
    lines: &[Scaled],
    is_voigt: bool,
    points: &[f64],
    sums: &mut [f64],
) -> Result<()> {
    let mut pending = Vec::new();
    pending.push(0..points.len());
    while let Some(piece) = pending.pop() {
        let lines: Vec<Scaled> = lines
            .iter()
            .filter_map(|line| line.within(&piece))
            .collect();
        if lines.is_empty() {
            continue;
        }
        let points = &points[piece.clone()];
        let axis = Axis::new(&lines, points)?;
        if lines.iter().all(|line| axis.resolves(line, points)) {
            launch::add_lines(gpu, &lines, is_voigt, &axis, points, &mut sums[piece]).await?;
            continue;
        }
        // One point resolves every line, so there are two or more here.
        let middle = points[0].midpoint(points[points.len() - 1]);
        let cut = piece.start
            + points
                .partition_point(|&point| point < middle)
                .clamp(1, points.len() - 1);
        pending.extend([piece.start..cut, cut..piece.end]);
    }
    Ok(())
}
