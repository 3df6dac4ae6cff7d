//! The profiles of spectral lines, each with an area of 1.

use std::f64::consts::PI;

/// The relative error that `line_sum` promises with Doppler or Voigt lines.
pub const VOIGT_ERROR: f64 = 1e-4;
/// That promise holds above this share of the peak.
pub const VOIGT_FLOOR: f64 = 1e-6;

/// Returns the Lorentz profile at `gap` from its centre.
pub fn lorentz(gap: f64, half_width: f64) -> f64 {
    half_width / PI / (gap * gap + half_width * half_width)
}

/// Returns the Gaussian profile at `gap` from its centre.
pub fn gaussian(gap: f64, sigma: f64) -> f64 {
    (-0.5 * (gap / sigma).powi(2)).exp() / (sigma * (2.0 * PI).sqrt())
}

/// Returns the convolution of the two, on steps fine enough for both shapes. The narrower must be at
/// least 1/50 of the wider.
pub fn voigt(gap: f64, half_width: f64, sigma: f64) -> f64 {
    let step = half_width.min(sigma) / 4.0;
    let steps = (9.0 * sigma / step) as i32;
    let mut sum = 0.0;
    for number in -steps..=steps {
        let shift = f64::from(number) * step;
        sum += gaussian(shift, sigma) * lorentz(gap - shift, half_width) * step;
    }
    sum
}
