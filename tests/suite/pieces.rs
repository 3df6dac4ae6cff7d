//! Work that is too large for one binding or too long for one submission gives the same result in pieces.

use crate::{assert_error, gpu, whole};
use wgsure::contrast::{self, Window};
use wgsure::conv::{self, Conv2d, conv2d_clip};
use wgsure::internal::{Instruments, counters, with_instruments, with_profile};
use wgsure::linalg::{self, Gemv, Matmul};
use wgsure::pool::{Pool2d, average_pool2d, max_pool2d};
use wgsure::{Element, Error, Gpu, Result, Tensor, collatz, elementwise, random};

const POISONING: Instruments = Instruments {
    poisons_outputs: true,
    dispatch_log: None,
};

/// Bindings hold 1,024 floats.
fn cramped(gpu: &Gpu) -> Gpu {
    with_instruments(gpu, POISONING, |profile| profile.max_binding_bytes = 4_096).unwrap()
}

#[track_caller]
fn assert_same<T: Element + PartialEq>(
    gpus: &[Gpu; 2],
    operation: impl Fn(&Gpu) -> Result<Tensor<T>>,
) {
    let [in_pieces, at_once] = gpus.each_ref().map(|gpu| operation(gpu).unwrap());
    assert!(
        at_once.shape() == in_pieces.shape()
            && at_once.to_vec().unwrap() == in_pieces.to_vec().unwrap()
    );
}

fn both() -> [Gpu; 2] {
    let gpu = gpu();
    [cramped(&gpu), gpu]
}

#[test]
fn windows_go_by_images_by_bands_and_by_filters() {
    let gpus = both();
    let plain = Conv2d::new();
    for (input, weights, options) in [
        ([9, 3, 8, 8], [5, 3, 1, 1], plain),
        ([2, 3, 41, 12], [9, 3, 3, 3], plain.padding([1, 1])),
        (
            [1, 4, 90, 11],
            [4, 1, 3, 2],
            plain
                .groups(4)
                .stride([2, 1])
                .dilation([2, 1])
                .padding([30, 0]),
        ),
        ([1, 2, 50, 16], [3, 2, 1, 1], plain.padding([7, 0])),
        ([2, 30, 4, 5], [21, 30, 3, 3], plain),
        (
            [2, 90, 3, 3],
            [27, 30, 3, 3],
            plain.groups(3).padding([1, 1]),
        ),
        ([1, 300, 3, 4], [300, 1, 3, 3], plain.groups(300)),
    ] {
        assert_same(&gpus, |gpu| {
            let (input, bias, weights) = (
                whole(gpu, &input),
                whole(gpu, &weights[..1]),
                whole(gpu, &weights),
            );
            let residual = conv2d_clip(&input, &weights, &options)?;
            conv2d_clip(
                &input,
                &weights,
                &options.bias(&bias).residual(&residual).clip(-9.0, 9.0),
            )
        });
    }
    assert_same(&gpus, |gpu| {
        conv::conv2d_connected(
            &whole(gpu, &[2, 2, 45, 20]),
            &whole(gpu, &[30]),
            [3, 3],
            &[0, -1, 21, 4],
            &whole(gpu, &[2]),
        )
    });
    // One row of all the output maps is past a binding.
    let offsets = Vec::from_iter((0..2 * 23).map(|at| at % 9 - 1));
    assert_same(&gpus, |gpu| {
        conv::conv2d_connected(
            &whole(gpu, &[2, 2, 3, 101]),
            &whole(gpu, &[30]),
            [2, 2],
            &offsets,
            &whole(gpu, &[23]),
        )
    });
    assert_same(&gpus, |gpu| {
        max_pool2d(
            &whole(gpu, &[2, 2, 71, 30]),
            &Pool2d::new([3, 3]).stride([2, 2]).padding([1, 1]),
        )
    });
    assert_same(&gpus, |gpu| {
        average_pool2d(
            &whole(gpu, &[2, 2, 71, 30]),
            &Pool2d::new([4, 2]).padding([3, 1]),
        )
    });
    assert_same(&gpus, |gpu| {
        contrast::average(&whole(gpu, &[30, 9, 12]), &whole(gpu, &[5, 3]))
    });
    assert_same(&gpus, |gpu| {
        contrast::average(&whole(gpu, &[2, 100, 24]), &whole(gpu, &[9, 9]))
    });
    let window = Window::new(&[1.0, 2.0, 1.0], [3, 1]).unwrap();
    assert_same(&gpus, |gpu| {
        contrast::subtract_mean(&whole(gpu, &[2, 2, 70, 20]), &window)
    });
    let signal = Vec::from_iter(0..3_000u32);
    assert_same(&gpus, |gpu| {
        conv::convolve_u32(
            &gpu.tensor(&signal, [100, 30])?,
            &gpu.tensor(&signal[..6], [3, 2])?,
        )
    });
    assert_error!(
        conv2d_clip(
            &whole(&gpus[0], &[1, 1, 1, 2_000]),
            &whole(&gpus[0], &[1; 4]),
            &plain
        ),
        Error::TooLarge(_),
        "limit of 4096"
    );
}

