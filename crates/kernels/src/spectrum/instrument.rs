//! What a spectrometer of finite resolution makes of a spectrum.

use super::MAX_POINTS;
use crate::{Error, Result};
use rustfft::FftPlanner;
use rustfft::num_complex::Complex64;
use std::f64::consts::{LN_2, PI};

/// A Gaussian has fallen to 1e-11 this many full widths from its centre.
const GAUSSIAN_REACH: f64 = 3.0;
/// The full width at half maximum of sin(πx) / πx.
const SINC_WIDTH: f64 = 1.206_709_128_803_228;
/// A sinc ends after this many lobes on each side. In the middle of a lobe, the area up to there is
/// nearest to that of the whole.
const SINC_LOBES: f64 = 100.5;
/// A transform is at least this many times as long as the weights, so that most of it is output.
const TRANSFORM_OVER_WEIGHTS: usize = 2;

/// The shape of an instrument function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InstrumentShape {
    /// A Gaussian, which ends three full widths from its centre.
    Gaussian,
    /// A triangle, as equal slits of a grating spectrometer give.
    Triangle,
    /// A rectangle.
    Box,
    /// sin(x) / x, as a Fourier spectrometer gives with no apodisation. It ends after 100.5 lobes
    /// on each side, and its negative lobes can take a result past the range of the spectrum.
    Sinc,
}

/// An instrument function of unit area. It needs the feature `instrument`.
///
/// ```
/// use wgsure::spectrum::{Instrument, InstrumentShape};
///
/// let instrument = Instrument::new(InstrumentShape::Triangle, 0.2)?;
/// let seen = instrument.convolve(&[0.0, 0.0, 0.0, 4.0, 0.0, 0.0, 0.0], 0.1)?;
/// assert!((seen[2] - 1.0).abs() < 1e-12 && (seen[3] - 2.0).abs() < 1e-12);
/// # Ok::<(), wgsure::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instrument {
    shape: InstrumentShape,
    full_width: f64,
}

impl Instrument {
    /// Takes the full width at half maximum, in the unit of the grid.
    pub fn new(shape: InstrumentShape, full_width: f64) -> Result<Self> {
        if !(full_width.is_finite() && full_width > 0.0) {
            return Err(Error::Argument(format!(
                "the instrument's full width at half maximum is {full_width}; it must be above 0"
            )));
        }
        Ok(Self { shape, full_width })
    }

    /// Returns the full width at half maximum.
    pub fn full_width(&self) -> f64 {
        self.full_width
    }

    /// Returns how many points, `step` apart, it reaches on each side. Compute that many more at
    /// each end of a spectrum, and drop them afterwards, for ends that are as right as the middle.
    pub fn margin(&self, step: f64) -> Result<usize> {
        if !(step.is_finite() && step > 0.0) {
            return Err(Error::Argument(format!(
                "the step is {step}; it must be above 0"
            )));
        }
        let widths = match self.shape {
            InstrumentShape::Gaussian => GAUSSIAN_REACH,
            InstrumentShape::Triangle => 1.0,
            InstrumentShape::Box => 0.5,
            InstrumentShape::Sinc => SINC_LOBES / SINC_WIDTH,
        };
        let margin = (widths * self.full_width / step).round();
        if margin > (MAX_POINTS / 20) as f64 {
            return Err(Error::TooLarge(format!(
                "the instrument function reaches {margin:.3e} points on each side, past the \
                 limit of {}; take a larger step",
                MAX_POINTS / 20
            )));
        }
        Ok(margin as usize)
    }

    /// Returns the weighted mean around each of `values`, which lie `step` apart. Near an end it is
    /// the mean of the values that there are.
    ///
    /// It runs on the host, by transforms in f64, and errs by about 1e-15 of the greatest value
    /// nearby. Apply it to a transmittance, and not to the optical depth, to match a measurement.
    pub fn convolve(&self, values: &[f64], step: f64) -> Result<Vec<f64>> {
        let margin = self.margin(step)?.min(values.len());
        if let Some(at) = values.iter().position(|value| !value.is_finite()) {
            return Err(Error::Argument(format!(
                "value {at} of the spectrum is {}",
                values[at]
            )));
        }
        let weight_at = |index: usize| self.weight(index.abs_diff(margin) as f64 * step, step);
        let weights = Vec::from_iter((0..=2 * margin).map(weight_at));
        let mut means = weighted_sums(values, &weights);

        let mut running_totals = vec![0.0];
        for (index, weight) in weights.iter().enumerate() {
            running_totals.push(running_totals[index] + weight);
        }
        let least = values.iter().copied().fold(f64::INFINITY, f64::min);
        let greatest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        for (at, mean) in means.iter_mut().enumerate() {
            let first = margin.saturating_sub(at);
            let end = weights.len().min(margin + values.len() - at);
            *mean /= running_totals[end] - running_totals[first];
            // Rounding must not make a cross section negative, or a transmittance greater than 1.
            if self.shape != InstrumentShape::Sinc {
                *mean = mean.clamp(least, greatest);
            }
        }
        Ok(means)
    }

