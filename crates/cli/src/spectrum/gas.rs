//! The gas that the flags and the table of layers describe.

use super::layers;
use super::options::{LineShape, Options, Quantity};
use anyhow::{Context, Result, bail, ensure};
use std::collections::{BTreeMap, BTreeSet};
use wgsure::spectrum::{Conditions, molecule_formula};

/// A stretch of uniform gas.
pub struct Stretch {
    pub conditions: Conditions,
    pub pressure_hpa: f64,
    /// It is 1 cm where the quantity needs no path.
    pub path_cm: f64,
    /// The row of the table that it came from, as an error names it.
    pub place: Option<String>,
}

impl Stretch {
    /// Says where in the table an error arose, if there is a table.
    pub fn locate<T>(&self, result: wgsure::Result<T>) -> Result<T> {
        match &self.place {
            Some(place) => result.with_context(|| place.clone()),
            None => Ok(result?),
        }
    }
}

pub struct Gas {
    pub stretches: Vec<Stretch>,
    /// Each molecule that has a mole fraction, with the place that gives it.
    pub named: BTreeMap<u32, String>,
    /// Notes on flags that were given and count for nothing.
    pub notes: Vec<String>,
}

impl Gas {
    pub fn of(options: &Options) -> Result<Self> {
        let mut gas = Self {
            stretches: Vec::new(),
            named: BTreeMap::new(),
            notes: Vec::new(),
        };
        for given in &options.mole_fraction {
            let place = format!("--mole-fraction {}", molecule_name(given.molecule));
            ensure!(
                !gas.named.contains_key(&given.molecule),
                "{place} is given twice; give it once"
            );
            gas.named.insert(given.molecule, place);
        }
        match &options.layers {
            Some(path) => {
                ensure!(
                    options.quantity.needs_path(),
                    "layers have no single {}; pass --quantity optical-depth or transmittance",
                    options.quantity.column().replace('_', " ")
                );
                if options.pressure_hpa.or(options.temperature).is_some() {
                    let note =
                        "--pressure-hpa and --temperature are not used; each layer has its own";
                    gas.notes.push(note.into());
                }
                layers::read(path, options, &mut gas)?;
            }
            None => gas.add_uniform(options)?,
        }
        for stretch in &gas.stretches {
            stretch.locate(stretch.conditions.lines(&[]))?;
        }
        let has_amounts = !gas.named.is_empty() || options.self_fraction > 0.0;
        ensure!(
            has_amounts || options.quantity == Quantity::CrossSection,
            "this quantity depends on how much there is of each gas; \
             pass --mole-fraction, as in CO2=4e-4"
        );
        Ok(gas)
    }

    fn add_uniform(&mut self, options: &Options) -> Result<()> {
        let pressure_hpa = options.pressure_hpa.context("pass --pressure-hpa")?;
        let temperature = options.temperature.context("pass --temperature")?;
        let mut path_cm = 1.0;
        if options.quantity.needs_path() {
            path_cm = options
                .path_cm
                .context("this quantity depends on the path; pass --path-cm or --layers")?;
            require_path(path_cm).context("--path-cm")?;
        } else if options.path_cm.is_some() {
            self.notes.push(
                "--path-cm is not used; pass --quantity optical-depth or transmittance".into(),
            );
        }
        self.stretches.push(Stretch {
            conditions: options.conditions(pressure_hpa, temperature),
            pressure_hpa,
            path_cm,
            place: None,
        });
        Ok(())
    }

    /// Fails unless the amounts that were given fit the `molecules` that have lines.
    pub fn require_fit(&self, options: &Options, molecules: &BTreeSet<u32>) -> Result<()> {
        let listed = || Vec::from_iter(molecules.iter().copied().map(molecule_name)).join(", ");
        for (molecule, place) in &self.named {
            if !molecules.contains(molecule) {
                bail!(
                    "{place} names a molecule that has no line in the lists, which have {}; \
                     add its list, or leave it out",
                    listed()
                );
            }
        }
        ensure!(
            !self.named.is_empty()
                || molecules.len() == 1
                || options.quantity == Quantity::CrossSection,
            "--self-fraction is the amount of one gas, but the lists have {}; \
             pass --mole-fraction for each",
            listed()
        );
        Ok(())
    }

    /// Returns the conditions under which the profile's neglect of a width matters most. For all
    /// but the Doppler profile, those also have the narrowest lines.
    pub fn hardest_conditions(&self, profile: LineShape) -> &Conditions {
        let sign = if profile == LineShape::Doppler {
            -1.0
        } else {
            1.0
        };
        let rank = |stretch: &Stretch| sign * stretch.pressure_hpa;
        let hardest = self
            .stretches
            .iter()
            .min_by(|a, b| rank(a).total_cmp(&rank(b)));
        &hardest.expect("a gas has a stretch").conditions
    }
}

pub fn require_path(path_cm: f64) -> Result<()> {
    ensure!(
        path_cm.is_finite() && path_cm >= 0.0,
        "the path is {path_cm} cm; it must be finite, and not negative"
    );
    Ok(())
}

fn molecule_name(molecule: u32) -> String {
    molecule_formula(molecule).map_or_else(|| molecule.to_string(), String::from)
}
