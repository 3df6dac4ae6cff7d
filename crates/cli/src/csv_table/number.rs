//! Numbers as they are written around the world. One that could be read in two ways is an error, unless
//! the others settle it.

use super::rows::Row;
use anyhow::{Result, bail};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Decimal {
    Point,
    Comma,
}

/// The mark that the first telling cell shows.
pub fn decimal_mark<'a>(
    rows: impl Iterator<Item = Row<'a>>,
    columns: &[usize],
    delimiter: u8,
) -> Result<Decimal> {
    let mut ambiguous = None;
    for row in rows {
        for cell in columns
            .iter()
            .map(|&at| row.cell(at))
            .filter(|cell| cell.contains(['.', ',']))
        {
            match (number(cell, Decimal::Point), number(cell, Decimal::Comma)) {
                (Some(_), None) => return Ok(Decimal::Point),
                (None, Some(_)) => return Ok(Decimal::Comma),
                // Between commas and tabs, 1.234 is what it seems.
                (Some(_), Some(_))
                    if ambiguous.is_none() && (cell.contains(',') || delimiter == b';') =>
                {
                    ambiguous = Some((row.line, cell.to_string()))
                }
                _ => {}
            }
        }
    }
    match ambiguous {
        Some((line, cell)) => {
            bail!(
                "on line {line}, `{cell}` may have decimals or thousands; pass --decimal point or --decimal comma"
            )
        }
        None => Ok(Decimal::Point),
    }
}

/// Whether `cell` is a number with either decimal mark.
pub fn is_number(cell: &str) -> bool {
    number(cell, Decimal::Point).is_some() || number(cell, Decimal::Comma).is_some()
}

/// Thousands may be grouped, in threes, by the other mark, a space or an apostrophe.
pub fn number(cell: &str, decimal: Decimal) -> Option<f64> {
    let mark = if decimal == Decimal::Point { '.' } else { ',' };
    let other = if decimal == Decimal::Point { ',' } else { '.' };
    let finite = |text: &str| text.parse().ok().filter(|value: &f64| value.is_finite());
    if let Some(value) = finite(cell).filter(|_| mark == '.') {
        return Some(value);
    }
    let cell = cell.replace('\u{2212}', "-");
    let (whole, decimals) = cell.split_once(mark).unwrap_or((&cell, ""));
    let groups: Vec<&str> = whole
        .split([other, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'])
        .collect();
    let has_digits = |group: &str, least| {
        (least..=3).contains(&group.len()) && group.bytes().all(|byte| byte.is_ascii_digit())
    };
    let lead = groups[0].trim_start_matches(['-', '+']);
    let is_grouped = has_digits(lead, 1)
        && !lead.starts_with('0')
        && groups[1..].iter().all(|group| has_digits(group, 3));
    let point = if decimals.is_empty() { "" } else { "." };
    finite(&format!("{}{point}{decimals}", groups.concat()))
        .filter(|_| groups.len() == 1 || is_grouped)
}
