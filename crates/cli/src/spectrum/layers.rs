//! Reads a table of layers.

use super::gas::{Gas, Stretch, require_path};
use super::options::Options;
use crate::csv_table::{Request, Source, Table};
use crate::files::note;
use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;
use std::fs::File;
use std::path::Path;
use wgsure::spectrum::molecule_number;

const PRESSURE: &str = "pressure_hpa";
const TEMPERATURE: &str = "temperature";
const PATH: &str = "path_cm";
const MAX_LAYERS: usize = 100_000;

/// The index of each column among the values of a row.
struct Columns {
    pressure: usize,
    temperature: usize,
    path: usize,
    mole_fractions: Vec<MoleculeColumn>,
}

struct MoleculeColumn {
    molecule: u32,
    index: usize,
}

impl Columns {
    fn of(names: &[String]) -> Result<Self> {
        let find = |wanted: &str| {
            let index = names
                .iter()
                .position(|name| name.eq_ignore_ascii_case(wanted));
            index.with_context(|| {
                format!(
                    "it has no column `{wanted}`; layers need {PRESSURE}, {TEMPERATURE} and {PATH}"
                )
            })
        };
        let mut columns = Self {
            pressure: find(PRESSURE)?,
            temperature: find(TEMPERATURE)?,
            path: find(PATH)?,
            mole_fractions: Vec::new(),
        };
        for (index, name) in names.iter().enumerate() {
            ensure!(
                find(name)? == index,
                "two columns are named `{name}`; drop one"
            );
            if let Some(molecule) = molecule_number(name) {
                columns
                    .mole_fractions
                    .push(MoleculeColumn { molecule, index });
            } else if ![columns.pressure, columns.temperature, columns.path].contains(&index) {
                // Skipping it could hide a misspelt gas.
                bail!(
                    "the column `{name}` is no formula of a HITRAN molecule, such as CO2; \
                     rename it or drop it"
                );
            }
        }
        Ok(columns)
    }
}

/// Adds the layers of the table to `gas`. A mole fraction in the table overrides that of a flag.
pub fn read(path: &Path, options: &Options, gas: &mut Gas) -> Result<()> {
    let file = path.display();
    let not_layers = || format!("{file} is not a table of layers");
    let mut source = File::open(path)
        .and_then(|opened| Source::new(opened, encoding_rs::UTF_8, ProgressBar::hidden()))
        .with_context(|| format!("cannot read {file}"))?;
    let request = Request {
        // The header is the row that has this name.
        response: PRESSURE.into(),
        decimal: options.decimal,
        needs_every_cell: true,
        ..Request::default()
    };
    let mut table = Table::read(&mut source, &request).with_context(not_layers)?;
    // These may explain an error in a layer, so they come first.
    for text in &table.notes {
        note(format_args!("in {file}, {text}"));
    }
    ensure!(
        table.rows.row_count() <= MAX_LAYERS,
        "{file} is past the limit of {MAX_LAYERS} layers"
    );
    let names = &table.columns.names;
    let columns = Columns::of(names).with_context(not_layers)?;
    for column in &columns.mole_fractions {
        let place = format!("the column `{}` of {file}", names[column.index]);
        gas.named.insert(column.molecule, place);
    }
    table.rows.for_each(|line, values| {
        let place = format!("the layer on line {line} of {file}");
        require_path(values[columns.path]).with_context(|| place.clone())?;
        let mut conditions =
            options.conditions(values[columns.pressure], values[columns.temperature]);
        for column in &columns.mole_fractions {
            conditions = conditions.mole_fraction(column.molecule, values[column.index]);
        }
        gas.stretches.push(Stretch {
            conditions,
            pressure_hpa: values[columns.pressure],
            path_cm: values[columns.path],
            place: Some(place),
        });
        Ok(())
    })
}
