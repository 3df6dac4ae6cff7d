//! Splits a text into rows, with their line numbers.

use super::number::is_number;
use csv::StringRecord;

#[derive(Clone)]
pub struct Row<'a> {
    record: StringRecord,
    /// The row as the file has it, with no line break at either end.
    pub text: &'a str,
    /// The line on which the row starts, counted from 1.
    pub line: usize,
}

/// Returns the rows that are not blank.
pub fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row<'_>> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let mut previous_start = 0;
    let mut line = 1;
    // Copying a record that has grown to size is cheaper than growing a new one for each row.
    let mut record = StringRecord::new();
    let all = std::iter::from_fn(move || {
        let before = reader.position().byte() as usize;
        // Reading flexible rows from a string cannot fail.
        if !reader.read_record(&mut record).unwrap_or(false) {
            return None;
        }
        // The reader's position lies before any empty lines that it skips.
        let end = reader.position().byte() as usize;
        let row_text = text[before..end].trim_start_matches(['\r', '\n']);
        let start = end - row_text.len();
        line += line_breaks(&text[previous_start..start]);
        previous_start = start;
        Some(Row {
            record: record.clone(),
            text: row_text.trim_end_matches(['\r', '\n']),
            line,
        })
    });
    all.filter(|row| row.record.iter().any(|cell| !trim(cell).is_empty()))
}

/// Counts the line breaks. Lines may end in LF, CR or both.
pub fn line_breaks(text: &str) -> usize {
    let mut feeds = 0;
    let mut returns = 0;
    for &byte in text.as_bytes() {
        feeds += usize::from(byte == b'\n');
        returns += usize::from(byte == b'\r');
    }
    feeds.max(returns)
}

/// Trims white space. Most cells have nothing to trim, which two bytes show without decoding a
/// character.
fn trim(cell: &str) -> &str {
    match cell.as_bytes() {
        [b'!'..=b'~', .., b'!'..=b'~'] => cell,
        _ => cell.trim(),
    }
}

impl Row<'_> {
    /// Returns a cell with no quotes or white space around it. A cell past the end of the row is
    /// empty.
    pub fn cell(&self, column: usize) -> &str {
        let cell = trim(self.record.get(column).unwrap_or_default());
        match cell.as_bytes() {
            // A space before a quote keeps the reader from seeing it.
            [b'"', .., b'"'] => trim(&cell[1..cell.len() - 1]),
            _ => cell,
        }
    }

    /// Returns how many cells there are, empty or not.
    pub fn cell_count(&self) -> usize {
        self.record.len()
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.record.len()).map(|column| self.cell(column))
    }

    /// Returns how many cells are not empty.
    pub fn filled(&self) -> usize {
        self.cells().filter(|cell| !cell.is_empty()).count()
    }

    /// Returns how many cells there are, up to the last that is not empty. Spreadsheets pad rows
    /// with empty ones.
    pub fn width(&self) -> usize {
        let mut columns = 0..self.record.len();
        match columns.rfind(|&column| !self.cell(column).is_empty()) {
            Some(last_filled) => last_filled + 1,
            None => 0,
        }
    }

    /// Returns whether the row holds several numbers and nothing else. A single one may be a title,
    /// such as a year.
    pub fn is_all_numbers(&self) -> bool {
        self.filled() > 1 && self.cells().all(|cell| cell.is_empty() || is_number(cell))
    }

    /// Returns the index of the cell that holds `name`. An exact match wins over one in another
    /// letter case.
    pub fn find(&self, name: &str) -> Option<usize> {
        if let Some(exact) = self.cells().position(|cell| cell == name) {
            return Some(exact);
        }
        let lowercase = name.to_lowercase();
        self.cells()
            .position(|cell| cell.to_lowercase() == lowercase)
    }
}
