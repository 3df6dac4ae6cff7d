//! Sums of lines.

use super::trial::{Case, Trial};
use crate::reference::{self, Expected};
use anyhow::{Result, ensure};
use wgsure::spectrum::{self, Line, grid};

/// Random lines within `span`, with widths from `width` to ten times that.
#[derive(Clone, Copy, Debug)]
struct Lines {
    count: usize,
    span: [f64; 2],
    width: f64,
    /// Times the width.
    half_width: f64,
    sigma: f64,
    wing: Option<f64>,
}

pub fn line_sum(trial: &mut Trial) {
    let lorentz = Lines {
        count: 14_479,
        span: [100.0, 2_000.0],
        width: 0.01,
        half_width: 1.0,
        sigma: 0.0,
        wing: None,
    };
    let narrow = Lines {
        count: 67,
        span: [1_999.0, 2_001.0],
        width: 0.001,
        ..lorentz
    };
    let cases = [
        (lorentz, [100.0, 2_000.0, 1.0]),
        (
            Lines {
                count: 100_001,
                ..lorentz
            },
            [1_000.0, 1_000.1, 0.002],
        ),
        (
            Lines {
                count: 3,
                ..lorentz
            },
            [100.0, 2_000.0, 0.0004],
        ),
        (narrow, [1_999.0, 2_001.0, 0.001]),
        (
            Lines {
                wing: Some(0.05),
                ..narrow
            },
            [1_999.0, 2_001.0, 0.002],
        ),
        (
            Lines {
                span: [1.0, 1e7],
                ..narrow
            },
            [5.0, 6.0, 0.1],
        ),
        (Lines { count: 1, ..narrow }, [2_000.0, 2_000.0, 1.0]),
        (Lines { count: 0, ..narrow }, [1.0, 3.0, 1.0]),
        (
            Lines {
                count: 9,
                sigma: 1.0,
                half_width: 0.03,
                ..narrow
            },
            [1_999.0, 2_001.0, 0.002],
        ),
        (
            Lines {
                count: 20,
                sigma: 1.0,
                wing: Some(0.3),
                ..narrow
            },
            [1_999.0, 2_001.0, 0.001],
        ),
        (
            Lines {
                count: 20,
                sigma: 0.15,
                ..narrow
            },
            [1_999.0, 2_001.0, 0.007],
        ),
        // More Voigt lines than lavapipe lets one invocation take.
        (
            Lines {
                count: 5_000,
                sigma: 1.0,
                ..narrow
            },
            [1_999.0, 2_001.0, 0.05],
        ),
        (
            Lines {
                count: 5_000,
                sigma: 1.0,
                ..narrow
            },
            [2_000.0, 2_000.04, 0.001],
        ),
        (
            Lines {
                sigma: 1.0,
                half_width: 0.0,
                ..narrow
            },
            [1_999.0, 2_001.0, 0.001],
        ),
    ];
    for (lines, [from, to, step]) in cases {
        trial.case((lines, [from, to, step]), |case| {
            compare(case, lines, &grid(from, to, step)?)
        });
    }
    trial.case("points in any order", |case| {
        let points: Vec<f64> = (0..777).map(|_| 1_999.0 + 2.0 * case.rng.f64()).collect();
        compare(case, narrow, &points)?;
        compare(case, narrow, &[])
    });
}

fn compare(case: &mut Case, lines: Lines, points: &[f64]) -> Result<()> {
    let rng = &mut case.rng;
    let draw = |_| {
        let (centre, width) = (
            lines.span[0] + (lines.span[1] - lines.span[0]) * rng.f64(),
            lines.width * 10f64.powf(rng.f64()),
        );
        // Strengths that no f32 can hold.
        (
            centre,
            width * lines.half_width,
            width * lines.sigma,
            10f64.powf(-46.0 + 6.0 * rng.f64()),
        )
    };
    let drawn: Vec<_> = (0..lines.count).map(draw).collect();
    let to_line = |&(centre, half_width, sigma, strength)| {
        let line = Line::voigt(centre, half_width, sigma, strength);
        lines.wing.map_or(line, |wing| line.within(wing, centre))
    };
    let input: Vec<Line> = drawn.iter().map(to_line).collect();
    let sums = spectrum::line_sum(&case.gpu, &input, points)?;
    ensure!(
        sums == spectrum::line_sum(&case.gpu, &input, points)?,
        "two runs gave different bits"
    );

    let shape = |gap, half_width, sigma| match (half_width, sigma) {
        (_, 0.0) => reference::lorentz(gap, half_width),
        (0.0, _) => reference::gaussian(gap, sigma),
        _ => reference::voigt(gap, half_width, sigma),
    };
    let exact = |point: &f64| {
        let reaching = drawn
            .iter()
            .filter(|line| lines.wing.is_none_or(|wing| (point - line.0).abs() <= wing));
        reaching
            .map(|&(centre, half_width, sigma, strength)| {
                strength * shape(point - centre, half_width, sigma)
            })
            .sum()
    };
    let exact: Vec<f64> = points.iter().map(exact).collect();
    let floor = 1e-6 * exact.iter().copied().fold(0.0, f64::max);
    case.compare_values(&sums, points.len(), |at| {
        Expected::within(
            exact[at],
            if lines.sigma == 0.0 {
                1e-5 * exact[at]
            } else {
                1e-4 * exact[at].max(floor)
            },
        )
    })
}
