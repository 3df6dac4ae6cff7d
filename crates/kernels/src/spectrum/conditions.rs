//! HITRAN's records at a pressure and a temperature.

use super::isotopologues::{Species, describe, partition_sum};
use super::{Line, Record};
use crate::{Error, Result};
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

/// The temperature at which HITRAN gives its records.
pub(super) const REFERENCE_KELVIN: f64 = 296.0;
const HPA_PER_ATM: f64 = 1013.25;
/// The constant hc/k, in cm K.
pub(super) const SECOND_RADIATION_CONSTANT: f64 = 1.438_776_877;
/// The molar gas constant, in J / (mol K).
const GAS_CONSTANT: f64 = 8.314_462_618;
/// The speed of light, in m/s.
const SPEED_OF_LIGHT: f64 = 299_792_458.0;
/// Boltzmann's constant, in hPa cm³ / K.
const BOLTZMANN: f64 = 1.380_649e-19;
/// Mole fractions that add up to 1 may pass it by this much through rounding.
const FRACTION_SLACK: f64 = 1e-9;
/// No molecule is lighter than this, in g/mol.
const LEAST_MOLAR_MASS: f64 = 1.0;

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
    pub(super) temperature: f64,
    pub(super) profile: Profile,
    pub(super) wing: Option<f64>,
    self_fraction: f64,
    /// The mole fraction of each molecule, or none if the lines are those of one gas.
    pub(super) mole_fractions: BTreeMap<u32, f64>,
    /// The caller's own partition sums, each as Q(296) / Q(T).
    partition_ratios: HashMap<Species, f64>,
    /// The caller's own molar masses, in g/mol.
    molar_masses: HashMap<Species, f64>,
}

/// What all the lines of one isotopologue share under given conditions.
#[derive(Clone, Copy)]
pub(super) struct SpeciesConstants {
    /// The ratio of the partition sums, Q(296) / Q(T), times the molecule's share of the absorbers.
    pub weight: f64,
    /// The Gaussian standard deviation of a line, over its wavenumber.
    pub relative_sigma: f64,
    /// The partial pressure of the molecule itself, in atmospheres.
    pub own_atm: f64,
    /// The partial pressure of all else, which counts as air.
    pub air_atm: f64,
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
            mole_fractions: BTreeMap::new(),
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

    /// Makes the gas a mixture, and sets the mole fraction of the molecule that HITRAN gives this
    /// [number](super::molecule_number).
    ///
    /// The fraction is also that molecule's [self fraction](Self::self_fraction), and the rest of
    /// the gas broadens it as air does. Each molecule with lines then needs one, and 0 leaves it
    /// out. A cross section is the mean over the molecules that are named, weighted by these.
    #[must_use]
    pub fn mole_fraction(mut self, molecule: u32, fraction: f64) -> Self {
        self.mole_fractions.insert(molecule, fraction);
        self
    }

    /// Sets your own partition sums, at 296 K and at the temperature, in place of the
    /// [built-in ones](super::partition_sum).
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

