//! The ranges of the fields of some records. From them alone, the host bounds the lines that the
//! device makes of those records, and knows whether f32 is enough to make them.

use crate::spectrum::Record;
use crate::spectrum::conditions::{REFERENCE_KELVIN, SECOND_RADIATION_CONSTANT, SpeciesConstants};
use crate::spectrum::sum::bounds::{Bounds, CORE_WIDTHS, Hull};
use crate::spectrum::sum::quanta::{Extremes, Quantisation};
use crate::spectrum::sum::scaled::Formula;

/// The device shifts a line in f32, which errs by about 1e-7 of the shift. Within these many half
/// widths, that is a fifth of the error that each profile is allowed.
const MAX_LORENTZ_SHIFT: f64 = 16.0;
const MAX_VOIGT_SHIFT: f64 = 160.0;
/// The device's power of the temperature errs by about 1e-7 for each factor of two in it.
const MAX_WIDENING: f64 = 64.0;
/// Each factor on the device lies within this of 1, so no product of two leaves the range of f32.
const MAX_FACTOR: f64 = 1e16;
/// The logarithm of a population is at most this, so that its rounding to an integer is exact.
const MAX_LOG_POPULATION: f64 = 1e6;

#[derive(Clone, Copy)]
pub struct Ranges {
    wavenumber: Hull,
    air_width: Hull,
    self_width: Hull,
    lower_energy: Hull,
    temperature_exponent: Hull,
    air_shift: Hull,
    /// The greatest size of a shift over its record's air width.
    relative_shift: f64,
}

/// Bounds on the lines of some records under given conditions. A line's core, with its shift, has a
/// radius of at most `fixed_core` plus `relative_core` times its wavenumber.
#[derive(Clone, Copy, PartialEq)]
pub struct Envelope {
    pub fixed_core: f64,
    pub relative_core: f64,
    /// The least [smooth width](Bounds::smooth_width) of any line.
    pub smooth_width: f64,
}

impl Envelope {
    pub const EMPTY: Self = Self {
        fixed_core: 0.0,
        relative_core: 0.0,
        smooth_width: f64::INFINITY,
    };

    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self {
            fixed_core: self.fixed_core.max(other.fixed_core),
            relative_core: self.relative_core.max(other.relative_core),
            smooth_width: self.smooth_width.min(other.smooth_width),
        }
    }

    /// Loosens it to round numbers, so that like conditions have the same one, and share their
    /// tasks.
    #[must_use]
    pub fn rounded(self) -> Self {
        Self {
            fixed_core: self.fixed_core.log2().ceil().exp2(),
            relative_core: ((4.0 * self.relative_core.log2()).ceil() / 4.0).exp2(),
            smooth_width: self.smooth_width.log2().floor().exp2(),
        }
    }
}

/// What the device is asked to make of the records of one isotopologue.
pub struct Request<'a> {
    pub temperature: f64,
    pub constants: SpeciesConstants,
    pub formula: Formula,
    pub points: &'a [f64],
    pub quantisation: Quantisation,
}

impl Ranges {
    pub fn of(record: &Record) -> Self {
        Self {
            wavenumber: Hull::of(record.wavenumber),
            air_width: Hull::of(record.air_width),
            self_width: Hull::of(record.self_width),
            lower_energy: Hull::of(record.lower_energy),
            temperature_exponent: Hull::of(record.temperature_exponent),
            air_shift: Hull::of(record.air_shift),
            relative_shift: record.air_shift.abs() / record.air_width.max(f64::MIN_POSITIVE),
        }
    }

    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self {
            wavenumber: self.wavenumber.and(other.wavenumber),
            air_width: self.air_width.and(other.air_width),
            self_width: self.self_width.and(other.self_width),
            lower_energy: self.lower_energy.and(other.lower_energy),
            temperature_exponent: self.temperature_exponent.and(other.temperature_exponent),
            air_shift: self.air_shift.and(other.air_shift),
            relative_shift: self.relative_shift.max(other.relative_shift),
        }
    }

    /// Returns `None` unless the device can make all of these lines to the promised accuracy.
    pub fn envelope(&self, request: &Request<'_>) -> Option<Envelope> {
        let Request {
            constants,
            formula,
            points,
            quantisation,
            ..
        } = *request;
        let cooling = REFERENCE_KELVIN / request.temperature;
        let widening = Hull::of(cooling.powf(self.temperature_exponent.least))
            .and(Hull::of(cooling.powf(self.temperature_exponent.greatest)));
        let at_296 = |air: f64, own: f64| air * constants.air_atm + own * constants.own_atm;
        let least_half_width = widening.least * at_296(self.air_width.least, self.self_width.least);
        let greatest_half_width =
            widening.greatest * at_296(self.air_width.greatest, self.self_width.greatest);
        let least_width = formula.width(
            least_half_width,
            self.wavenumber.least * constants.relative_sigma,
        );
        let shift = self.air_shift.magnitude() * constants.air_atm;

        let span = self
            .wavenumber
            .and(Hull::of(points[0]))
            .and(Hull::of(points[points.len() - 1]));
        let greatest_sigma = self.wavenumber.greatest * constants.relative_sigma;
        let extremes = Extremes {
            narrowest: least_half_width.max(least_width),
            widest: formula.width(greatest_half_width, greatest_sigma),
            farthest: (span.extent() + shift) / least_width,
            tallest: constants.weight / quantisation.quantum,
        };
        let max_shift = match formula {
            Formula::Lorentz => MAX_LORENTZ_SHIFT,
            Formula::Voigt => MAX_VOIGT_SHIFT,
        };
        let is_accurate = least_half_width > 0.0
            && widening.greatest.max(widening.least.recip()) <= MAX_WIDENING
            && self.relative_shift <= max_shift * widening.least
            && quantisation.holds(extremes)
            && quantisation.resolves_scale(extremes.narrowest)
            && self.has_plain_factors(request);
        let core = |half_width, sigma| {
            CORE_WIDTHS * formula.gaussian_width(formula.width(half_width, sigma))
        };
        is_accurate.then(|| Envelope {
            fixed_core: shift + core(greatest_half_width, 0.0),
            relative_core: core(0.0, constants.relative_sigma),
            smooth_width: Bounds::smooth_width(
                least_half_width,
                formula.gaussian_width(least_width),
            ),
        })
    }

    /// Returns whether the strengths can be brought to the temperature in f32.
    fn has_plain_factors(&self, request: &Request<'_>) -> bool {
        let emission_rate = SECOND_RADIATION_CONSTANT / request.temperature;
        let pressure = request.constants.air_atm + request.constants.own_atm;
        let factors = [
            self.wavenumber.least,
            self.wavenumber.greatest,
            emission_rate * self.wavenumber.least,
            pressure / request.quantisation.quantum,
        ];
        let has_energies =
            self.lower_energy.least >= 0.0 || request.temperature == REFERENCE_KELVIN;
        let greatest_rate = emission_rate.max(SECOND_RADIATION_CONSTANT / REFERENCE_KELVIN);
        has_energies
            && self.lower_energy.magnitude() * greatest_rate <= MAX_LOG_POPULATION
            && factors
                .iter()
                .all(|factor| (MAX_FACTOR.recip()..MAX_FACTOR).contains(factor))
    }
}
