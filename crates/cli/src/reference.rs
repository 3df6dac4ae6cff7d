//! What each kernel should give, one output at a time, from its formula in f64 or exact integers.
//! Nothing here shares code with the kernels.

use std::f64::consts::PI;

/// The unit roundoff of f32.
pub const ROUNDOFF: f64 = f32::EPSILON as f64 / 2.0;
/// WGSL allows a division 2.5 units in the last place.
pub const DIVISION: f64 = 5.0 * ROUNDOFF;

/// A value, and how far a right answer may lie from it.
#[derive(Clone, Copy, Debug)]
pub struct Expected {
    pub value: f64,
    pub tolerance: f64,
    /// For a sum that rounds: a bound on the root mean square of its error, over many such sums.
    pub rms_tolerance: Option<f64>,
}

impl Expected {
    pub fn exactly(value: impl Into<f64>) -> Self {
        Self::within(value.into(), 0.0)
    }

    pub fn within(value: f64, tolerance: f64) -> Self {
        Self {
            value,
            tolerance,
            rms_tolerance: None,
        }
    }

    /// An f32 sum of `n` terms, in any order, errs by at most about `n u` times the sum of their sizes,
    /// and all but surely by `4 sqrt(n) u` (Higham and Mary, 2019). Whole numbers sum exactly.
    ///
    /// Where terms cancel, that is loose enough to pass f16. But each addition errs by about `0.4 u` of a partial
    /// sum, and a partial sum of random terms is about as large as the total and the terms' 2-norm together. So
    /// the RMS error is within `sqrt(n) u` of that: one long chain, the worst order, takes about 0.3 of it.
    pub fn sum(terms: impl IntoIterator<Item = f64>) -> Self {
        let mut value = 0.0;
        let mut size = 0.0;
        let mut squares = 0.0;
        let mut count = 0f64;
        let mut is_whole = true;
        for term in terms {
            value += term;
            size += term.abs();
            squares += term * term;
            count += 1.0;
            is_whole &= term == term as i32 as f64;
        }
        if is_whole && size < 1.0 / ROUNDOFF {
            return Self::exactly(value);
        }
        let roundings = 2.0 + count.min(4.0 * count.sqrt());
        let rms_tolerance = ROUNDOFF * ((2.0 + count) * (squares + value * value)).sqrt();
        Self {
            value,
            tolerance: roundings * ROUNDOFF * size,
            rms_tolerance: Some(rms_tolerance),
        }
    }

    /// The same, once the device has divided it by `divisor`.
    pub fn divided(self, divisor: f64) -> Self {
        let widened = |tolerance: f64| (tolerance + DIVISION * self.value.abs()) / divisor;
        let rms_tolerance = self.rms_tolerance.map(widened);
        Self {
            value: self.value / divisor,
            tolerance: widened(self.tolerance),
            rms_tolerance,
        }
    }

    pub fn clipped(self, [low, high]: [f32; 2]) -> Self {
        Self {
            value: self.value.clamp(low.into(), high.into()),
            ..self
        }
    }

    /// The error of `actual` as a share of the tolerance: above 1 is a miss, and so is NaN.
    pub fn share(self, actual: f64) -> f64 {
        let share = if actual == self.value {
            0.0
        } else {
            (actual - self.value).abs() / self.tolerance
        };
        if share.is_nan() { f64::INFINITY } else { share }
    }
}

/// The root mean square of the errors of many sums, each measured by its own `rms_tolerance`.
#[derive(Default)]
pub struct RmsError {
    squares: f64,
    count: f64,
}

impl RmsError {
    pub fn add(&mut self, expected: Expected, actual: f64) {
        if let Some(tolerance) = expected.rms_tolerance {
            self.squares += Expected::within(expected.value, tolerance)
                .share(actual)
                .powi(2);
            self.count += 1.0;
        }
    }

    /// Above 1 is a miss. The mean of a few errors scatters more, so their bound is up to three times as wide.
    pub fn share(&self) -> f64 {
        if self.count == 0.0 {
            0.0
        } else {
            (self.squares / self.count).sqrt() / (1.0 + 2.0 / self.count.sqrt())
        }
    }
}

fn times(a: f32, b: f32) -> f64 {
    f64::from(a) * f64::from(b)
}

/// The coordinates of element `at` of a row-major array.
pub fn coordinates<const N: usize>(mut at: usize, shape: [usize; N]) -> [usize; N] {
    let mut place = [0; N];
    for axis in (0..N).rev() {
        (place[axis], at) = (at % shape[axis], at / shape[axis]);
    }
    place
}

#[derive(Clone, Copy, Debug)]
pub struct Conv {
    pub input: [usize; 4],
    pub weights: [usize; 4],
    pub stride: [usize; 2],
    pub padding: [usize; 2],
    pub dilation: [usize; 2],
    pub groups: usize,
}

