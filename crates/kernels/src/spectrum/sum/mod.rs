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
use std::ops::Range;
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
    let kinds = Kinds::of(lines)?;
    let points = SortedPoints::new(points)?;
    let mut sums = vec![0.0; points.values.len()];
    add_to(gpu, lines, kinds, &points.values, &mut sums).await?;
    Ok(points.in_given_order(sums))
}

/// Adds `lines` to `sums` at the sorted `points`.
pub(super) async fn add_lines(
    gpu: &Gpu,
    lines: &[Line],
    points: &[f64],
    sums: &mut [f64],
) -> Result<()> {
    add_to(gpu, lines, Kinds::of(lines)?, points, sums).await
}

async fn add_to(
    gpu: &Gpu,
    lines: &[Line],
    kinds: Kinds,
    points: &[f64],
    sums: &mut [f64],
) -> Result<()> {
    if points.is_empty() {
        return Ok(());
    }
    for lines in lines.chunks(MAX_LINES) {
        let missed = if kinds.has_gaussian {
            MissedGaussians::add(lines, points, sums)
        } else {
            MissedGaussians::NONE
        };
        let part = Part::new(lines, kinds.formula(), missed, points);
        part.add_by_segments(gpu, points, sums).await?;
    }
    Ok(())
}

/// The profiles that a list of valid lines has.
#[derive(Clone, Copy, Default)]
struct Kinds {
    /// Whether some line has a Gaussian part.
    has_sigma: bool,
    /// Whether some line has nothing else.
    has_gaussian: bool,
}

impl Kinds {
    fn of(lines: &[Line]) -> Result<Self> {
        let of_chunks = map_in_parallel(&Vec::from_iter(lines.chunks(CHUNK)), |chunk| {
            chunk.iter().all(Line::is_valid).then(|| Self {
                has_sigma: chunk.iter().any(|line| line.sigma > 0.0),
                has_gaussian: chunk.iter().any(|line| line.half_width == 0.0),
            })
        });
        let mut kinds = Self::default();
        for of_chunk in of_chunks {
            let Some(of_chunk) = of_chunk else {
                let at = lines.iter().take_while(|line| line.is_valid()).count();
                return Err(Error::Argument(format!(
                    "line {at} needs finite values, a width above 0, and no negative one: {:?}",
                    lines[at]
                )));
            };
            kinds.has_sigma |= of_chunk.has_sigma;
            kinds.has_gaussian |= of_chunk.has_gaussian;
        }
        Ok(kinds)
    }

    /// Returns the cheapest formula that covers the lines.
    fn formula(self) -> Formula {
        if self.has_sigma {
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
    fn new(lines: &'a [Line], formula: Formula, missed: MissedGaussians, points: &[f64]) -> Self {
        let key = |line: &Line| {
            let is_summed =
                line.wing.is_none_or(|wing| wing.overlaps(points)) && !missed.contains(line);
            is_summed.then(|| Key {
                wing: line.wing.map_or(f64::INFINITY, |wing| wing.distance),
                sigma: line.sigma,
                offset: line.centre - points[0],
            })
        };
        Self {
            lines,
            order: order::sorted(lines, key),
            formula,
        }
    }

    /// Returns the lines of a block that reach any of the sorted `points`.
    fn scaled(&self, block: &[u32], points: &[f64]) -> impl Iterator<Item = ScaledLine> {
        gathered(self.lines, block).filter_map(|line| ScaledLine::new(&line, self.formula, points))
    }

    /// Halves the sorted `points` until one dispatch can take each segment, and adds to `sums`.
    async fn add_by_segments(&self, gpu: &Gpu, points: &[f64], sums: &mut [f64]) -> Result<()> {
        let mut pending = Vec::from_iter(ranges(points.len(), MAX_SEGMENT_POINTS));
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

/// Cuts the indices below `count` into ranges of at most `length`.
pub(super) fn ranges(count: usize, length: usize) -> impl Iterator<Item = Range<usize>> {
    let starts = (0..count).step_by(length);
    starts.map(move |start| start..count.min(start + length))
}

/// Counts the sorted `points` that lie below the middle of their span, but leaves at least one on
/// each side.
fn points_in_lower_half(points: &[f64]) -> usize {
    let last = points.len() - 1;
    let middle = points[0].midpoint(points[last]);
    let count = points.partition_point(|&point| point < middle);
    count.clamp(1, last)
}
