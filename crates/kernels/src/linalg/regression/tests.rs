//! Each expected fit here follows from how the data are built. The command's tests compare with
//! statsmodels.

use super::{LinearModel, Regression};
use crate::linalg::lstsq;
use crate::{Error, Gpu, Result};
use approx::assert_relative_eq;

/// On these, the slope is 0.8 with a variance of 0.18, and the residuals' squares add up to 1.8.
const X: [f64; 4] = [1.0, 2.0, 3.0, 4.0];
const Y: [f64; 4] = [1.0, 3.0, 2.0, 4.0];

#[track_caller]
fn assert_refused(outcome: Result<Regression>, words: &str) {
    let error = outcome.unwrap_err().to_string();
    assert!(error.contains(words), "{error}");
}

#[test]
fn an_offset_changes_only_the_intercept() {
    let gpu = Gpu::new().unwrap();
    // With two degrees of freedom, t lies within this bound half of the time.
    let margin = (2.0f64 / 3.0).sqrt() * 0.18f64.sqrt();
    let model = LinearModel::new(1).confidence_level(0.5);
    for offset in [0.0, 1e9, 1.7e12, 1.7e15] {
        for weight in [1.0, 3.0] {
            let x = X.map(|value| value + offset);
            let line = model.fit_weighted(&gpu, &x, &Y, &[weight; 4]).unwrap();
            assert_eq!(line.fit.is_centred, offset > 1e10);
            let mean = 2.5 + offset;
            let coefficients = [2.5 - 0.8 * mean, 0.8];
            let errors = [0.225 + 0.18 * mean * mean, 0.18].map(f64::sqrt);
            let interval = [0.8 - margin, 0.8 + margin];
            let close = |ours: &[f64], exact: &[f64]| {
                assert_relative_eq!(ours, exact, max_relative = 1e-8);
            };
            close(&line.fit.coefficients, &coefficients);
            close(&line.fit.standard_errors.unwrap(), &errors);
            close(&line.confidence_intervals.unwrap()[1], &interval);
            let f_test = line.f_test.unwrap();
            close(&[line.r_squared.unwrap(), f_test.p_value], &[0.64, 0.2]);
        }
    }
    // A constant column of any value and in any place absorbs the offset.
    let design = X.map(|value| [value + 1.7e12, 2.0]);
    let fit = lstsq(&gpu, design.as_flattened(), [4, 2], &Y).unwrap();
    let exact = [0.8, (0.5 - 0.8 * 1.7e12) / 2.0];
    assert_relative_eq!(fit.coefficients[..], exact[..], max_relative = 1e-14);
    let model = LinearModel::new(2).intercept(false);
    let line = model.fit(&gpu, design.as_flattened(), &Y).unwrap();
    assert_relative_eq!(line.r_squared.unwrap(), 0.64, max_relative = 1e-14);
}

#[test]
fn centring_makes_no_predictor_of_rounding_errors() {
    let gpu = Gpu::new().unwrap();
    let collinear = |row: fn(f64) -> [f64; 2]| {
        let outcome = LinearModel::new(2).fit(&gpu, X.map(row).as_flattened(), &Y);
        match outcome {
            Err(Error::Collinear { columns, .. }) => columns,
            other => panic!("{other:?}"),
        }
    };
    assert_eq!(collinear(|x| [x, (0.1 * x + 0.3) - 0.1 * x]), [0, 2]);
    assert_eq!(collinear(|x| [x, 7.0]), [0, 2]);
    assert!(collinear(|x| [1.7e12 + x, (1.7e12 + x) / 1e3]).ends_with(&[1, 2]));
    assert!(collinear(|x| [(1.7e12 + x) / 1e3, 1.7e12 + x]).ends_with(&[1, 2]));
}

