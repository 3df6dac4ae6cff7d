//! The matrix product on matrix units. It is right to the same tolerance as the ordinary one, and
//! at most twice as far off. Its operation and its reference are in `matmul.rs`.

use super::matmul::Gemm;
use crate::bench::Benchmark;
use crate::reference::{Expected, Product};
use crate::verify::{Attempt, Runner};
use crate::{Case, Draw, Family, Feature};
use anyhow::{Result, ensure};
use wgsure::linalg::{Matmul, matmul};

pub fn family() -> Family {
    Family::new("split_f16")
        .needing(Feature::CooperativeMatrices)
        .cases(cases())
        .random(random_case)
        .end_to_end(errors_against_sgemm)
}

fn split(product: Product) -> Gemm {
    Gemm::new(product).split_f16()
}

fn cases() -> Vec<Case> {
    let adding = |product| split(product).alpha(2.0).beta(-1.0).bias().case();
    let row = Benchmark::new("matmul-split", "matmul 4096³ on matrix units");
    let mut cases = vec![
        adding(Product::nn(260, 150, 384)),
        adding(Product::tn(251, 130, 249)),
        split(Product::nn(4_096, 4_096, 4_096)).benchmark(row),
    ];
    cases.extend(Case::at_scales(|scale| {
        split(Product::nn(250 * scale, 136, 128)).case()
    }));
    cases.extend(Case::at_scales(|scale| {
        split(Product::tt(128, 129, 253 * scale))
            .bias()
            .beta(1.0)
            .case()
    }));
    cases.extend(Case::tuned(|scale| {
        split(Product::nn(250 * scale, 512, 1_024)).case()
    }));
    cases
}

/// Only products that fill blocks of 128 run on matrix units.
fn random_case(draw: &mut Draw) -> Case {
    let blocks: [usize; 3] = draw.sizes(1 << 12);
    let [rows, k, columns] = blocks.map(|blocks| 128 * blocks + draw.step(128) - 1);
    split(Product::nn(rows, k, columns))
        .with_random_options(draw)
        .case()
}

/// How the sizes of the values vary within the operands.
#[derive(Clone, Copy, Debug)]
enum Spread {
    AllOfOneSize,
    AllPositive,
    /// The lines range from 2^-50 to 2^50.
    ByLine,
    /// The values range from 2^-13 to 2^13, at random.
    ByValue,
    /// Over the same range, large values meet small ones.
    Opposed,
    /// Large values meet small ones, from 2^-40 to 2^40.
    FarOpposed,
    /// One line spans more than two f16 can hold.
    OneLineTooWide,
}

/// Where a value lies. A line is a row of the left operand or a column of the right one.
struct Place {
    is_left: bool,
    line: usize,
    k: usize,
}

impl Spread {
    const ALL: [Self; 7] = [
        Self::AllOfOneSize,
        Self::AllPositive,
        Self::ByLine,
        Self::ByValue,
        Self::Opposed,
        Self::FarOpposed,
        Self::OneLineTooWide,
    ];

    /// Changes a value from -1 to 1.
    fn apply(self, value: f32, Place { is_left, line, k }: Place, random: u32) -> f32 {
        let power = |exponent: usize, offset: i32| 2f32.powi(exponent as i32 - offset);
        let opposed = |period: usize| {
            if is_left {
                k % period
            } else {
                period - 1 - k % period
            }
        };
        let near_one = 1.0 + value / 3.0;
        match self {
            Self::AllOfOneSize => value,
            Self::AllPositive => value.abs(),
            Self::ByLine => value * power(line * 37 % 101, 50),
            Self::ByValue => near_one * power(random as usize % 26, 13),
            Self::Opposed => near_one * power(opposed(26), 13),
            Self::FarOpposed => value * power(opposed(81), 40),
            Self::OneLineTooWide if k == 0 && !is_left => 0.0,
            Self::OneLineTooWide if k == 0 && line == 3 => 1e20,
            Self::OneLineTooWide => value,
        }
    }

    /// Draws one operand of `product`, whose lines lie along K.
    fn draw(self, attempt: &mut Attempt, product: Product, is_left: bool) -> Vec<f32> {
        let lines = if is_left {
            product.rows
        } else {
            product.columns
        };
        let mut values = attempt.values(lines * product.k);
        for (index, value) in values.iter_mut().enumerate() {
            let place = Place {
                is_left,
                line: index / product.k,
                k: index % product.k,
            };
            *value = self.apply(*value, place, attempt.rng.u32(..));
        }
        values
    }
}

fn errors_against_sgemm(runner: &mut Runner) {
    for spread in Spread::ALL {
        for product in [Product::nt(200, 128, 132), Product::nt(128, 1_001, 250)] {
            runner.case((spread, product), |attempt| {
                compare_errors(attempt, product, spread)
            });
        }
    }
}

fn compare_errors(attempt: &mut Attempt, product: Product, spread: Spread) -> Result<()> {
    let a = spread.draw(attempt, product, true);
    let b = spread.draw(attempt, product, false);
    let left = attempt.gpu.tensor(&a, product.a_shape())?;
    let right = attempt.gpu.tensor(&b, product.b_shape())?;
    let actual = matmul(
        &left,
        &right,
        &Matmul::new().transpose_b(true).split_f16(true),
    )?
    .to_vec()?;
    let expected = Vec::from_iter(
        (0..product.outputs()).map(|index| Expected::sum(product.terms(&a, &b, index))),
    );
    attempt.compare_values(&actual, product.outputs(), |index| expected[index])?;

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

/// Returns what a plain SGEMM gives, which is one chain of fused multiply-adds.
fn sgemm_sum(terms: impl Iterator<Item = f64>) -> f64 {
    let mut sum = 0f32;
    for term in terms {
        sum = (f64::from(sum) + term) as f32;
    }
    sum.into()
}
