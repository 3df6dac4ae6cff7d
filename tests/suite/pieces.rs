//! Work that is too large for one binding, too long for one submission or too long for a driver's
//! loops gives the same result in parts. The conformance crate cuts each operation's own cases into
//! pieces, and these are the calls and limits that its drivers do not cover.

use crate::{assert_error, gpu, whole};
use wgsure::contrast::{self, Window};
use wgsure::conv::{self, Conv2d, conv2d};
use wgsure::internal::{Instruments, Profile, counters, with_instruments, with_profile};
use wgsure::linalg::{self, Gemv, Matmul};
use wgsure::pool::{Pool2d, average_pool2d, max_pool2d};
use wgsure::{Element, Error, Gpu, Result, Tensor, elementwise};

/// One device twice: with a tight limit, and as it is.
struct Devices {
    limited: Gpu,
    plain: Gpu,
}

impl Devices {
    fn new(limit: impl FnOnce(&mut Profile)) -> Self {
        let plain = gpu();
        let poisoning = Instruments {
            poisons_outputs: true,
            dispatch_log: None,
        };
        let limited = with_instruments(&plain, poisoning, limit).unwrap();
        Self { limited, plain }
    }

    /// The limited device's bindings hold 1,024 floats.
    fn with_small_bindings() -> Self {
        Self::new(|profile| profile.max_binding_bytes = 4_096)
    }

    fn with_short_loops() -> Self {
        Self::new(|profile| profile.max_loop_iterations = Some(600))
    }

    #[track_caller]
    fn assert_same<T: Element + PartialEq>(&self, operation: impl Fn(&Gpu) -> Result<Tensor<T>>) {
        let in_parts = operation(&self.limited).unwrap();
        let at_once = operation(&self.plain).unwrap();
        assert_eq!(at_once.shape(), in_parts.shape());
        assert!(at_once.to_vec().unwrap() == in_parts.to_vec().unwrap());
    }
}

#[test]
fn calls_of_several_operations_or_on_views_go_in_pieces() {
    let devices = Devices::with_small_bindings();
    let window = Window::new(&[1.0, 2.0, 1.0], [3, 1]).unwrap();
    devices.assert_same(|gpu| contrast::subtract_mean(&whole(gpu, &[2, 2, 70, 20]), &window));
    devices.assert_same(|gpu| linalg::dense(&whole(gpu, &[50, 40]), &whole(gpu, &[41, 30])));
}

#[test]
fn a_row_past_a_binding_is_an_error() {
    let gpu = Devices::with_small_bindings().limited;
    let row = whole(&gpu, &[1, 1, 1, 2_000]);
    assert_error!(
        conv2d(&row, &whole(&gpu, &[1; 4]), &Conv2d::new()),
        Error::TooLarge(_),
        "limit of 4096"
    );
}

#[test]
fn an_error_in_a_later_piece_keeps_its_position() {
    let gpu = Devices::with_small_bindings().limited;
    let values = gpu.tensor(&Vec::from_iter(1..=2_000u64), [2_000]).unwrap();
    let mut indices = Vec::from_iter((0..3_001u32).map(|index| index * 7_919 % 2_000));
    indices[2_777] = 2_000;
    let taken = elementwise::take(&values, &gpu.tensor(&indices, [3_001]).unwrap());
    assert_error!(
        taken.unwrap().to_vec(),
        Error::Element {
            position: 2_777,
            ..
        },
        "out of range"
    );
}

#[test]
fn a_tensor_past_webgpus_own_limits_works() {
    // The matrix takes 280 MB, which is past both a binding and a buffer.
    const ROWS: usize = 1_750_000;
    let gpu = Gpu::with_options(&wgsure::GpuOptions::new().core_only(true)).unwrap();
    let row = Vec::from_iter((0..40).map(|column| (column % 3) as f32));
    let x = gpu.tensor(&row.repeat(ROWS), [ROWS, 40]).unwrap();
    let sums = linalg::gemv(&x, &gpu.tensor(&[1.0; 40], [40]).unwrap(), &Gemv::new()).unwrap();
    assert!(sums.to_vec().unwrap() == vec![39.0; ROWS]);
    let gram = linalg::matmul_tn(&x, &x).unwrap().to_vec().unwrap();
    assert!((0..1_600).all(|index| gram[index] == ROWS as f32 * row[index / 40] * row[index % 40]));
}

