//! Products and convolutions with the accuracy of f32 on matrix units. They are right to the same
//! tolerance as the exact ones, and at most twice as far off. Their operations and references are in
//! `matmul.rs` and `conv2d.rs`.

use super::conv2d::{self, ALL_EXTRAS, NO_EXTRAS};
use super::matmul::Gemm;
use crate::bench::Benchmark;
use crate::draw::Spread;
use crate::reference::{Expected, Layer, Product, Sum};
use crate::verify::{Attempt, Runner};
use crate::{Case, Draw, Family, Feature};
use anyhow::{Result, ensure};
use wgsure::Precision;
use wgsure::conv::{Conv2d, conv2d};
use wgsure::linalg::{Matmul, matmul};

pub fn family() -> Family {
    let row = Benchmark::new("matmul-split", "matmul 4096³ on matrix units");
    let cube = Gemm::new(Product::nn(4_096, 4_096, 4_096));
    Family::new("split_f16")
        .needing(Feature::CooperativeMatrices)
        .cases(cases(Precision::SplitF16))
        .cases(vec![cube.precision(Precision::SplitF16).benchmark(row)])
        .random(|draw| random_product(draw, Precision::SplitF16))
        .random(|draw| random_convolution(draw, Precision::SplitF16))
        .end_to_end(|runner| wide_ranges(runner, Precision::SplitF16))
}

/// Lists the cases that each mode on matrix units gets.
pub fn cases(precision: Precision) -> Vec<Case> {
    let plain = |product| Gemm::new(product).precision(precision);
    let adding = |product| plain(product).alpha(2.0).beta(-1.0).bias();
    let bare = |layer| conv2d::case(layer, NO_EXTRAS.precision(precision));
    let fused = |layer| conv2d::case(layer, ALL_EXTRAS.precision(precision));
    let mut cases = vec![
        adding(Product::nn(260, 150, 384)).case(),
        adding(Product::tn(251, 130, 249)).case(),
        adding(Product::nt(65, 136, 70))
            .batch_a(3)
            .batch_b(3)
            .case(),
        plain(Product::tt(50, 131, 68)).batch_b(2).case(),
        adding(Product::tn(68, 9_001, 52)).case(),
        fused(Layer::same([2, 32, 14, 14], [64, 32, 3, 3])),
        bare(Layer::same([3, 20, 9, 11], [50, 20, 3, 3]).dilation([2, 1])),
        fused(Layer::same([2, 26, 15, 13], [98, 13, 5, 3]).stride([2, 1])),
        bare(Layer::plain([2, 136, 6, 6], [48, 136, 1, 1])),
    ];
    cases.extend(Case::at_scales(|scale| {
        plain(Product::nn(70 * scale, 136, 64)).case()
    }));
    cases.extend(Case::at_scales(|scale| {
        fused(Layer::same([scale, 16, 7, 7], [48, 16, 3, 3]))
    }));
    cases.extend(Case::tuned(|scale| {
        plain(Product::nn(250 * scale, 512, 1_024)).case()
    }));
    cases
}

pub fn random_product(draw: &mut Draw, precision: Precision) -> Case {
    let blocks: [usize; 3] = draw.sizes(1 << 12);
    let [rows, k, columns] = blocks.map(|blocks| 128 * blocks + draw.step(128) - 1);
    let mut gemm = Gemm::new(Product::nn(rows, k, columns));
    if draw.flag() {
        gemm = gemm.batch_b(draw.step(3) + 1);
    }
    gemm.precision(precision).with_random_options(draw).case()
}

pub fn random_convolution(draw: &mut Draw, precision: Precision) -> Case {
    let groups = draw.one_of(&[1, 1, 2]);
    let channels = 8 + draw.step(300);
    let filters = groups * (48 + draw.step(300));
    let input = [
        draw.step(16),
        groups * channels,
        6 + draw.step(90),
        6 + draw.step(90),
    ];
    let weights = [filters, channels, draw.step(5), draw.step(5)];
    let layer = Layer::same(input, weights).stride([draw.step(2), draw.step(2)]);
    conv2d::case(layer, ALL_EXTRAS.precision(precision))
}

/// Tries values that the scales must bring into the range of f16, and some that they cannot.
pub fn wide_ranges(runner: &mut Runner, precision: Precision) {
    for spread in Spread::ALL {
        for product in [Product::nt(200, 128, 132), Product::nt(128, 1_001, 250)] {
            runner.case((spread, product), |attempt| {
                compare_errors(attempt, precision, product, spread)
            });
        }
    }
    for odd_value in [1e-30, 1e30, f32::INFINITY, f32::NAN] {
        runner.case(("an image with", odd_value), |attempt| {
            one_odd_pixel(attempt, precision, odd_value)
        });
    }
}

fn compare_errors(
    attempt: &mut Attempt,
    precision: Precision,
    product: Product,
    spread: Spread,
) -> Result<()> {
    let a = spread.draw(attempt, product, true);
    let b = spread.draw(attempt, product, false);
    let left = attempt.gpu.tensor(&a, product.a_shape())?;
    let right = attempt.gpu.tensor(&b, product.b_shape())?;
    let options = Matmul::new().transpose_b(true).precision(precision);
    let actual = matmul(&left, &right, &options)?.to_vec()?;
    let expected_at = |index| Sum::of(product.terms(&a, &b, index)).expected_in(precision);
    let expected: Vec<Expected> = (0..product.outputs()).map(expected_at).collect();
    attempt.compare_values(&actual, product.outputs(), |index| expected[index])?;
    if precision != Precision::SplitF16 {
        return Ok(());
    }

    let mut squared_error = 0.0;
    let mut squared_error_of_sgemm = 0.0;
    for (index, expected) in expected.iter().enumerate() {
        squared_error += expected.share(actual[index].into()).powi(2);
        squared_error_of_sgemm += expected
            .share(sgemm_sum(product.terms(&a, &b, index)))
            .powi(2);
    }
    let ratio = (squared_error / squared_error_of_sgemm).sqrt();
    log::info!("{product:?}: {ratio:.2} times the error of SGEMM");
    ensure!(ratio <= 2.0, "the error is {ratio:.2} times that of SGEMM");
    Ok(())
}

/// The middle one of three images does not fit in f16, and the blocks at its ends hold its
/// neighbours' pixels too. The last one is far smaller than the first.
fn one_odd_pixel(attempt: &mut Attempt, precision: Precision, odd_value: f32) -> Result<()> {
    let layer = Layer::same([3, 16, 13, 12], [72, 16, 3, 3]);
    let image_floats = 16 * 13 * 12;
    let mut pixels = attempt.values(3 * image_floats);
    pixels[image_floats + 500] = odd_value;
    for pixel in &mut pixels[2 * image_floats..] {
        *pixel *= 1e-9;
    }
    let input = attempt.gpu.tensor(&pixels, layer.input)?;
    let weights = attempt.floats(&layer.weights)?;
    let options = Conv2d::new().padding(layer.padding).precision(precision);
    let output = conv2d(&input, &weights.tensor, &options)?;
    attempt.compare(&output, &layer.output(), |index| {
        let sum = layer.sum(&pixels, &weights.values, index);
        sum.expected_in(precision)
    })
}

/// Returns what a plain SGEMM gives, which is one chain of fused multiply-adds.
fn sgemm_sum(terms: impl Iterator<Item = f64>) -> f64 {
    let mut sum = 0f32;
    for term in terms {
        sum = (f64::from(sum) + term) as f32;
    }
    sum.into()
}
