//! The CSV reader takes all that follows a stray quote for one cell, rows and all. This module
//! finds such quotes.
//!
//! Two stray quotes can make a well-formed cell, and a remark can hold lines that look like rows.
//! Such a cell is refused only where its quotes look stray too, and otherwise gets a note.

use super::cell::is_like_data;
use super::number::is_number;
use super::reader::line_breaks;
use super::row::Row;
use anyhow::{Result, bail};

const ADVICE: &str = "close the quote on that line, or remove it";

/// Refuses a row with a cell that swallows other rows, and returns a note on a cell that may.
/// A row of data has a value in each of `columns`.
pub fn check(row: &Row, delimiter: u8, columns: &[usize]) -> Result<Option<String>> {
    if !row.text.as_bytes().contains(&b'"') {
        return Ok(None);
    }
    let delimiter = char::from(delimiter);
    let mut note = None;
    let mut rest = row.text.as_str();
    loop {
        if let Some(after_opening) = rest.strip_prefix('"') {
            let cell = QuotedCell::read(row, after_opening)?;
            if cell.last_line > cell.first_line {
                note = cell.check_lines(row, delimiter, columns)?.or(note);
            }
            rest = cell.rest_of_row;
        }
        match rest.split_once(delimiter) {
            Some((_, next_cell)) => rest = next_cell,
            None => return Ok(note),
        }
    }
}

struct QuotedCell<'a> {
    /// The text between the quotes.
    text: &'a str,
    /// The text after the closing quote.
    rest_of_row: &'a str,
    first_line: usize,
    last_line: usize,
}

impl<'a> QuotedCell<'a> {
    /// Reads a cell from `after_opening`, which is all of the row that follows its opening quote.
    fn read(row: &Row, after_opening: &'a str) -> Result<Self> {
        let text = row.text.as_bytes();
        let line_at = |rest: &str| row.line + line_breaks(&text[..text.len() - rest.len()]);
        let first_line = line_at(after_opening);
        let Some(rest_of_row) = after_closing_quote(after_opening) else {
            bail!("line {first_line} opens a quote that is never closed; {ADVICE}");
        };
        let closing_quote = after_opening.len() - rest_of_row.len() - 1;
        Ok(Self {
            text: &after_opening[..closing_quote],
            rest_of_row,
            first_line,
            last_line: line_at(rest_of_row),
        })
    }

    /// Refuses a cell of several lines that hides rows, and returns a note if it may.
    fn check_lines(&self, row: &Row, delimiter: char, columns: &[usize]) -> Result<Option<String>> {
        let Self {
            first_line,
            last_line,
            ..
        } = self;
        // One line that looks like data is the row's own.
        let data_lines = lines_like_data(&row.text, delimiter, columns);
        let other_rows = data_lines.get(1..).unwrap_or_default();
        let hides_rows = other_rows
            .iter()
            .any(|line| is_written_as_a_row(line, delimiter))
            && self.has_stray_quotes(delimiter);
        if hides_rows || !self.ends_at_closing_quote(delimiter) {
            bail!(
                "line {first_line} opens a quote that runs on to line {last_line}, \
                 and hides the rows between; {ADVICE}"
            );
        }
        if other_rows.is_empty() {
            return Ok(None);
        }
        Ok(Some(format!(
            "lines {first_line} to {last_line} are one quoted cell, \
             and what looks like rows in it is not fitted; \
             if they are rows, remove the quotes"
        )))
    }

    fn ends_at_closing_quote(&self, delimiter: char) -> bool {
        let rest_of_cell = self.rest_of_row.split(delimiter).next().unwrap_or_default();
        rest_of_cell.trim().is_empty()
    }

    fn has_stray_quotes(&self, delimiter: char) -> bool {
        let first_line = self.text.split(['\r', '\n']).next().unwrap_or_default();
        // A colon announces the lines that follow.
        if first_line.trim_end().ends_with(':') {
            return false;
        }
        let ends_in_inch_mark = self.text.ends_with(|last: char| last.is_ascii_digit());
        let ends_in_ditto_mark = self.text.ends_with(delimiter);
        // Where more cells follow the closing quote, a stray quote has swallowed as many on its own
        // line.
        let cells_after = self.rest_of_row.matches(delimiter).count();
        let holds_end_of_own_row =
            cells_after > 0 && first_line.matches(delimiter).count() == cells_after;
        ends_in_inch_mark || ends_in_ditto_mark || holds_end_of_own_row
    }
}

/// Returns the text after the closing quote. Within quotes, two quotes stand for one.
fn after_closing_quote(mut quoted: &str) -> Option<&str> {
    loop {
        let (_, after) = quoted.split_once('"')?;
        match after.strip_prefix('"') {
            Some(rest) => quoted = rest,
            None => return Some(after),
        }
    }
}

/// Returns the lines that would have a value or a missing one in each of `columns`, and a number in
/// one, if there were no quotes.
fn lines_like_data<'a>(text: &'a str, delimiter: char, columns: &[usize]) -> Vec<&'a str> {
    if columns.is_empty() {
        return Vec::new();
    }
    let mut lines = Vec::new();
    for line in text.split(['\r', '\n']) {
        let cells = Vec::from_iter(line.split(delimiter));
        let cell = |column: usize| cells.get(column).map(|cell| cell.trim().trim_matches('"'));
        let has_value = |&column: &usize| cell(column).is_some_and(is_like_data);
        let has_number = |&column: &usize| cell(column).is_some_and(is_number);
        if columns.iter().all(has_value) && columns.iter().any(has_number) {
            lines.push(line);
        }
    }
    lines
}

/// Returns whether a line is neither prose, with a space after a comma, nor one number such as
/// `1,250,000`.
fn is_written_as_a_row(line: &str, delimiter: char) -> bool {
    !line.contains(&format!("{delimiter} ")) && !is_number(line.trim_matches('"'))
}
