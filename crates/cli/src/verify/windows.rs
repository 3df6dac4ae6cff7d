//! Kernels that slide a window over images.

use super::trial::{Trial, require_failure_at};
use crate::reference::{Conv, DIVISION, Expected, ROUNDOFF, coordinates};
use anyhow::{Result, ensure};
use wgsure::pool::{Pool2d, average_pool2d, max_pool2d};
use wgsure::{Tensor, contrast, conv};

/// What a compiler with fast math may lose. The last two are a NaN of each sign.
const SPECIAL_VALUES: [f32; 8] = [
    -2.0,
    -3.0,
    f32::NEG_INFINITY,
    -1.0,
    f32::INFINITY,
    3.0,
    f32::NAN,
    -f32::NAN,
];

/// Here any NaN equals any other.
fn require_special(actual: &Tensor, expected: &[f32]) -> Result<()> {
    let actual = actual.to_vec()?;
    let is_same = |(actual, expected): (&f32, &f32)| {
        actual == expected || actual.is_nan() && expected.is_nan()
    };
    ensure!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(is_same),
        "the result is {actual:?}, not {expected:?}"
    );
    Ok(())
}

pub fn conv2d_clip(trial: &mut Trial) {
    let (plain, same) = (Conv::plain, Conv::same);
    let layers = [
        // Pointwise: the MobileNet layer, enough of it to fill a GPU, odd sizes, and deep ones.
        plain([1, 24, 56, 56], [144, 24, 1, 1]),
        plain([9, 3, 64, 64], [130, 3, 1, 1]),
        plain([3, 5, 7, 9], [11, 5, 1, 1]),
        plain([2, 200, 7, 7], [70, 200, 1, 1]),
        plain([1, 1, 1, 1], [1, 1, 1, 1]),
        // Depthwise.
        same([2, 17, 14, 15], [17, 1, 3, 3]),
        Conv {
            stride: [2, 3],
            dilation: [2, 1],
            padding: [4, 1],
            ..same([2, 3, 23, 20], [6, 1, 5, 2])
        },
        same([8, 32, 56, 56], [32, 1, 3, 3]),
        // Products: large and small tiles, a split sum and slices.
        same([2, 32, 61, 72], [64, 32, 3, 3]),
        same([4, 5, 64, 65], [128, 5, 3, 3]),
        same([5, 3, 60, 64], [64, 3, 3, 5]),
        Conv {
            stride: [2, 2],
            ..same([1, 3, 45, 37], [33, 3, 7, 7])
        },
        Conv {
            dilation: [1, 2],
            padding: [0, 3],
            ..same([2, 40, 9, 5], [18, 20, 3, 2])
        },
        same([1, 1_100, 4, 4], [9, 1_100, 3, 3]),
        // Direct.
        Conv {
            stride: [3, 1],
            ..same([2, 12, 10, 11], [6, 4, 2, 4])
        },
        plain([1, 900, 9, 9], [2, 900, 9, 9]),
        // Empty, with nothing to sum, and all padding.
        plain([0, 3, 8, 8], [4, 3, 3, 3]),
        plain([2, 0, 3, 3], [4, 0, 1, 1]),
        Conv {
            padding: [2, 2],
            ..plain([1, 2, 0, 3], [2, 2, 3, 3])
        },
    ];
    for (number, layer) in layers.into_iter().enumerate() {
        trial.sum_case(layer, |case| {
            let (shape, clip) = (
                layer.output(),
                if number == 0 {
                    [0.0, 6.0]
                } else {
                    [-40.0, f32::INFINITY]
                },
            );
            let ((x, input), (w, weights)) =
                (case.tensor(&layer.input)?, case.tensor(&layer.weights)?);
            let ((b, bias), (r, residual)) = (case.tensor(&shape[1..2])?, case.tensor(&shape)?);
            let (options, has_residual) = (
                layer.options().bias(&bias).clip(clip[0], clip[1]),
                number % 2 == 1,
            );
            let output = conv::conv2d_clip(
                &input,
                &weights,
                &if has_residual {
                    options.residual(&residual)
                } else {
                    options
                },
            )?;
            case.compare(&output, &shape, |at| {
                let extras = [
                    b[coordinates(at, shape)[1]],
                    if has_residual { r[at] } else { 0.0 },
                ];
                Expected::sum(layer.terms(&x, &w, at).chain(extras.map(f64::from))).clipped(clip)
            })
        });
    }
    trial.case("a clip of NaN and infinity", |case| {
        let input = case.gpu.tensor(&SPECIAL_VALUES, [1, 1, 1, 8])?;
        let weights = case.gpu.tensor(&[2.0], [1; 4])?;
        let output = conv::conv2d_clip(&input, &weights, &conv::Conv2d::new().clip(-5.0, 7.0))?;
        require_special(
            &output,
            &[-4.0, -5.0, -5.0, -2.0, 7.0, 6.0, f32::NAN, f32::NAN],
        )
    });
}

