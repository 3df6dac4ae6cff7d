//! A line in the form that the kernel sums.

use super::bounds::{Bounds, CORE_WIDTHS, Hull};
use super::quanta::Quantisation;
use super::words::Extended;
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
    /// Returns the distance that the formula takes as 1, for a line of these widths.
    pub fn width(self, half_width: f64, sigma: f64) -> f64 {
        match self {
            Self::Lorentz => half_width,
            Self::Voigt => sigma.max(LEAST_RELATIVE_SIGMA * half_width) * SQRT_2,
        }
    }

    /// Returns √2 standard deviations of the Gaussian that the formula gives a line of this width.
    pub fn gaussian_width(self, width: f64) -> f64 {
        match self {
            Self::Lorentz => 0.0,
            Self::Voigt => width,
        }
    }

    /// Returns the area under the formula at a width and a height of 1.
    pub fn area(self) -> f64 {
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
    /// The indices of the points within its cut-off. A Gaussian may have faded before that.
    within_wing: Range<usize>,
    formula: Formula,
}

/// Returns the indices of the sorted `points` that lie within `distance` of `position`.
pub fn around(points: &[f64], position: f64, distance: f64) -> Range<usize> {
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
        let width = formula.width(line.half_width, line.sigma);
        let height = line.strength / (width * formula.area());
        let within_wing = match line.wing {
            Some(wing) => around(points, wing.position, wing.distance),
            None => 0..points.len(),
        };
        let reach = if line.half_width == 0.0 {
            overlap(
                &within_wing,
                &around(points, line.centre, GAUSSIAN_REACH * width),
            )
        } else {
            within_wing.clone()
        };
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
            within_wing,
            formula,
        })
    }

    pub fn bounds(&self) -> Bounds {
        let gaussian_width = self.formula.gaussian_width(self.width);
        Bounds {
            centres: Hull::of(self.centre),
            cores: Hull::of(CORE_WIDTHS * gaussian_width),
            smooth_width: Bounds::smooth_width(self.damping * self.width, gaussian_width),
            reach_of_any: self.reach.clone(),
            reach_of_all: self.within_wing.clone(),
        }
    }

    /// Returns the words of the shader's `Line`.
    pub fn words(&self, quantisation: Quantisation) -> [u32; 8] {
        let [whole, fraction] = quantisation.position(self.centre).words();
        let inverse_width = (quantisation.quantum / self.width) as f32;
        let [mantissa, exponent] = Extended::new(self.height).words();
        [
            whole,
            fraction,
            inverse_width.to_bits(),
            (self.damping as f32).to_bits(),
            mantissa,
            exponent,
            self.within_wing.start as u32,
            self.within_wing.end as u32,
        ]
    }

    /// Returns the distance over which the line changes.
    pub fn scale(&self) -> f64 {
        self.width * self.damping.max(1.0)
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
