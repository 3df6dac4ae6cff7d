//! One row of a table, as cells of text.

use super::number::is_number;
use csv::StringRecord;

/// NumPy's `savetxt` opens its header and its comments with this.
const COMMENT_MARK: char = '#';

#[derive(Default)]
pub struct Row {
    pub record: StringRecord,
    /// The cells as they were before [`Self::merge_delimiters`], if that was called.
    unmerged: StringRecord,
    /// The row as the file has it, with no line break at either end.
    pub text: String,
    /// The line on which the row starts, counted from 1.
    pub line: usize,
}

/// Trims white space. Most cells have nothing to trim, which two bytes show without decoding a
/// character.
fn trim(cell: &str) -> &str {
    match cell.as_bytes() {
        [b'!'..=b'~', .., b'!'..=b'~'] => cell,
        _ => cell.trim(),
    }
}

impl Row {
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

    pub fn is_blank(&self) -> bool {
        self.record.iter().all(|cell| trim(cell).is_empty())
    }

    pub fn is_comment(&self) -> bool {
        self.text.trim_start().starts_with(COMMENT_MARK)
    }

    /// Returns the first cell without the mark of a comment.
    pub fn uncommented_first_cell(&self) -> &str {
        self.cell(0).trim_start_matches(COMMENT_MARK).trim_start()
    }

    /// Takes the mark of a comment from the first cell, which may leave that empty.
    pub fn uncomment(&mut self) {
        let first = [self.uncommented_first_cell()];
        self.record = first
            .into_iter()
            .chain(self.record.iter().skip(1))
            .collect();
    }

    pub fn prepend_empty_cell(&mut self) {
        self.record = [""].into_iter().chain(&self.record).collect();
    }

    /// Drops the empty cells, so that a run of delimiters counts as one.
    pub fn merge_delimiters(&mut self) {
        std::mem::swap(&mut self.record, &mut self.unmerged);
        self.record.clear();
        let filled = self.unmerged.iter().filter(|cell| !cell.is_empty());
        self.record.extend(filled);
    }

    /// Returns whether the row has `count` cells. It takes back the empty ones if that makes it so,
    /// since pandas writes nothing between two spaces for a missing value.
    pub fn fit_to(&mut self, count: usize) -> bool {
        if self.record.len() != count && self.unmerged.len() == count {
            std::mem::swap(&mut self.record, &mut self.unmerged);
        }
        self.record.len() == count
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
