//! A line in the form that the kernel sums.

use crate::spectrum::Line;
use std::f64::consts::{PI, SQRT_2};
use std::ops::Range;

/// This many widths out, a Gaussian is 0 even in f64.
const GAUSSIAN_REACH: f64 = 28.0;

/// `height * shape((point - centre) / width, damping)`, on a range of sorted points that is not empty.
pub struct Scaled {
    pub centre: f64,
    pub width: f64,
    pub height: f64,
    pub damping: f64,
    pub reach: Range<usize>,
}

/// Those of the sorted `points` that lie within `distance` of `position`.
fn around(points: &[f64], position: f64, distance: f64) -> Range<usize> {
    let start = points.partition_point(|point| position - point > distance);
    let end = points.partition_point(|point| point - position <= distance);
    start..end
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.max(b.start)..a.end.min(b.end)
}

impl Scaled {
    /// `None` if the line adds nothing at any of the sorted `points`.
    pub fn new(line: &Line, is_voigt: bool, points: &[f64]) -> Option<Self> {
        // A Gaussian this narrow changes a Lorentz line by 1e-8.
        let width = if is_voigt {
            line.sigma.max(1e-4 * line.half_width) * SQRT_2
        } else {
            line.half_width
        };
        let area = if is_voigt { PI.sqrt() } else { PI };
        let height = line.strength / (width * area);
        let mut reach = line.wing.map_or(0..points.len(), |(position, wing)| {
            around(points, position, wing)
        });
        if line.half_width == 0.0 {
            reach = overlap(&reach, &around(points, line.centre, GAUSSIAN_REACH * width));
        }
        let counts = height > 0.0 && !reach.is_empty();
        counts.then_some(Self {
            centre: line.centre,
            width,
            height,
            damping: line.half_width / width,
            reach,
        })
    }

    /// The same line on a `piece` of the points, counted from its start. `None` if it reaches none of them.
    pub fn within(&self, piece: &Range<usize>) -> Option<Self> {
        let reach = overlap(&self.reach, piece);
        (!reach.is_empty()).then(|| Self {
            reach: reach.start - piece.start..reach.end - piece.start,
            ..*self
        })
    }

    /// The distance over which the line changes.
    pub fn scale(&self) -> f64 {
        self.width * self.damping.max(1.0)
    }

    pub fn is_gaussian(&self) -> bool {
        self.damping == 0.0
    }

    pub fn gaussian_at(&self, distance: f64) -> f64 {
        self.height * (-(distance / self.width).powi(2)).exp()
    }

    /// The distance from the centre to the nearest point that the line reaches.
    pub fn nearest_distance(&self, points: &[f64]) -> f64 {
        let reached = &points[self.reach.clone()];
        let after = reached.partition_point(|&point| point < self.centre);
        let neighbours = &reached[after.saturating_sub(1)..reached.len().min(after + 1)];
        neighbours
            .iter()
            .map(|point| (point - self.centre).abs())
            .fold(f64::INFINITY, f64::min)
    }

    /// How many widths lie between the centre and the farthest of the sorted `points`.
    pub fn farthest_widths(&self, points: &[f64]) -> f64 {
        (self.centre - points[0])
            .abs()
            .max((self.centre - points[points.len() - 1]).abs())
            / self.width
    }
}
