//! Each operation names what is wrong with its arguments.

use crate::{assert_error, gpu};
use wgsure::collatz::CollatzParams;
use wgsure::contrast::{self, Window};
use wgsure::conv::{self, Conv2d, conv2d};
use wgsure::linalg::{self, Gemv, Matmul};
use wgsure::pool::{Pool2d, max_pool2d};
use wgsure::spectrum::{Line, grid, line_sum};
use wgsure::{Error, Gpu, Tensor, collatz, elementwise};

fn zeros(gpu: &Gpu, shape: &[usize]) -> Tensor {
    gpu.zeros(shape).unwrap()
}

/// Returns one image of 4 channels and 5 by 5 pixels.
fn image(gpu: &Gpu) -> Tensor {
    zeros(gpu, &[1, 4, 5, 5])
}

fn two_by_two(gpu: &Gpu, rows: [[f32; 2]; 2]) -> Tensor {
    gpu.tensor(rows.as_flattened(), [2, 2]).unwrap()
}

#[test]
fn convolution() {
    let gpu = gpu();
    let input = image(&gpu);
    let weights = zeros(&gpu, &[6, 4, 3, 3]);
    let plain = Conv2d::new();
    assert_error!(
        conv2d(&zeros(&gpu, &[4, 5, 5]), &weights, &plain),
        Error::Shape(_),
        "[images, channels, height, width]"
    );
    assert_error!(
        conv2d(&input, &weights, &plain.groups(2)),
        Error::Shape(_),
        "with 2 groups"
    );
    assert_error!(
        conv2d(&input, &weights, &plain.stride([0, 1])),
        Error::Argument(_),
        "at least 1"
    );
    assert_error!(
        conv2d(&input, &weights, &plain.dilation([3, 1])),
        Error::Shape(_),
        "pad it more"
    );
    assert_error!(
        conv2d(&input, &weights, &plain.padding([usize::MAX, 0])),
        Error::TooLarge(_),
        "65536"
    );
    assert_error!(
        conv2d(&input, &weights, &plain.padding([65_536; 2])),
        Error::TooLarge(_),
        "elements"
    );
    assert_error!(
        conv2d(&input, &weights, &plain.bias(&zeros(&gpu, &[5]))),
        Error::Shape(_),
        "the bias must have the shape [6]"
    );
    assert_error!(
        conv2d(&input, &weights, &plain.residual(&input)),
        Error::Shape(_),
        "the residual"
    );
    assert_error!(
        conv2d(&input, &weights, &plain.clip(6.0, f32::NAN)),
        Error::Argument(_),
        "cannot clip"
    );
    assert_error!(
        conv::conv2d_connected(
            &input,
            &zeros(&gpu, &[9]),
            [3, 3],
            &[0, -1, 1, 0],
            &zeros(&gpu, &[1])
        ),
        Error::Argument(_),
        "offset 2 is 1"
    );
    assert_error!(
        conv::conv2d_connected(&input, &zeros(&gpu, &[9]), [3, 3], &[0], &zeros(&gpu, &[1])),
        Error::Shape(_),
        "as many offsets"
    );
    assert_error!(
        conv::convolve_u32(&gpu.zeros([2, 2]).unwrap(), &gpu.zeros([3, 1]).unwrap()),
        Error::Shape(_),
        "does not fit"
    );
}

#[test]
fn pooling() {
    let gpu = gpu();
    let input = image(&gpu);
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
}

