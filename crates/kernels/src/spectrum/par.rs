//! HITRAN's `.par` format. Fields touch, so they are read by column.

use crate::{Error, Result};
use std::ops::Range;

/// The fields of a HITRAN record that shape a line, at 296 K and 1 atm. Wavenumbers are in cm⁻¹.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// HITRAN's number: 1 is water.
    pub molecule: u32,
    /// Counted from 1, most abundant first.
    pub isotopologue: u32,
    /// The position in vacuum.
    pub wavenumber: f64,
    /// In cm per molecule, weighted by the isotopologue's abundance.
    pub intensity: f64,
    /// The half width in air.
    pub air_width: f64,
    /// The half width in the gas itself.
    pub self_width: f64,
    /// The energy of the lower state; negative where it is unknown.
    pub lower_energy: f64,
    /// How the widths fall with temperature.
    pub temperature_exponent: f64,
    /// The shift of the position in air.
    pub air_shift: f64,
}

const LAST_FIELD_END: usize = 67;
const RECORD_LENGTH: usize = 160;

/// The records of a `.par` file. Blank lines are skipped, and the fields after column 67 may be missing.
pub fn read_par(text: &str) -> Result<Vec<Record>> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let records = (1..)
        .zip(text.split(['\n', '\r']))
        .filter(|(_, line)| !line.trim().is_empty());
    records
        .map(|(number, line)| record(line).map_err(|problem| Error::record(number, problem)))
        .collect()
}

fn record(line: &str) -> Result<Record, String> {
    if line.len() < LAST_FIELD_END {
        return Err(format!(
            "the record ends at column {}, before the air shift does at {LAST_FIELD_END}",
            line.len()
        ));
    }
    if is_joined(&line[line.ceil_char_boundary(RECORD_LENGTH)..]) {
        return Err(format!(
            "the record runs on past column {RECORD_LENGTH}; a line break may be missing"
        ));
    }
    let damaged = |name: &str, columns: &Range<usize>| {
        let text = String::from_utf8_lossy(&line.as_bytes()[columns.clone()]);
        format!(
            "the {name} in columns {} to {} is `{text}`, which it cannot be",
            columns.start + 1,
            columns.end
        )
    };
    let number = |name: &str, columns: Range<usize>, least: f64| {
        let value = line.get(columns.clone()).and_then(fortran_number);
        value
            .filter(|value| value.is_finite() && *value >= least)
            .ok_or_else(|| damaged(name, &columns))
    };
    let molecule = line
        .get(..2)
        .and_then(|text| text.trim_start().parse().ok())
        .filter(|&molecule| molecule > 0);
    let isotopologue = match line.as_bytes()[2] {
        digit @ b'1'..=b'9' => Some(digit - b'0'),
        b'0' => Some(10),
        letter @ b'A'..=b'Z' => Some(letter - b'A' + 11),
        _ => None,
    };
    Ok(Record {
        molecule: molecule.ok_or_else(|| damaged("molecule", &(0..2)))?,
        isotopologue: isotopologue
            .ok_or_else(|| damaged("isotopologue", &(2..3)))?
            .into(),
        wavenumber: number("wavenumber", 3..15, f64::MIN_POSITIVE)?,
        intensity: number("intensity", 15..25, 0.0)?,
        air_width: number("air width", 35..40, 0.0)?,
        self_width: number("self width", 40..45, 0.0)?,
        lower_energy: number("lower-state energy", 45..55, f64::MIN)?,
        temperature_exponent: number("temperature exponent", 55..59, f64::MIN)?,
        air_shift: number("air shift", 59..LAST_FIELD_END, f64::MIN)?,
    })
}

/// HITRAN's own downloads put any extra fields after a comma.
fn is_joined(rest: &str) -> bool {
    !rest.trim().is_empty() && !rest.starts_with(',')
}

/// Fortran drops the `E` before an exponent of three digits, as in `2.700-164`, and may write it as `D`.
fn fortran_number(field: &str) -> Option<f64> {
    let text = field.trim().replace(['D', 'd'], "E");
    let without_e = || {
        let (mantissa, exponent) = text.split_at(text.rfind(['-', '+'])?);
        (exponent.len() == 4).then(|| format!("{mantissa}E{exponent}").parse().ok())?
    };
    // Every field has a decimal point; one without has slipped out of its columns.
    text.parse()
        .ok()
        .or_else(without_e)
        .filter(|_| text.contains('.'))
}
