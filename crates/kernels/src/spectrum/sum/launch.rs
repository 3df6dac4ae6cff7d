//! From scaled lines and sorted points to what `spectrum/line_sum.wgsl` takes, and back.

use super::op::{BLOCK, LineSumOp, LineSumParams, THREADS};
use super::scaled::Scaled;
use crate::{Error, Gpu, Result, Tensor};
use wgsure_plan::Scalars;
use wgsure_runtime::internal::{execute, profile};

/// The partial sums of one slab of the grid.
const MAX_SLAB_SUMS: usize = 1 << 24;
const MAX_SLAB_POINTS: usize = 1 << 22;
/// A software device pays in full for a line that the kernel skips. Short slabs leave most such lines on the host.
const SOFTWARE_SLAB_POINTS: usize = 1 << 12;
/// The grid spans this many quanta at most, and lines lie up to as many again on each side.
const GRID_QUANTA: f64 = (1 << 29) as f64;
/// The tallest line is scaled to this, which leaves room above for a shared division, and below for faint wings.
const TALLEST: f64 = (1 << 30) as f64;
/// The square of this still fits in an f32.
const MAX_RATIO: f64 = 1e18;

/// How positions on one piece of the grid become a whole number of quanta and a fraction.
pub struct Axis {
    first: f64,
    quantum: f64,
    /// The least scale of any line.
    narrowest: f64,
    /// The most widths between any line and any point.
    farthest: f64,
}

impl Axis {
    /// Neither `lines` nor the sorted `points` may be empty.
    pub fn new(lines: &[Scaled], points: &[f64]) -> Result<Self> {
        let first = points[0];
        let last = points[points.len() - 1];
        let narrowest = lines
            .iter()
            .map(Scaled::scale)
            .fold(f64::INFINITY, f64::min);
        let farthest = lines
            .iter()
            .map(|line| line.farthest_widths(points))
            .fold(0.0, f64::max);
        let quantum = ((last - first).max(narrowest) / GRID_QUANTA)
            .log2()
            .ceil()
            .exp2();
        let fits = |line: &Scaled| line.height.is_finite() && line.width < MAX_RATIO * quantum;
        if farthest > MAX_RATIO || !lines.iter().all(fits) {
            return Err(Error::TooLarge(format!(
                "lines as narrow as {narrowest:e} are past what a grid from {first} to {last} can resolve; \
                 take the grid in shorter pieces, or leave out the extreme lines"
            )));
        }
        Ok(Self {
            first,
            quantum,
            narrowest,
            farthest,
        })
    }

    /// Whether an f32 fraction of a quantum places `line` well enough for every point that it reaches.
    pub fn resolves(&self, line: &Scaled, points: &[f64]) -> bool {
        line.scale() >= self.quantum / 2.0 || line.nearest_distance(points) >= self.quantum
    }

    fn position(&self, at: f64) -> [u32; 2] {
        let quanta = (at - self.first) / self.quantum;
        let whole = quanta.round().clamp(-GRID_QUANTA, 2.0 * GRID_QUANTA);
        [whole as i32 as u32, ((quanta - whole) as f32).to_bits()]
    }
}

/// Adds `lines` to `sums` at the sorted `points`.
pub async fn add_lines(
    gpu: &Gpu,
    lines: &[Scaled],
    is_voigt: bool,
    axis: &Axis,
    points: &[f64],
    sums: &mut [f64],
) -> Result<()> {
    let tallest = lines.iter().map(|line| line.height).fold(0.0, f64::max);
    let unit = (tallest / TALLEST).max(f64::MIN_POSITIVE);
    // Offsets of up to eight widths from an invocation's middle point keep their f32 error below 2e-6.
    let is_close = |count: usize| {
        points
            .chunks(count)
            .all(|run| run[run.len() - 1] - run[0] <= 8.0 * axis.narrowest)
    };
    let params: LineSumParams = profile(gpu).pinned.get().copied().unwrap_or_default();
    let most_points = params.most_points.unwrap_or(if is_voigt { 4 } else { 16 });
    let op = LineSumOp {
        points_per_invocation: [16, 8, 4]
            .into_iter()
            .find(|&count| count <= most_points && is_close(count))
            .unwrap_or(1),
        is_voigt,
        has_wing: lines.iter().any(|line| line.reach.len() < points.len()),
        shares_division: axis.farthest < MAX_RATIO.sqrt(),
    };
    let splits = lines.len().div_ceil(op.most_lines(profile(gpu)));
    let most_slab_points = if op.has_wing && gpu.info().is_software {
        SOFTWARE_SLAB_POINTS
    } else {
        MAX_SLAB_POINTS
    };
    let slab_points = (MAX_SLAB_SUMS / splits)
        .min(most_slab_points)
        .next_multiple_of(THREADS * 16);
    for start in (0..points.len()).step_by(slab_points) {
        let slab = start..points.len().min(start + slab_points);
        let mut words = Vec::new();
        let mut extras = Vec::new();
        for line in lines.iter().filter_map(|line| line.within(&slab)) {
            let [whole, fraction] = axis.position(line.centre);
            let inverse_width = (axis.quantum / line.width) as f32;
            let height = (line.height / unit) as f32;
            words.push([whole, fraction, inverse_width.to_bits(), height.to_bits()]);
            extras.push([
                line.reach.start as u32,
                line.reach.end as u32,
                (line.damping as f32).to_bits(),
            ]);
        }
        // Lines of no height fill the last block.
        let count = words.len().next_multiple_of(BLOCK);
        words.resize(count, [0; 4]);
        extras.resize(count, [0, 0, 100f32.to_bits()]);
        let positions: Vec<_> = points[slab.clone()]
            .iter()
            .map(|&point| axis.position(point))
            .collect();
        let positions = gpu.tensor(positions.as_flattened(), [slab.len(), 2])?;
        let words = gpu.tensor(words.as_flattened(), [count, 4])?;
        let extras = gpu.tensor(extras.as_flattened(), [count, 3])?;
        let inputs = [(&positions).into(), (&words).into(), (&extras).into()];
        let scaled: Tensor = execute(gpu, &op, inputs, &Scalars::new())?;
        for (sum, scaled) in sums[slab].iter_mut().zip(scaled.to_vec_async().await?) {
            *sum += f64::from(scaled) * unit;
        }
    }
    Ok(())
}