#[test]
fn local_contrast() {
    let gpu = gpu();
    let input = image(&gpu);
    assert_error!(
        contrast::average(&input, &zeros(&gpu, &[3, 4])),
        Error::Shape(_),
        "must be odd"
    );
    assert_error!(
        contrast::average_into(
            &input,
            &zeros(&gpu, &[3, 3]),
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
fn products() {
    let gpu = gpu();
    let a = zeros(&gpu, &[2, 3]);
    let x = zeros(&gpu, &[2]);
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
        linalg::matmul_tn(&a, &zeros(&crate::gpu(), &[2, 2])),
        Error::MixedDevices,
        "different devices"
    );
    assert_error!(
        linalg::dense(&a, &zeros(&gpu, &[3, 2])),
        Error::Shape(_),
        "bias row"
    );
}

#[test]
fn linear_systems() {
    let gpu = gpu();
    let b = zeros(&gpu, &[2]);
    let solve = |rows| linalg::solve(&two_by_two(&gpu, rows), &b);
    assert_error!(
        solve([[1.0, 2.0], [2.0, 4.0]]),
        Error::Singular(_),
        "singular"
    );
    assert_error!(
        solve([[0.1, 0.3], [0.7, 2.1]]),
        Error::Singular(_),
        "singular"
    );
    assert_error!(
        solve([[1.0, 0.0], [0.0, f32::NAN]]),
        Error::Argument(_),
        "NaN in row 1"
    );
    assert_error!(
        linalg::solve(&zeros(&gpu, &[2, 3]), &b),
        Error::Shape(_),
        "[2, 2]"
    );

    let cholesky = |rows| linalg::solve_positive_definite(&two_by_two(&gpu, rows), &b);
    assert_error!(
        cholesky([[1.0, 2.0], [2.0, 1.0]]),
        Error::Singular(_),
        "not positive definite"
    );
    assert_error!(
        cholesky([[2.0, 1.0], [0.0, 2.0]]),
        Error::Argument(_),
        "not symmetric"
    );
}

#[test]
fn batches_of_linear_systems() {
    let gpu = gpu();
    let solve = |a: &[usize], b: &[usize]| linalg::solve(&zeros(&gpu, a), &zeros(&gpu, b));
    assert_error!(solve(&[5, 2, 3], &[5, 2]), Error::Shape(_), "[5, 2, 2]");
    assert_error!(solve(&[5, 2, 2], &[2]), Error::Shape(_), "[5, 2]");
    assert_error!(solve(&[5, 2, 2], &[4, 2, 7]), Error::Shape(_), "[5, 2, 7]");
    assert_error!(
        solve(&[1, 5, 2, 2], &[1, 5, 2]),
        Error::Shape(_),
        "[batch, n, n]"
    );
    assert_error!(
        solve(&[0, 16_385, 16_385], &[0, 16_385]),
        Error::TooLarge(_),
        "limit of 16384"
    );
    assert_eq!(solve(&[0, 3, 3], &[0, 3, 2]).unwrap().shape(), [0, 3, 2]);
    assert_eq!(solve(&[3, 0, 0], &[3, 0]).unwrap().shape(), [3, 0]);
    // A matrix is judged even if there is nothing to solve for.
    assert_error!(
        solve(&[3, 2, 2], &[3, 2, 0]),
        Error::Singular(_),
        "system 0"
    );

    // These are enough for several threads, any of which may meet a bad system first.
    const COUNT: usize = 5_000;
    let mut matrices = Vec::from_iter((1..=COUNT).map(|number| [0.0, number as f32, 1.0, 0.0]));
    let sides = Vec::from_iter((1..=COUNT).flat_map(|number| [2 * number, number]));
    let sides = Vec::from_iter(sides.into_iter().map(|value| value as f32));
    let b = gpu.tensor(&sides, [COUNT, 2]).unwrap();
    let solve = |matrices: &[[f32; 4]]| {
        linalg::solve(&gpu.tensor(matrices.as_flattened(), [COUNT, 2, 2])?, &b)?.to_vec()
    };
    let solutions = Vec::from_iter((1..=COUNT).flat_map(|number| [number as f32, 2.0]));
    assert_eq!(solve(&matrices).unwrap(), solutions);
    matrices[3_210] = [1.0; 4];
    matrices[4_000] = [f32::NAN; 4];
    assert_error!(
        solve(&matrices),
        Error::Singular(_),
        "system 3210 of the batch: the matrix is singular"
    );
}

#[test]
fn units_that_lie_far_apart_do_not_make_a_system_singular() {
    let gpu = gpu();
    let a = two_by_two(&gpu, [[2e20, 1.0], [1.0, 1e-20]]);
    let b = gpu.tensor(&[1.0, 1e-20], [2]).unwrap();
    let x = linalg::solve(&a, &b).unwrap().to_vec().unwrap();
    approx::assert_relative_eq!(x[..], [0.0, 1.0][..], max_relative = 1e-6);
}

/// Fits six rows of four predictors. `last_column` makes column 3 from columns 0 and 2.
fn fit_with(gpu: &Gpu, last_column: fn(f64, f64) -> f64) -> wgsure::Result<linalg::Fit> {
    let mut x = Vec::new();
    for t in (1..=6).map(f64::from) {
        let linear = 0.1 * t;
        let square = t * t;
        x.extend([linear, t.sqrt(), square, last_column(linear, square)]);
    }
    linalg::lstsq(gpu, &x, [6, 4], &[1.0, 3.0, 2.0, 5.0, 4.0, 9.0])
}

#[test]
fn least_squares() {
    let gpu = gpu();
    assert_error!(
        fit_with(&gpu, |linear, square| linear + 0.3 * square),
        Error::Collinear { .. },
        "[0, 2, 3]"
    );
    assert_error!(fit_with(&gpu, |_, _| 0.0), Error::Collinear { .. }, "[3]");
    assert_error!(
        fit_with(&gpu, |linear, square| linear + 1e-14 * square * square),
        Error::Singular(_),
        "too ill-conditioned"
    );
    assert_error!(
        fit_with(&gpu, |linear, _| (linear - 0.25).ln()),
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
fn collatz_ranges() {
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
}

#[test]
fn affine_map() {
    let gpu = gpu();
    assert_error!(
        elementwise::affine(&zeros(&gpu, &[1]), [1.0, 0.0, 1.0]),
        Error::Argument(_),
        "divisor"
    );
}

#[test]
fn spectra() {
    let gpu = gpu();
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
        profile.pinned.set(CollatzParams {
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