    /// Sets your own molar mass in g/mol, in place of the built-in one.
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
        self.lines_of(records.iter())
    }

    /// Returns the lines of `records`, under conditions that are valid.
    pub(super) fn lines_of<'a>(
        &self,
        records: impl Iterator<Item = &'a Record>,
    ) -> Result<Vec<Line>> {
        let mut known = HashMap::new();
        let mut lines = Vec::with_capacity(records.size_hint().1.unwrap_or(0));
        for record in records {
            let species = record.species();
            let constants = match known.entry(species) {
                Entry::Occupied(entry) => *entry.get(),
                Entry::Vacant(entry) => *entry.insert(self.constants(species)?),
            };
            lines.push(self.line(record, constants)?);
        }
        Ok(lines)
    }

    pub(super) fn validate(&self) -> Result<()> {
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
                "the pressure is {pressure_hpa} hPa; \
                 it must be above 0, or 0 for Doppler and Voigt lines"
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
        self.validate_mixture()
    }

    fn validate_mixture(&self) -> Result<()> {
        if !self.mole_fractions.is_empty() && self.self_fraction > 0.0 {
            return Err(Error::Argument(
                "mole fractions set each molecule's self fraction; give the ones or the other"
                    .into(),
            ));
        }
        for (&molecule, fraction) in &self.mole_fractions {
            if !(0.0..=1.0).contains(fraction) {
                return Err(Error::Argument(format!(
                    "the mole fraction of {} is {fraction}; \
                     it must be from 0 to 1, so 400 ppm is 4e-4",
                    describe(molecule)
                )));
            }
        }
        let total = self.total_fraction();
        if total > 1.0 + FRACTION_SLACK {
            let term = |(&molecule, fraction): (&u32, &f64)| {
                format!("{fraction} for {}", describe(molecule))
            };
            let terms = Vec::from_iter(self.mole_fractions.iter().map(term));
            return Err(Error::Argument(format!(
                "the mole fractions add up to {}, and must not pass 1: {}",
                total as f32,
                terms.join(", ")
            )));
        }
        Ok(())
    }

    /// Returns the mole fraction of all the molecules that absorb.
    fn total_fraction(&self) -> f64 {
        self.self_fraction + self.mole_fractions.values().sum::<f64>()
    }

    /// Returns the number of absorbing molecules in a cm³ of the ideal gas, which is x p / (k T).
    pub(super) fn number_density(&self) -> f64 {
        self.total_fraction() * self.pressure_hpa / (BOLTZMANN * self.temperature)
    }

    /// Returns whether it says how much there is of each of this many molecules.
    pub(super) fn has_amounts(&self, molecules: usize) -> bool {
        !self.mole_fractions.is_empty() || (self.self_fraction > 0.0 && molecules <= 1)
    }

    /// Returns whether the mixture has none of `molecule`.
    pub(super) fn leaves_out(&self, molecule: u32) -> bool {
        self.mole_fractions.get(&molecule) == Some(&0.0)
    }

    /// Returns whether pressure gives the lines no width.
    pub(super) fn has_gaussians(&self) -> bool {
        self.profile == Profile::Doppler || self.pressure_hpa == 0.0
    }

    pub(super) fn constants(&self, species: Species) -> Result<SpeciesConstants> {
        let share = self.share(species.molecule)?;
        Ok(SpeciesConstants {
            weight: share * self.partition_ratio(species)?,
            relative_sigma: self.relative_sigma(species)?,
            own_atm: self.own_atm(species.molecule),
            air_atm: self.air_atm(species.molecule),
        })
    }

    /// Returns the share that `molecule` has of the molecules that absorb.
    fn share(&self, molecule: u32) -> Result<f64> {
        if self.mole_fractions.is_empty() {
            return Ok(1.0);
        }
        match self.mole_fractions.get(&molecule) {
            Some(0.0) => Ok(0.0),
            Some(fraction) => Ok(fraction / self.total_fraction()),
            None => Err(Error::Argument(format!(
                "there are lines of {}, but no mole fraction for it; \
                 give one, or 0 to leave it out",
                describe(molecule)
            ))),
        }
    }

    fn partition_ratio(&self, species: Species) -> Result<f64> {
        let temperature = self.temperature;
        if let Some(&ratio) = self.partition_ratios.get(&species) {
            return Ok(ratio);
        }
        if temperature == REFERENCE_KELVIN {
            return Ok(1.0);
        }
        let built_in = |kelvin| partition_sum(species.molecule, species.isotopologue, kelvin);
        if let Some(at_reference) = built_in(REFERENCE_KELVIN)
            && let Some(at_temperature) = built_in(temperature)
        {
            return Ok(at_reference / at_temperature);
        }
        Err(Error::Argument(format!(
            "no partition sum for {species} at {temperature} K; {}, so give your own",
            species.why_no_partition_sum(temperature)
        )))
    }

    fn relative_sigma(&self, species: Species) -> Result<f64> {
        if self.profile == Profile::Lorentz {
            return Ok(0.0);
        }
        match self.known_molar_mass(species) {
            Some(molar_mass) => Ok(self.relative_sigma_at(molar_mass)),
            None => Err(Error::Argument(format!(
                "no molar mass for {species}; HITRAN does not list it, so give your own"
            ))),
        }
    }

    fn known_molar_mass(&self, species: Species) -> Option<f64> {
        let given = self.molar_masses.get(&species).copied();
        given.or_else(|| species.molar_mass())
    }

    fn relative_sigma_at(&self, grams_per_mole: f64) -> f64 {
        let kilograms_per_mole = grams_per_mole * 1e-3;
        let speed = (GAS_CONSTANT * self.temperature / kilograms_per_mole).sqrt();
        speed / SPEED_OF_LIGHT
    }

    /// Returns a Gaussian at the record's place that is at least as wide as its own. It needs none
    /// of the data that a record may lack.
    pub(super) fn widest_gaussian(&self, record: &Record) -> Line {
        let molar_mass = self.known_molar_mass(record.species());
        let relative_sigma = self.relative_sigma_at(molar_mass.unwrap_or(LEAST_MOLAR_MASS));
        let centre = record.wavenumber + record.air_shift * self.air_atm(record.molecule);
        Line::doppler(centre, record.wavenumber * relative_sigma, 1.0)
    }

    fn line(&self, record: &Record, constants: SpeciesConstants) -> Result<Line> {
        let strength = self.strength(record, constants.weight)?;
        let half_width = self.half_width(record, constants)?;
        let centre = record.wavenumber + record.air_shift * constants.air_atm;
        let sigma = record.wavenumber * constants.relative_sigma;
        let line = Line::voigt(centre, half_width, sigma, strength);
        match self.wing {
            Some(wing) => Ok(line.within(wing, record.wavenumber)),
            None => Ok(line),
        }
    }

    /// Brings the record's intensity to the temperature, through the population of the lower state
    /// and stimulated emission.
    fn strength(&self, record: &Record, weight: f64) -> Result<f64> {
        let wavenumber = record.wavenumber;
        if record.lower_energy < 0.0 && self.temperature != REFERENCE_KELVIN {
            return Err(Error::Argument(format!(
                "the line at {wavenumber} has no known lower-state energy; \
                 leave it out, or work at 296 K"
            )));
        }
        let inverse_kelvins = 1.0 / self.temperature - 1.0 / REFERENCE_KELVIN;
        let population = (-SECOND_RADIATION_CONSTANT * record.lower_energy * inverse_kelvins).exp();
        let emission = |kelvin: f64| (-SECOND_RADIATION_CONSTANT * wavenumber / kelvin).exp_m1();
        let absorption = record.intensity * weight * population;
        Ok(absorption * emission(self.temperature) / emission(REFERENCE_KELVIN))
    }

    /// Returns the half width that collisions give the line.
    fn half_width(&self, record: &Record, constants: SpeciesConstants) -> Result<f64> {
        if self.profile == Profile::Doppler {
            return Ok(0.0);
        }
        let at_reference =
            record.air_width * constants.air_atm + record.self_width * constants.own_atm;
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

    /// Returns the partial pressure of all but `molecule`, in atmospheres.
    fn air_atm(&self, molecule: u32) -> f64 {
        self.pressure_hpa / HPA_PER_ATM * (1.0 - self.own_fraction(molecule))
    }

    /// Returns the partial pressure of `molecule`, in atmospheres.
    fn own_atm(&self, molecule: u32) -> f64 {
        self.pressure_hpa / HPA_PER_ATM * self.own_fraction(molecule)
    }

    fn own_fraction(&self, molecule: u32) -> f64 {
        let given = self.mole_fractions.get(&molecule).copied();
        given.unwrap_or(self.self_fraction)
    }
}

fn is_positive(value: f64) -> bool {
    value.is_finite() && value > 0.0
}
