//! A table of numbers, as people and spreadsheets save them.
//!
//! The header is the first row with a cell of a known name. That settles the delimiter, and skips any
//! title. A number that could be read in two ways is an error, unless the others settle it.

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::StringRecord;

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
const MAX_ROWS_ABOVE_HEADER: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Decimal {
    Point,
    Comma,
}

#[derive(Debug, PartialEq)]
pub struct Table {
    pub names: Vec<String>,
    /// The column with the known name.
    pub key_column: usize,
    /// Row-major.
    pub values: Vec<f64>,
}

/// The rows that are not blank.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = StringRecord> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    // Reading flexible rows from a string cannot fail.
    reader.into_records().flatten().filter(|row| row.iter().any(|cell| !cell.is_empty()))
}

fn line_of(text: &str, row: &StringRecord) -> usize {
    // The reader's position lies before any empty lines that it skipped.
    let start = row.position().map_or(0, |position| position.byte() as usize);
    let before = &text[..text.len() - text[start..].trim_start_matches(['\r', '\n']).len()];
    1 + before.matches('\n').count().max(before.matches('\r').count())
}

/// A space before a quote keeps the reader from seeing it.
fn unquoted(cell: &str) -> &str {
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell).trim()
}

/// An exact match wins over one in another letter case.
fn find_column(header: &StringRecord, key: &str) -> Option<usize> {
    let names = || header.iter().map(unquoted);
    names().position(|name| name == key).or_else(|| names().position(|name| name.to_lowercase() == key.to_lowercase()))
}

impl Table {
    pub fn parse(text: &str, key: &str, ignored: &[String], decimal: Option<Decimal>) -> Result<Self> {
        let key = key.trim();
        let header_by = |delimiter| {
            let found = rows(text, delimiter)
                .take(MAX_ROWS_ABOVE_HEADER)
                .enumerate()
                .filter_map(|(at, row)| Some((at, find_column(&row, key)?, row)));
            // A title may hold the name too, but has fewer cells.
            let cells = |row: &StringRecord| row.iter().filter(|cell| !cell.is_empty()).count();
            found
                .map(|(at, column, row)| (std::cmp::Reverse(cells(&row)), at, delimiter, column, row))
                .min_by_key(|found| (found.0, found.1))
        };
        let Some((_, header_row, delimiter, key_at, header)) =
            DELIMITERS.into_iter().filter_map(header_by).min_by_key(|found| (found.0, found.1))
        else {
            let first = text.lines().find(|line| !line.trim().is_empty()).context("it is empty")?;
            bail!("it has no column `{key}`; its first line is `{}`", String::from_iter(first.chars().take(200)));
        };
        let find = |name: &String| {
            find_column(&header, name.trim())
                .filter(|&at| at != key_at)
                .with_context(|| format!("it has no other column `{name}` to ignore"))
        };
        let ignored: Vec<usize> = ignored.iter().map(find).collect::<Result<_>>()?;
        // Spreadsheets pad a table with empty columns.
        let columns: Vec<usize> =
            (0..header.len()).filter(|&at| !header[at].is_empty() && !ignored.contains(&at)).collect();
        let names: Vec<String> = columns.iter().map(|&at| unquoted(&header[at]).into()).collect();
        let mut seen = std::collections::HashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(name.as_str())) {
            bail!("two columns are named `{name}`; rename one");
        }
        let alike = names.iter().filter(|name| name.to_lowercase() == key.to_lowercase()).count();
        ensure!(
            alike == 1 || seen.contains(key),
            "several columns differ from `{key}` only in letter case; spell the one that you mean"
        );

        let body = || rows(text, delimiter).skip(header_row + 1);
        let decimal = match decimal {
            Some(decimal) => decimal,
            None => decimal_mark(text, body(), &columns, delimiter)?,
        };
        let mut values = Vec::new();
        for row in body() {
            if let Some(at) = (0..row.len()).find(|&at| !row[at].is_empty() && header.get(at).is_none_or(str::is_empty))
            {
                bail!(
                    "line {} has `{}` in column {}, which has no name; name the column, or remove it",
                    line_of(text, &row),
                    &row[at],
                    at + 1
                );
            }
            for (&at, name) in columns.iter().zip(&names) {
                let cell = unquoted(row.get(at).unwrap_or_default());
                values.push(number(cell, decimal).ok_or_else(|| {
                    let problem =
                        if cell.is_empty() { "is empty".into() } else { format!("is `{cell}`, which is not a number") };
                    anyhow!(
                        "line {}, column `{name}` {problem}; fill in a number, remove the row, or --ignore the column",
                        line_of(text, &row)
                    )
                })?);
            }
        }
        ensure!(!values.is_empty(), "it has no rows under its header");
        Ok(Self { key_column: columns.iter().take_while(|&&at| at != key_at).count(), names, values })
    }
}

