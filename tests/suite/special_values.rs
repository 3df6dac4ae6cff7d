//! A NaN or an infinity reaches only the outputs that depend on it, and every run gives the same bits.

use crate::gpu;
use wgsure::conv::{Conv2d, conv2d_clip};
use wgsure::linalg::{Gemv, Matmul, gemv, matmul, normal_equations};
use wgsure::pool::{Pool2d, average_pool2d, max_pool2d};
use wgsure::{Gpu, Result, Tensor, contrast};

/// An output depends on an input if it changes with it. All other inputs are positive, so none cancels.
#[track_caller]
fn assert_contained(
    gpu: &Gpu,
    shapes: [&[usize]; 2],
    operation: impl Fn(&Tensor, &Tensor) -> Result<Tensor>,
) {
    let mut rng = fastrand::Rng::with_seed(1);
    let values =
        shapes.map(|shape| Vec::from_iter((0..shape.iter().product()).map(|_| 0.5 + rng.f32())));
    let bits_with = |spots: &[usize], value: f32| {
        let mut first = values[0].clone();
        spots.iter().for_each(|&at| first[at] = value);
        let output = operation(
            &gpu.tensor(&first, shapes[0]).unwrap(),
            &gpu.tensor(&values[1], shapes[1]).unwrap(),
        );
        Vec::from_iter(
            output
                .unwrap()
                .to_vec()
                .unwrap()
                .into_iter()
                .map(f32::to_bits),
        )
    };
    let clean = bits_with(&[], 0.0);
    assert!(clean == bits_with(&[], 0.0), "two runs differ");
    // The first and the last are what clamped loads fall back on.
    for spot in [0, values[0].len() / 2, values[0].len() - 1] {
        let changed = bits_with(&[spot], 1e6);
        for special in [f32::NAN, f32::INFINITY] {
            for (at, bits) in bits_with(&[spot], special).into_iter().enumerate() {
                let is_right = if changed[at] == clean[at] {
                    bits == clean[at]
                } else {
                    !f32::from_bits(bits).is_finite()
                };
                assert!(
                    is_right,
                    "with {special} at {spot} of {:?}, output {at} is {}",
                    shapes[0],
                    f32::from_bits(bits)
                );
            }
        }
    }
}

#[test]
fn in_windows() {
    let (gpu, same) = (gpu(), Conv2d::new().padding([1, 1]));
    let layers: [(&[usize], &[usize], _); 5] = [
        (&[2, 5, 3, 3], &[6, 5, 1, 1], Conv2d::new()),
        (&[2, 3, 9, 5], &[3, 1, 3, 3], same.groups(3)),
        (&[2, 3, 7, 5], &[9, 3, 3, 3], same),
        (&[2, 3, 130, 132], &[9, 3, 3, 3], same),
        (&[2, 3, 7, 5], &[2, 3, 3, 3], same),
    ];
    for (input, weights, options) in layers {
        assert_contained(&gpu, [input, weights], |input, weights| {
            conv2d_clip(input, weights, &options.clip(0.0, f32::INFINITY))
        });
    }
    assert_contained(&gpu, [&[2, 19, 21], &[5, 7]], contrast::average);
    let windows = Pool2d::new([3, 3]).stride([1, 1]).padding([1, 1]);
    assert_contained(&gpu, [&[1, 2, 5, 5], &[1]], |input, _| {
        max_pool2d(input, &windows)
    });
    assert_contained(&gpu, [&[1, 2, 5, 5], &[1]], |input, _| {
        average_pool2d(input, &windows)
    });
}

#[test]
fn in_products() {
    let gpu = gpu();
    assert_contained(&gpu, [&[37, 301], &[301]], |a, x| gemv(a, x, &Gemv::new()));
    assert_contained(&gpu, [&[301, 37], &[301]], |a, x| {
        gemv(a, x, &Gemv::new().transpose(true))
    });
    assert_contained(&gpu, [&[37, 301], &[301, 70]], |a, b| {
        matmul(a, b, &Matmul::new())
    });
    assert_contained(&gpu, [&[301, 70], &[37, 301]], |b, a| {
        matmul(a, b, &Matmul::new())
    });
    assert_contained(&gpu, [&[301, 13], &[301]], |x, y| {
        normal_equations(x, y).map(|(xtx, _)| xtx)
    });
    assert_contained(&gpu, [&[301], &[301, 13]], |y, x| {
        normal_equations(x, y).map(|(_, xty)| xty)
    });
    assert_contained(&gpu, [&[150, 301], &[301, 140]], |a, b| {
        matmul(a, b, &Matmul::new())
    });
    assert_contained(&gpu, [&[301, 13], &[301, 5]], |a, b| {
        matmul(a, b, &Matmul::new().transpose_a(true))
    });
}

#[test]
fn the_maximum_of_the_lowest_values_is_one_of_them() {
    let input = gpu()
        .tensor(
            &[f32::NEG_INFINITY, f32::NEG_INFINITY, f32::MIN],
            [1, 1, 1, 3],
        )
        .unwrap();
    let maxima = max_pool2d(&input, &Pool2d::new([1, 2]).padding([0, 1]).stride([1, 1])).unwrap();
    assert_eq!(
        maxima.to_vec().unwrap(),
        [f32::NEG_INFINITY, f32::NEG_INFINITY, f32::MIN, f32::MIN]
    );
}
