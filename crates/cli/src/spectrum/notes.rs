//! Notes for a spectrum that is right by its formula, but probably not the one that was meant.

use super::axis::Axis;
use super::gas::Gas;
use super::options::{GridUnit, LineShape, Options, Quantity};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use wgsure::spectrum::{Conditions, Line, Profile, Record};

/// A Gaussian's half width at half maximum over its standard deviation: the root of 2 ln 2.
const HALF_WIDTHS_PER_SIGMA: f64 = 1.177_410_022_515_474_7;
/// At these ratios of the two half widths, leaving out the narrower one raises a line's peak by 5%.
const DOPPLER_OVER_LORENTZ: f64 = 0.28;
const LORENTZ_OVER_DOPPLER: f64 = 0.053;
/// A line this many half widths outside the grid shows only its wing, which the step and the
/// Doppler width leave alone.
const CORE_HALF_WIDTHS: f64 = 5.0;
/// A note is given once it concerns this share of the strength on the grid, so that a faint line
/// causes none.
const SHARE_OF_STRENGTH: f64 = 0.1;
/// A mass in g/mol that only serves to estimate the Doppler width of a molecule whose mass is not
/// known.
const TYPICAL_MOLAR_MASS: f64 = 30.0;
/// An instrument function needs this many steps across its width to keep its shape.
const STEPS_PER_INSTRUMENT: f64 = 2.0;
/// Lines are made of this many records at a time.
const CHUNK: usize = 1 << 10;

const MEAN_OF_MIXTURE: &str = "the cross section is the mean of the molecules' own, weighted by \
    their mole fractions; for the mixture's absorption coefficient, pass --quantity absorption";

/// A line's half widths at half maximum, in cm⁻¹.
#[derive(Clone, Copy)]
struct Widths {
    centre: f64,
    lorentz: f64,
    doppler: f64,
    strength: f64,
}

impl Widths {
    fn of(line: &Line) -> Self {
        Self {
            centre: line.centre(),
            lorentz: line.half_width(),
            doppler: line.sigma() * HALF_WIDTHS_PER_SIGMA,
            strength: line.strength(),
        }
    }

    fn half_width_as(&self, shape: LineShape) -> f64 {
        match shape {
            LineShape::Lorentz => self.lorentz,
            LineShape::Doppler => self.doppler,
            // Whiting's approximation (1968) is good to about 1%.
            LineShape::Voigt => self.lorentz / 2.0 + (self.lorentz / 2.0).hypot(self.doppler),
        }
    }

    /// Returns whether the width that `shape` leaves out would lower the line's peak by 5%.
    fn is_too_narrow_as(&self, shape: LineShape) -> bool {
        match shape {
            LineShape::Lorentz => self.doppler > DOPPLER_OVER_LORENTZ * self.lorentz,
            LineShape::Doppler => self.lorentz > LORENTZ_OVER_DOPPLER * self.doppler,
            LineShape::Voigt => false,
        }
    }
}

/// The lines that a note is about.
#[derive(Default)]
struct Affected {
    strength: f64,
    strongest: Option<Widths>,
}

impl Affected {
    fn add(&mut self, line: Widths) {
        self.strength += line.strength;
        if self
            .strongest
            .is_none_or(|strongest| line.strength >= strongest.strength)
        {
            self.strongest = Some(line);
        }
    }

    /// Returns the strongest of them, if together they have enough of `total_strength` to matter.
    fn strongest_if_many(&self, total_strength: f64) -> Option<Widths> {
        self.strongest
            .filter(|_| self.strength > SHARE_OF_STRENGTH * total_strength)
    }
}

/// A running account of the lines whose cores lie on the grid.
pub struct Survey<'a> {
    options: &'a Options,
    /// They give both widths of a line, whichever profile was asked for.
    conditions: Conditions,
    wavenumbers: RangeInclusive<f64>,
    total_strength: f64,
    too_narrow: Affected,
    unresolved: Affected,
}

impl<'a> Survey<'a> {
    pub fn new(options: &'a Options, conditions: &Conditions, axis: &Axis) -> Self {
        let first = axis.wavenumbers[axis.shown.start];
        let last = axis.wavenumbers[axis.shown.end - 1];
        Self {
            options,
            conditions: conditions.clone().profile(Profile::Voigt),
            wavenumbers: first.min(last)..=first.max(last),
            total_strength: 0.0,
            too_narrow: Affected::default(),
            unresolved: Affected::default(),
        }
    }

