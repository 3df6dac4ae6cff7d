//! Transforms against rustfft in f64, with errors beside its own in f32.

use super::{Trial, for_seeds_with_bindings, poisoning, seed_count};
use crate::gpu;
use fastrand::Rng;
use ndarray::{ArrayD, Axis};
use rustfft::num_complex::Complex;
use rustfft::{FftNum, FftPlanner};
use wgsure::fft::{fft, ifft, irfft, rfft};
use wgsure::{Result, Tensor};

fn complex<T: From<f32>>(parts: &ArrayD<f32>) -> ArrayD<Complex<T>> {
    parts.map_axis(Axis(parts.ndim() - 1), |z| {
        Complex::new(z[0].into(), z[1].into())
    })
}

fn transformed<T: FftNum>(mut points: ArrayD<Complex<T>>, axes: &[usize]) -> ArrayD<Complex<T>> {
    for &axis in axes {
        let plan = FftPlanner::new().plan_fft_forward(points.shape()[axis]);
        for mut line in points.lanes_mut(Axis(axis)) {
            let mut copy = line.to_vec();
            plan.process(&mut copy);
            line.assign(&ndarray::aview1(&copy));
        }
    }
    points
}

/// Returns the 2-norm of the error over that of `expected`.
fn error_of(actual: &ArrayD<Complex<f64>>, expected: &ArrayD<Complex<f64>>) -> f64 {
    assert_eq!(actual.shape(), expected.shape());
    let squares = |points: &ArrayD<Complex<f64>>| points.iter().map(Complex::norm_sqr).sum::<f64>();
    (squares(&(actual - expected)) / squares(expected)).sqrt()
}

fn downloaded(tensor: &Tensor) -> Result<ArrayD<Complex<f64>>> {
    Ok(complex(&tensor.to_array()?))
}

#[test]
fn the_error_is_within_three_times_that_of_rustfft() -> Result<()> {
    let gpu = gpu();
    let mut rng = Rng::with_seed(1);
    let mut lengths = vec![2, 13, 17, 64, 1_000, 4_096, 10_007, 30_030, 1 << 17];
    lengths.extend((0..seed_count(0)).map(|_| (2.0 + 18.0 * rng.f32()).exp2() as usize));
    for length in lengths {
        let signal =
            ArrayD::from_shape_simple_fn(&[4_096usize.div_ceil(length), length, 2][..], || {
                rng.f32() - 0.5
            });
        let expected = transformed::<f64>(complex(&signal), &[1]);
        let in_f32 = transformed::<f32>(complex(&signal), &[1])
            .mapv(|z| Complex::new(z.re.into(), z.im.into()));
        let ours = error_of(
            &downloaded(&fft(&gpu.tensor_from_array(&signal)?, 1)?)?,
            &expected,
        );
        let theirs = error_of(&in_f32, &expected);
        println!("{length}: {ours:.2e} against {theirs:.2e}");
        assert!(
            ours <= 3.0 * theirs,
            "{length} points: {ours:e} against {theirs:e}"
        );
    }
    Ok(())
}

/// Compares all four transforms of a random view of `shape`.
fn compare(trial: &mut Trial, shape: &[usize], axes: &[usize]) -> Result<()> {
    let last = axes[axes.len() - 1];
    let signal = trial.view_of(&[shape, &[2]].concat(), |rng| rng.f32() - 0.5)?;
    let assert_close = |actual: &ArrayD<_>, expected: &ArrayD<_>| {
        let error = error_of(actual, expected);
        assert!(error < 1e-6, "{shape:?} along {axes:?}: {error:e}");
    };

    let spectrum = fft(&signal.tensor, axes)?;
    assert_close(
        &downloaded(&spectrum)?,
        &transformed(complex(&signal.array), axes),
    );
    assert_close(
        &downloaded(&ifft(&spectrum, axes)?)?,
        &complex(&signal.array),
    );

    let real = complex::<f64>(&signal.array).mapv(|z| Complex::from(z.re));
    let half = rfft(&signal.tensor.slice_axis(-1, 0)?, axes)?;
    let whole = transformed(real.clone(), axes);
    assert_close(
        &downloaded(&half)?,
        &whole
            .slice_axis(Axis(last), (..=shape[last] / 2).into())
            .to_owned(),
    );
    let restored = irfft(&half, axes, shape[last])?.to_array()?;
    assert_close(&restored.mapv(|value| f64::from(value).into()), &real);
    Ok(())
}

/// Bindings of this size just hold the table of a transform.
const SMALL_BINDING_BYTES: u64 = 64 << 10;

#[test]
fn transforms_of_views_along_any_axes_are_those_of_rustfft() {
    for_seeds_with_bindings(4, SMALL_BINDING_BYTES, |trial| {
        let shape = trial.shape(30_000);
        let mut axes = Vec::from_iter(0..shape.len());
        trial.rng.shuffle(&mut axes);
        axes.truncate(trial.rng.usize(1..=3));
        compare(trial, &shape, &axes)
    });
}

#[test]
fn a_line_may_be_longer_than_a_binding() -> Result<()> {
    let mut trial = Trial {
        gpu: poisoning(&gpu(), SMALL_BINDING_BYTES),
        rng: Rng::with_seed(1),
    };
    compare(&mut trial, &[2 * 4_099, 2], &[0])
}
