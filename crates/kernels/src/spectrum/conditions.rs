//! HITRAN's records at a pressure and a temperature.

use super::{Line, Record, isotopologues};
use crate::{Error, Result};
use std::collections::HashMap;

const REFERENCE_KELVIN: f64 = 296.0;
const HPA_PER_ATM: f64 = 1013.25;
/// hc/k, in cm K.
const SECOND_RADIATION_CONSTANT: f64 = 1.438_776_877;
/// In J / (mol K).
const GAS_CONSTANT: f64 = 8.314_462_618;
/// In m/s.
const SPEED_OF_LIGHT: f64 = 299_792_458.0;

/// The shape of a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Profile {
    /// Broadened by collisions alone, which suits the lower atmosphere.
    #[default]
    Lorentz,
    /// Broadened by motion alone.
    Doppler,
    /// Broadened by both.
    Voigt,
}

/// The state of the gas, and how its lines are shaped.
#[derive(Clone, Debug)]
pub struct Conditions {
    pressure_hpa: f64,
    temperature: f64,
    profile: Profile,
    wing: Option<f64>,
    self_fraction: f64,
    partition_ratios: HashMap<(u32, u32), f64>,
    molar_masses: HashMap<(u32, u32), f64>,
}

impl Conditions {
    /// A trace of the gas in air, at a temperature in kelvin, with Lorentz lines that reach every point.
    pub fn new(pressure_hpa: f64, temperature: f64) -> Self {
        let (profile, partition_ratios, molar_masses) = Default::default();
        Self {
            pressure_hpa,
            temperature,
            profile,
            wing: None,
            self_fraction: 0.0,
            partition_ratios,
            molar_masses,
        }
    }

    /// The shape of the lines.
    #[must_use]
    pub fn profile(self, profile: Profile) -> Self {
        Self { profile, ..self }
    }

    /// Cuts each line off this many cm⁻¹ from its unshifted position.
    #[must_use]
    pub fn wing(self, wing: f64) -> Self {
        Self {
            wing: Some(wing),
            ..self
        }
    }

    /// The share of the pressure that is the gas's own. It broadens by the self width, and does not shift.
    #[must_use]
    pub fn self_fraction(self, self_fraction: f64) -> Self {
        Self {
            self_fraction,
            ..self
        }
    }

    /// Your own partition sums, at 296 K and at the temperature. Built in are those of molecules 1 to 7,
    /// from 10 to 1000 K.
    #[must_use]
    pub fn partition_sums(
        mut self,
        molecule: u32,
        isotopologue: u32,
        at_296: f64,
        at_temperature: f64,
    ) -> Self {
        self.partition_ratios
            .insert((molecule, isotopologue), at_296 / at_temperature);
        self
    }

    /// Your own molar mass in g/mol, which Doppler and Voigt lines need past molecule 7.
    #[must_use]
    pub fn molar_mass(mut self, molecule: u32, isotopologue: u32, molar_mass: f64) -> Self {
        self.molar_masses
            .insert((molecule, isotopologue), molar_mass);
        self
    }

    fn validate(&self) -> Result<()> {
        let is_positive = |value: f64| value.is_finite() && value > 0.0;
        let problem = if !is_positive(self.temperature) {
            format!(
                "the temperature is {}; give it in kelvin, above 0",
                self.temperature
            )
        } else if !(is_positive(self.pressure_hpa)
            || self.pressure_hpa == 0.0 && self.profile != Profile::Lorentz)
        {
            format!(
                "the pressure is {} hPa; it must be above 0, or 0 for Doppler and Voigt lines",
                self.pressure_hpa
            )
        } else if !(0.0..=1.0).contains(&self.self_fraction) {
            format!(
                "the self fraction is {}; it must be from 0 to 1",
                self.self_fraction
            )
        } else if self.wing.is_some_and(|wing| !is_positive(wing)) {
            "the wing must be above 0; leave it out to let every line reach every point".into()
        } else if !self
            .partition_ratios
            .values()
            .chain(self.molar_masses.values())
            .all(|&value| is_positive(value))
        {
            "partition sums and molar masses must be above 0".into()
        } else {
            return Ok(());
        };
        Err(Error::Argument(problem))
    }

