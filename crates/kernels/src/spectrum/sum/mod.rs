//! The sum of many lines at many points, in time that grows with the lines plus the points.
//!
//! The [points] are sorted, and the lines are put in [order]. The grid is cut into
//! [segments](segment) whose positions fit in [quanta]. For each, the [bounds] of the lines decide
//! which [tasks] the device runs.

pub(super) mod bounds;
pub(super) mod forest;
mod gaussians;
pub(super) mod op;
pub(super) mod order;
pub(super) mod points;
pub(super) mod quanta;
pub(super) mod scaled;
pub(super) mod segment;
pub(super) mod tasks;
pub(super) mod words;

pub use op::{LineSumOp, LineSumParams};

use super::Line;
use crate::ranges::runs_of;
use crate::{Error, Gpu, Result};
use bounds::Bounds;
use forest::{Forest, Tree};
use gaussians::MissedGaussians;
use op::{BLOCK, MAX_RUN};
use order::{CHUNK, Key, gathered};
use points::SortedPoints;
use quanta::{Extremes, Quantisation};
use scaled::{Formula, ScaledLine};
use segment::{Positions, Tables};
use std::sync::atomic::{AtomicBool, Ordering};
use tasks::Tasks;
use wgsure_runtime::internal::{block_on, map_in_parallel};
use words::upload_blocks;

/// Longer lists are summed in parts, which the host adds in f64. Two runs can add a task for each
/// block of this many lines.
pub(super) const MAX_LINES: usize = MAX_RUN * MAX_RUN * BLOCK;
/// Longer grids go in segments, which leaves room in one dispatch for the tasks of any usual list.
pub(super) const MAX_SEGMENT_POINTS: usize = 1 << 21;

/// Returns the sum of `lines` at each of `points`, which may be in any order and at any spacing.
///
/// Lorentz lines are summed to 1e-5 of the exact value at every point. With Doppler or Voigt lines
/// it is 1e-4, at every point above 1e-6 of the peak. The device needs no f64, and the same input
/// gives the same bits on every run.
///
/// The time grows with the lines plus the points: each line is summed directly only near its centre
/// and its cut-offs, and its wings on coarser grids.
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
    let points = SortedPoints::new(points)?;
    let mut sums = vec![0.0; points.values.len()];
    add_lines(gpu, lines, &points.values, &mut sums).await?;
    Ok(points.in_given_order(sums))
}

/// Adds `lines` to `sums` at the sorted `points`.
pub(super) async fn add_lines(
    gpu: &Gpu,
    lines: &[Line],
    points: &[f64],
    sums: &mut [f64],
) -> Result<()> {
    if points.is_empty() {
        return require_valid(lines);
    }
    for run in lines.chunks(MAX_LINES) {
        // One pass over the lines sorts them and finds their kinds, since a pass takes longer than
        // the device's whole sum. Only a list with Gaussians needs another.
        let (mut part, kinds) = Part::new(run, MissedGaussians::NONE, points);
        if kinds.has_invalid.into_inner() {
            require_valid(lines)?;
        }
        if kinds.has_gaussian.into_inner() {
            (part, _) = Part::new(run, MissedGaussians::add(run, points, sums), points);
        }
        part.add_by_segments(gpu, points, sums).await?;
    }
    Ok(())
}

fn require_valid(lines: &[Line]) -> Result<()> {
    match lines.iter().position(|line| !line.is_valid()) {
        Some(at) => Err(Error::Argument(format!(
            "line {at} needs finite values, a width above 0, and no negative one: {:?}",
            lines[at]
        ))),
        None => Ok(()),
    }
}

/// The kinds of line that a list has, as several threads find them.
#[derive(Default)]
struct Kinds {
    has_invalid: AtomicBool,
    /// Whether some line has a Gaussian part.
    has_sigma: AtomicBool,
    /// Whether some line has nothing else.
    has_gaussian: AtomicBool,
}

impl Kinds {
    /// Notes the kind of `line`, and returns whether it is valid.
    fn note(&self, line: &Line) -> bool {
        let raise_if = |flag: &AtomicBool, holds: bool| {
            // A store for each line would send the flag's cache line from core to core.
            if holds && !flag.load(Ordering::Relaxed) {
                flag.store(true, Ordering::Relaxed);
            }
        };
        let is_valid = line.is_valid();
        raise_if(&self.has_invalid, !is_valid);
        raise_if(&self.has_sigma, line.sigma > 0.0);
        raise_if(&self.has_gaussian, line.half_width == 0.0);
        is_valid
    }

