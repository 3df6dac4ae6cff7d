//! These tests fit columns of huge range. Each expected fit follows from how the data are built.

use super::{Fit, lstsq};
use crate::{Error, Gpu, Result};
use approx::assert_relative_eq;

/// One observation, with the predictors `x` and `z` and the response `y`.
#[derive(Clone, Copy)]
struct Row {
    x: f64,
    z: f64,
    y: f64,
}

impl Row {
    const fn new(x: f64, z: f64, y: f64) -> Self {
        Self { x, z, y }
    }
}

/// On an intercept and `z` alone, `y - x` is fitted by 5 and 2, and `y` by 9 and 1.
const ROWS: [Row; 6] = [
    Row::new(1.0, 1.0, 6.1),
    Row::new(2.0, 0.0, 4.9),
    Row::new(3.0, 1.0, 10.0),
    Row::new(4.0, 0.0, 9.1),
    Row::new(5.0, 1.0, 13.9),
    Row::new(6.0, 0.0, 13.0),
];

/// Fits an intercept, `x` and `z` to [`ROWS`], with `extra` put in from row 2 on.
fn fit_with(gpu: &Gpu, extra: &[Row]) -> Result<Fit> {
    let rows = [&ROWS[..2], extra, &ROWS[2..]].concat();
    let predictors = Vec::from_iter(rows.iter().flat_map(|row| [1.0, row.x, row.z]));
    let response = Vec::from_iter(rows.iter().map(|row| row.y));
    lstsq(gpu, &predictors, [rows.len(), 3], &response)
}

/// Checks a fit with `count` rows that hold one fill value in both `x` and `y`. Those rows pin the
/// slope of `x` at 1, and leave the rest to the others.
fn assert_slope_is_pinned(fit: Fit, count: usize) {
    const RESIDUAL_SQUARES: f64 = 15.64;
    assert_relative_eq!(
        fit.coefficients[..],
        [5.0, 1.0, 2.0][..],
        max_relative = 1e-7
    );
    assert_relative_eq!(
        fit.residual_norm,
        RESIDUAL_SQUARES.sqrt(),
        max_relative = 1e-7
    );
    let deviation = (RESIDUAL_SQUARES / (3 + count) as f64).sqrt();
    assert_relative_eq!(
        fit.standard_errors.unwrap()[0],
        deviation / 3f64.sqrt(),
        max_relative = 1e-7
    );
}

#[test]
fn a_fill_value_gives_the_right_fit_or_names_its_row() {
    let gpu = Gpu::new().unwrap();
    for exponent in (12..=40).chain([100, 140, 141, 308]) {
        for (sign, count) in [(1.0, 1), (-1.0, 1), (1.0, 9)] {
            let fill = sign * 0.997 * 10f64.powi(exponent);
            match fit_with(&gpu, &vec![Row::new(fill, 0.0, fill); count]) {
                Ok(fit) => assert_slope_is_pinned(fit, count),
                Err(Error::Outlier { row: 2, value, .. }) if exponent > 21 => {
                    assert_eq!(value, fill)
                }
                Err(error) => panic!("{count} rows of {fill:e}: {error}"),
            }
        }
    }
}

#[test]
fn a_fill_value_in_one_predictor_fits_its_own_row() {
    let gpu = Gpu::new().unwrap();
    for fill in [1e15, 1e20, 9.969_209_968_386_869e36, 1e100] {
        let fit = fit_with(&gpu, &[Row::new(fill, 0.0, 2.0)]).unwrap();
        assert_relative_eq!(
            fit.coefficients[..],
            [9.0, -7.0 / fill, 1.0][..],
            epsilon = 0.0,
            max_relative = 1e-7
        );
        assert_relative_eq!(fit.residual_norm, 63.24f64.sqrt(), max_relative = 1e-7);
    }
}

#[test]
fn a_filled_row_is_not_blamed_on_the_columns() {
    let gpu = Gpu::new().unwrap();
    for fill in [1e12, 1e20, -3.4e38] {
        let error = fit_with(&gpu, &[Row::new(fill, fill, fill)]).unwrap_err();
        let Error::Outlier { row, column, .. } = error else {
            panic!("{error}");
        };
        assert_eq!(row, 2);
        assert_eq!(column, Some(1));
    }
}

#[test]
fn smooth_data_of_any_range_are_fitted() {
    let gpu = Gpu::new().unwrap();
    let decay = Vec::from_iter((0..300).map(|at| 0.5f64.powi(at)));
    let tripled = Vec::from_iter(decay.iter().map(|value| 3.0 * value));
    let fit = lstsq(&gpu, &decay, [300, 1], &tripled).unwrap();
    assert_eq!(fit.coefficients, [3.0]);

    // A bell curve has no slope, and its mean is the root of pi over the number of points.
    let points = Vec::from_iter((-60..=60).map(|at| f64::from(at) / 4.0));
    let predictors = Vec::from_iter(points.iter().flat_map(|&at| [1.0, at]));
    let bell = Vec::from_iter(points.iter().map(|at| (-at * at).exp()));
    let fit = lstsq(&gpu, &predictors, [121, 2], &bell).unwrap();
    let mean = 4.0 * std::f64::consts::PI.sqrt() / 121.0;
    assert_relative_eq!(fit.coefficients[..], [mean, 0.0][..], epsilon = 1e-15);
}

/// The columns are the steps of a staircase, whose matrix of ones has a known inverse. There are
/// enough of them to be factorised in parallel.
#[test]
fn a_wide_fit_has_its_known_errors_and_names_its_collinear_columns() {
    const COLUMNS: usize = 150;
    let gpu = Gpu::new().unwrap();
    let mut x = Vec::new();
    let mut y = Vec::new();
    for step in 0..COLUMNS {
        for error in [-0.5, 0.5] {
            x.extend((0..COLUMNS).map(|column| f64::from(column <= step)));
            y.push((step + 1) as f64 + error);
        }
    }
    let shape = [y.len(), COLUMNS];
    let fit = lstsq(&gpu, &x, shape, &y).unwrap();
    assert_relative_eq!(fit.coefficients[..], [1.0; COLUMNS][..]);
    let errors = fit.standard_errors.unwrap();
    assert_relative_eq!(errors[0], 0.5, max_relative = 1e-14);
    let later = [0.5f64.sqrt(); COLUMNS - 1];
    assert_relative_eq!(errors[1..], later[..], max_relative = 1e-14);

    for row in x.chunks_mut(COLUMNS) {
        row[120] = row[3] - row[77];
    }
    let Err(Error::Collinear { columns, .. }) = lstsq(&gpu, &x, shape, &y) else {
        panic!("the columns are collinear");
    };
    assert_eq!(columns, [3, 77, 120]);
}
