//! The weighted sum of a large window, as a product of spectra.

use super::average::{AverageOp, average, is_tiled};
use crate::array::pad;
use crate::fft::{irfft, is_smooth, multiply, rfft};
use crate::window::plane_size;
use crate::{Result, Tensor};
use wgsure_plan::Op;
use wgsure_runtime::internal::{desc, profile};

/// The transforms take about as long as this many products of the untiled kernel for each padded
/// pixel. They never beat the tiled one.
const PRODUCTS_PER_PIXEL: usize = 500;
/// Their dispatches take about as long as this many products.
const PRODUCTS_PER_CALL: usize = 1 << 29;

/// Does what [`average`] does, through the FFT where that is faster. Its time then no longer grows
/// with the window, which pays from 35 by 35 on large images.
///
/// It is a function of its own because the FFT mixes all the pixels of an image. An output's error
/// is relative to the whole image, not to its window, and a NaN or an infinity spoils all of the
/// image.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let image = gpu.full(1.0, [300, 300])?;
/// let window = gpu.full(1.0, [101, 101])?;
/// let sums = wgsure::contrast::average_by_fft(&image, &window)?;
/// assert_eq!(sums.slice(wgsure::s![150, 150])?.round().to_vec()?, [10_201.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn average_by_fft(images: &Tensor, window: &Tensor) -> Result<Tensor> {
    AverageOp::default().infer(&[desc(images).packed(), desc(window).packed()])?;
    let rank = images.shape().len();
    let size = plane_size(desc(images));
    let side = plane_size(desc(window));
    // With this many zeros after an image, nothing wraps around into the outputs that are kept.
    let padded = [0, 1].map(|axis| quick_length((size[axis] + side[axis] / 2).max(side[axis])));
    let planes: usize = images.shape()[..rank - 2].iter().product();
    let cost = (planes + 1).saturating_mul(padded[0] * padded[1] * PRODUCTS_PER_PIXEL);
    let is_little_work =
        images.len().saturating_mul(window.len()) <= cost.saturating_add(PRODUCTS_PER_CALL);
    if is_little_work || is_tiled(profile(images.gpu()), side) {
        return average(images, window);
    }

    let spectrum_of = |tensor: &Tensor, size: [usize; 2]| {
        let mut widths = vec![[0; 2]; tensor.shape().len() - 2];
        widths.extend([0, 1].map(|axis| [0, padded[axis] - size[axis]]));
        rfft(&pad(tensor, &widths, 0.0)?, [-2, -1])
    };
    let product = multiply(
        &spectrum_of(images, size)?,
        &spectrum_of(&window.flip(..)?, side)?,
    )?
    .eval()?;
    let sums = irfft(&product, [-2, -1], padded[1])?;
    let [rows, columns] = [0, 1].map(|axis| side[axis] / 2..side[axis] / 2 + size[axis]);
    sums.slice_axis(-2, rows)?.slice_axis(-1, columns)?.copy()
}

/// Returns the first length from `least` on that is a multiple of 8 with no large prime factor.
fn quick_length(least: usize) -> usize {
    let mut lengths = (least.next_multiple_of(8)..).step_by(8);
    lengths
        .find(|&length| is_smooth(length))
        .expect("a power of two will come")
}
