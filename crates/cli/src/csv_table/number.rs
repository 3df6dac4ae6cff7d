//! Parses numbers as they are written around the world. One that could be read in two ways is an
//! error, unless the others settle it.

use super::layout::Layout;
use super::reader::RowReader;
use super::row::Row;
use anyhow::{Result, bail};
use std::io::Read;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Decimal {
    Point,
    Comma,
}

impl Decimal {
    fn mark(self) -> char {
        match self {
            Self::Point => '.',
            Self::Comma => ',',
        }
    }

    /// Returns the characters that may group thousands: the other mark, spaces and apostrophes.
    fn group_separators(self) -> [char; 6] {
        let other_mark = match self {
            Self::Point => ',',
            Self::Comma => '.',
        };
        [other_mark, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}']
    }
}

/// Returns the mark of the first cell that is a number with only one of the two marks.
pub fn decimal_mark(text: impl Read, layout: &Layout, columns: &[usize]) -> Result<Decimal> {
    let mut reader = RowReader::new(text, layout.delimiter);
    let mut row = Row::default();
    let mut first_ambiguity = None;
    while layout.read(&mut reader, &mut row)? {
        for &column in columns {
            let cell = row.cell(column);
            if !cell.contains(['.', ',']) {
                continue;
            }
            let reads_with_point = parse_number(cell, Decimal::Point).is_some();
            let reads_with_comma = parse_number(cell, Decimal::Comma).is_some();
            match (reads_with_point, reads_with_comma) {
                (true, false) => return Ok(Decimal::Point),
                (false, true) => return Ok(Decimal::Comma),
                // Unless semicolons part the cells, the point of 1.234 is taken for a decimal
                // point.
                (true, true) if cell.contains(',') || layout.delimiter == b';' => {
                    first_ambiguity
                        .get_or_insert_with(|| format!("on line {}, `{cell}`", row.line));
                }
                _ => {}
            }
        }
    }
    if let Some(place) = first_ambiguity {
        bail!("{place} may have decimals or thousands; pass --decimal point or --decimal comma");
    }
    Ok(Decimal::Point)
}

/// Returns whether `cell` is a number with either decimal mark.
pub fn is_number(cell: &str) -> bool {
    parse_number(cell, Decimal::Point).is_some() || parse_number(cell, Decimal::Comma).is_some()
}

/// Parses a finite number, whose thousands may be grouped.
pub fn parse_number(cell: &str, decimal: Decimal) -> Option<f64> {
    const MINUS_SIGN: char = '\u{2212}';
    if decimal == Decimal::Point
        && let Some(value) = parse_finite(cell)
    {
        return Some(value);
    }
    let cell = cell.replace(MINUS_SIGN, "-");
    let (whole, decimals) = cell.split_once(decimal.mark()).unwrap_or((&cell, ""));
    let groups = Vec::from_iter(whole.split(decimal.group_separators()));
    if groups.len() > 1 && !are_groups_of_thousands(&groups) {
        return None;
    }
    let point = if decimals.is_empty() { "" } else { "." };
    parse_finite(&format!("{}{point}{decimals}", groups.concat()))
}

fn parse_finite(text: &str) -> Option<f64> {
    let value: f64 = text.parse().ok()?;
    value.is_finite().then_some(value)
}

/// Returns whether the first group has one to three digits and no leading 0, and each other has
/// three.
fn are_groups_of_thousands(groups: &[&str]) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let first = groups[0].trim_start_matches(['-', '+']);
    let first_fits = (1..=3).contains(&first.len()) && is_digits(first) && !first.starts_with('0');
    first_fits
        && groups[1..]
            .iter()
            .all(|group| group.len() == 3 && is_digits(group))
}
