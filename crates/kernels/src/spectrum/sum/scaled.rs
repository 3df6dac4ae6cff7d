//! A line in the form that the kernel sums.

use crate::spectrum::Line;
use std::f64::consts::{PI, SQRT_2};
use std::ops::Range;

/// This many widths out, a Gaussian is 0 even in f64.
const GAUSSIAN_REACH: f64 = 28.0;
/// The least standard deviation of a Voigt line, over its half width. A Gaussian this narrow
/// changes a Lorentz line by 1e-8.
const LEAST_RELATIVE_SIGMA: f64 = 1e-4;

/// The formula by which the kernel evaluates all the lines of one dispatch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Formula {
    Lorentz,
    /// The Voigt function, which covers Lorentz and Doppler lines too.
    Voigt,
}

impl Formula {
    /// Returns the cheapest formula that covers `lines`.
    pub fn for_lines(lines: &[Line]) -> Self {
        if lines.iter().any(|line| line.sigma > 0.0) {
            Self::Voigt
        } else {
            Self::Lorentz
        }
    }

    /// Returns the distance that the formula takes as 1 for `line`.
    fn width(self, line: &Line) -> f64 {
        match self {
            Self::Lorentz => line.half_width,
            Self::Voigt => line.sigma.max(LEAST_RELATIVE_SIGMA * line.half_width) * SQRT_2,
        }
    }

    /// Returns the area under the formula at a width and a height of 1.
    fn area(self) -> f64 {
        match self {
            Self::Lorentz => PI,
            Self::Voigt => PI.sqrt(),
        }
    }
}

/// The function `height * formula((point - centre) / width, damping)`.
pub struct ScaledLine {
    pub centre: f64,
    pub width: f64,
    pub height: f64,
    /// The Lorentz half width, in widths.
    pub damping: f64,
    /// The indices of the sorted points that the line adds to. There is at least one.
    pub reach: Range<usize>,
}

/// Returns the indices of the sorted `points` that lie within `distance` of `position`.
fn around(points: &[f64], position: f64, distance: f64) -> Range<usize> {
    let start = points.partition_point(|point| position - point > distance);
    let end = points.partition_point(|point| point - position <= distance);
    start..end
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.max(b.start)..a.end.min(b.end)
}

impl ScaledLine {
    /// Returns `None` if the line adds nothing at any of the sorted `points`.
    pub fn new(line: &Line, formula: Formula, points: &[f64]) -> Option<Self> {
        let width = formula.width(line);
        let height = line.strength / (width * formula.area());
        let mut reach = match line.wing {
            Some(wing) => around(points, wing.position, wing.distance),
            None => 0..points.len(),
        };
        if line.half_width == 0.0 {
            reach = overlap(&reach, &around(points, line.centre, GAUSSIAN_REACH * width));
        }
        let adds_something = height > 0.0 && !reach.is_empty();
        if !adds_something {
            return None;
        }
        Some(Self {
            centre: line.centre,
            width,
            height,
            damping: line.half_width / width,
            reach,
        })
    }

    /// Returns the same line on a `part` of the points, which it counts from the start of that
    /// part. It is `None` if the line reaches none of them.
    pub fn within(&self, part: &Range<usize>) -> Option<Self> {
        let reach = overlap(&self.reach, part);
        if reach.is_empty() {
            return None;
        }
        Some(Self {
            reach: reach.start - part.start..reach.end - part.start,
            ..*self
        })
    }

    /// Returns the distance over which the line changes.
    pub fn scale(&self) -> f64 {
        self.width * self.damping.max(1.0)
    }

    pub fn is_gaussian(&self) -> bool {
        self.damping == 0.0
    }

    /// Returns the value of a Gaussian line at `distance` from its centre.
    pub fn gaussian_at(&self, distance: f64) -> f64 {
        self.height * (-(distance / self.width).powi(2)).exp()
    }

    /// Returns the distance from the centre to the nearest point that the line reaches.
    pub fn nearest_distance(&self, points: &[f64]) -> f64 {
        let reached = &points[self.reach.clone()];
        let after = reached.partition_point(|&point| point < self.centre);
        let neighbours = &reached[after.saturating_sub(1)..reached.len().min(after + 1)];
        let distances = neighbours.iter().map(|point| (point - self.centre).abs());
        distances.fold(f64::INFINITY, f64::min)
    }

    /// Returns how many widths lie between the centre and the farthest of the sorted `points`.
    pub fn farthest_widths(&self, points: &[f64]) -> f64 {
        let to_first = (self.centre - points[0]).abs();
        let to_last = (self.centre - points[points.len() - 1]).abs();
        to_first.max(to_last) / self.width
    }
}
