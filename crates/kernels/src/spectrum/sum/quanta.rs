//! One f32 cannot place a narrow line on a wide grid, so the kernel takes a position as a whole
//! number of *quanta* and a fraction of one. A quantum is a power of two that is chosen for each
//! segment of the grid.

use super::scaled::ScaledLine;
use super::words::Position;
use crate::{Error, Result};

/// The grid spans this many quanta at most, and lines lie up to as many again on each side.
const GRID_QUANTA: f64 = (1 << 29) as f64;
/// The square of this still fits in an f32.
const MAX_RATIO: f64 = 1e18;

/// The way in which positions on one segment of the grid become quanta.
pub struct Quantisation {
    /// The segment's first point, from which quanta are counted.
    origin: f64,
    pub quantum: f64,
    /// The least [scale](ScaledLine::scale) of any line.
    pub narrowest: f64,
    /// The most widths between any line and any point.
    farthest: f64,
}

impl Quantisation {
    /// Chooses the quantum for `lines` at the sorted `points`. Neither may be empty.
    pub fn new(lines: &[ScaledLine], points: &[f64]) -> Result<Self> {
        let first = points[0];
        let last = points[points.len() - 1];
        let mut narrowest = f64::INFINITY;
        let mut farthest = 0f64;
        for line in lines {
            narrowest = narrowest.min(line.scale());
            farthest = farthest.max(line.farthest_widths(points));
        }
        let span = (last - first).max(narrowest);
        let quantum = (span / GRID_QUANTA).log2().ceil().exp2();
        let fits = |line: &ScaledLine| line.height.is_finite() && line.width < MAX_RATIO * quantum;
        if farthest > MAX_RATIO || !lines.iter().all(fits) {
            return Err(Error::TooLarge(format!(
                "lines as narrow as {narrowest:e} are past what a grid from {first} to {last} can resolve; \
                 take the grid in shorter pieces, or leave out the extreme lines"
            )));
        }
        Ok(Self {
            origin: first,
            quantum,
            narrowest,
            farthest,
        })
    }

    /// Returns whether an f32 fraction of a quantum places `line` well enough for every point that
    /// it reaches.
    pub fn resolves(&self, line: &ScaledLine, points: &[f64]) -> bool {
        line.scale() >= self.quantum / 2.0 || line.nearest_distance(points) >= self.quantum
    }

    /// Returns whether the fourth power of every distance, in widths, fits in an f32.
    pub fn fourth_powers_fit(&self) -> bool {
        self.farthest < MAX_RATIO.sqrt()
    }

    /// Returns `at` in quanta. Far outside the grid, the fraction takes what the whole part cannot.
    pub fn position(&self, at: f64) -> Position {
        let quanta = (at - self.origin) / self.quantum;
        let whole = quanta.round().clamp(-GRID_QUANTA, 2.0 * GRID_QUANTA);
        Position {
            whole: whole as i32,
            fraction: (quanta - whole) as f32,
        }
    }
}
