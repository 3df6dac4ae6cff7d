//! Absorption spectra: the sum of many spectral lines at each point of a grid.
//!
//! [`LineList`] gives the cross section, absorption and transmittance of a gas or a mixture, from
//! the HITRAN records that [`read_par`] or [`ParReader`] has read. [`line_sum`] takes plain
//! [`Line`]s, which [`Conditions`] can make of such records.
//!
//! ```
//! use wgsure::spectrum::{Conditions, grid, line_sum, read_par};
//!
//! let records = read_par(" 51 2147.081133 9.535E-20 1.163E+01.07970.086    0.00000.76-.002100")?;
//! let lines = Conditions::new(1013.25, 296.0).lines(&records)?;
//! let cross_sections = line_sum(&wgsure::Gpu::new()?, &lines, &grid(2146.0, 2148.0, 0.01)?)?;
//! assert!((cross_sections[108] / 3.8076e-19 - 1.0).abs() < 1e-4);
//! # Ok::<(), wgsure::Error>(())
//! ```

mod conditions;
#[cfg(feature = "instrument")]
mod instrument;
mod isotopologues;
mod line;
mod list;
mod par;
mod sum;
mod unit;

pub use conditions::{Conditions, Profile};
#[cfg(feature = "instrument")]
pub use instrument::{Instrument, InstrumentShape};
pub use isotopologues::{molecule_formula, molecule_number, partition_sum};
pub use line::Line;
#[doc(hidden)]
pub use list::ShapeLinesOp;
pub use list::{Layer, LineList};
pub use par::{ParReader, Record, read_par};
#[doc(hidden)]
pub use sum::{LineSumOp, LineSumParams};
pub use sum::{line_sum, line_sum_async};
pub use unit::Unit;

use crate::{Error, Result};

const MAX_POINTS: usize = 100_000_000;
/// An end that is missed by no more than this share of a step is only missed by rounding, and is
/// kept.
const SLACK: f64 = 1e-6;

/// Returns the points from `from` to `to`, `step` apart. It includes `to` where a whole number of
/// steps leads there.
pub fn grid(from: f64, to: f64, step: f64) -> Result<Vec<f64>> {
    let is_finite = from.is_finite() && to.is_finite() && step.is_finite();
    if !is_finite || from > to || step <= 0.0 {
        return Err(Error::Argument(format!(
            "there is no grid from {from} to {to} by {step}; it must rise, by a step above 0"
        )));
    }
    let steps = ((to - from) / step + SLACK).floor();
    if steps >= MAX_POINTS as f64 {
        return Err(Error::TooLarge(format!(
            "a grid of {:.3e} points is past the limit of {MAX_POINTS}; take a larger step",
            steps + 1.0
        )));
    }
    let points = (0..=steps as usize).map(|at| from + at as f64 * step);
    Ok(points.collect())
}