#[test]
fn a_weight_counts_as_repeated_rows_and_a_zero_as_none() {
    let gpu = Gpu::new().unwrap();
    let model = LinearModel::new(1);
    let x = [1.0, 2.0, 3.0, 4.0, 4.0, 4.0];
    let y = [1.0, 3.0, 2.0, 4.0, 4.0, 4.0];
    let repeated = model.fit(&gpu, &x, &y).unwrap();
    let x = [1e200, 1.0, 2.0, 3.0, 4.0];
    let y = [-7.0, 1.0, 3.0, 2.0, 4.0];
    let weights = [0.0, 1.0, 1.0, 1.0, 3.0];
    let weighted = model.fit_weighted(&gpu, &x, &y, &weights).unwrap();
    assert_relative_eq!(
        weighted.fit.coefficients[..],
        repeated.fit.coefficients[..],
        max_relative = 1e-14
    );
    assert_eq!(weighted.rows, 4);
    assert_eq!(weighted.residual_degrees_of_freedom, 2);
}

#[test]
fn what_is_undefined_is_none() {
    let gpu = Gpu::new().unwrap();
    let model = LinearModel::new(1);
    let exact = model.fit(&gpu, &[0.0, 3.0, 6.0], &[0.0, 1.0, 2.0]).unwrap();
    assert_eq!(exact.r_squared, Some(1.0));
    assert!(exact.t_tests.is_none() && exact.f_test.is_none());
    let flat = model.fit(&gpu, &X, &[0.1; 4]).unwrap();
    assert!(flat.r_squared.is_none() && flat.t_tests.is_none());
    let two_points = model.fit(&gpu, &X[..2], &Y[..2]).unwrap();
    assert!(two_points.adjusted_r_squared.is_none() && two_points.confidence_intervals.is_none());
    let mean = LinearModel::new(0).fit(&gpu, &[], &Y).unwrap();
    assert_eq!(mean.r_squared, Some(0.0));
    assert!(mean.f_test.is_none() && mean.t_tests.is_some());
}

#[test]
fn a_stream_of_several_blocks_gives_the_bits_of_a_slice() {
    const ROWS: usize = 400_000;
    let gpu = Gpu::new().unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut x = Vec::from_iter((0..ROWS).map(|_| rng.f64()));
    // So little noise calls for refinement.
    let mut y = Vec::from_iter(x.iter().map(|x| 3.0 * x + 1e-12 * rng.f64()));
    let design = Vec::from_iter(x.iter().flat_map(|&x| [1.0, x]));
    let whole = lstsq(&gpu, &design, [ROWS, 2], &y).unwrap();
    let streamed = LinearModel::new(1).fit(&gpu, &x, &y).unwrap().fit;
    assert_eq!(streamed.coefficients, whole.coefficients);
    assert_eq!(streamed.standard_errors, whole.standard_errors);

    x[ROWS - 2] = 1e200;
    y[ROWS - 2] = 1e200;
    assert_refused(LinearModel::new(1).fit(&gpu, &x, &y), "row 399998 holds");
}

#[test]
fn bad_rows_are_named() {
    let gpu = Gpu::new().unwrap();
    let model = LinearModel::new(1);
    let weighted = |weights: &[f64]| model.fit_weighted(&gpu, &X, &Y, weights);
    for weight in [-1.0, f64::NAN, f64::INFINITY] {
        assert_refused(weighted(&[1.0, 1.0, weight, 1.0]), "row 2 of the weights");
    }
    assert_refused(weighted(&[1.0; 3]), "3 weights do not fit 4");
    assert_refused(weighted(&[0.0, 0.0, 0.0, 1.0]), "2 coefficients to 1 rows");
    assert_refused(model.fit(&gpu, &X[..3], &Y), "3 values of x");
    assert_refused(model.fit(&gpu, &[f64::NAN], &[1.0]), "row 0 of predictor 0");
    assert_refused(model.confidence_level(95.0).fit(&gpu, &X, &Y), "level");
    let too_wide = model.fit_stream(&gpu, |rows| rows.push(&X, 1.0));
    assert_refused(too_wide, "row 0 has 4 predictors");

    let mut scale = 1.0;
    let changing = model.fit_stream(&gpu, |rows| {
        scale *= 1e30;
        (0..4).try_for_each(|row| rows.push(&[X[row] * scale], Y[row]))
    });
    assert_refused(changing, "push the same rows each time");
    let failing = model.fit_stream(&gpu, |_| Err(Error::Shape("the caller's own".into())));
    assert_refused(failing, "the caller's own");
}