pub fn conv2d_connected(trial: &mut Trial) {
    for layer in [
        Conv::plain([3, 2, 96, 96], [12, 2, 5, 5]),
        Conv::plain([1, 7, 3, 6], [5, 7, 3, 2]),
        Conv::plain([0, 1, 1, 1], [1, 1, 1, 1]),
    ] {
        trial.sum_case(layer, |case| {
            let ([outputs, inputs, height, width], shape) = (layer.weights, layer.output());
            let taps = height * width;
            let ((x, input), (w, weights), (b, biases)) = (
                case.tensor(&layer.input)?,
                case.tensor(&[600])?,
                case.tensor(&[outputs])?,
            );
            let offsets: Vec<i32> = (0..outputs * inputs)
                .map(|_| case.rng.i32(-200..=(600 - taps) as i32))
                .collect();
            let output =
                conv::conv2d_connected(&input, &weights, [height, width], &offsets, &biases)?;
            case.compare(&output, &shape, |at| {
                let term = |(pixel, tap): (usize, usize)| {
                    Some(
                        f64::from(x[pixel])
                            * f64::from(w[usize::try_from(offsets[tap / taps]).ok()? + tap % taps]),
                    )
                };
                Expected::sum(
                    layer
                        .taps(at)
                        .filter_map(term)
                        .chain([b[coordinates(at, shape)[1]].into()]),
                )
            })
        });
    }
}

pub fn convolve_u32(trial: &mut Trial) {
    for (size, mask_size) in [([8, 8], [3, 3]), ([1, 1], [1, 1]), ([301, 257], [2, 7])] {
        trial.case((size, mask_size), |case| {
            // Sums reach past 2^24, where an f32 would round.
            let mut random = |[height, width]: [usize; 2]| {
                Vec::from_iter((0..height * width).map(|_| case.rng.u32(..17_000)))
            };
            let (signal, mask) = (random(size), random(mask_size));
            let layer = Conv::plain([1, 1, size[0], size[1]], [1, 1, mask_size[0], mask_size[1]]);
            let output = conv::convolve_u32(
                &case.gpu.tensor(&signal, size)?,
                &case.gpu.tensor(&mask, mask_size)?,
            )?;
            case.compare(&output, &layer.output()[2..], |at| {
                Expected::exactly(
                    layer
                        .taps(at)
                        .map(|(pixel, tap)| signal[pixel] * mask[tap])
                        .sum::<u32>(),
                )
            })
        });
    }
    trial.case("one past the greatest u32", |case| {
        let (signal, mask) = (
            case.gpu.tensor(&[1, u32::MAX - 1, 2], [1, 3])?,
            case.gpu.tensor(&[1, 1], [1, 2])?,
        );
        require_failure_at(conv::convolve_u32(&signal, &mask)?.to_vec(), 1)
    });
}

