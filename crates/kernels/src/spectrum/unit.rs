//! The units in which a grid can be given.

use crate::{Error, Result};

/// The unit of a spectrum's axis. Wavelengths are those in vacuum, as HITRAN's positions are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    /// A wavenumber, in cm⁻¹.
    #[default]
    Wavenumber,
    /// A wavelength, in nm.
    Nanometre,
    /// A wavelength, in µm.
    Micrometre,
}

impl Unit {
    /// Returns the wavenumber, in cm⁻¹, of each of `points` in this unit.
    pub fn wavenumbers(self, points: &[f64]) -> Result<Vec<f64>> {
        let units_per_cm = match self {
            Self::Wavenumber => return Ok(points.to_vec()),
            Self::Nanometre => 1e7,
            Self::Micrometre => 1e4,
        };
        if let Some(point) = points
            .iter()
            .find(|point| !(point.is_normal() && **point > 0.0))
        {
            return Err(Error::Argument(format!(
                "the grid has a wavelength of {point}; each must be finite, and above 0"
            )));
        }
        Ok(points.iter().map(|point| units_per_cm / point).collect())
    }
}
