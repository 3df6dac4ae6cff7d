//! Each operation names what is wrong with its arguments.

use crate::{assert_error, gpu};
use wgsure::contrast::{self, Window};
use wgsure::conv::{self, Conv2d, conv2d_clip};
use wgsure::linalg::{self, Gemv, Matmul};
use wgsure::pool::{Pool2d, max_pool2d};
use wgsure::spectrum::{Line, grid, line_sum};
use wgsure::{Error, Tensor, collatz, elementwise};

#[test]
fn windows() {
    let gpu = gpu();
    let zeros = |shape: &[usize]| gpu.zeros::<f32>(shape).unwrap();
    let (input, weights, plain) = (zeros(&[1, 4, 5, 5]), zeros(&[6, 4, 3, 3]), Conv2d::new());
    assert_error!(
        conv2d_clip(&zeros(&[4, 5, 5]), &weights, &plain),
        Error::Shape(_),
        "[images, channels, height, width]"
    );
    assert_error!(
        conv2d_clip(&input, &weights, &plain.groups(2)),
        Error::Shape(_),
        "with 2 groups"
    );
    assert_error!(
        conv2d_clip(&input, &weights, &plain.stride([0, 1])),
        Error::Argument(_),
        "at least 1"
    );
    assert_error!(
        conv2d_clip(&input, &weights, &plain.dilation([3, 1])),
        Error::Shape(_),
        "pad it more"
    );
    assert_error!(
        conv2d_clip(&input, &weights, &plain.padding([usize::MAX, 0])),
        Error::TooLarge(_),
        "65536"
    );
    assert_error!(
        conv2d_clip(&input, &weights, &plain.padding([65_536; 2])),
        Error::TooLarge(_),
        "elements"
    );
    assert_error!(
        conv2d_clip(&input, &weights, &plain.bias(&zeros(&[5]))),
        Error::Shape(_),
        "the bias must have the shape [6]"
    );
    assert_error!(
        conv2d_clip(&input, &weights, &plain.residual(&input)),
        Error::Shape(_),
        "the residual"
    );
    assert_error!(
        conv2d_clip(&input, &weights, &plain.clip(6.0, f32::NAN)),
        Error::Argument(_),
        "cannot clip"
    );
    assert_error!(
        conv::conv2d_connected(&input, &zeros(&[9]), [3, 3], &[0, -1, 1, 0], &zeros(&[1])),
        Error::Argument(_),
        "offset 2 is 1"
    );
    assert_error!(
        conv::conv2d_connected(&input, &zeros(&[9]), [3, 3], &[0], &zeros(&[1])),
        Error::Shape(_),
        "as many offsets"
    );
    assert_error!(
        conv::convolve_u32(&gpu.zeros([2, 2]).unwrap(), &gpu.zeros([3, 1]).unwrap()),
        Error::Shape(_),
        "does not fit"
    );
    assert_error!(
        max_pool2d(&input, &Pool2d::new([2, 2]).padding([2, 0])),
        Error::Shape(_),
        "holds no pixel"
    );
    assert_error!(
        max_pool2d(
            &input,
            &Pool2d::new([usize::MAX; 2]).stride([1, 1]).padding([1, 1])
        ),
        Error::Shape(_),
        "does not fit"
    );
    assert_error!(
        contrast::average(&input, &zeros(&[3, 4])),
        Error::Shape(_),
        "must be odd"
    );
    assert_error!(
        contrast::average_into(
            &input,
            &zeros(&[3, 3]),
            &mut input.reshape([1, 4, 5, 5]).unwrap()
        ),
        Error::Argument(_),
        "a view of an input"
    );
    assert_error!(
        Window::new(&[1.0, 0.0, 1.0], [1, 3]),
        Error::Argument(_),
        "its centre above 0"
    );
    assert_error!(
        contrast::divide_by_deviation(&input, &Window::gaussian(3, 1.0).unwrap(), 0.0),
        Error::Argument(_),
        "the floor"
    );
}