pub fn pool(trial: &mut Trial) {
    let cases = [
        ([2, 5, 57, 56], [3, 3], [2, 2], [1, 1]),
        ([3, 40, 7, 7], [7, 7], [1, 1], [0, 0]),
        ([1, 1, 1, 9], [2, 4], [1, 3], [1, 2]),
        // More terms than lavapipe lets one invocation take.
        ([1, 2, 301, 299], [301, 299], [2, 1], [1, 1]),
        ([0, 2, 3, 3], [1, 1], [1, 1], [0, 0]),
    ];
    for (shape, window, stride, padding) in cases {
        trial.case((shape, window, stride, padding), |case| {
            let layer = Conv {
                stride,
                padding,
                ..Conv::same(shape, [shape[1], 1, window[0], window[1]])
            };
            let ((x, input), windows) = (
                case.tensor(&shape)?,
                Pool2d::new(window).stride(stride).padding(padding),
            );
            let pixels = |at| layer.taps(at).map(|(pixel, _)| f64::from(x[pixel]));
            case.compare(&max_pool2d(&input, &windows)?, &layer.output(), |at| {
                Expected::exactly(pixels(at).fold(f64::MIN, f64::max))
            })?;
            case.compare(&average_pool2d(&input, &windows)?, &layer.output(), |at| {
                Expected::sum(pixels(at)).divided(pixels(at).count() as f64)
            })
        });
    }
    trial.case("maxima of NaN and infinity", |case| {
        let input = case.gpu.tensor(&SPECIAL_VALUES, [1, 1, 1, 8])?;
        let maxima = max_pool2d(&input, &Pool2d::new([1, 2]).stride([1, 1]).padding([0, 1]))?;
        let expected = [
            -2.0,
            -2.0,
            -3.0,
            -1.0,
            f32::INFINITY,
            f32::INFINITY,
            f32::NAN,
            f32::NAN,
            f32::NAN,
        ];
        require_special(&maxima, &expected)
    });
}

pub fn average(trial: &mut Trial) {
    let cases = [
        ([6, 96, 96], [13, 13]),
        ([1, 301, 451], [3, 5]),
        ([2, 1, 1], [1, 1]),
        ([3, 5, 4], [9, 11]),
        ([1, 40, 50], [27, 31]),
        ([1, 20, 30], [5, 71]),
        ([0, 8, 8], [3, 3]),
        ([70_000, 1, 4], [1, 3]),
    ];
    for (shape @ [images, height, width], [rows, columns]) in cases {
        trial.sum_case((shape, [rows, columns]), |case| {
            let ((x, input), (w, window)) = (case.tensor(&shape)?, case.tensor(&[rows, columns])?);
            let layer = Conv::same([images, 1, height, width], [1, 1, rows, columns]);
            case.compare(&contrast::average(&input, &window)?, &shape, |at| {
                Expected::sum(layer.terms(&x, &w, at))
            })
        });
    }
}

pub fn normalise(trial: &mut Trial) {
    const SIGMA: f32 = 1.5;
    const FLOOR: f32 = 0.55;
    for (shape, side, is_gaussian) in [
        ([2, 2, 24, 33], 13, true),
        ([1, 3, 9, 4], 5, false),
        ([3, 1, 1, 1], 5, false),
        ([0, 2, 4, 4], 5, false),
    ] {
        trial.case((shape, side, is_gaussian), |case| {
            let bell = |at: usize| (-0.5 * (at.abs_diff(side / 2) as f32 / SIGMA).powi(2)).exp();
            let w: Vec<f32> = (0..side * side)
                .map(|at| {
                    if is_gaussian {
                        bell(at / side) * bell(at % side)
                    } else {
                        0.1 + case.rng.f32()
                    }
                })
                .collect();
            let window = if is_gaussian {
                contrast::Window::gaussian(side, SIGMA)?
            } else {
                contrast::Window::new(&w, [side; 2])?
            };
            let ((x, maps), layer) = (
                case.tensor(&shape)?,
                Conv::same(shape, [shape[1], shape[1], side, side]),
            );
            let mean = |at, power| {
                let weighted = layer.taps(at).map(|(pixel, tap)| {
                    (f64::from(x[pixel]).powi(power), f64::from(w[tap % w.len()]))
                });
                let (sum, coverage) = weighted
                    .fold((0.0, 0.0), |(sum, coverage), (value, weight)| {
                        (sum + value * weight, coverage + weight)
                    });
                sum / coverage
            };
            // Two sums over the window, the weights' own rounding, and three divisions. No value is past 1.
            let error = (8.0 * side as f64 + 24.0) * ROUNDOFF + 3.0 * DIVISION;
            case.compare(&contrast::subtract_mean(&maps, &window)?, &shape, |at| {
                Expected::within(f64::from(x[at]) - mean(at, 1), error)
            })?;
            let divided = contrast::divide_by_deviation(&maps, &window, FLOOR)?;
            case.compare(&divided, &shape, |at| {
                let value = f64::from(x[at]) / mean(at, 2).sqrt().max(FLOOR.into());
                Expected::within(value, error * value.abs())
            })
        });
    }
}
