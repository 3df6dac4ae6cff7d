//! HITRAN's records at a pressure and a temperature.

use super::isotopologues::{Species, TEMPERATURES};
use super::{Line, Record};
use crate::{Error, Result};
use std::collections::HashMap;
use std::collections::hash_map::Entry;

/// The temperature at which HITRAN gives its records.
const REFERENCE_KELVIN: f64 = 296.0;
const HPA_PER_ATM: f64 = 1013.25;
/// The constant hc/k, in cm K.
const SECOND_RADIATION_CONSTANT: f64 = 1.438_776_877;
/// The molar gas constant, in J / (mol K).
const GAS_CONSTANT: f64 = 8.314_462_618;
/// The speed of light, in m/s.
const SPEED_OF_LIGHT: f64 = 299_792_458.0;

/// The shape of a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Profile {
    /// The line is broadened by collisions alone, which suits the lower atmosphere.
    #[default]
    Lorentz,
    /// The line is broadened by motion alone.
    Doppler,
    /// The line is broadened by both collisions and motion.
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
    /// The caller's own partition sums, each as Q(296) / Q(T).
    partition_ratios: HashMap<Species, f64>,
    /// The caller's own molar masses, in g/mol.
    molar_masses: HashMap<Species, f64>,
}

/// What all the lines of one isotopologue share under given conditions.
#[derive(Clone, Copy)]
struct SpeciesConstants {
    /// The ratio of the partition sums, Q(296) / Q(T).
    partition_ratio: f64,
    /// The Gaussian standard deviation of a line, over its wavenumber.
    relative_sigma: f64,
}

impl Conditions {
    /// Starts with a trace of the gas in air, at a temperature in kelvin, with Lorentz lines that
    /// reach every point.
    pub fn new(pressure_hpa: f64, temperature: f64) -> Self {
        Self {
            pressure_hpa,
            temperature,
            profile: Profile::default(),
            wing: None,
            self_fraction: 0.0,
            partition_ratios: HashMap::new(),
            molar_masses: HashMap::new(),
        }
    }

    /// Sets the shape of the lines.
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

    /// Sets the share of the pressure that is the gas's own. It broadens by the self width, and
    /// does not shift.
    #[must_use]
    pub fn self_fraction(self, self_fraction: f64) -> Self {
        Self {
            self_fraction,
            ..self
        }
    }

    /// Sets your own partition sums, at 296 K and at the temperature. Those of molecules 1 to 7 are
    /// built in, from 10 to 1000 K.
    #[must_use]
    pub fn partition_sums(
        mut self,
        molecule: u32,
        isotopologue: u32,
        at_296: f64,
        at_temperature: f64,
    ) -> Self {
        let species = Species {
            molecule,
            isotopologue,
        };
        let ratio = at_296 / at_temperature;
        self.partition_ratios.insert(species, ratio);
        self
    }

    /// Sets your own molar mass in g/mol, which Doppler and Voigt lines need past molecule 7.
    #[must_use]
    pub fn molar_mass(mut self, molecule: u32, isotopologue: u32, molar_mass: f64) -> Self {
        let species = Species {
            molecule,
            isotopologue,
        };
        self.molar_masses.insert(species, molar_mass);
        self
    }

    /// Returns the line of each record, with its strength in cm per molecule.
    pub fn lines(&self, records: &[Record]) -> Result<Vec<Line>> {
        self.validate()?;
        let mut known = HashMap::new();
        let mut lines = Vec::with_capacity(records.len());
        for record in records {
            let species = Species {
                molecule: record.molecule,
                isotopologue: record.isotopologue,
            };
            let constants = match known.entry(species) {
                Entry::Occupied(entry) => *entry.get(),
                Entry::Vacant(entry) => *entry.insert(self.constants(species)?),
            };
            lines.push(self.line(record, constants)?);
        }
        Ok(lines)
    }

    fn validate(&self) -> Result<()> {
        let Self {
            temperature,
            pressure_hpa,
            self_fraction,
            ..
        } = *self;
        if !is_positive(temperature) {
            return Err(Error::Argument(format!(
                "the temperature is {temperature}; give it in kelvin, above 0"
            )));
        }
        let is_usable_vacuum = pressure_hpa == 0.0 && self.profile != Profile::Lorentz;
        if !is_positive(pressure_hpa) && !is_usable_vacuum {
            return Err(Error::Argument(format!(
                "the pressure is {pressure_hpa} hPa; it must be above 0, or 0 for Doppler and Voigt lines"
            )));
        }
        if !(0.0..=1.0).contains(&self_fraction) {
            return Err(Error::Argument(format!(
                "the self fraction is {self_fraction}; it must be from 0 to 1"
            )));
        }
        if self.wing.is_some_and(|wing| !is_positive(wing)) {
            return Err(Error::Argument(
                "the wing must be above 0; leave it out to let every line reach every point".into(),
            ));
        }
        let ratios = self.partition_ratios.values();
        let mut given = ratios.chain(self.molar_masses.values());
        if !given.all(|&value| is_positive(value)) {
            return Err(Error::Argument(
                "partition sums and molar masses must be above 0".into(),
            ));
        }
        Ok(())
    }