    /// Q(296) / Q(T), and the Gaussian standard deviation over the wavenumber.
    fn constants(&self, key @ (molecule, isotopologue): (u32, u32)) -> Result<(f64, f64)> {
        let (temperature, name) = (
            self.temperature,
            format!("molecule {molecule}, isotopologue {isotopologue}"),
        );
        let sum = |temperature| isotopologues::partition_sum(molecule, isotopologue, temperature);
        let built_in = || {
            if temperature == REFERENCE_KELVIN {
                Some(1.0)
            } else {
                Some(sum(REFERENCE_KELVIN)? / sum(temperature)?)
            }
        };
        let ratio = self.partition_ratios.get(&key).copied().or_else(built_in).ok_or_else(|| {
            let (coldest, hottest) = isotopologues::TEMPERATURES.into_inner();
            Error::Argument(format!("no partition sum for {name} at {temperature} K; molecules 1 to 7 are built in from {coldest} to {hottest} K, so give your own"))
        })?;
        if self.profile == Profile::Lorentz {
            return Ok((ratio, 0.0));
        }
        let mass = self
            .molar_masses
            .get(&key)
            .copied()
            .or_else(|| isotopologues::molar_mass(molecule, isotopologue));
        let mass = mass.ok_or_else(|| {
            Error::Argument(format!(
                "no molar mass for {name}; molecules 1 to 7 are built in, so give your own"
            ))
        })?;
        Ok((
            ratio,
            (GAS_CONSTANT * temperature / (mass * 1e-3)).sqrt() / SPEED_OF_LIGHT,
        ))
    }

    /// The line of each record, with its strength in cm per molecule.
    pub fn lines(&self, records: &[Record]) -> Result<Vec<Line>> {
        self.validate()?;
        let (temperature, atm) = (self.temperature, self.pressure_hpa / HPA_PER_ATM);
        let (own_atm, air_atm) = (atm * self.self_fraction, atm * (1.0 - self.self_fraction));
        let mut known = HashMap::new();
        let line = |record: &Record| {
            let (key, wavenumber) = ((record.molecule, record.isotopologue), record.wavenumber);
            let (partition_ratio, relative_sigma) = known
                .entry(key)
                .or_insert_with(|| self.constants(key))
                .clone()?;
            if record.lower_energy < 0.0 && temperature != REFERENCE_KELVIN {
                return Err(Error::Argument(format!(
                    "the line at {wavenumber} has no known lower-state energy; leave it out, or work at 296 K"
                )));
            }
            let population = (-SECOND_RADIATION_CONSTANT
                * record.lower_energy
                * (1.0 / temperature - 1.0 / REFERENCE_KELVIN))
                .exp();
            let emission =
                |temperature: f64| (-SECOND_RADIATION_CONSTANT * wavenumber / temperature).exp_m1();
            let strength = record.intensity * partition_ratio * population * emission(temperature)
                / emission(REFERENCE_KELVIN);
            let half_width = (record.air_width * air_atm + record.self_width * own_atm)
                * (REFERENCE_KELVIN / temperature).powf(record.temperature_exponent);
            if half_width == 0.0 && self.profile == Profile::Lorentz {
                return Err(Error::Argument(format!(
                    "the line at {wavenumber} has no pressure width; use the Voigt profile"
                )));
            }
            let half_width = if self.profile == Profile::Doppler {
                0.0
            } else {
                half_width
            };
            let line = Line::voigt(
                wavenumber + record.air_shift * air_atm,
                half_width,
                wavenumber * relative_sigma,
                strength,
            );
            Ok(self.wing.map_or(line, |wing| line.within(wing, wavenumber)))
        };
        records.iter().map(line).collect()
    }
}
