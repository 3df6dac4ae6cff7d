//! A coarse grid can miss the core of every strong Gaussian, so that the whole spectrum lies in
//! tails that the kernel takes for 0. The host adds the few terms of such lines in f64.

use super::order::CHUNK;
use super::scaled::{Formula, ScaledLine};
use crate::spectrum::Line;
use wgsure_runtime::internal::map_in_parallel;

/// A Gaussian up to this many times the spectrum's peak matters only within six widths, where f32
/// is good enough.
const MAX_GAUSSIAN_OVER_PEAK: f64 = 1e9;

/// Tells the Gaussians that the host adds from those that the kernel does.
#[derive(Clone, Copy)]
pub struct MissedGaussians {
    least_height: f64,
}

impl MissedGaussians {
    /// A list with no Gaussian has none that is missed.
    pub const NONE: Self = Self {
        least_height: f64::INFINITY,
    };

    /// Finds those of `lines`, and adds them to `sums` at the sorted `points`.
    pub fn add(lines: &[Line], points: &[f64], sums: &mut [f64]) -> Self {
        let scale = |line: &Line| ScaledLine::new(line, Formula::Voigt, points);
        let peaks = map_in_parallel(&Vec::from_iter(lines.chunks(CHUNK)), |chunk| {
            let gaussians = chunk.iter().filter(|line| line.half_width == 0.0);
            let highest = |line: ScaledLine| line.gaussian_at(line.nearest_distance(points));
            gaussians.filter_map(scale).map(highest).fold(0.0, f64::max)
        });
        let missed = Self {
            least_height: MAX_GAUSSIAN_OVER_PEAK * peaks.into_iter().fold(0.0, f64::max),
        };
        for line in lines
            .iter()
            .filter(|line| missed.contains(line))
            .filter_map(scale)
        {
            for at in line.reach.clone() {
                sums[at] += line.gaussian_at(points[at] - line.centre);
            }
        }
        missed
    }

    pub fn contains(self, line: &Line) -> bool {
        let area = || Formula::Voigt.width(0.0, line.sigma) * Formula::Voigt.area();
        line.half_width == 0.0 && line.strength / area() > self.least_height
    }
}