impl Conv {
    pub fn plain(input: [usize; 4], weights: [usize; 4]) -> Self {
        Self {
            input,
            weights,
            stride: [1; 2],
            padding: [0; 2],
            dilation: [1; 2],
            groups: 1,
        }
    }

    /// Padded so that the output is as large as the input.
    pub fn same(input: [usize; 4], weights: [usize; 4]) -> Self {
        Self {
            padding: [weights[2] / 2, weights[3] / 2],
            groups: input[1] / weights[1],
            ..Self::plain(input, weights)
        }
    }

    pub fn options<'a>(&self) -> wgsure::conv::Conv2d<'a> {
        wgsure::conv::Conv2d::new()
            .stride(self.stride)
            .padding(self.padding)
            .dilation(self.dilation)
            .groups(self.groups)
    }

    pub fn output(&self) -> [usize; 4] {
        let side = |axis: usize| {
            (self.input[2 + axis] + 2 * self.padding[axis]
                - self.dilation[axis] * (self.weights[2 + axis] - 1)
                - 1)
                / self.stride[axis]
                + 1
        };
        [self.input[0], self.weights[0], side(0), side(1)]
    }

    /// For output `at`: the index of each input and weight that meet, leaving out the padding.
    pub fn taps(self, at: usize) -> impl Iterator<Item = (usize, usize)> {
        let ([image, filter, y, x], [filters, depth, rows, columns]) =
            (coordinates(at, self.output()), self.weights);
        let [_, channels, height, width] = self.input;
        let (taps, first_channel) = (
            depth * rows * columns,
            filter / (filters / self.groups) * depth,
        );
        (0..taps).filter_map(move |tap| {
            let [channel, ky, kx] = coordinates(tap, [depth, rows, columns]);
            let y = (y * self.stride[0] + ky * self.dilation[0])
                .checked_sub(self.padding[0])
                .filter(|&y| y < height)?;
            let x = (x * self.stride[1] + kx * self.dilation[1])
                .checked_sub(self.padding[1])
                .filter(|&x| x < width)?;
            Some((
                ((image * channels + first_channel + channel) * height + y) * width + x,
                filter * taps + tap,
            ))
        })
    }

    pub fn terms(self, input: &[f32], weights: &[f32], at: usize) -> impl Iterator<Item = f64> {
        self.taps(at)
            .map(|(pixel, weight)| times(input[pixel], weights[weight]))
    }
}

/// `count` products of elements that start at `a` and `b` and lie these steps apart.
pub fn products<'a>(
    a: &'a [f32],
    a_step: usize,
    b: &'a [f32],
    b_step: usize,
    count: usize,
) -> impl Iterator<Item = f64> + 'a {
    (0..count).map(move |k| times(a[k * a_step], b[k * b_step]))
}

/// Element `at` of a `rows` by `columns` product of `depth` terms.
pub fn matmul_terms<'a>(
    a: &'a [f32],
    b: &'a [f32],
    [rows, depth, columns]: [usize; 3],
    transposed: [bool; 2],
    at: usize,
) -> impl Iterator<Item = f64> + 'a {
    let [i, j] = coordinates(at, [rows, columns]);
    let (a_start, a_step) = if transposed[0] {
        (i, rows)
    } else {
        (i * depth, 1)
    };
    let (b_start, b_step) = if transposed[1] {
        (j * depth, 1)
    } else {
        (j, columns)
    };
    products(
        &a[a_start.min(a.len())..],
        a_step,
        &b[b_start.min(b.len())..],
        b_step,
        depth,
    )
}

pub fn collatz_steps(start: u64) -> u32 {
    let (mut n, mut steps) = (u128::from(start), 0);
    while n > 1 {
        n = if n % 2 == 0 {
            n / 2
        } else {
            n.checked_mul(3)
                .expect("the starts that are tested peak below 2^128")
                + 1
        };
        steps += 1;
    }
    steps
}

pub fn lorentz(gap: f64, half_width: f64) -> f64 {
    half_width / PI / (gap * gap + half_width * half_width)
}

pub fn gaussian(gap: f64, sigma: f64) -> f64 {
    (-0.5 * (gap / sigma).powi(2)).exp() / (sigma * (2.0 * PI).sqrt())
}

/// The convolution itself, on steps fine enough for both shapes. The narrower is at least 1/50 of the wider.
pub fn voigt(gap: f64, half_width: f64, sigma: f64) -> f64 {
    let step = half_width.min(sigma) / 4.0;
    let steps = (9.0 * sigma / step) as i32;
    (-steps..=steps)
        .map(|at| f64::from(at) * step)
        .map(|shift| gaussian(shift, sigma) * lorentz(gap - shift, half_width) * step)
        .sum()
}