    /// Returns the function at `distance` from its centre, up to a factor.
    fn weight(&self, distance: f64, step: f64) -> f64 {
        let widths = distance / self.full_width;
        match self.shape {
            InstrumentShape::Gaussian => (-4.0 * LN_2 * widths * widths).exp(),
            InstrumentShape::Triangle => (1.0 - widths).max(0.0),
            // A point at the edge counts by how much of its step lies inside, which keeps the
            // width.
            InstrumentShape::Box => {
                ((self.full_width / 2.0 - distance) / step + 0.5).clamp(0.0, 1.0)
            }
            InstrumentShape::Sinc if distance == 0.0 => 1.0,
            InstrumentShape::Sinc => {
                let angle = PI * SINC_WIDTH * widths;
                angle.sin() / angle
            }
        }
    }
}

/// Convolves `values` with an odd number of `weights`, which are centred on each value. It goes in
/// overlapping blocks, so that a tall peak's rounding error stays near it.
fn weighted_sums(values: &[f64], weights: &[f64]) -> Vec<f64> {
    let margin = weights.len() / 2;
    let length = (TRANSFORM_OVER_WEIGHTS * weights.len()).next_power_of_two();
    let mut planner = FftPlanner::new();
    let forward = planner.plan_fft_forward(length);
    let inverse = planner.plan_fft_inverse(length);
    let mut response = Vec::from_iter(
        weights
            .iter()
            .map(|weight| Complex64::from(weight / length as f64)),
    );
    response.resize(length, Complex64::ZERO);
    forward.process(&mut response);

    let mut sums = Vec::with_capacity(values.len());
    let mut block = vec![Complex64::ZERO; length];
    while sums.len() < values.len() {
        for (offset, element) in block.iter_mut().enumerate() {
            let at = (sums.len() + offset).checked_sub(margin);
            *element = at
                .and_then(|at| values.get(at))
                .copied()
                .unwrap_or(0.0)
                .into();
        }
        forward.process(&mut block);
        for (element, factor) in block.iter_mut().zip(&response) {
            *element *= factor;
        }
        inverse.process(&mut block);
        // The first outputs have wrapped around the block.
        let whole_sums = block[2 * margin..].iter().map(|element| element.re);
        sums.extend(whole_sums.take(values.len() - sums.len()));
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::InstrumentShape::{Box, Gaussian, Sinc, Triangle};
    use super::*;
    use approx::assert_abs_diff_eq;

    #[test]
    fn a_spike_becomes_the_function_with_its_width_and_unit_area() {
        for shape in [Gaussian, Triangle, Box, Sinc] {
            let instrument = Instrument::new(shape, 0.5).unwrap();
            let middle = 2 * instrument.margin(0.025).unwrap() + 3;
            let mut spike = vec![0.0; 2 * middle + 1];
            spike[middle] = 1.0;
            let seen = instrument.convolve(&spike, 0.025).unwrap();
            assert_abs_diff_eq!(seen.iter().sum::<f64>(), 1.0, epsilon = 1e-12);
            for at_half_maximum in [middle - 10, middle + 10] {
                assert_abs_diff_eq!(seen[at_half_maximum] / seen[middle], 0.5, epsilon = 1e-12);
            }
        }
    }

    #[test]
    fn each_mean_is_that_of_the_values_that_there_are() {
        let mut rng = fastrand::Rng::with_seed(1);
        let instrument = Instrument::new(Triangle, 7.0).unwrap();
        for count in [0, 1, 5, 200] {
            let values = Vec::from_iter((0..count).map(|_| rng.f64()));
            let means = instrument.convolve(&values, 1.0).unwrap();
            assert_eq!(means.len(), count);
            for (at, mean) in means.into_iter().enumerate() {
                let weights =
                    (0..count).map(|other| 7usize.saturating_sub(other.abs_diff(at)) as f64);
                let sum: f64 = weights
                    .clone()
                    .zip(&values)
                    .map(|(weight, value)| weight * value)
                    .sum();
                assert_abs_diff_eq!(mean, sum / weights.sum::<f64>(), epsilon = 1e-14);
            }
        }
    }
}
