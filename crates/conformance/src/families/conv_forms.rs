//! The convolutions that are made of other operations: transposed, of one dimension, with uneven
//! padding, and through the FFT.

use crate::Family;
use crate::reference::{Expected, ROUNDOFF, Sum, coordinates};
use crate::verify::Runner;
use wgsure::contrast::average_by_fft;
use wgsure::conv::{Conv1d, ConvTranspose, conv_transpose, conv1d};

pub fn family() -> Family {
    Family::new("conv_forms")
        .end_to_end(transposed)
        .end_to_end(one_dimensional)
        .end_to_end(large_window)
}

/// One axis of a transposed convolution.
#[derive(Clone, Copy, Debug)]
struct Spread {
    size: usize,
    taps: usize,
    stride: usize,
    dilation: usize,
    padding: usize,
    output_padding: usize,
}

impl Spread {
    fn random(rng: &mut fastrand::Rng) -> Self {
        Self {
            size: rng.usize(5..9),
            taps: rng.usize(1..5),
            stride: rng.usize(1..4),
            dilation: rng.usize(1..3),
            padding: rng.usize(..3),
            output_padding: rng.usize(..2),
        }
    }

    fn outputs(self) -> usize {
        (self.size - 1) * self.stride + (self.taps - 1) * self.dilation + 1 + self.output_padding
            - 2 * self.padding
    }

    /// Lists each input and tap that add to `output`.
    fn sources(self, output: usize) -> Vec<[usize; 2]> {
        let pairs =
            (0..self.size * self.taps).map(|pair| coordinates(pair, [self.size, self.taps]));
        pairs
            .filter(|[input, tap]| {
                input * self.stride + tap * self.dilation == output + self.padding
            })
            .collect()
    }
}

fn transposed(runner: &mut Runner) {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..6 {
        let axes = [(); 2].map(|()| Spread::random(&mut rng));
        let [down, across] = axes;
        runner.sum_case(axes, |attempt| {
            let images = attempt.floats(&[2, 4, down.size, across.size])?;
            let weights = attempt.floats(&[4, 3, down.taps, across.taps])?;
            let bias = attempt.floats(&[6])?;
            let options = ConvTranspose::new()
                .stride(axes.map(|axis| axis.stride))
                .dilation(axes.map(|axis| axis.dilation))
                .padding(axes.map(|axis| axis.padding))
                .output_padding(axes.map(|axis| axis.output_padding))
                .groups(2)
                .bias(&bias.tensor);
            let shape = [2, 6, down.outputs(), across.outputs()];
            attempt.compare(
                &conv_transpose(&images.tensor, &weights.tensor, &options)?,
                &shape,
                |index| {
                    let [image, filter, row, column] = coordinates(index, shape);
                    let mut sum = Sum::of([bias.values[filter].into()]);
                    for channel in [0, 1].map(|within| filter / 3 * 2 + within) {
                        for [y, tap_y] in down.sources(row) {
                            for [x, tap_x] in across.sources(column) {
                                let pixel = images.values
                                    [((image * 4 + channel) * down.size + y) * across.size + x];
                                let weight = weights.values[((channel * 3 + filter % 3)
                                    * down.taps
                                    + tap_y)
                                    * across.taps
                                    + tap_x];
                                sum.add(f64::from(pixel) * f64::from(weight));
                            }
                        }
                    }
                    sum.expected()
                },
            )
        });
    }
}

fn one_dimensional(runner: &mut Runner) {
    runner.sum_case("a signal with uneven padding", |attempt| {
        let signal = attempt.floats(&[1, 1, 101])?;
        let weights = attempt.floats(&[1, 1, 4])?;
        let options = Conv1d::new().stride(2).dilation(3).uneven_padding(9, 1);
        attempt.compare(
            &conv1d(&signal.tensor, &weights.tensor, &options)?,
            &[1, 1, 51],
            |index| {
                Expected::sum((0..4).filter_map(|tap| {
                    let sample = signal.values.get((2 * index + 3 * tap).checked_sub(9)?)?;
                    Some(f64::from(*sample) * f64::from(weights.values[tap]))
                }))
            },
        )
    });
}

fn large_window(runner: &mut Runner) {
    const SIZE: [usize; 2] = [300, 310];
    const SIDE: [usize; 2] = [101, 103];
    runner.case("a window of 101 by 103", |attempt| {
        let image = attempt.floats(&SIZE)?;
        let window = attempt.floats(&SIDE)?;
        let sums = average_by_fft(&image.tensor, &window.tensor)?.to_vec()?;
        let norm = |values: &[f32]| {
            values
                .iter()
                .map(|&value| f64::from(value).powi(2))
                .sum::<f64>()
                .sqrt()
        };
        let tolerance = 40.0 * ROUNDOFF * norm(&window.values) * norm(&image.values)
            / (sums.len() as f64).sqrt();
        // Every 97th output reaches all rows and columns.
        let sampled = Vec::from_iter(sums.iter().copied().step_by(97));
        attempt.compare_values(&sampled, (SIZE[0] * SIZE[1]).div_ceil(97), |sample| {
            let [row, column] = coordinates(97 * sample, SIZE);
            let terms = window
                .values
                .iter()
                .enumerate()
                .filter_map(|(tap, &weight)| {
                    let y = (row + tap / SIDE[1])
                        .checked_sub(SIDE[0] / 2)
                        .filter(|&y| y < SIZE[0])?;
                    let x = (column + tap % SIDE[1])
                        .checked_sub(SIDE[1] / 2)
                        .filter(|&x| x < SIZE[1])?;
                    Some(f64::from(weight) * f64::from(image.values[y * SIZE[1] + x]))
                });
            Expected::within(terms.sum(), tolerance)
        })
    });
}