/// The mark that the first telling cell shows.
fn decimal_mark(
    text: &str,
    rows: impl Iterator<Item = StringRecord>,
    columns: &[usize],
    delimiter: u8,
) -> Result<Decimal> {
    let mut doubtful = None;
    for row in rows {
        for cell in columns.iter().filter_map(|&at| row.get(at)).map(unquoted).filter(|cell| cell.contains(['.', ',']))
        {
            match (number(cell, Decimal::Point), number(cell, Decimal::Comma)) {
                (Some(_), None) => return Ok(Decimal::Point),
                (None, Some(_)) => return Ok(Decimal::Comma),
                // Between commas and tabs, 1.234 is what it seems.
                (Some(_), Some(_)) if doubtful.is_none() && (cell.contains(',') || delimiter == b';') => {
                    doubtful = Some((line_of(text, &row), cell.to_string()))
                }
                _ => {}
            }
        }
    }
    match doubtful {
        Some((line, cell)) => {
            bail!("on line {line}, `{cell}` may have decimals or thousands; pass --decimal point or --decimal comma")
        }
        None => Ok(Decimal::Point),
    }
}

/// Thousands may be grouped, in threes, by the other mark, a space or an apostrophe.
fn number(cell: &str, decimal: Decimal) -> Option<f64> {
    let (mark, other) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let finite = |text: &str| text.parse().ok().filter(|value: &f64| value.is_finite());
    if let Some(value) = finite(cell).filter(|_| mark == '.') {
        return Some(value);
    }
    let cell = cell.replace('\u{2212}', "-");
    let (whole, decimals) = cell.split_once(mark).unwrap_or((&cell, ""));
    let groups: Vec<&str> = whole.split([other, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}']).collect();
    let has_digits =
        |group: &str, least| (least..=3).contains(&group.len()) && group.bytes().all(|byte| byte.is_ascii_digit());
    let lead = groups[0].trim_start_matches(['-', '+']);
    let is_grouped =
        has_digits(lead, 1) && !lead.starts_with('0') && groups[1..].iter().all(|group| has_digits(group, 3));
    let point = if decimals.is_empty() { "" } else { "." };
    finite(&format!("{}{point}{decimals}", groups.concat())).filter(|_| groups.len() == 1 || is_grouped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_table_however_it_was_saved() {
        let clean =
            Table { names: vec!["x".into(), "y".into()], key_column: 1, values: vec![1234.5, -2.0, 0.25, 3e-7] };
        for text in [
            "x,y\n1234.5,-2\n0.25,3e-7",
            "x;y\r\n1234,5;-2\r\n0,25;3E-07\r\n",
            "x\ty\n1.234,5\t\u{2212}2\n,25\t0,0000003\n",
            "y\n\n\"x\", \"y\",\n\"1,234.5\", -2 ,\n,,\n0.25,3e-7,\n\n",
            "Results, 2026\r;x;y\r;1 234,5;-2\r;0,25;3e-7\r",
        ] {
            assert_eq!(Table::parse(text, "Y", &[], None).unwrap(), clean, "{text:?}");
        }
        assert_eq!(Table::parse("x;y\n1.234;2", "y", &[], Some(Decimal::Comma)).unwrap().values, [1234.0, 2.0]);
        assert_eq!(
            Table::parse("Note;x;y\nv1.5;1234,5;-2\n1.5;0,25;3e-7", "y", &["note".into()], None).unwrap(),
            clean
        );
    }

    #[test]
    fn names_what_it_cannot_read() {
        for (text, message) in [
            ("x,y\n1,2\n\n3,", "line 4, column `y` is empty"),
            ("x,y\r\n1,2\r\n3", "line 3, column `y` is empty"),
            ("x,y\nNaN,2", "`NaN`, which is not a number"),
            ("x,y\n1,2,5", "line 2 has `5` in column 3"),
            ("x;y\n1,234;2", "`1,234` may have decimals or thousands"),
            ("x;y\n1,5;2.5", "`2.5`, which is not a number"),
            ("x,x,y\n1,2,3", "two columns are named `x`"),
            ("a,b\n1,2", "no column `y`"),
            ("x,y\n", "no rows"),
        ] {
            let error = Table::parse(text, "y", &[], None).unwrap_err().to_string();
            assert!(error.contains(message), "{text:?}: {error}");
        }
    }

    #[test]
    fn random_tables_come_back_whole_and_damaged_ones_never_panic() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let values: Vec<f64> = (0..6).map(|_| (rng.f64() - 0.5) * 10f64.powi(rng.i32(-9..9))).collect();
            let (delimiter, mark) = rng.choice([(",", "."), (";", ","), ("\t", ","), ("\t", ".")]).unwrap();
            let body = values.chunks(2).map(|row| format!("{}{delimiter}{}\n", row[0], row[1]).replace('.', mark));
            let text = format!("x{delimiter}y\n{}", String::from_iter(body));
            assert_eq!(Table::parse(&text, "y", &[], None).unwrap().values, values);
            let mut damaged: Vec<char> = text.chars().collect();
            damaged[rng.usize(..text.len())] = rng.choice("\",;\r\n\té-e.".chars().collect::<Vec<_>>()).unwrap();
            if let Ok(table) = Table::parse(&String::from_iter(damaged), "y", &[], None) {
                assert!(
                    table.values.len() % table.names.len() == 0 && table.values.iter().all(|value| value.is_finite())
                );
            }
        }
    }
}