#[test]
fn products_go_by_blocks() {
    let gpus = both();
    for (rows, columns, stride) in [(100, 40, 44), (3, 2_501, 2_501), (2_100, 3, 3)] {
        for is_transposed in [false, true] {
            assert_same(&gpus, |gpu| {
                let [x, mut y] = if is_transposed {
                    [rows, columns]
                } else {
                    [columns, rows]
                }
                .map(|length| whole(gpu, &[length]));
                let options = Gemv::new()
                    .strided([rows, columns], stride)
                    .transpose(is_transposed)
                    .alpha(2.0)
                    .beta(-3.0);
                linalg::gemv_into(&whole(gpu, &[rows * stride]), &x, &options, &mut y).map(|()| y)
            });
        }
    }
    let cases: [(&[usize], &[usize], _); 5] = [
        (&[70, 45], &[45, 50], [false, false]),
        (&[45, 70], &[50, 45], [true, true]),
        (&[7, 20, 12], &[7, 16, 12], [false, true]),
        (&[3, 2], &[5, 2, 1_100], [false, false]),
        (&[900, 5], &[900, 6], [true, false]),
    ];
    for (a, b, [transpose_a, transpose_b]) in cases {
        assert_same(&gpus, |gpu| {
            let (a, b, options) = (
                whole(gpu, a),
                whole(gpu, b),
                Matmul::new()
                    .transpose_a(transpose_a)
                    .transpose_b(transpose_b),
            );
            let mut c = linalg::matmul(&a, &b, &options)?;
            let bias = whole(gpu, &c.shape()[c.shape().len() - 1..]);
            linalg::matmul_into(&a, &b, &options.beta(2.0).bias(&bias), &mut c).map(|()| c)
        });
    }
    for shape in [[700, 8], [20, 60]] {
        assert_same(&gpus, |gpu| {
            let x = whole(gpu, &shape);
            linalg::matmul_tn(&x, &x)
        });
    }
    assert_same(&gpus, |gpu| {
        linalg::dense(&whole(gpu, &[50, 40]), &whole(gpu, &[41, 30]))
    });
}

#[test]
fn elements_go_by_runs_and_errors_keep_their_position() {
    let gpus = both();
    let mut indices = Vec::from_iter((0..3_001u32).map(|at| at * 7_919 % 2_000));
    let values = Vec::from_iter(1..=2_000u64);
    assert_same(&gpus, |gpu| {
        elementwise::affine(&whole(gpu, &[5_001]), [1.0, 2.0, 3.0])
    });
    assert_same(&gpus, |gpu| {
        elementwise::gather(
            &gpu.tensor(&values, [2_000])?,
            &gpu.tensor(&indices, [3_001])?,
        )
    });
    assert_same(&gpus, |gpu| random::bits(gpu, [5_001], 3));
    // Collatz's tables take 68 KiB.
    let roomier = [
        with_profile(&gpus[1], |profile| profile.max_binding_bytes = 72 << 10).unwrap(),
        gpus[1].clone(),
    ];
    assert_same(&roomier, |gpu| {
        collatz::steps(&gpu.tensor(&values.repeat(11), [22_000])?)
    });
    assert_same(&roomier, |gpu| collatz::steps_in(gpu, 5..=40_000));
    indices[2_777] = 2_000;
    let gathered = elementwise::gather(
        &gpus[0].tensor(&values, [2_000]).unwrap(),
        &gpus[0].tensor(&indices, [3_001]).unwrap(),
    );
    assert_error!(
        gathered.unwrap().to_vec(),
        Error::Element {
            position: 2_777,
            ..
        },
        "out of range"
    );
}

#[test]
fn a_tensor_past_webgpus_own_limits_works() {
    let gpu = Gpu::with_options(&wgsure::GpuOptions::new().core_only(true)).unwrap();
    // 280 MB: past both a binding and a buffer.
    let (rows, row) = (
        1_750_000,
        Vec::from_iter((0..40).map(|column| (column % 3) as f32)),
    );
    let x = gpu.tensor(&row.repeat(rows), [rows, 40]).unwrap();
    let sums = linalg::gemv(&x, &gpu.tensor(&[1.0; 40], [40]).unwrap(), &Gemv::new()).unwrap();
    assert!(sums.to_vec().unwrap() == vec![39.0; rows]);
    let gram = linalg::matmul_tn(&x, &x).unwrap().to_vec().unwrap();
    assert!((0..1_600).all(|at| gram[at] == rows as f32 * row[at / 40] * row[at % 40]));
}

