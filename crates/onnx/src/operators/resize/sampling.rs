//! Resamples one axis. The host works out each output's samples and their weights.

use super::{Change, Filter, Grid, Resize, Rounding};
use crate::Result;
use crate::data::{DataType, shape};
use crate::error::ensure;
use crate::ir::{Op, Term};
use wgsure::resize::Interpolation;

/// The tables of one axis have at most this many entries.
const MAX_TABLE: usize = 1 << 24;

impl Resize {
    /// Returns where an output lies in the input.
    pub(super) fn position(&self, change: &Change, output: usize) -> f64 {
        let Change {
            length,
            region: [start, end],
            ..
        } = *change;
        let output = output as f64;
        let size = change.size as f64;
        let centre = (output + 0.5) * size / length - 0.5;
        let fraction = output / (length - 1.0);
        match self.grid {
            Grid::PytorchHalfPixel | Grid::AlignCorners if change.outputs == 1 => 0.0,
            Grid::HalfPixel | Grid::PytorchHalfPixel => centre,
            Grid::HalfPixelSymmetric => {
                centre + size / 2.0 * (1.0 - change.outputs as f64 / length)
            }
            Grid::AlignCorners => output * (size - 1.0) / (length - 1.0),
            Grid::Asymmetric => output * size / length,
            Grid::Crop if change.outputs == 1 => (start + end) / 2.0 * (size - 1.0),
            Grid::Crop => (start + fraction * (end - start)) * (size - 1.0),
        }
    }

    fn nearest(&self, position: f64) -> f64 {
        match self.rounding {
            Rounding::HalfDown => (position - 0.5).ceil(),
            Rounding::HalfUp => (position + 0.5).floor(),
            Rounding::Down => position.floor(),
            Rounding::Up => position.ceil(),
        }
    }

    fn weight(&self, distance: f64) -> f64 {
        let a = self.cubic_a;
        match self.filter {
            Filter::Cubic if distance <= 1.0 => {
                ((a + 2.0) * distance - (a + 3.0)) * distance.powi(2) + 1.0
            }
            Filter::Cubic if distance < 2.0 => a * (distance - 1.0) * (distance - 2.0).powi(2),
            _ => (1.0 - distance).max(0.0),
        }
    }

    /// Returns the library's name for what happens to an axis, if it has a kernel for that.
    fn interpolation(&self, change: &Change) -> Option<Interpolation> {
        let is_plain = change.length == change.outputs as f64
            && change.outputs > 1
            && !self.excludes_outside
            && !self.smooths;
        let is_half_pixel = matches!(self.grid, Grid::HalfPixel | Grid::PytorchHalfPixel);
        match self.filter {
            _ if !is_plain => None,
            Filter::Nearest if self.grid == Grid::Asymmetric && self.rounding == Rounding::Down => {
                Some(Interpolation::Nearest)
            }
            Filter::Linear if is_half_pixel => Some(Interpolation::Linear),
            Filter::Linear if self.grid == Grid::AlignCorners => {
                Some(Interpolation::LinearAlignedCorners)
            }
            Filter::Cubic if is_half_pixel && self.cubic_a == -0.75 => Some(Interpolation::Cubic),
            _ => None,
        }
    }

    pub(super) fn resample<'a>(&self, input: Term<'a>, change: &Change) -> Result<Term<'a>> {
        let Change {
            axis,
            size,
            outputs,
            ..
        } = *change;
        let builder = input.builder;
        let shape = shape::replaced(input.shape(), axis, &[outputs]);
        let stretch = if self.smooths {
            (size as f64 / change.length).max(1.0)
        } else {
            1.0
        };
        let radius = match self.filter {
            Filter::Nearest => 1,
            Filter::Linear => stretch.ceil() as usize,
            Filter::Cubic => (2.0 * stretch).ceil() as usize,
        };
        ensure!(
            outputs.saturating_mul(radius) <= MAX_TABLE / 2,
            TooLarge,
            "an axis of {outputs} outputs is past the limit of {MAX_TABLE} weights"
        );
        if input.data_type() == DataType::F32
            && let Some(interpolation) = self.interpolation(change)
        {
            return builder.push(
                Op::Resize {
                    interpolation,
                    axis_count: input.rank() - axis,
                },
                &[input],
                DataType::F32,
                &shape,
            );
        }
        let positions = Vec::from_iter((0..outputs).map(|output| self.position(change, output)));
        let last = (size - 1) as f64;
        let take = |samples: Vec<f64>| {
            input.take(
                builder.integers(
                    samples
                        .iter()
                        .map(|sample| sample.clamp(0.0, last) as i64)
                        .collect(),
                )?,
                axis,
            )
        };
        if self.filter == Filter::Nearest {
            return take(
                positions
                    .iter()
                    .map(|&position| self.nearest(position))
                    .collect(),
            );
        }
        let sample =
            |position: f64, tap: usize| position.floor() + 1.0 + tap as f64 - radius as f64;
        let weight = |position: f64, tap: usize| {
            let sample = sample(position, tap);
            let is_excluded = self.excludes_outside && !(0.0..=last).contains(&sample);
            if is_excluded {
                0.0
            } else {
                self.weight((sample - position).abs() / stretch)
            }
        };
        let totals = Vec::from_iter(positions.iter().map(|&position| {
            (0..2 * radius)
                .map(|tap| weight(position, tap))
                .sum::<f64>()
        }));
        let mut sum = input.scalar(0.0)?;
        for tap in 0..2 * radius {
            let weights = positions
                .iter()
                .zip(&totals)
                .map(|(&position, total)| (weight(position, tap) / total) as f32);
            let weights = builder
                .floats(weights.collect())?
                .along(axis, input.rank())?;
            sum = sum.add(
                take(
                    positions
                        .iter()
                        .map(|&position| sample(position, tap))
                        .collect(),
                )?
                .mul(weights)?,
            )?;
        }
        Ok(sum)
    }
}