    pub fn add(&mut self, records: &[Record]) {
        for chunk in records.chunks(CHUNK) {
            let one_by_one = |_| {
                chunk
                    .iter()
                    .filter_map(|record| self.estimated_line(record))
                    .collect()
            };
            for line in self.conditions.lines(chunk).unwrap_or_else(one_by_one) {
                self.add_line(Widths::of(&line));
            }
        }
    }

    /// Returns the line of a record, which may lack a mass that the spectrum itself does not need.
    fn estimated_line(&self, record: &Record) -> Option<Line> {
        let lines = self.conditions.lines(&[*record]).or_else(|_| {
            let conditions = self.conditions.clone();
            conditions
                .molar_mass(record.molecule, record.isotopologue, TYPICAL_MOLAR_MASS)
                .lines(&[*record])
        });
        lines.ok()?.pop()
    }

    fn add_line(&mut self, line: Widths) {
        let core = CORE_HALF_WIDTHS * line.half_width_as(LineShape::Voigt);
        if line.centre + core < *self.wavenumbers.start()
            || line.centre - core > *self.wavenumbers.end()
        {
            return;
        }
        self.total_strength += line.strength;
        if line.is_too_narrow_as(self.options.profile) {
            self.too_narrow.add(line);
        }
        if self.options.step > self.full_width(line) {
            self.unresolved.add(line);
        }
    }

    /// Returns the full width of `line` at half maximum, in the unit of the grid.
    fn full_width(&self, line: Widths) -> f64 {
        let in_wavenumbers = 2.0 * line.half_width_as(self.options.profile);
        match self.options.unit {
            GridUnit::Wavenumber => in_wavenumbers,
            GridUnit::Nanometre => 1e7 * in_wavenumbers / line.centre.powi(2),
            GridUnit::Micrometre => 1e4 * in_wavenumbers / line.centre.powi(2),
        }
    }

    /// Returns the notes on `sums`, which the lines of these `molecules` gave.
    pub fn notes(&self, gas: &Gas, molecules: &BTreeSet<u32>, sums: &[f64]) -> Vec<String> {
        let mut notes = Vec::new();
        if gas.named.is_empty() {
            notes.extend(mixed_molecules(molecules));
        } else if gas.named.len() > 1 && self.options.quantity == Quantity::CrossSection {
            notes.push(MEAN_OF_MIXTURE.into());
        }
        if sums.iter().all(|&value| value == 0.0) {
            notes.push(self.nothing_absorbs());
        }
        notes.extend(self.neglected_width());
        if sums.len() > 1 {
            notes.extend(self.coarse_step());
        }
        notes.extend(self.narrow_instrument());
        notes
    }

    fn nothing_absorbs(&self) -> String {
        let rest = match self.options.quantity {
            Quantity::CrossSection => "so the spectrum is 0; check --from, --to and --wing",
            _ => "or there is no gas on the path, so nothing is absorbed",
        };
        format!("no line reaches a point of the grid, {rest}")
    }

    fn neglected_width(&self) -> Option<String> {
        let neglected = match self.options.profile {
            LineShape::Lorentz => "Doppler",
            LineShape::Doppler => "pressure",
            LineShape::Voigt => return None,
        };
        let line = self.too_narrow.strongest_if_many(self.total_strength)?;
        Some(format!(
            "the {neglected} width matters here, and this profile leaves it out (a strong line \
             has half widths of {:.1e} cm-1 from motion and {:.1e} from pressure); \
             pass --profile voigt",
            line.doppler, line.lorentz
        ))
    }

    fn coarse_step(&self) -> Option<String> {
        let full_width = self.full_width(self.unresolved.strongest_if_many(self.total_strength)?);
        Some(format!(
            "the step of {} {} is wider than the lines (a strong one is {full_width:.1e} wide), \
             so peaks are missed and the area is not the sum of their strengths; \
             to resolve them, pass --step {:.0e} or less",
            self.options.step,
            self.options.unit.symbol(),
            full_width / 4.0
        ))
    }

    fn narrow_instrument(&self) -> Option<String> {
        let longest_step = self.options.instrument?.full_width() / STEPS_PER_INSTRUMENT;
        (self.options.step > longest_step).then(|| {
            format!(
                "the step is too wide to sample the instrument function; \
                 pass --step {longest_step} or less"
            )
        })
    }
}

fn mixed_molecules(molecules: &BTreeSet<u32>) -> Option<String> {
    if molecules.len() <= 1 {
        return None;
    }
    let numbers = Vec::from_iter(molecules.iter().map(u32::to_string)).join(", ");
    Some(format!(
        "the list has lines of molecules {numbers}, which are added one to one, with no mole \
         fractions; pass --mole-fraction for each, or give a list of one gas alone"
    ))
}