#[test]
fn long_work_is_cut_into_short_submissions() {
    let plain = gpu();
    // Outputs are not poisoned here, since that could add submissions of its own.
    let limited = with_profile(&plain, |profile| profile.max_work = 200_000).unwrap();
    let devices = Devices { limited, plain };
    devices.assert_same(|gpu| contrast::average(&whole(gpu, &[3, 50, 200]), &whole(gpu, &[5, 5])));
    let short = counters(&devices.limited).submissions;
    let long = counters(&devices.plain).submissions;
    assert!(short >= long + 3, "{short} submissions against {long}");
}

/// Pieces come in shapes that nobody chose, so every small shape must work.
#[test]
fn every_small_shape_has_a_proved_plan() {
    let gpu = gpu();
    let mut rng = fastrand::Rng::with_seed(1);
    let ones = |mut shape: [usize; 2], is_transposed| {
        if is_transposed {
            shape.reverse();
        }
        gpu.tensor(&vec![1.0; shape[0] * shape[1]], shape).unwrap()
    };
    for _ in 0..150 {
        let mut size = || rng.choice([0, 1, 2, 4, 5, 8]).unwrap();
        let rows = size();
        let k = size();
        let columns = size();
        let transpose_a = rng.bool();
        let transpose_b = rng.bool();
        let a = ones([rows, k], transpose_a);
        let b = ones([k, columns], transpose_b);
        let options = Matmul::new()
            .transpose_a(transpose_a)
            .transpose_b(transpose_b);
        let product = linalg::matmul(&a, &b, &options).unwrap();
        assert_eq!(product.to_vec().unwrap(), vec![k as f32; rows * columns]);
    }
}

#[test]
fn windows_too_long_for_a_drivers_loops_go_in_passes() {
    let devices = Devices::with_short_loops();
    // With no value above 0, a maximum that restarted from 0 would show.
    let input = |gpu: &Gpu| elementwise::affine(&whole(gpu, &[1, 2, 30, 420]), [-9.0, 1.0, 0.0]);
    // Passes take several rows of the first two windows, and parts of a row of the others.
    for windows in [
        Pool2d::new([25, 19]).padding([20, 7]),
        Pool2d::new([21, 14]).padding([0, 13]),
        Pool2d::new([3, 401]).padding([2, 300]),
        Pool2d::new([4, 300]).padding([3, 0]),
    ] {
        let windows = windows.stride([5, 37]);
        devices.assert_same(|gpu| max_pool2d(&input(gpu)?, &windows));
        devices.assert_same(|gpu| average_pool2d(&input(gpu)?, &windows));
    }
    for (maps, kernel) in [(150, [2, 3]), (2, [2, 350])] {
        let offsets = Vec::from_iter((0..3 * maps).map(|index| index as i32 % 7 - 1));
        devices.assert_same(|gpu| {
            let input = whole(gpu, &[1, maps, 3, 352]);
            conv::conv2d_connected(
                &input,
                &whole(gpu, &[710]),
                kernel,
                &offsets,
                &whole(gpu, &[3]),
            )
        });
    }
    let window = Window::new(&[1.0], [1, 1]).unwrap();
    devices.assert_same(|gpu| contrast::subtract_mean(&whole(gpu, &[2, 1_024, 1, 3]), &window));
    devices.assert_same(|gpu| {
        let bias = whole(gpu, &[2]);
        let options = Conv2d::new().padding([1, 5]).bias(&bias).clip(-90.0, 90.0);
        conv2d(
            &whole(gpu, &[1, 2, 2, 710]),
            &whole(gpu, &[2, 2, 2, 700]),
            &options,
        )
    });
}

#[test]
fn integer_sums_too_long_for_a_drivers_loops_go_in_passes() {
    let devices = Devices::with_short_loops();
    let values = Vec::from_iter((0..16_000u32).map(|index| index % 251));
    for [height, width] in [[30, 30], [2, 390]] {
        devices.assert_same(|gpu| {
            let signal = gpu.tensor(&values, [40, 400])?;
            let mask = gpu.tensor(&values[..height * width], [height, width])?;
            conv::convolve_u32(&signal, &mask)
        });
    }
    // No pass wraps by itself, but their total does.
    let large = devices
        .limited
        .tensor(&[2_100u32; 1_000], [1, 1_000])
        .unwrap();
    assert_error!(
        conv::convolve_u32(&large, &large).unwrap().to_vec(),
        Error::Element { position: 0, .. },
        "u32"
    );
}
