//! The short-time Fourier transform, as a convolution with the transform's own waves.

use super::convolution::convolve_signals;
use super::{Attributes, Lowering, single};
use crate::data::{DataType, shape};
use crate::error::ensure;
use crate::ir::Term;
use std::f64::consts::TAU;

/// The table of waves has the square of this many entries.
const MAX_FRAME: usize = 4_096;

/// Returns the cosine and the negated sine of each multiple of a turn over `length`. Those that
/// are 0 are exactly so.
fn roots_of_unity(length: usize) -> Vec<[f32; 2]> {
    let root = |step: usize| {
        let (sine, cosine) = (TAU * step as f64 / length as f64).sin_cos();
        [cosine, -sine].map(|part| if part.abs() < 1e-12 { 0.0 } else { part as f32 })
    };
    (0..length).map(root).collect()
}

/// Returns the factors of a frame's samples, as `[bins, parts of a bin, parts of a sample, length]`.
fn waves(bins: usize, parts: usize, length: usize) -> Vec<f32> {
    let roots = roots_of_unity(length);
    let mut factors = Vec::new();
    for bin in 0..bins {
        for bin_part in 0..2 {
            for sample_part in 0..parts {
                factors.extend((0..length).map(|sample| {
                    // This matrix multiplies a complex number by the root.
                    let [real, imaginary] = roots[bin * sample % length];
                    [[real, -imaginary], [imaginary, real]][bin_part][sample_part]
                }));
            }
        }
    }
    factors
}

pub fn stft(node: &mut Attributes<'_>) -> Lowering {
    let is_one_sided = node.flag("onesided").unwrap_or(true);
    single(move |call| {
        let given = call.input(0)?.require_float()?;
        // PyTorch leaves out the axis of a real signal's one part.
        let signal = if given.rank() == 2 {
            given.unsqueeze(2)?
        } else {
            given
        };
        let [batch, samples, parts] = signal.sizes(["batch", "samples", "parts"])?;
        let window = call.optional(2);
        let length = match call.optional(3) {
            Some(_) => shape::size(call.integer(3)?)?,
            None => window.map_or(samples, Term::len),
        };
        let step = shape::size(call.integer(1)?)?;
        ensure!(
            length <= MAX_FRAME,
            TooLarge,
            "a frame of {length} is past the limit of {MAX_FRAME}"
        );
        ensure!(
            matches!(parts, 1 | 2) && step > 0 && (1..=samples).contains(&length),
            Invalid,
            "frames of {length} at steps of {step} do not fit a signal of shape {:?}",
            given.shape()
        );
        let bins = if is_one_sided { length / 2 + 1 } else { length };
        let waves = call.builder.floats(waves(bins, parts, length))?;
        let mut weights = waves.reshape(&[2 * bins, parts, length])?;
        if let Some(window) = window {
            window.require_shape("the window", &[length])?;
            weights = weights.mul(window.cast(DataType::F32)?)?;
        }
        let spectra = convolve_signals(signal.cast(DataType::F32)?.t()?, weights, step)?.t()?;
        spectra
            .reshape(&[batch, spectra.shape()[1], bins, 2])?
            .cast(given.data_type())
    })
}
