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

/// The extremes of some lines, which decide whether a quantum can place them.
#[derive(Clone, Copy)]
pub struct Extremes {
    /// The least [scale](ScaledLine::scale) of any line.
    pub narrowest: f64,
    /// The greatest width of any line.
    pub widest: f64,
    /// The most widths between any line and any point.
    pub farthest: f64,
    pub tallest: f64,
}

impl Extremes {
    /// The extremes of no line.
    pub const EMPTY: Self = Self {
        narrowest: f64::INFINITY,
        widest: 0.0,
        farthest: 0.0,
        tallest: 0.0,
    };

    pub fn of(line: &ScaledLine, points: &[f64]) -> Self {
        Self {
            narrowest: line.scale(),
            widest: line.width,
            farthest: line.farthest_widths(points),
            tallest: line.height,
        }
    }

    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self {
            narrowest: self.narrowest.min(other.narrowest),
            widest: self.widest.max(other.widest),
            farthest: self.farthest.max(other.farthest),
            tallest: self.tallest.max(other.tallest),
        }
    }
}

/// The way in which positions on one segment of the grid become quanta.
#[derive(Clone, Copy)]
pub struct Quantisation {
    /// The segment's first point, from which quanta are counted.
    origin: f64,
    pub quantum: f64,
}

impl Quantisation {
    /// Chooses the quantum for the sorted `points`, as if they spanned at least `least_span`.
    pub fn new(points: &[f64], least_span: f64) -> Self {
        let span = (points[points.len() - 1] - points[0]).max(least_span);
        Self {
            origin: points[0],
            quantum: (span / GRID_QUANTA).log2().ceil().exp2(),
        }
    }

    /// Chooses the quantum for lines with these extremes at the sorted `points`.
    pub fn for_lines(lines: Extremes, points: &[f64]) -> Result<Self> {
        let quantisation = Self::new(points, lines.narrowest);
        if !quantisation.holds(lines) {
            return Err(Error::TooLarge(format!(
                "lines as narrow as {:e} are past what a grid from {} to {} can resolve; \
                 take the grid in shorter pieces, or leave out the extreme lines",
                lines.narrowest,
                points[0],
                points[points.len() - 1]
            )));
        }
        Ok(quantisation)
    }

    /// Returns whether the widths and distances of such lines fit in an f32.
    pub fn holds(self, lines: Extremes) -> bool {
        lines.farthest <= MAX_RATIO
            && lines.widest < MAX_RATIO * self.quantum
            && lines.tallest.is_finite()
    }

    /// Returns whether an f32 fraction of a quantum places a line of this scale well enough,
    /// wherever the points lie.
    pub fn resolves_scale(self, scale: f64) -> bool {
        scale >= self.quantum / 2.0
    }

    /// Returns whether it places `line` well enough for every point that the line reaches.
    pub fn resolves(self, line: &ScaledLine, points: &[f64]) -> bool {
        self.resolves_scale(line.scale()) || line.nearest_distance(points) >= self.quantum
    }

    /// Returns `at` in quanta. Far outside the grid, the fraction takes what the whole part cannot.
    pub fn position(self, at: f64) -> Position {
        let quanta = (at - self.origin) / self.quantum;
        // Within the clamp, the cast of a number that is not negative rounds down.
        let shifted = (quanta + (GRID_QUANTA + 0.5)).clamp(0.0, 3.0 * GRID_QUANTA);
        let whole = shifted as i32 - GRID_QUANTA as i32;
        Position {
            whole,
            fraction: (quanta - f64::from(whole)) as f32,
        }
    }
}