    /// Returns the cheapest formula that covers the lines.
    fn formula(&self) -> Formula {
        if self.has_sigma.load(Ordering::Relaxed) {
            Formula::Voigt
        } else {
            Formula::Lorentz
        }
    }
}

/// Lines that one dispatch can take, in the order in which it does.
struct Part<'a> {
    lines: &'a [Line],
    order: Vec<u32>,
    formula: Formula,
}

impl<'a> Part<'a> {
    fn new(lines: &'a [Line], missed: MissedGaussians, points: &[f64]) -> (Self, Kinds) {
        let kinds = Kinds::default();
        let key = |line: &Line| {
            let is_summed = kinds.note(line)
                && line.wing.is_none_or(|wing| wing.overlaps(points))
                && !missed.contains(line);
            is_summed.then(|| Key {
                wing: line.wing.map_or(f64::INFINITY, |wing| wing.distance),
                sigma: line.sigma,
                offset: line.centre - points[0],
            })
        };
        let order = order::sorted(lines, key);
        let formula = kinds.formula();
        (
            Self {
                lines,
                order,
                formula,
            },
            kinds,
        )
    }

    /// Returns the lines of a block that reach any of the sorted `points`.
    fn scaled(&self, block: &[u32], points: &[f64]) -> impl Iterator<Item = ScaledLine> {
        gathered(self.lines, block).filter_map(|line| ScaledLine::new(&line, self.formula, points))
    }

    /// Halves the sorted `points` until one dispatch can take each segment, and adds to `sums`.
    async fn add_by_segments(&self, gpu: &Gpu, points: &[f64], sums: &mut [f64]) -> Result<()> {
        let mut pending = Vec::from_iter(runs_of(0..points.len(), MAX_SEGMENT_POINTS));
        while let Some(range) = pending.pop() {
            let points = &points[range.clone()];
            if let Some(lower) = self
                .add_segment(gpu, points, &mut sums[range.clone()])
                .await?
            {
                pending.push(range.start..range.start + lower);
                pending.push(range.start + lower..range.end);
            }
        }
        Ok(())
    }

    /// Adds the lines to `sums`, or says after how many of the `points` the segment must be cut.
    async fn add_segment(
        &self,
        gpu: &Gpu,
        points: &[f64],
        sums: &mut [f64],
    ) -> Result<Option<usize>> {
        let (forest, extremes) = self.survey(points);
        if extremes.tallest == 0.0 {
            return Ok(None);
        }
        let quantisation = Quantisation::for_lines(extremes, points)?;
        let mut lines = self
            .order
            .chunks(BLOCK)
            .flat_map(|block| self.scaled(block, points));
        let is_resolved = quantisation.resolves_scale(extremes.narrowest)
            || lines.all(|line| quantisation.resolves(&line, points));
        if !is_resolved {
            // One point resolves every line, so there are two or more here.
            return Ok(Some(points_in_lower_half(points)));
        }
        let Some(tasks) = Tasks::new(&forest, points) else {
            return Ok(Some(points.len() / 2));
        };
        let lines = upload_blocks(gpu, self.lines, &self.order, |line| {
            // A line of zeros reaches no point.
            ScaledLine::new(line, self.formula, points)
                .map_or([0; 8], |line| line.words(quantisation))
        })?;
        let positions = Positions::upload(gpu, points, quantisation)?;
        positions
            .add_lines(&lines, self.formula, &Tables::upload(gpu, &tasks)?, sums)
            .await?;
        Ok(None)
    }

    /// Returns the bounds and the extremes of the lines that reach any of the sorted `points`.
    fn survey(&self, points: &[f64]) -> (Forest, Extremes) {
        let of_chunks = map_in_parallel(&Vec::from_iter(self.order.chunks(CHUNK)), |chunk| {
            let mut extremes = Extremes::EMPTY;
            let tree = Tree::new(chunk.chunks(BLOCK).map(|block| {
                let mut bounds = Bounds::EMPTY;
                for line in self.scaled(block, points) {
                    bounds = bounds.and(&line.bounds());
                    extremes = extremes.and(Extremes::of(&line, points));
                }
                bounds
            }));
            (tree, extremes)
        });
        let (trees, extremes): (_, Vec<_>) = of_chunks.into_iter().unzip();
        (
            Forest { trees },
            extremes.into_iter().fold(Extremes::EMPTY, Extremes::and),
        )
    }
}

/// Counts the sorted `points` that lie below the middle of their span, but leaves at least one on
/// each side.
fn points_in_lower_half(points: &[f64]) -> usize {
    let last = points.len() - 1;
    let middle = points[0].midpoint(points[last]);
    let count = points.partition_point(|&point| point < middle);
    count.clamp(1, last)
}
