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

/// Returns the convolution of the two. Near the centre, its time grows with `sigma / half_width`.
pub fn voigt(gap: f64, half_width: f64, sigma: f64) -> f64 {
    let radius_squared = gap * gap + half_width * half_width;
    if radius_squared > (200.0 * sigma).powi(2) {
        // This is the Lorentz profile and half its curvature times the variance. The next term is
        // below 1e-8 of it.
        let curvature = (3.0 * gap * gap - half_width * half_width) / radius_squared.powi(2);
        return lorentz(gap, half_width) * (1.0 + sigma * sigma * curvature);
    }
    // The steps need only be fine for the Lorentz profile where its peak lies under the Gaussian.
    let finest = if gap.abs() < 12.0 * sigma {
        half_width.min(sigma)
    } else {
        sigma
    };
    let step = finest / 4.0;
    let steps = (9.0 * sigma / step) as i32;
    let mut sum = 0.0;
    for number in -steps..=steps {
        let shift = f64::from(number) * step;
        sum += gaussian(shift, sigma) * lorentz(gap - shift, half_width) * step;
    }
    sum
}
