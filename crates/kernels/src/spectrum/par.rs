//! HITRAN's `.par` format. Fields touch, so they are read by column.

use super::isotopologues::Species;
use crate::{Error, Result};
use std::io::{self, BufRead};
use std::ops::Range;

/// The fields of a HITRAN record that shape a line, at 296 K and 1 atm. Wavenumbers are in cm⁻¹.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// HITRAN's number for the molecule, in which 1 is water.
    pub molecule: u32,
    /// The isotopologue, counted from 1, with the most abundant first.
    pub isotopologue: u32,
    /// The position in vacuum.
    pub wavenumber: f64,
    /// The intensity in cm per molecule, weighted by the isotopologue's abundance.
    pub intensity: f64,
    /// The half width in air.
    pub air_width: f64,
    /// The half width in the gas itself.
    pub self_width: f64,
    /// The energy of the lower state, which is negative where it is unknown.
    pub lower_energy: f64,
    /// The exponent with which the widths fall as the temperature rises.
    pub temperature_exponent: f64,
    /// The shift of the position in air.
    pub air_shift: f64,
}

impl Record {
    pub(super) fn species(&self) -> Species {
        Species {
            molecule: self.molecule,
            isotopologue: self.isotopologue,
        }
    }

    /// Returns whether its fields are as the reader allows them. A caller may have changed them.
    pub(super) fn is_valid(&self) -> bool {
        let sizes = [
            self.wavenumber,
            self.intensity,
            self.air_width,
            self.self_width,
        ];
        let signed = [self.lower_energy, self.temperature_exponent, self.air_shift];
        self.wavenumber > 0.0
            && sizes.iter().all(|size| size.is_finite() && *size >= 0.0)
            && signed.iter().all(|value| value.is_finite())
    }
}

/// A longer line is no record, and is refused before it fills the memory.
const MAX_LINE_BYTES: usize = 1 << 16;
const LAST_FIELD_END: usize = 67;
const RECORD_LENGTH: usize = 160;

/// The place of one field in a record.
struct Field {
    /// The name that an error gives it.
    name: &'static str,
    /// Its columns, counted from 0.
    columns: Range<usize>,
}

const MOLECULE: Field = Field::new("molecule", 0..2);
const ISOTOPOLOGUE: Field = Field::new("isotopologue", 2..3);
const WAVENUMBER: Field = Field::new("wavenumber", 3..15);
const INTENSITY: Field = Field::new("intensity", 15..25);
const AIR_WIDTH: Field = Field::new("air width", 35..40);
const SELF_WIDTH: Field = Field::new("self width", 40..45);
const LOWER_ENERGY: Field = Field::new("lower-state energy", 45..55);
const TEMPERATURE_EXPONENT: Field = Field::new("temperature exponent", 55..59);
const AIR_SHIFT: Field = Field::new("air shift", 59..LAST_FIELD_END);

impl Field {
    const fn new(name: &'static str, columns: Range<usize>) -> Self {
        Self { name, columns }
    }

    /// Reads the field from `line` with `parse`. An error says which field is damaged, and what it
    /// holds.
    fn read<T>(&self, line: &str, parse: fn(&str) -> Option<T>) -> Result<T, String> {
        if let Some(text) = line.get(self.columns.clone())
            && let Some(value) = parse(text)
        {
            return Ok(value);
        }
        let name = self.name;
        let first = self.columns.start + 1;
        let last = self.columns.end;
        let text = String::from_utf8_lossy(&line.as_bytes()[self.columns.clone()]);
        Err(format!(
            "the {name} in columns {first} to {last} is `{text}`, which it cannot be"
        ))
    }
}

/// Returns the records of a `.par` file. Blank lines are skipped, and the fields after column 67
/// may be missing.
pub fn read_par(text: &str) -> Result<Vec<Record>> {
    ParReader::new(text.as_bytes()).collect()
}

/// Reads the records of a `.par` file one by one, as [`read_par`] does, from a file or from a
/// decompressor.
///
/// Text that is damaged or cannot be read gives an [`Error::Record`] with its line, and ends the
/// records.
#[derive(Debug)]
pub struct ParReader<R> {
    reader: R,
    line: Vec<u8>,
    line_number: usize,
    /// Whether the last line ended in a carriage return, to which a line feed would belong.
    is_after_return: bool,
    has_failed: bool,
}

impl<R: BufRead> ParReader<R> {
    /// Starts at the first line of `reader`.
    pub fn new(reader: R) -> Self {
        Self {
            reader,
            line: Vec::new(),
            line_number: 0,
            is_after_return: false,
            has_failed: false,
        }
    }