    fn constants(&self, species: Species) -> Result<SpeciesConstants> {
        Ok(SpeciesConstants {
            partition_ratio: self.partition_ratio(species)?,
            relative_sigma: self.relative_sigma(species)?,
        })
    }

    fn partition_ratio(&self, species: Species) -> Result<f64> {
        let temperature = self.temperature;
        if let Some(&ratio) = self.partition_ratios.get(&species) {
            return Ok(ratio);
        }
        if temperature == REFERENCE_KELVIN {
            return Ok(1.0);
        }
        if let Some(at_reference) = species.partition_sum(REFERENCE_KELVIN)
            && let Some(at_temperature) = species.partition_sum(temperature)
        {
            return Ok(at_reference / at_temperature);
        }
        let coldest = TEMPERATURES.start();
        let hottest = TEMPERATURES.end();
        Err(Error::Argument(format!(
            "no partition sum for {species} at {temperature} K; molecules 1 to 7 are built in \
             from {coldest} to {hottest} K, so give your own"
        )))
    }

    fn relative_sigma(&self, species: Species) -> Result<f64> {
        if self.profile == Profile::Lorentz {
            return Ok(0.0);
        }
        let given = self.molar_masses.get(&species).copied();
        let Some(grams_per_mole) = given.or_else(|| species.molar_mass()) else {
            return Err(Error::Argument(format!(
                "no molar mass for {species}; molecules 1 to 7 are built in, so give your own"
            )));
        };
        let kilograms_per_mole = grams_per_mole * 1e-3;
        let speed = (GAS_CONSTANT * self.temperature / kilograms_per_mole).sqrt();
        Ok(speed / SPEED_OF_LIGHT)
    }

    fn line(&self, record: &Record, constants: SpeciesConstants) -> Result<Line> {
        let strength = self.strength(record, constants.partition_ratio)?;
        let half_width = self.half_width(record)?;
        let centre = record.wavenumber + record.air_shift * self.air_atm();
        let sigma = record.wavenumber * constants.relative_sigma;
        let line = Line::voigt(centre, half_width, sigma, strength);
        match self.wing {
            Some(wing) => Ok(line.within(wing, record.wavenumber)),
            None => Ok(line),
        }
    }

    /// Brings the record's intensity to the temperature, through the population of the lower state
    /// and stimulated emission.
    fn strength(&self, record: &Record, partition_ratio: f64) -> Result<f64> {
        let wavenumber = record.wavenumber;
        if record.lower_energy < 0.0 && self.temperature != REFERENCE_KELVIN {
            return Err(Error::Argument(format!(
                "the line at {wavenumber} has no known lower-state energy; leave it out, or work at 296 K"
            )));
        }
        let inverse_kelvins = 1.0 / self.temperature - 1.0 / REFERENCE_KELVIN;
        let population = (-SECOND_RADIATION_CONSTANT * record.lower_energy * inverse_kelvins).exp();
        let emission = |kelvin: f64| (-SECOND_RADIATION_CONSTANT * wavenumber / kelvin).exp_m1();
        let absorption = record.intensity * partition_ratio * population;
        Ok(absorption * emission(self.temperature) / emission(REFERENCE_KELVIN))
    }

    /// Returns the half width that collisions give the line.
    fn half_width(&self, record: &Record) -> Result<f64> {
        if self.profile == Profile::Doppler {
            return Ok(0.0);
        }
        let at_reference = record.air_width * self.air_atm() + record.self_width * self.own_atm();
        let cooling = REFERENCE_KELVIN / self.temperature;
        let half_width = at_reference * cooling.powf(record.temperature_exponent);
        if half_width == 0.0 && self.profile == Profile::Lorentz {
            return Err(Error::Argument(format!(
                "the line at {} has no pressure width; use the Voigt profile",
                record.wavenumber
            )));
        }
        Ok(half_width)
    }

    /// Returns the partial pressure of the air, in atmospheres.
    fn air_atm(&self) -> f64 {
        self.pressure_hpa / HPA_PER_ATM * (1.0 - self.self_fraction)
    }

    /// Returns the partial pressure of the gas itself, in atmospheres.
    fn own_atm(&self) -> f64 {
        self.pressure_hpa / HPA_PER_ATM * self.self_fraction
    }
}

fn is_positive(value: f64) -> bool {
    value.is_finite() && value > 0.0
}
