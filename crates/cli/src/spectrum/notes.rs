//! Notes for a spectrum that is right by its formula, but probably not the one that was meant.

use super::{LineShape, Options};
use std::collections::BTreeSet;
use wgsure::spectrum::{Line, Profile, Record};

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

/// A line's half widths at half maximum, in cm⁻¹.
struct Widths {
    lorentz: f64,
    doppler: f64,
    strength: f64,
}

impl Widths {
    fn of(line: &Line) -> Self {
        Self {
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

pub fn about(options: &Options, records: &[Record], cross_sections: &[f64]) -> Vec<String> {
    let lines = lines_on_grid(options, records);
    let mut notes = Vec::new();
    notes.extend(mixed_molecules(records));
    if cross_sections.iter().all(|&value| value == 0.0) {
        notes.push("no line reaches a point of the grid, so the spectrum is 0; check --from, --to and --wing".into());
    }
    notes.extend(neglected_width(options.profile, &lines));
    if cross_sections.len() > 1 {
        notes.extend(coarse_step(options, &lines));
    }
    notes
}

fn mixed_molecules(records: &[Record]) -> Option<String> {
    let molecules = BTreeSet::from_iter(records.iter().map(|record| record.molecule));
    if molecules.len() <= 1 {
        return None;
    }
    let numbers = Vec::from_iter(molecules.iter().map(u32::to_string)).join(", ");
    Some(format!(
        "the list has lines of molecules {numbers}, which are added one to one, with no mole fractions; \
         for one gas's cross section, give a list of that gas alone"
    ))
}

fn neglected_width(shape: LineShape, lines: &[Widths]) -> Option<String> {
    let neglected = match shape {
        LineShape::Lorentz => "Doppler",
        LineShape::Doppler => "pressure",
        LineShape::Voigt => return None,
    };
    let line = strongest_if_many(lines, |line| line.is_too_narrow_as(shape))?;
    Some(format!(
        "the {neglected} width matters here, and this profile leaves it out (a strong line has half widths of \
         {:.1e} cm-1 from motion and {:.1e} from pressure); pass --profile voigt",
        line.doppler, line.lorentz
    ))
}

fn coarse_step(options: &Options, lines: &[Widths]) -> Option<String> {
    let full_width = |line: &Widths| 2.0 * line.half_width_as(options.profile);
    let line = strongest_if_many(lines, |line| options.step > full_width(line))?;
    Some(format!(
        "the step of {} cm-1 is wider than the lines (a strong one is {:.1e} wide), so peaks are missed and the \
         area is not the sum of their strengths; to resolve them, pass --step {:.0e} or less",
        options.step,
        full_width(line),
        full_width(line) / 4.0
    ))
}

/// Returns both widths of each line whose core lies on the grid, whichever profile was asked for.
fn lines_on_grid(options: &Options, records: &[Record]) -> Vec<Widths> {
    let mut conditions = options.conditions().profile(Profile::Voigt);
    let mut seen = BTreeSet::new();
    for record in records {
        // The spectrum has been computed, so all that Voigt lines can still lack is a mass.
        if seen.insert((record.molecule, record.isotopologue))
            && conditions.lines(&[*record]).is_err()
        {
            conditions =
                conditions.molar_mass(record.molecule, record.isotopologue, TYPICAL_MOLAR_MASS);
        }
    }
    let mut on_grid = Vec::new();
    for line in conditions.lines(records).unwrap_or_default() {
        let widths = Widths::of(&line);
        let core = CORE_HALF_WIDTHS * widths.half_width_as(LineShape::Voigt);
        if (options.from - core..=options.to + core).contains(&line.centre()) {
            on_grid.push(widths);
        }
    }
    on_grid
}

/// Returns the strongest of the affected lines, if together they have enough of the strength to
/// matter.
fn strongest_if_many(lines: &[Widths], is_affected: impl Fn(&Widths) -> bool) -> Option<&Widths> {
    let affected = || lines.iter().filter(|line| is_affected(line));
    let total: f64 = lines.iter().map(|line| line.strength).sum();
    let affected_total: f64 = affected().map(|line| line.strength).sum();
    if affected_total <= SHARE_OF_STRENGTH * total {
        return None;
    }
    affected().max_by(|left, right| left.strength.total_cmp(&right.strength))
}
