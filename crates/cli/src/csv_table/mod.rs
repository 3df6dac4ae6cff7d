//! A table of numbers, as people and spreadsheets save them.

mod header;
mod number;
mod quotes;
mod rows;
#[cfg(test)]
mod tests;
mod totals;

pub use number::Decimal;

use anyhow::{Context, Result, bail, ensure};
use header::Header;
use number::{decimal_mark, number};
use rows::{Row, rows};
use std::collections::HashSet;

#[derive(Debug)]
pub struct Table {
    pub names: Vec<String>,
    /// The column with the known name.
    pub key_column: usize,
    /// Row-major.
    pub values: Vec<f64>,
    /// The line on which each row starts, counted from 1.
    pub lines: Vec<usize>,
    /// What was skipped, or may be no data, for the user to read.
    pub notes: Vec<String>,
}

impl Table {
    /// `key` is the name of a column, by which the header is found.
    pub fn parse(
        text: &str,
        key: &str,
        ignored: &[String],
        decimal: Option<Decimal>,
    ) -> Result<Self> {
        let key = key.trim();
        let header = Header::find(text, key)?;
        let mut notes = skip_to_header(text, &header)?;
        let columns = used_columns(&header, ignored)?;
        let names = Vec::from_iter(columns.iter().map(|&at| header.row.cell(at).to_string()));
        ensure_distinct(&names, key)?;

        let body = || rows(text, header.delimiter).skip_while(|row| row.line <= header.row.line);
        let decimal = match decimal {
            Some(decimal) => decimal,
            None => decimal_mark(body(), &columns, header.delimiter)?,
        };
        let key_column = columns
            .iter()
            .take_while(|&&at| at != header.key_at)
            .count();
        let mut table = Self {
            names,
            key_column,
            values: Vec::new(),
            lines: Vec::new(),
            notes: Vec::new(),
        };
        let mut is_used = vec![false; header.row.width()];
        for &at in &columns {
            is_used[at] = true;
        }
        let mut has_row_labels = false;
        let mut quote_note = None;
        let mut labels = Vec::new();
        let has_index = header.row.cell(0).is_empty();
        for row in body() {
            let note = quotes::check(&row, header.delimiter, &columns)?;
            quote_note = quote_note.or(note);
            // The used columns hold numbers, so only the other cells can be labels or lack a name.
            for at in 0..row.cell_count() {
                if is_used.get(at) != Some(&true) {
                    ensure_named(&row, at, &header)?;
                    labels.extend(totals::Label::of(row.cell(at), table.lines.len()));
                }
            }
            table.push(&row, &columns, decimal)?;
            has_row_labels |= has_index && !row.cell(0).is_empty();
        }
        ensure!(!table.values.is_empty(), "it has no rows under its header");

        if has_row_labels {
            notes.push(
                "the first column has no name, so it is skipped as an index; name it to fit it"
                    .into(),
            );
        }
        notes.extend(quote_note);
        notes.extend(totals::notes(&table, &labels));
        Ok(Self { notes, ..table })
    }

    fn push(&mut self, row: &Row, columns: &[usize], decimal: Decimal) -> Result<()> {
        for (&at, name) in columns.iter().zip(&self.names) {
            let cell = row.cell(at);
            let Some(value) = number(cell, decimal) else {
                let problem = if cell.is_empty() {
                    "is empty".into()
                } else {
                    format!("is `{cell}`, which is not a number")
                };
                bail!(
                    "line {}, column `{name}` {problem}; fill in a number, remove the row, or --ignore the column",
                    row.line
                );
            };
            self.values.push(value);
        }
        self.lines.push(row.line);
        Ok(())
    }
}

/// Checks the rows down to the header, and gives a note on any of them that looks like data.
fn skip_to_header(text: &str, header: &Header) -> Result<Vec<String>> {
    let line = header.row.line;
    let mut notes = Vec::new();
    for row in rows(text, header.delimiter).take_while(|row| row.line <= line) {
        quotes::check(&row, header.delimiter, &[])?;
        if row.line < line && row.is_all_numbers() && notes.is_empty() {
            notes.push(format!(
                "line {} is a row of numbers above the header on line {line}; all above the header is skipped",
                row.line
            ));
        }
    }
    if header.may_be_data() {
        notes.push(format!("line {line} holds only numbers, but is taken for the header; if it is data, add a header"));
    }
    Ok(notes)
}

/// The places in a row of the columns that have a name and are not ignored.
fn used_columns(header: &Header, ignored: &[String]) -> Result<Vec<usize>> {
    let mut columns =
        Vec::from_iter((0..header.row.width()).filter(|&at| !header.row.cell(at).is_empty()));
    ensure!(
        columns.contains(&header.key_at),
        "the response needs a name"
    );
    for name in ignored {
        let found = header
            .row
            .find(name.trim())
            .filter(|&at| at != header.key_at);
        let found = found.with_context(|| format!("it has no other column `{name}` to ignore"))?;
        columns.retain(|&at| at != found);
    }
    Ok(columns)
}

fn ensure_distinct(names: &[String], key: &str) -> Result<()> {
    let mut seen = HashSet::new();
    if let Some(name) = names.iter().find(|name| !seen.insert(name.as_str())) {
        bail!("two columns are named `{name}`; rename one");
    }
    let alike = names
        .iter()
        .filter(|name| name.to_lowercase() == key.to_lowercase())
        .count();
    ensure!(
        alike == 1 || seen.contains(key),
        "several columns differ from `{key}` only in letter case; spell the one that you mean"
    );
    Ok(())
}

/// Only the first column may have values and no name: pandas and R put their row labels there.
fn ensure_named(row: &Row, at: usize, header: &Header) -> Result<()> {
    let cell = row.cell(at);
    ensure!(
        at == 0 || cell.is_empty() || !header.row.cell(at).is_empty(),
        "line {} has `{cell}` in column {}, which has no name; name the column, or remove it",
        row.line,
        at + 1
    );
    Ok(())
}
