//! What is known of a group of lines, and whether that lets a box of points interpolate their sum.
//!
//! A Lorentz line has its poles a half width above and below its centre, and the polynomial through
//! the 16 nodes of a box converges as fast as those are far from the box. Its error is below 1e-7
//! of the line's value, everywhere in the box, if the box lies half its own width from the centre,
//! or is no wider than the half width.
//!
//! A Voigt line is an average of Lorentz lines with centres in its Gaussian core, so the same holds
//! from the edge of that core. It is also smooth on any box much narrower than its Gaussian. Since
//! no line is negative, a sum of lines has no larger relative error than its worst line.

use std::ops::Range;

/// The radius of a line's core, in units of √2 standard deviations. Beyond it, the kernel's
/// Gaussian is 0.
pub const CORE_WIDTHS: f64 = 8.0;

/// A run of neighbouring points.
pub struct PointBox {
    pub indices: Range<usize>,
    pub first: f64,
    pub last: f64,
}

impl PointBox {
    fn width(&self) -> f64 {
        self.last - self.first
    }
}

/// The least and the greatest of some values.
#[derive(Clone, Copy)]
pub struct Hull {
    pub least: f64,
    pub greatest: f64,
}

impl Hull {
    pub const EMPTY: Self = Self {
        least: f64::INFINITY,
        greatest: f64::NEG_INFINITY,
    };

    pub fn of(value: f64) -> Self {
        Self {
            least: value,
            greatest: value,
        }
    }

    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            greatest: self.greatest.max(other.greatest),
        }
    }

    /// Returns the greatest size of any of the values.
    pub fn magnitude(self) -> f64 {
        self.greatest.max(-self.least)
    }

    pub fn extent(self) -> f64 {
        self.greatest - self.least
    }
}

/// Bounds that hold for each line of a group.
#[derive(Clone)]
pub struct Bounds {
    pub centres: Hull,
    /// How far from its centre each line must be summed directly.
    pub cores: Hull,
    /// Every line is smooth on any box that is no wider than this.
    pub smooth_width: f64,
    /// No line adds to a point outside of these.
    pub reach_of_any: Range<usize>,
    /// No line is cut off at any of these points.
    pub reach_of_all: Range<usize>,
}

/// What a box can do with a group of lines.
pub enum Verdict {
    /// No line reaches it.
    Skip,
    /// It can interpolate their sum.
    Interpolate,
    /// Some of the lines may be far enough, since the group is large beside the box.
    SplitLines,
    /// The lines are too near, or end in the box.
    SplitBox,
}

impl Bounds {
    /// The bounds of no line.
    #[expect(
        clippy::reversed_empty_ranges,
        reason = "any range replaces it in `and`"
    )]
    pub const EMPTY: Self = Self {
        centres: Hull::EMPTY,
        cores: Hull::EMPTY,
        smooth_width: f64::INFINITY,
        reach_of_any: usize::MAX..0,
        reach_of_all: 0..usize::MAX,
    };

    /// Returns the widest box on which a line is smooth wherever it lies. `gaussian_width` is √2
    /// standard deviations.
    pub fn smooth_width(half_width: f64, gaussian_width: f64) -> f64 {
        // Across such a box, a Gaussian changes by a factor of e² at most within its core.
        half_width.max(gaussian_width / CORE_WIDTHS)
    }

    #[must_use]
    pub fn and(&self, other: &Self) -> Self {
        let any_start = self.reach_of_any.start.min(other.reach_of_any.start);
        let any_end = self.reach_of_any.end.max(other.reach_of_any.end);
        let all_start = self.reach_of_all.start.max(other.reach_of_all.start);
        let all_end = self.reach_of_all.end.min(other.reach_of_all.end);
        Self {
            centres: self.centres.and(other.centres),
            cores: self.cores.and(other.cores),
            smooth_width: self.smooth_width.min(other.smooth_width),
            reach_of_any: any_start..any_end,
            reach_of_all: all_start..all_end,
        }
    }

    pub fn judge(&self, points: &PointBox) -> Verdict {
        let Range { start, end } = points.indices;
        if end <= self.reach_of_any.start || start >= self.reach_of_any.end {
            return Verdict::Skip;
        }
        let is_whole = self.reach_of_all.start <= start && end <= self.reach_of_all.end;
        if is_whole && self.is_smooth_on(points) {
            return Verdict::Interpolate;
        }
        let starts = self
            .reach_of_all
            .start
            .saturating_sub(self.reach_of_any.start);
        let ends = self.reach_of_any.end.saturating_sub(self.reach_of_all.end);
        let is_spread = self.centres.extent() + self.cores.extent() > points.width() / 2.0;
        if is_spread || starts.max(ends) > points.indices.len() / 2 {
            Verdict::SplitLines
        } else {
            Verdict::SplitBox
        }
    }

    fn is_smooth_on(&self, points: &PointBox) -> bool {
        let below = points.first - self.centres.greatest;
        let above = self.centres.least - points.last;
        let gap = below.max(above) - self.cores.greatest;
        points.width() <= self.smooth_width.max(2.0 * gap)
    }
}
