//! Sums of spectral lines: the whole call here, and each operation on the words that the host
//! packs.

mod shape_lines;
mod tasks;
mod words;

use crate::Family;
use crate::bench::{Benchmark, Stopwatch};
use crate::reference::{Expected, VOIGT_ERROR, VOIGT_FLOOR, gaussian, lorentz, voigt};
use crate::verify::{Attempt, Runner};
use anyhow::{Result, ensure};

use wgsure::spectrum::{Line, LineSumOp, ShapeLinesOp, grid, line_sum};

/// The relative error that `line_sum` promises for Lorentz lines.
const LORENTZ_ERROR: f64 = 1e-5;

pub fn family() -> Family {
    let small = Benchmark::new("lorentz-small", "Lorentz sum, 14479 lines x 1901 points").small();
    let large = Benchmark::new("lorentz-large", "Lorentz sum, 100k lines x 1M points");
    Family::new("line_sum")
        .op::<LineSumOp>()
        .op::<ShapeLinesOp>()
        .end_to_end(end_to_end)
        .row(small, |watch| time_lorentz(watch, 14_479, 1_901))
        .row(large, |watch| time_lorentz(watch, 100_000, 1_000_000))
}

/// Random lines with centres from `from` to `to`, and with widths from `width` to ten times that.
#[derive(Clone, Copy, Debug)]
struct Lines {
    count: usize,
    from: f64,
    to: f64,
    width: f64,
    /// The Lorentz half width, as a multiple of a line's width.
    half_width: f64,
    /// The Gaussian standard deviation, as a multiple of a line's width.
    sigma: f64,
    wing: Option<f64>,
}

const WIDE: Lines = Lines {
    count: 14_479,
    from: 100.0,
    to: 2_000.0,
    width: 0.01,
    half_width: 1.0,
    sigma: 0.0,
    wing: None,
};
const NARROW: Lines = Lines {
    count: 67,
    from: 1_999.0,
    to: 2_001.0,
    width: 0.001,
    ..WIDE
};
const VOIGT: Lines = Lines {
    sigma: 1.0,
    ..NARROW
};

fn end_to_end(runner: &mut Runner) {
    let mut on_grid = |lines: Lines, [from, to, step]: [f64; 3]| {
        runner.case((lines, [from, to, step]), |attempt| {
            compare(attempt, lines, &grid(from, to, step)?)
        });
    };
    on_grid(WIDE, [100.0, 2_000.0, 1.0]);
    on_grid(
        Lines {
            count: 100_001,
            ..WIDE
        },
        [1_000.0, 1_000.1, 0.002],
    );
    on_grid(Lines { count: 3, ..WIDE }, [100.0, 2_000.0, 0.0008]);
    on_grid(NARROW, [1_999.0, 2_001.0, 0.001]);
    on_grid(
        Lines {
            wing: Some(0.05),
            ..NARROW
        },
        [1_999.0, 2_001.0, 0.002],
    );
    on_grid(
        Lines {
            from: 1.0,
            to: 1e7,
            ..NARROW
        },
        [5.0, 6.0, 0.1],
    );
    on_grid(Lines { count: 1, ..NARROW }, [2_000.0, 2_000.0, 1.0]);
    on_grid(Lines { count: 0, ..NARROW }, [1.0, 3.0, 1.0]);
    on_grid(
        Lines {
            count: 9,
            half_width: 0.03,
            ..VOIGT
        },
        [1_999.0, 2_001.0, 0.002],
    );
    on_grid(
        Lines {
            count: 20,
            wing: Some(0.3),
            ..VOIGT
        },
        [1_999.0, 2_001.0, 0.001],
    );
    on_grid(
        Lines {
            count: 20,
            sigma: 0.15,
            ..VOIGT
        },
        [1_999.0, 2_001.0, 0.007],
    );
    // These lines are so dense that each box takes many tasks.
    on_grid(
        Lines {
            count: 5_000,
            ..VOIGT
        },
        [1_999.0, 2_001.0, 0.05],
    );
    on_grid(
        Lines {
            count: 5_000,
            ..VOIGT
        },
        [2_000.0, 2_000.04, 0.001],
    );
    on_grid(
        Lines {
            half_width: 0.0,
            ..VOIGT
        },
        [1_999.0, 2_001.0, 0.001],
    );
    // So many points lie on each line that the boxes interpolate its core too.
    on_grid(
        Lines {
            count: 40,
            half_width: 0.03,
            ..VOIGT
        },
        [2_000.0, 2_000.1, 5e-6],
    );
    on_grid(
        Lines {
            count: 40,
            half_width: 0.0,
            ..VOIGT
        },
        [2_000.0, 2_000.1, 2e-6],
    );
    runner.case("points in any order", |attempt| {
        let points: Vec<f64> = (0..777)
            .map(|_| 1_999.0 + 2.0 * attempt.rng.f64())
            .collect();
        compare(attempt, NARROW, &points)?;
        compare(attempt, NARROW, &[])
    });
}

