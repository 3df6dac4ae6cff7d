//! The points at which a spectrum is computed, and those that are written.

use super::options::{GridUnit, Options};
use anyhow::Result;
use std::ops::Range;
use wgsure::spectrum::grid;

pub struct Axis {
    /// The grid that was asked for, in its own unit.
    pub points: Vec<f64>,
    /// That grid in cm⁻¹, with the points on each side that the instrument function reaches.
    pub wavenumbers: Vec<f64>,
    /// The indices of `points` among `wavenumbers`.
    pub shown: Range<usize>,
}

impl Axis {
    pub fn of(options: &Options) -> Result<Self> {
        let Options { from, step, .. } = *options;
        let points = grid(from, options.to, step)?;
        let margin = match &options.instrument {
            Some(instrument) => instrument.margin(step)?,
            None => 0,
        };
        let before = (1..=margin).rev().map(|steps| from - steps as f64 * step);
        let exists = |point: &f64| options.unit == GridUnit::Wavenumber || *point > step / 2.0;
        let mut extended = Vec::from_iter(before.filter(exists));
        let shown = extended.len()..extended.len() + points.len();
        extended.extend((0..points.len() + margin).map(|steps| from + steps as f64 * step));
        Ok(Self {
            wavenumbers: options.unit.unit().wavenumbers(&extended)?,
            points,
            shown,
        })
    }
}
