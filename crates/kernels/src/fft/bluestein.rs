//! Bluestein's method, for a length with a large prime factor.
//!
//! With the chirp `c[k] = exp(-πi k² / n)`, the transform of `x` is `c` times the convolution of `c
//! x` with the conjugate of `c`. Two transforms of a power of two do that convolution.

use super::op::{FftOp, Form};
use super::passes::root_of_unity;
use crate::{Gpu, Result, Tensor};
use wgsure_runtime::internal::table;

/// The tables of one length and direction.
pub struct Chirp {
    pub length: usize,
    pub is_inverse: bool,
}

impl Chirp {
    /// Returns the length of the two transforms.
    pub fn padded_length(&self) -> usize {
        (2 * self.length - 1).next_power_of_two()
    }

    fn at(&self, k: usize) -> [f64; 2] {
        let [re, im] = root_of_unity(k as u64 * k as u64, 2 * self.length as u64);
        [re, if self.is_inverse { -im } else { im }]
    }

    /// Returns the transform of the conjugate chirp, wrapped around, over the padded length.
    fn filter(&self) -> Vec<[f64; 2]> {
        let padded = self.padded_length();
        let mut filter = vec![[0.0; 2]; padded];
        for k in 0..self.length {
            let [re, im] = self.at(k).map(|part| part / padded as f64);
            filter[k] = [re, -im];
            filter[(padded - k) % padded] = [re, -im];
        }
        transform_in_f64(&mut filter);
        filter
    }

    fn table(
        &self,
        gpu: &Gpu,
        kind: &'static str,
        count: usize,
        make: impl FnOnce() -> Vec<[f64; 2]>,
    ) -> Result<Tensor> {
        let rounded = || {
            make()
                .as_flattened()
                .iter()
                .map(|&part| part as f32)
                .collect()
        };
        table(
            gpu,
            kind,
            &[self.length, self.is_inverse.into()],
            &[count, 2],
            rounded,
        )
    }

    /// Returns the chirp and the filter.
    pub fn tables(&self, gpu: &Gpu) -> Result<[Tensor; 2]> {
        let chirp = || (0..self.length).map(|k| self.at(k)).collect();
        Ok([
            self.table(gpu, "chirp", self.length, chirp)?,
            self.table(gpu, "chirp filter", self.padded_length(), || self.filter())?,
        ])
    }

    /// Records the transform. `ends` has the padded length, and says how the signal and the result
    /// are stored.
    pub fn run(&self, ends: &FftOp, signal: &Tensor, scale: f32) -> Result<Tensor> {
        let [chirp, filter] = self.tables(signal.gpu())?;

        let mut forward = ends.clone();
        forward.is_inverse = false;
        forward.output_length = self.padded_length();
        forward.has_real_output = false;
        forward.has_input_factors = true;
        forward.has_output_factors = true;
        let spectrum = forward.run(signal, &[&chirp, &filter], 1.0)?;

        let mut inverse = ends.clone();
        inverse.is_inverse = true;
        inverse.input = Form::Complex;
        inverse.signal_length = self.padded_length();
        inverse.has_output_factors = true;
        inverse.run(&spectrum, &[&chirp], scale)
    }
}

/// Transforms points whose number is a power of two above 1, by Cooley and Tukey's method.
fn transform_in_f64(points: &mut [[f64; 2]]) {
    let count = points.len();
    for index in 0..count {
        let reversed = index.reverse_bits() >> (usize::BITS - count.ilog2());
        if index < reversed {
            points.swap(index, reversed);
        }
    }
    let roots = Vec::from_iter((0..count / 2).map(|k| root_of_unity(k as u64, count as u64)));
    for level in 0..count.ilog2() {
        let half = 1 << level;
        for block in points.chunks_mut(2 * half) {
            let (low, high) = block.split_at_mut(half);
            let block_roots = roots.iter().step_by(count / 2 / half);
            for ((a, b), root) in low.iter_mut().zip(high).zip(block_roots) {
                let turned = [
                    b[0] * root[0] - b[1] * root[1],
                    b[0] * root[1] + b[1] * root[0],
                ];
                *b = [a[0] - turned[0], a[1] - turned[1]];
                *a = [a[0] + turned[0], a[1] + turned[1]];
            }
        }
    }
}
