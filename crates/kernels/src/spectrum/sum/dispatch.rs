//! Runs `spectrum/line_sum.wgsl` on one segment of the grid. A long segment goes in *slabs*: runs
//! of points whose partial sums fit in memory, and which are each uploaded, summed and read back.

use super::op::{BLOCK, LineSumOp, LineSumParams, THREADS};
use super::quanta::Quantisation;
use super::scaled::{Formula, ScaledLine};
use super::words::{Extra, KernelLine};
use crate::{Gpu, Result, Tensor};
use std::ops::Range;
use wgsure_plan::Scalars;
use wgsure_runtime::internal::{execute, profile};

/// The most partial sums that one slab may have.
const MAX_SLAB_SUMS: usize = 1 << 24;
const MAX_SLAB_POINTS: usize = 1 << 22;
/// A software device pays in full for a line that the kernel skips. Short slabs leave most such
/// lines on the host.
const SOFTWARE_SLAB_POINTS: usize = 1 << 12;
/// The tallest line is scaled to this, which leaves room above for a shared division, and below for
/// faint wings.
const TALLEST: f64 = (1 << 30) as f64;
const MAX_POINTS_PER_INVOCATION: usize = 16;
const MAX_VOIGT_POINTS_PER_INVOCATION: usize = 4;
/// Offsets of up to this many widths from an invocation's middle point keep their f32 error below
/// 2e-6.
const MAX_WIDTHS_PER_INVOCATION: f64 = 8.0;

/// A run of the sorted points, with the lines that reach it. One quantum places all of those lines.
pub struct Segment<'a> {
    pub points: &'a [f64],
    pub lines: &'a [ScaledLine],
    pub formula: Formula,
    pub quantisation: Quantisation,
}

/// The lines of one slab, on the device.
struct UploadedLines {
    lines: Tensor<u32>,
    extras: Tensor<u32>,
}

impl Segment<'_> {
    /// Adds the lines to `sums`, which has an element for each point.
    pub async fn add_to(&self, gpu: &Gpu, sums: &mut [f64]) -> Result<()> {
        let op = self.op(gpu);
        let unit = self.unit_of_height();
        let slab_points = self.slab_points(gpu, &op);
        for start in (0..self.points.len()).step_by(slab_points) {
            let slab = start..self.points.len().min(start + slab_points);
            let positions = self.upload_points(gpu, &slab)?;
            let UploadedLines { lines, extras } = self.upload_lines(gpu, &slab, unit)?;
            let inputs = [(&positions).into(), (&lines).into(), (&extras).into()];
            let output: Tensor = execute(gpu, &op, inputs, &Scalars::new())?;
            for (sum, units) in sums[slab].iter_mut().zip(output.to_vec_async().await?) {
                *sum += f64::from(units) * unit;
            }
        }
        Ok(())
    }

    fn op(&self, gpu: &Gpu) -> LineSumOp {
        let is_cut_off = |line: &ScaledLine| line.reach.len() < self.points.len();
        LineSumOp {
            points_per_invocation: self.points_per_invocation(gpu),
            is_voigt: self.formula == Formula::Voigt,
            has_wing: self.lines.iter().any(is_cut_off),
            shares_division: self.quantisation.fourth_powers_fit(),
        }
    }

    /// Returns the most neighbouring points that one invocation can take accurately.
    fn points_per_invocation(&self, gpu: &Gpu) -> usize {
        let params: LineSumParams = profile(gpu).pinned.get().copied().unwrap_or_default();
        let most_points = params.most_points.unwrap_or(match self.formula {
            Formula::Lorentz => MAX_POINTS_PER_INVOCATION,
            Formula::Voigt => MAX_VOIGT_POINTS_PER_INVOCATION,
        });
        let max_span = MAX_WIDTHS_PER_INVOCATION * self.quantisation.narrowest;
        let is_short = |run: &[f64]| run[run.len() - 1] - run[0] <= max_span;
        for count in [MAX_POINTS_PER_INVOCATION, 8, 4] {
            if count <= most_points && self.points.chunks(count).all(is_short) {
                return count;
            }
        }
        1
    }

    /// Returns the height that the kernel takes as 1.
    fn unit_of_height(&self) -> f64 {
        let heights = self.lines.iter().map(|line| line.height);
        let tallest = heights.fold(0.0, f64::max);
        (tallest / TALLEST).max(f64::MIN_POSITIVE)
    }

    /// Returns the number of points in a slab, which fills whole workgroups.
    fn slab_points(&self, gpu: &Gpu, op: &LineSumOp) -> usize {
        let splits = self.lines.len().div_ceil(op.most_lines(profile(gpu)));
        let most_points = if op.has_wing && gpu.info().is_software {
            SOFTWARE_SLAB_POINTS
        } else {
            MAX_SLAB_POINTS
        };
        let points = (MAX_SLAB_SUMS / splits).min(most_points);
        points.next_multiple_of(THREADS * MAX_POINTS_PER_INVOCATION)
    }

    fn upload_points(&self, gpu: &Gpu, slab: &Range<usize>) -> Result<Tensor<u32>> {
        let points = self.points[slab.clone()].iter();
        let positions =
            Vec::from_iter(points.map(|&point| self.quantisation.position(point).words()));
        upload(gpu, &positions)
    }

    /// Uploads the lines that reach `slab`, with their heights in multiples of `unit`.
    fn upload_lines(&self, gpu: &Gpu, slab: &Range<usize>, unit: f64) -> Result<UploadedLines> {
        let mut lines = Vec::new();
        let mut extras = Vec::new();
        for line in self.lines.iter().filter_map(|line| line.within(slab)) {
            let kernel_line = KernelLine {
                centre: self.quantisation.position(line.centre),
                inverse_width: (self.quantisation.quantum / line.width) as f32,
                height: (line.height / unit) as f32,
            };
            let extra = Extra {
                first: line.reach.start as u32,
                end: line.reach.end as u32,
                damping: line.damping as f32,
            };
            lines.push(kernel_line.words());
            extras.push(extra.words());
        }
        let count = lines.len().next_multiple_of(BLOCK);
        lines.resize(count, KernelLine::PADDING.words());
        extras.resize(count, Extra::PADDING.words());
        Ok(UploadedLines {
            lines: upload(gpu, &lines)?,
            extras: upload(gpu, &extras)?,
        })
    }
}

/// Uploads structs as a matrix with the words of one in each row.
fn upload<const WORDS: usize>(gpu: &Gpu, structs: &[[u32; WORDS]]) -> Result<Tensor<u32>> {
    gpu.tensor(structs.as_flattened(), [structs.len(), WORDS])
}
