//! The sum of many lines at many points, cut into parts that f32 and 32-bit positions can hold.
//!
//! The points are sorted, and the lines are put in [tiers] of like height. For each tier, the grid
//! is cut into segments whose positions fit in [quanta], and [dispatch] runs the kernel on each
//! segment.

mod dispatch;
mod op;
mod quanta;
mod scaled;
mod words;

pub use op::{LineSumOp, LineSumParams};

use super::{Line, tiers};
use crate::{Error, Gpu, Result};
use dispatch::Segment;
use op::MAX_SPLIT_LINES;
use quanta::Quantisation;
use scaled::{Formula, ScaledLine};
use wgsure_runtime::internal::block_on;

/// Longer lists are summed in parts, which the host adds in f64.
const MAX_LINES: usize = 256 * MAX_SPLIT_LINES;
/// A Gaussian up to this many times the spectrum's peak matters only within six widths, where f32
/// is good enough.
const MAX_GAUSSIAN_OVER_PEAK: f64 = 1e9;

/// Returns the sum of `lines` at each of `points`, which may be in any order and at any spacing.
///
/// Lorentz lines are summed to 1e-5 of the exact value at every point. With Doppler or Voigt lines
/// it is 1e-4, at every point above 1e-6 of the peak. The device needs no f64, and the same input
/// gives the same bits on every run.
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

/// Does [`line_sum`] as a future.
pub async fn line_sum_async(gpu: &Gpu, lines: &[Line], points: &[f64]) -> Result<Vec<f64>> {
    validate(lines, points)?;
    let mut order: Vec<usize> = (0..points.len()).collect();
    order.sort_by(|&i, &j| points[i].total_cmp(&points[j]));
    let sorted_points: Vec<f64> = order.iter().map(|&at| points[at]).collect();

    let mut sorted_sums = vec![0.0; points.len()];
    for tier in tiers::by_height(lines, MAX_LINES) {
        add_tier(gpu, &tier, &sorted_points, &mut sorted_sums).await?;
    }

    let mut sums = vec![0.0; points.len()];
    for (at, sum) in order.into_iter().zip(sorted_sums) {
        sums[at] = sum;
    }
    Ok(sums)
}

fn validate(lines: &[Line], points: &[f64]) -> Result<()> {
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
    Ok(())
}

/// Adds `lines`, which are of like height, to `sums` at the sorted `points`.
async fn add_tier(gpu: &Gpu, lines: &[Line], points: &[f64], sums: &mut [f64]) -> Result<()> {
    let formula = Formula::for_lines(lines);
    let scale = |line| ScaledLine::new(line, formula, points);
    let mut scaled = Vec::from_iter(lines.iter().filter_map(scale));
    for line in take_missed_gaussians(&mut scaled, points) {
        for at in line.reach.clone() {
            sums[at] += line.gaussian_at(points[at] - line.centre);
        }
    }
    add_by_segments(gpu, &scaled, formula, points, sums).await
}

/// A coarse grid can miss the core of every strong Gaussian, so that the whole spectrum lies in
/// tails that underflow in f32. This takes those lines out of `lines`, so that the host adds their
/// few terms in f64.
fn take_missed_gaussians(lines: &mut Vec<ScaledLine>, points: &[f64]) -> Vec<ScaledLine> {
    let mut peak = 0f64;
    for line in lines.iter().filter(|line| line.is_gaussian()) {
        peak = peak.max(line.gaussian_at(line.nearest_distance(points)));
    }
    let max_height = MAX_GAUSSIAN_OVER_PEAK * peak;
    lines
        .extract_if(.., |line| line.is_gaussian() && line.height > max_height)
        .collect()
}

/// Halves the span of the sorted `points` until each segment can place its lines, and adds those to
/// `sums`.
async fn add_by_segments(
    gpu: &Gpu,
    lines: &[ScaledLine],
    formula: Formula,
    points: &[f64],
    sums: &mut [f64],
) -> Result<()> {
    let whole_grid = 0..points.len();
    let mut pending = vec![whole_grid];
    while let Some(range) = pending.pop() {
        let lines = Vec::from_iter(lines.iter().filter_map(|line| line.within(&range)));
        if lines.is_empty() {
            continue;
        }
        let points = &points[range.clone()];
        let quantisation = Quantisation::new(&lines, points)?;
        if lines.iter().all(|line| quantisation.resolves(line, points)) {
            let segment = Segment {
                points,
                lines: &lines,
                formula,
                quantisation,
            };
            segment.add_to(gpu, &mut sums[range]).await?;
        } else {
            // One point resolves every line, so there are two or more here.
            let cut = range.start + points_in_lower_half(points);
            pending.push(range.start..cut);
            pending.push(cut..range.end);
        }
    }
    Ok(())
}

/// Counts the sorted `points` that lie below the middle of their span, but leaves at least one on
/// each side.
fn points_in_lower_half(points: &[f64]) -> usize {
    let last = points.len() - 1;
    let middle = points[0].midpoint(points[last]);
    let count = points.partition_point(|&point| point < middle);
    count.clamp(1, last)
}