    /// Reads up to the next line break of any system. Returns false at the end of the text.
    fn read_line(&mut self) -> Result<bool, String> {
        self.line.clear();
        self.line_number += 1;
        while self.line.len() <= MAX_LINE_BYTES {
            let bytes = match self.reader.fill_buf() {
                Ok([]) => return Ok(!self.line.is_empty()),
                Ok(bytes) => bytes,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return Err(format!("the text cannot be read from here on: {error}")),
            };
            if std::mem::take(&mut self.is_after_return) && bytes[0] == b'\n' {
                self.reader.consume(1);
                continue;
            }
            let line_break = bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let length = line_break.unwrap_or(bytes.len());
            self.line.extend_from_slice(&bytes[..length]);
            if line_break.is_some() {
                self.is_after_return = bytes[length] == b'\r';
                self.reader.consume(length + 1);
                return Ok(true);
            }
            self.reader.consume(length);
        }
        Err(format!(
            "the record runs on past column {RECORD_LENGTH}; a line break may be missing"
        ))
    }

    fn next_record(&mut self) -> Result<Option<Record>, String> {
        while self.read_line()? {
            if self.line.contains(&0) {
                return Err("it is not text; save it as UTF-8".into());
            }
            let text = String::from_utf8_lossy(&self.line);
            // Files that were joined may each have brought a byte-order mark.
            let text = text.trim_start_matches('\u{feff}');
            if !text.trim().is_empty() {
                return read_record(text).map(Some);
            }
        }
        Ok(None)
    }
}

impl<R: BufRead> Iterator for ParReader<R> {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_failed {
            return None;
        }
        let record = self.next_record();
        self.has_failed = record.is_err();
        record
            .map_err(|problem| Error::record(self.line_number, problem))
            .transpose()
    }
}

fn read_record(line: &str) -> Result<Record, String> {
    check_length(line)?;
    Ok(Record {
        molecule: MOLECULE.read(line, molecule_number)?,
        isotopologue: ISOTOPOLOGUE.read(line, isotopologue_number)?,
        wavenumber: WAVENUMBER.read(line, positive_number)?,
        intensity: INTENSITY.read(line, non_negative_number)?,
        air_width: AIR_WIDTH.read(line, non_negative_number)?,
        self_width: SELF_WIDTH.read(line, non_negative_number)?,
        lower_energy: LOWER_ENERGY.read(line, finite_number)?,
        temperature_exponent: TEMPERATURE_EXPONENT.read(line, finite_number)?,
        air_shift: AIR_SHIFT.read(line, finite_number)?,
    })
}

fn check_length(line: &str) -> Result<(), String> {
    if line.len() < LAST_FIELD_END {
        return Err(format!(
            "the record ends at column {}, before the air shift does at {LAST_FIELD_END}",
            line.len()
        ));
    }
    // HITRAN's own downloads put any extra fields after a comma.
    let rest = &line[line.ceil_char_boundary(RECORD_LENGTH)..];
    if !rest.trim().is_empty() && !rest.starts_with(',') {
        return Err(format!(
            "the record runs on past column {RECORD_LENGTH}; a line break may be missing"
        ));
    }
    Ok(())
}

fn molecule_number(text: &str) -> Option<u32> {
    text.trim_start().parse().ok().filter(|&number| number > 0)
}

/// The field has one column, so HITRAN writes 10 as `0`, and goes on from 11 with `A`.
fn isotopologue_number(text: &str) -> Option<u32> {
    let number = match text.bytes().next()? {
        digit @ b'1'..=b'9' => digit - b'0',
        b'0' => 10,
        letter @ b'A'..=b'Z' => letter - b'A' + 11,
        _ => return None,
    };
    Some(number.into())
}

fn positive_number(text: &str) -> Option<f64> {
    finite_number(text).filter(|&number| number >= f64::MIN_POSITIVE)
}

fn non_negative_number(text: &str) -> Option<f64> {
    finite_number(text).filter(|&number| number >= 0.0)
}

fn finite_number(text: &str) -> Option<f64> {
    fortran_number(text).filter(|number| number.is_finite())
}

/// Fortran drops the `E` before an exponent of three digits, as in `2.700-164`, and may write it as
/// `D`.
fn fortran_number(field: &str) -> Option<f64> {
    // Every field has a decimal point; one without has slipped out of its columns.
    if !field.contains('.') {
        return None;
    }
    let text = field.trim();
    if let Ok(number) = text.parse() {
        return Some(number);
    }
    if text.contains(['D', 'd']) {
        return text.replace(['D', 'd'], "E").parse().ok();
    }
    let (mantissa, exponent) = text.split_at(text.rfind(['-', '+'])?);
    if exponent.len() != "-164".len() {
        return None;
    }
    format!("{mantissa}E{exponent}").parse().ok()
}