#[test]
fn linear_algebra() {
    let gpu = gpu();
    let tensor = |values: &[f32], shape: &[usize]| gpu.tensor(values, shape).unwrap();
    let (a, x): (Tensor, Tensor) = (gpu.zeros([2, 3]).unwrap(), gpu.zeros([2]).unwrap());
    assert_error!(
        linalg::gemv(&a, &x, &Gemv::new()),
        Error::Shape(_),
        "x must have the shape [3]"
    );
    assert_error!(
        linalg::gemv(&a, &x, &Gemv::new().strided([2, 2], 5)),
        Error::Shape(_),
        "leading dimension of 5"
    );
    assert_error!(
        linalg::gemv(&a, &x, &Gemv::new().strided([usize::MAX, 2], 2)),
        Error::TooLarge(_),
        "past the limit"
    );
    assert_error!(
        linalg::gemv(&a, &x, &Gemv::new().beta(1.0)),
        Error::Argument(_),
        "gemv_into"
    );
    assert_error!(
        linalg::matmul(&a, &a, &Matmul::new()),
        Error::Shape(_),
        "cannot multiply [2, 3] by [2, 3]"
    );
    assert_error!(
        linalg::matmul_tn(&a, &crate::gpu().zeros([2, 2]).unwrap()),
        Error::MixedDevices,
        "different devices"
    );
    assert_error!(
        linalg::dense(&a, &gpu.zeros([3, 2]).unwrap()),
        Error::Shape(_),
        "bias row"
    );

    assert_error!(
        linalg::solve(&tensor(&[1.0, 2.0, 2.0, 4.0], &[2, 2]), &x),
        Error::Singular(_),
        "singular"
    );
    assert_error!(
        linalg::solve(&tensor(&[0.1, 0.3, 0.7, 2.1], &[2, 2]), &x),
        Error::Singular(_),
        "singular"
    );
    assert_error!(
        linalg::solve(&tensor(&[1.0, 0.0, 0.0, f32::NAN], &[2, 2]), &x),
        Error::Argument(_),
        "NaN in row 1"
    );
    assert_error!(linalg::solve(&a, &x), Error::Shape(_), "[2, 2]");
    assert_error!(
        linalg::solve_positive_definite(&tensor(&[1.0, 2.0, 2.0, 1.0], &[2, 2]), &x),
        Error::Singular(_),
        "not positive definite"
    );
    assert_error!(
        linalg::solve_positive_definite(&tensor(&[2.0, 1.0, 0.0, 2.0], &[2, 2]), &x),
        Error::Argument(_),
        "not symmetric"
    );
    let units_apart = linalg::solve(
        &tensor(&[2e20, 1.0, 1.0, 1e-20], &[2, 2]),
        &tensor(&[1.0, 1e-20], &[2]),
    )
    .unwrap()
    .to_vec()
    .unwrap();
    approx::assert_relative_eq!(units_apart[..], [0.0, 1.0][..], max_relative = 1e-6);

    let rows = |third: fn(f64, f64) -> f64| {
        Vec::from_iter(
            (1..=6)
                .map(f64::from)
                .flat_map(|t| [0.1 * t, t.sqrt(), t * t, third(0.1 * t, t * t)]),
        )
    };
    let fit = |x: &[f64]| linalg::lstsq(&gpu, x, [6, 4], &[1.0, 3.0, 2.0, 5.0, 4.0, 9.0]);
    assert_error!(
        fit(&rows(|a, b| a + 0.3 * b)),
        Error::Collinear { .. },
        "[0, 2, 3]"
    );
    assert_error!(fit(&rows(|_, _| 0.0)), Error::Collinear { .. }, "[3]");
    assert_error!(
        fit(&rows(|a, b| a + 1e-14 * b * b)),
        Error::Singular(_),
        "too ill-conditioned"
    );
    assert_error!(
        fit(&rows(|a, _| (a - 0.25).ln())),
        Error::Argument(_),
        "row 0 of column 3 is NaN"
    );
    assert_error!(
        linalg::lstsq(&gpu, &[1.0, 2.0], [1, 2], &[1.0]),
        Error::Shape(_),
        "2 coefficients to 1 rows"
    );
}

#[test]
fn the_rest() {
    let gpu = gpu();
    assert_error!(
        collatz::survey(&gpu, 0..=5),
        Error::Argument(_),
        "start at 1"
    );
    assert_error!(
        collatz::survey(&gpu, std::ops::RangeInclusive::new(5, 4)),
        Error::Argument(_),
        "is empty"
    );
    assert_error!(
        collatz::steps_in(&gpu, 1..=u64::MAX),
        Error::TooLarge(_),
        "past the limit"
    );
    assert_error!(
        elementwise::affine(&gpu.zeros([1]).unwrap(), [1.0, 0.0, 1.0]),
        Error::Argument(_),
        "divisor"
    );
    assert_error!(grid(2.0, 1.0, 0.1), Error::Argument(_), "must rise");
    assert_error!(grid(0.0, 1e6, 1e-6), Error::TooLarge(_), "100000000");
    assert_eq!(grid(0.0, 0.3, 0.1).unwrap().len(), 4);
    assert_error!(
        line_sum(&gpu, &[Line::lorentz(1.0, 0.0, 1.0)], &[1.0]),
        Error::Argument(_),
        "line 0"
    );
    assert_error!(
        line_sum(&gpu, &[], &[1.0, f64::NAN]),
        Error::Argument(_),
        "point 1"
    );
    assert_error!(
        line_sum(&gpu, &[Line::lorentz(5.0, 1e-16, 1.0)], &[0.0, 5.0, 1e4]),
        Error::TooLarge(_),
        "shorter pieces"
    );
}

#[test]
fn a_trajectory_that_outgrows_its_limbs_is_reported() {
    let narrow = wgsure::internal::with_profile(&gpu(), |profile| {
        profile.pinned.set(wgsure::collatz::CollatzParams {
            limbs: Some(2),
            starts_per_invocation: None,
        })
    })
    .unwrap();
    assert_error!(
        collatz::survey(&narrow, u64::MAX..=u64::MAX),
        Error::TooLarge(_),
        "18446744073709551615 is too high"
    );
}
