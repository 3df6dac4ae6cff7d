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
}

impl Expected {
    pub fn exactly(value: impl Into<f64>) -> Self {
        Self { value: value.into(), tolerance: 0.0 }
    }

    /// An f32 sum of `n` terms, in any order, errs by at most about `n u` times the sum of their sizes,
    /// and all but surely by `4 sqrt(n) u` (Higham and Mary, 2019). Whole numbers sum exactly.
    pub fn sum(terms: impl IntoIterator<Item = f64>) -> Self {
        let (mut value, mut size, mut count, mut is_whole) = (0.0, 0.0, 0f64, true);
        for term in terms {
            (value, size, count) = (value + term, size + term.abs(), count + 1.0);
            is_whole &= term == term as i32 as f64;
        }
        let roundings = 2.0 + count.min(4.0 * count.sqrt());
        Self { value, tolerance: if is_whole && size < 1.0 / ROUNDOFF { 0.0 } else { roundings * ROUNDOFF * size } }
    }

    pub fn clipped(self, [low, high]: [f32; 2]) -> Self {
        Self { value: self.value.clamp(low.into(), high.into()), ..self }
    }

    /// The error of `actual` as a share of the tolerance: above 1 is a miss, and so is NaN.
    pub fn share(self, actual: f64) -> f64 {
        let share = if actual == self.value { 0.0 } else { (actual - self.value).abs() / self.tolerance };
        if share.is_nan() { f64::INFINITY } else { share }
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
        Self { input, weights, stride: [1; 2], padding: [0; 2], dilation: [1; 2], groups: 1 }
    }

    /// Padded so that the output is as large as the input.
    pub fn same(input: [usize; 4], weights: [usize; 4]) -> Self {
        Self { padding: [weights[2] / 2, weights[3] / 2], groups: input[1] / weights[1], ..Self::plain(input, weights) }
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
            (self.input[2 + axis] + 2 * self.padding[axis] - self.dilation[axis] * (self.weights[2 + axis] - 1) - 1)
                / self.stride[axis]
                + 1
        };
        [self.input[0], self.weights[0], side(0), side(1)]
    }

    /// For output `at`: the index of each input and weight that meet, leaving out the padding.
    pub fn taps(self, at: usize) -> impl Iterator<Item = (usize, usize)> {
        let ([image, filter, y, x], [filters, depth, rows, columns]) = (coordinates(at, self.output()), self.weights);
        let [_, channels, height, width] = self.input;
        let (taps, first_channel) = (depth * rows * columns, filter / (filters / self.groups) * depth);
        (0..taps).filter_map(move |tap| {
            let [channel, ky, kx] = coordinates(tap, [depth, rows, columns]);
            let y =
                (y * self.stride[0] + ky * self.dilation[0]).checked_sub(self.padding[0]).filter(|&y| y < height)?;
            let x = (x * self.stride[1] + kx * self.dilation[1]).checked_sub(self.padding[1]).filter(|&x| x < width)?;
            Some((((image * channels + first_channel + channel) * height + y) * width + x, filter * taps + tap))
        })
    }

    pub fn terms(self, input: &[f32], weights: &[f32], at: usize) -> impl Iterator<Item = f64> {
        self.taps(at).map(|(pixel, weight)| times(input[pixel], weights[weight]))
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
    let (a_start, a_step) = if transposed[0] { (i, rows) } else { (i * depth, 1) };
    let (b_start, b_step) = if transposed[1] { (j * depth, 1) } else { (j, columns) };
    products(&a[a_start.min(a.len())..], a_step, &b[b_start.min(b.len())..], b_step, depth)
}

pub fn collatz_steps(start: u64) -> u32 {
    let (mut n, mut steps) = (u128::from(start), 0);
    while n > 1 {
        n = if n % 2 == 0 { n / 2 } else { n.checked_mul(3).expect("the starts that are tested peak below 2^128") + 1 };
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
    let (mut words, mut key) = ([(at / 4) as u32, 0, 0, 0], [seed as u32, (seed >> 32) as u32]);
    for _ in 0..10 {
        let (first, second) = (u64::from(words[0]) * 0xd251_1f53, u64::from(words[2]) * 0xcd9e_8d57);
        words = [
            (second >> 32) as u32 ^ words[1] ^ key[0],
            second as u32,
            (first >> 32) as u32 ^ words[3] ^ key[1],
            first as u32,
        ];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    words[at % 4]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn philox_gives_its_published_first_block() {
        assert_eq!([0, 1, 2, 3].map(|at| philox(0, at)), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
    }

    #[test]
    fn a_dropped_term_and_a_nan_are_misses() {
        let whole = Expected::sum((0..100_000).map(|k| f64::from(k % 7)));
        assert!(whole.share(whole.value - 1.0) > 1.0 && whole.share(f64::NAN) > 1.0 && whole.share(whole.value) == 0.0);
        let real = Expected::sum([0.1; 100]);
        assert!(real.share(9.9) > 1.0 && real.share(10.000_001) < 1.0);
    }
}
