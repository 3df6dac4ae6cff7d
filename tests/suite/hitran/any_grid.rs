//! Random lines on random grids, against sums in f64. `WGSURE_SPECTRUM_SEEDS=1000` runs more.

use super::water::{assert_promised_accuracy, voigt_function};
use crate::gpu;
use fastrand::Rng;
use std::f64::consts::{PI, SQRT_2};
use wgsure::spectrum::{Line, Profile, line_sum};

/// The reference is taken at this many points.
const CHECKED_POINTS: usize = 300;

/// Returns ten to a power from `low` to `high`.
fn decades(rng: &mut Rng, low: f64, high: f64) -> f64 {
    10f64.powf(low + (high - low) * rng.f64())
}

/// Returns points within `span` of `origin`: even, random, geometric, repeated or in clusters.
fn draw_points(rng: &mut Rng, origin: f64, span: f64) -> Vec<f64> {
    let count = decades(rng, 0.0, 4.3) as usize;
    let kind = rng.u8(..5);
    let mut share = |index: usize| match kind {
        0 => index as f64 / count as f64,
        1 => rng.f64(),
        2 => decades(rng, -9.0, 0.0),
        3 => f64::from(rng.u8(..40)) / 40.0,
        _ => f64::from(rng.u8(..5)) / 5.0 + 1e-4 * rng.f64(),
    };
    (0..count)
        .map(|index| origin + span * share(index))
        .collect()
}

/// A line, with the cut-off that `Line` does not give back.
struct CutLine {
    line: Line,
    position: f64,
    wing: f64,
}

impl CutLine {
    fn value_at(&self, point: f64) -> f64 {
        let Self {
            line,
            position,
            wing,
        } = self;
        let gap = point - line.centre();
        let width = SQRT_2 * line.sigma();
        let shape = if (point - position).abs() > *wing {
            0.0
        } else if line.sigma() == 0.0 {
            line.half_width() / PI / (gap * gap + line.half_width().powi(2))
        } else if line.half_width() == 0.0 {
            (-(gap / width).powi(2)).exp() / (width * PI.sqrt())
        } else {
            voigt_function(gap / width, line.half_width() / width) / (width * PI.sqrt())
        };
        line.strength() * shape
    }
}

/// Returns lines around the `span` after `origin`, whose widths, heights and cut-offs may all
/// differ.
fn draw_lines(rng: &mut Rng, profile: Profile, origin: f64, span: f64) -> Vec<CutLine> {
    let count = decades(rng, 0.0, 3.2) as usize;
    let narrowest = span * decades(rng, -7.0, 0.0);
    let width_decades = 3.0 * rng.f64();
    let strength_decades = rng.choice([0.0, 8.0, 200.0]).unwrap();
    let spread = span * decades(rng, -2.0, 1.0);
    let common_wing = span * decades(rng, -3.0, 0.0);
    let wings = rng.u8(..4);
    let mut lines = Vec::new();
    for _ in 0..count {
        let centre = origin + spread * (1.2 * rng.f64() - 0.2);
        let width = narrowest * decades(rng, 0.0, width_decades);
        let strength = decades(rng, -20.0 - strength_decades, -20.0);
        let line = match profile {
            Profile::Lorentz => Line::lorentz(centre, width, strength),
            Profile::Doppler => Line::doppler(centre, width, strength),
            _ if rng.u8(..10) == 0 => Line::lorentz(centre, width, strength),
            _ if rng.u8(..10) == 0 => Line::doppler(centre, width, strength),
            _ => Line::voigt(centre, width * decades(rng, -2.0, 2.0), width, strength),
        };
        let wing = match wings {
            0 => f64::INFINITY,
            1 => common_wing,
            2 => 50.0 * width,
            _ if rng.bool() => f64::INFINITY,
            _ => common_wing * decades(rng, -1.0, 1.0),
        };
        let position = centre + width * (rng.f64() - 0.5);
        let line = if wing.is_finite() {
            line.within(wing, position)
        } else {
            line
        };
        lines.push(CutLine {
            line,
            position,
            wing,
        });
    }
    lines
}

#[test]
fn any_lines_on_any_grid_have_the_promised_accuracy() {
    let seeds = std::env::var("WGSURE_SPECTRUM_SEEDS").map_or(60, |count| count.parse().unwrap());
    let gpu = gpu();
    for seed in 0..seeds {
        let rng = &mut Rng::with_seed(seed);
        let profile = [Profile::Lorentz, Profile::Doppler, Profile::Voigt][seed as usize % 3];
        let span = decades(rng, -3.0, 4.0);
        let origin = rng.choice([0.0, -span / 2.0, 2_000.0]).unwrap();
        let points = draw_points(rng, origin, span);
        let drawn = draw_lines(rng, profile, origin, span);
        let lines = Vec::from_iter(drawn.iter().map(|drawn| drawn.line));
        let sums =
            line_sum(&gpu, &lines, &points).unwrap_or_else(|error| panic!("seed {seed}: {error}"));

        // The tolerance depends on the peak, so that is among the points that are checked.
        let peak = (0..sums.len()).max_by(|&i, &j| sums[i].total_cmp(&sums[j]));
        let mut checked = Vec::from_iter(peak);
        checked.extend((0..CHECKED_POINTS.min(points.len())).map(|_| rng.usize(..points.len())));
        let exact_at = |&at: &usize| {
            drawn
                .iter()
                .map(|line| line.value_at(points[at]))
                .sum::<f64>()
        };
        // What lies below the documented floor may count as 0.
        let floored = |sum: f64| sum + 1e-280;
        let exact = Vec::from_iter(checked.iter().map(exact_at).map(floored));
        let sums = Vec::from_iter(checked.iter().map(|&at| floored(sums[at])));
        assert_promised_accuracy(&sums, &exact, profile, &format!("seed {seed}"));
    }
}
