//! The structs of the shaders in `spectrum/`, and the words that each is uploaded as.

use super::op::BLOCK;
use super::order::gathered;
use crate::{Gpu, Result, Tensor};
use wgsure_runtime::internal::tensor_from_fn;

const MANTISSA_BITS: u32 = f64::MANTISSA_DIGITS - 1;
const EXPONENT_BIAS: i32 = f64::MAX_EXP - 1;

/// The shaders' `Position`: a whole number of quanta, and a fraction of one.
#[derive(Clone, Copy)]
pub struct Position {
    pub whole: i32,
    pub fraction: f32,
}

impl Position {
    pub fn words(self) -> [u32; 2] {
        [self.whole.cast_unsigned(), self.fraction.to_bits()]
    }
}

/// The shaders' `Extended`, which stands for `mantissa * 2^exponent`.
#[derive(Clone, Copy)]
pub struct Extended {
    pub mantissa: f32,
    pub exponent: i32,
}

impl Extended {
    pub const ZERO: Self = Self {
        mantissa: 0.0,
        exponent: -(1 << 24),
    };

    /// Rounds a finite value that is not negative. One that is no normal f64 counts as 0.
    pub fn new(value: f64) -> Self {
        if value < f64::MIN_POSITIVE {
            return Self::ZERO;
        }
        let bits = value.to_bits();
        let fraction = bits & ((1 << MANTISSA_BITS) - 1);
        Self {
            mantissa: f64::from_bits(1f64.to_bits() | fraction) as f32,
            exponent: (bits >> MANTISSA_BITS) as i32 - EXPONENT_BIAS,
        }
    }

    pub fn to_f64(self) -> f64 {
        // The power of two itself may be no f64, though the product is one.
        let exponent = self
            .exponent
            .clamp(-2 * (EXPONENT_BIAS - 1), 2 * EXPONENT_BIAS);
        let half = exponent / 2;
        let power = |n: i32| f64::from_bits(((n + EXPONENT_BIAS) as u64) << MANTISSA_BITS);
        f64::from(self.mantissa) * power(half) * power(exponent - half)
    }

    pub fn words(self) -> [u32; 2] {
        [self.mantissa.to_bits(), self.exponent.cast_unsigned()]
    }
}

/// Rounds the length of a table up, by an eighth at most, so that calls of like size share their
/// plans and proofs. A power of two stays as it is.
fn padded(length: usize) -> usize {
    length
        .next_multiple_of((length.next_power_of_two() / 16).max(1))
        .max(1)
}

/// Uploads a matrix of `count` rows, of which each has the words of one struct.
pub fn upload<const WORDS: usize>(
    gpu: &Gpu,
    count: usize,
    row: impl Fn(usize) -> [u32; WORDS] + Sync,
) -> Result<Tensor<u32>> {
    upload_in_units(gpu, &[count, WORDS], |unit| -> [_; BLOCK] {
        std::array::from_fn(|offset| row((unit * BLOCK + offset).min(count - 1)))
    })
}

/// Uploads `rows`, with rows of zeros after them up to the [`padded`] length.
pub fn upload_padded<const WORDS: usize>(gpu: &Gpu, rows: &[[u32; WORDS]]) -> Result<Tensor<u32>> {
    let row = |index: usize| rows.get(index).copied().unwrap_or([0; WORDS]);
    upload(gpu, padded(rows.len()), row)
}

/// Uploads a row of `words` for each of the `items` in `order`, and then rows of zeros up to a
/// [`padded`] number of blocks.
pub fn upload_blocks<T: Copy + Sync, const WORDS: usize>(
    gpu: &Gpu,
    items: &[T],
    order: &[u32],
    words: impl Fn(&T) -> [u32; WORDS] + Sync,
) -> Result<Tensor<u32>> {
    let blocks = padded(order.len().div_ceil(BLOCK));
    let shape = [blocks * BLOCK, WORDS];
    upload_in_units(gpu, &shape, |block| {
        let mut rows = [[0; WORDS]; BLOCK];
        if let Some(indices) = order.chunks(BLOCK).nth(block) {
            for (row, item) in rows.iter_mut().zip(gathered(items, indices)) {
                *row = words(&item);
            }
        }
        rows
    })
}

/// Uploads a matrix whose rows `unit` makes, several at a time.
fn upload_in_units<const ROWS: usize, const WORDS: usize>(
    gpu: &Gpu,
    shape: &[usize],
    unit: impl Fn(usize) -> [[u32; WORDS]; ROWS] + Sync,
) -> Result<Tensor<u32>> {
    tensor_from_fn(gpu, shape, |first, mut words: &mut [u32]| {
        // A piece of the upload may start and end inside a unit.
        let mut skipped = first % (ROWS * WORDS);
        let mut number = first / (ROWS * WORDS);
        while !words.is_empty() {
            let length = words.len().min(ROWS * WORDS - skipped);
            let (head, rest) = words.split_at_mut(length);
            head.copy_from_slice(&unit(number).as_flattened()[skipped..][..length]);
            words = rest;
            skipped = 0;
            number += 1;
        }
    })
}