#[test]
fn long_work_is_cut_into_short_submissions() {
    let gpu = gpu();
    let gpus = [
        with_profile(&gpu, |profile| profile.max_work = 200_000).unwrap(),
        gpu,
    ];
    assert_same(&gpus, |gpu| {
        contrast::average(&whole(gpu, &[3, 50, 200]), &whole(gpu, &[5, 5]))
    });
    assert!(
        counters(&gpus[0]).submissions >= counters(&gpus[1]).submissions + 3,
        "{:?}",
        gpus.each_ref().map(counters)
    );
}

/// Pieces come in shapes that nobody chose, so every small shape must work.
#[test]
fn every_small_shape_has_a_proved_plan() {
    let (gpu, mut rng) = (gpu(), fastrand::Rng::with_seed(1));
    for _ in 0..150 {
        let [rows, depth, columns] = [0; 3].map(|_| rng.choice([0, 1, 2, 4, 5, 8]).unwrap());
        let (transpose_a, transpose_b) = (rng.bool(), rng.bool());
        let ones = |shape: [usize; 2], is_transposed| {
            gpu.tensor(
                &vec![1.0; shape[0] * shape[1]],
                if is_transposed {
                    [shape[1], shape[0]]
                } else {
                    shape
                },
            )
            .unwrap()
        };
        let product = linalg::matmul(
            &ones([rows, depth], transpose_a),
            &ones([depth, columns], transpose_b),
            &Matmul::new()
                .transpose_a(transpose_a)
                .transpose_b(transpose_b),
        );
        assert_eq!(
            product.unwrap().to_vec().unwrap(),
            vec![depth as f32; rows * columns]
        );
    }
}

#[test]
fn the_normal_equations_go_by_rows() {
    let gpus = both();
    for (columns, is_matrix) in [(3, true), (3, false), (12, true), (12, false)] {
        assert_same(&gpus, |gpu| {
            let (xtx, xty) =
                linalg::normal_equations(&whole(gpu, &[1_500, columns]), &whole(gpu, &[1_500]))?;
            Ok(if is_matrix { xtx } else { xty })
        });
    }
}

#[test]
fn sums_too_long_for_a_drivers_loops_go_in_passes() {
    let gpu = gpu();
    let limited = |profile: &mut wgsure::internal::Profile| {
        profile.max_loop_iterations = Some(600);
    };
    let gpus = [with_instruments(&gpu, POISONING, limited).unwrap(), gpu];
    // Passes take several rows of the first windows, and parts of a row of the others.
    for (window, padding) in [
        ([25, 19], [20, 7]),
        ([21, 14], [0, 13]),
        ([3, 401], [2, 300]),
        ([4, 300], [3, 0]),
    ] {
        let windows = Pool2d::new(window).stride([5, 37]).padding(padding);
        // With no value above 0, a maximum that restarted from 0 would show.
        let input =
            |gpu: &Gpu| elementwise::affine(&whole(gpu, &[1, 2, 30, 420]), [-9.0, 1.0, 0.0]);
        assert_same(&gpus, |gpu| max_pool2d(&input(gpu)?, &windows));
        assert_same(&gpus, |gpu| average_pool2d(&input(gpu)?, &windows));
    }
    for (maps, kernel) in [(150, [2, 3]), (2, [2, 350])] {
        let offsets = Vec::from_iter((0..3 * maps).map(|at| at as i32 % 7 - 1));
        assert_same(&gpus, |gpu| {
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
    assert_same(&gpus, |gpu| {
        contrast::subtract_mean(&whole(gpu, &[2, 1_024, 1, 3]), &window)
    });
    assert_same(&gpus, |gpu| {
        let bias = whole(gpu, &[2]);
        let options = Conv2d::new().padding([1, 5]).bias(&bias).clip(-90.0, 90.0);
        conv2d_clip(
            &whole(gpu, &[1, 2, 2, 710]),
            &whole(gpu, &[2, 2, 2, 700]),
            &options,
        )
    });

    let signal = Vec::from_iter((0..16_000u32).map(|at| at % 251));
    for mask @ [height, width] in [[30, 30], [2, 390]] {
        assert_same(&gpus, |gpu| {
            conv::convolve_u32(
                &gpu.tensor(&signal, [40, 400])?,
                &gpu.tensor(&signal[..height * width], mask)?,
            )
        });
    }
    // No pass wraps by itself, but their total does.
    let large = gpus[0].tensor(&[2_100u32; 1_000], [1, 1_000]).unwrap();
    assert_error!(
        conv::convolve_u32(&large, &large).unwrap().to_vec(),
        Error::Element { position: 0, .. },
        "u32"
    );
}
