//! Reads a table of numbers, as people and spreadsheets save them.

mod header;
mod number;
mod quotes;
mod rows;
#[cfg(test)]
mod tests;
mod totals;

pub use number::Decimal;

use anyhow::{Result, bail, ensure};
use header::Header;
use number::{decimal_mark, parse_number};
use rows::{Row, rows};
use std::collections::HashSet;

#[derive(Debug)]
pub struct Table {
    pub names: Vec<String>,
    /// The index in `names` of the column to predict.
    pub response_column: usize,
    /// The values, in row-major order.
    pub values: Vec<f64>,
    /// The line on which each row starts, counted from 1.
    pub lines: Vec<usize>,
    /// Notes for the user on what was skipped, or may not be data.
    pub notes: Vec<String>,
}

impl Table {
    /// Reads a table. The header is found by `response`, which is the name of one of its columns.
    pub fn parse(
        text: &str,
        response: &str,
        ignored: &[String],
        decimal: Option<Decimal>,
    ) -> Result<Self> {
        let response = response.trim();
        let header = Header::find(text, response)?;
        let notes = skip_to_header(text, &header)?;
        let columns = used_columns(&header, ignored)?;
        let names = columns
            .iter()
            .map(|&column| header.row.cell(column).to_string());
        let names = Vec::from_iter(names);
        ensure_distinct(&names, response)?;

        let decimal = match decimal {
            Some(decimal) => decimal,
            None => decimal_mark(header.rows_below(text), &columns, header.delimiter)?,
        };
        let mut table = Self {
            names,
            response_column: columns.partition_point(|&column| column < header.response_column),
            values: Vec::new(),
            lines: Vec::new(),
            notes,
        };
        table.read_body(text, &header, &columns, decimal)?;
        Ok(table)
    }

    pub fn row_count(&self) -> usize {
        self.lines.len()
    }

    fn row(&self, index: usize) -> &[f64] {
        let width = self.names.len();
        &self.values[index * width..][..width]
    }

    /// Adds the rows under the header, and the notes on them.
    fn read_body(
        &mut self,
        text: &str,
        header: &Header,
        columns: &[usize],
        decimal: Decimal,
    ) -> Result<()> {
        let mut is_used = vec![false; header.row.width()];
        for &column in columns {
            is_used[column] = true;
        }
        let has_index = header.row.cell(0).is_empty();
        let mut has_row_labels = false;
        let mut first_quote_note = None;
        let mut labels = Vec::new();
        for row in header.rows_below(text) {
            let quote_note = quotes::check(&row, header.delimiter, columns)?;
            first_quote_note = first_quote_note.or(quote_note);
            // The used columns hold numbers, so only the other cells can be labels or lack a name.
            for column in 0..row.cell_count() {
                if is_used.get(column) != Some(&true) {
                    ensure_named(&row, column, header)?;
                    labels.extend(totals::Label::of(row.cell(column), self.row_count()));
                }
            }
            self.push(&row, columns, decimal)?;
            has_row_labels |= has_index && !row.cell(0).is_empty();
        }
        ensure!(!self.values.is_empty(), "it has no rows under its header");

        if has_row_labels {
            let note =
                "the first column has no name, so it is skipped as an index; name it to fit it";
            self.notes.push(note.into());
        }
        self.notes.extend(first_quote_note);
        self.notes.extend(totals::notes(self, &labels));
        Ok(())
    }

    fn push(&mut self, row: &Row, columns: &[usize], decimal: Decimal) -> Result<()> {
        for (&column, name) in columns.iter().zip(&self.names) {
            let cell = row.cell(column);
            let Some(value) = parse_number(cell, decimal) else {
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

/// Checks the rows down to the header, and returns a note on any of them that looks like data.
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

/// Returns the indices, in order, of the columns that have a name and are not ignored.
fn used_columns(header: &Header, ignored: &[String]) -> Result<Vec<usize>> {
    let mut columns = Vec::from_iter(0..header.row.width());
    columns.retain(|&column| !header.row.cell(column).is_empty());
    ensure!(
        columns.contains(&header.response_column),
        "the response needs a name"
    );
    for name in ignored {
        match header.row.find(name.trim()) {
            Some(found) if found != header.response_column => {
                columns.retain(|&column| column != found);
            }
            _ => bail!("it has no other column `{name}` to ignore"),
        }
    }
    Ok(columns)
}

fn ensure_distinct(names: &[String], response: &str) -> Result<()> {
    let mut seen = HashSet::new();
    let mut spellings_of_response = 0;
    for name in names {
        ensure!(
            seen.insert(name.as_str()),
            "two columns are named `{name}`; rename one"
        );
        if name.to_lowercase() == response.to_lowercase() {
            spellings_of_response += 1;
        }
    }
    ensure!(
        spellings_of_response == 1 || seen.contains(response),
        "several columns differ from `{response}` only in letter case; spell the one that you mean"
    );
    Ok(())
}

/// Refuses a value in a column with no name, except in the first, where pandas and R put their row
/// labels.
fn ensure_named(row: &Row, column: usize, header: &Header) -> Result<()> {
    let cell = row.cell(column);
    ensure!(
        column == 0 || cell.is_empty() || !header.row.cell(column).is_empty(),
        "line {} has `{cell}` in column {}, which has no name; name the column, or remove it",
        row.line,
        column + 1
    );
    Ok(())
}