/// One line, as the reference reads it.
struct PlainLine {
    centre: f64,
    half_width: f64,
    sigma: f64,
    strength: f64,
    wing: Option<f64>,
}

impl PlainLine {
    fn draw(lines: &Lines, rng: &mut fastrand::Rng) -> Self {
        let centre = lines.from + (lines.to - lines.from) * rng.f64();
        let width = lines.width * 10f64.powf(rng.f64());
        Self {
            centre,
            half_width: width * lines.half_width,
            sigma: width * lines.sigma,
            // No f32 can hold such a strength.
            strength: 10f64.powf(-46.0 + 6.0 * rng.f64()),
            wing: lines.wing,
        }
    }

    fn to_line(&self) -> Line {
        let line = Line::voigt(self.centre, self.half_width, self.sigma, self.strength);
        match self.wing {
            Some(wing) => line.within(wing, self.centre),
            None => line,
        }
    }

    fn value_at(&self, point: f64) -> f64 {
        let gap = point - self.centre;
        if self.wing.is_some_and(|wing| gap.abs() > wing) {
            0.0
        } else if self.sigma == 0.0 {
            self.strength * lorentz(gap, self.half_width)
        } else if self.half_width == 0.0 {
            self.strength * gaussian(gap, self.sigma)
        } else {
            self.strength * voigt(gap, self.half_width, self.sigma)
        }
    }
}

fn exact_sum(lines: &[PlainLine], point: f64) -> f64 {
    lines.iter().map(|line| line.value_at(point)).sum()
}

fn compare(attempt: &mut Attempt, lines: Lines, points: &[f64]) -> Result<()> {
    let drawn = Vec::from_iter((0..lines.count).map(|_| PlainLine::draw(&lines, &mut attempt.rng)));
    let input: Vec<Line> = drawn.iter().map(PlainLine::to_line).collect();
    let sums = line_sum(&attempt.gpu, &input, points)?;
    ensure!(
        sums == line_sum(&attempt.gpu, &input, points)?,
        "two runs gave different bits"
    );

    let exact: Vec<f64> = points
        .iter()
        .map(|&point| exact_sum(&drawn, point))
        .collect();
    let floor = VOIGT_FLOOR * exact.iter().copied().fold(0.0, f64::max);
    attempt.compare_values(&sums, points.len(), |index| {
        if lines.sigma == 0.0 {
            Expected::relative(exact[index], LORENTZ_ERROR)
        } else {
            Expected::within(exact[index], VOIGT_ERROR * exact[index].max(floor))
        }
    })
}

fn time_lorentz(watch: &mut Stopwatch, line_count: usize, point_count: usize) -> Result<f64> {
    let mut uniform = |low: f64, high: f64| low + (high - low) * watch.rng.f64();
    let mut drawn = Vec::new();
    for _ in 0..line_count {
        drawn.push(PlainLine {
            centre: uniform(100.0, 2_000.0),
            half_width: uniform(0.005, 0.1),
            sigma: 0.0,
            strength: 10f64.powf(uniform(-27.0, -18.0)),
            wing: None,
        });
    }
    let lines: Vec<Line> = drawn.iter().map(PlainLine::to_line).collect();
    let points = Vec::from_iter(
        (0..point_count).map(|index| 100.0 + 1_900.0 * index as f64 / (point_count - 1) as f64),
    );

    let gpu = watch.gpu.clone();
    let timed = watch.time(|| line_sum(&gpu, &lines, &points))?;
    watch.check(&timed.result, |index| {
        Expected::relative(exact_sum(&drawn, points[index]), LORENTZ_ERROR)
    })?;
    Ok(timed.microseconds)
}