/// Word `at` of the Philox4x32-10 stream.
pub fn philox(seed: u64, at: usize) -> u32 {
    let (mut words, mut key) = (
        [(at / 4) as u32, 0, 0, 0],
        [seed as u32, (seed >> 32) as u32],
    );
    for _ in 0..10 {
        let (first, second) = (
            u64::from(words[0]) * 0xd251_1f53,
            u64::from(words[2]) * 0xcd9e_8d57,
        );
        words = [
            (second >> 32) as u32 ^ words[1] ^ key[0],
            second as u32,
            (first >> 32) as u32 ^ words[3] ^ key[1],
            first as u32,
        ];
        key = [
            key[0].wrapping_add(0x9e37_79b9),
            key[1].wrapping_add(0xbb67_ae85),
        ];
    }
    words[at % 4]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn philox_gives_its_published_first_block() {
        assert_eq!(
            [0, 1, 2, 3].map(|at| philox(0, at)),
            [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]
        );
    }

    #[test]
    fn a_dropped_term_and_a_nan_are_misses() {
        let whole = Expected::sum((0..100_000).map(|k| f64::from(k % 7)));
        assert!(
            whole.share(whole.value - 1.0) > 1.0
                && whole.share(f64::NAN) > 1.0
                && whole.share(whole.value) == 0.0
        );
        let real = Expected::sum([0.1; 100]);
        assert!(real.share(9.9) > 1.0 && real.share(10.000_001) < 1.0);
    }

    /// The nearest number with the 11 bits of an f16.
    fn half(value: f32) -> f32 {
        f32::from_bits((value.to_bits() + 0x1000) & !0x1fff)
    }

    /// How a device might sum the products of two vectors.
    type Dot = fn(&[f32], &[f32]) -> f32;

    const CHAIN: Dot = |a, b| a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a * b);
    const BLOCKS: Dot = |a, b| {
        a.chunks(64)
            .zip(b.chunks(64))
            .map(|(a, b)| CHAIN(a, b))
            .sum()
    };
    const SPLIT_F16: Dot = |a, b| {
        let product = |(&a, &b): (&f32, &f32)| {
            half(a) * half(b) + (half(a) * half(b - half(b)) + half(a - half(a)) * half(b))
        };
        a.iter().zip(b).map(product).sum()
    };
    const F16_INPUTS: Dot = |a, b| {
        a.iter()
            .zip(b)
            .fold(0.0, |sum, (&a, &b)| sum + half(a) * half(b))
    };
    const F16_PARTIAL_SUMS: Dot = |a, b| {
        a.chunks(64)
            .zip(b.chunks(64))
            .map(|(a, b)| half(CHAIN(a, b)))
            .sum()
    };

    /// The greatest share of the tolerance, and the share of the RMS bound, over 40 sums of values from `low` to 1.
    fn shares(dot: Dot, terms: usize, low: f32) -> [f64; 2] {
        let mut rng = fastrand::Rng::with_seed(terms as u64);
        let mut worst = 0f64;
        let mut rms = RmsError::default();
        for _ in 0..40 {
            let [a, b] =
                [(); 2].map(|()| Vec::from_iter((0..terms).map(|_| low + (1.0 - low) * rng.f32())));
            let expected = Expected::sum(products(&a, 1, &b, 1, terms));
            let actual = dot(&a, &b).into();
            worst = worst.max(expected.share(actual));
            rms.add(expected, actual);
        }
        [worst, rms.share()]
    }

    #[test]
    fn the_rms_bound_fails_f16_where_the_tolerance_passes_it() {
        for terms in [1_000, 20_000, 300_000] {
            for dot in [F16_INPUTS, F16_PARTIAL_SUMS] {
                let [worst, rms] = shares(dot, terms, -1.0);
                assert!(
                    rms > 2.0 && (worst < 1.0 || terms == 1_000),
                    "{terms} terms: {worst}, {rms}"
                );
            }
        }
    }

    #[test]
    fn the_rms_bound_passes_f32_in_any_order() {
        for terms in [1, 2, 9, 128, 1_000, 20_000] {
            // Shorter sums do not run on matrix units.
            let dots = if terms < 128 {
                &[CHAIN, BLOCKS][..]
            } else {
                &[CHAIN, BLOCKS, SPLIT_F16]
            };
            for &dot in dots {
                for low in [-1.0, 0.0] {
                    let [worst, rms] = shares(dot, terms, low);
                    assert!(
                        worst < 1.0 && rms < 0.4,
                        "{terms} terms from {low}: {worst}, {rms}"
                    );
                }
            }
        }
    }
}
