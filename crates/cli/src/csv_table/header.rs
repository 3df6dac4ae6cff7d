//! The header is found by the response's name, which it must hold. That settles the delimiter, and
//! skips any title.
//!
//! A title may hold the name too, but has fewer cells. So may a row of data, above all where the
//! name is a number, but it lies under a row as wide as itself.

use super::cell::is_like_data;
use super::number::is_number;
use super::quotes;
use super::reader::{SPACES, rows};
use super::row::Row;
use anyhow::{Result, anyhow};
use std::cmp::Reverse;

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
const MAX_ROWS_ABOVE_HEADER: usize = 100;
const MAX_QUOTED_CHARACTERS: usize = 200;

pub struct Header {
    pub row: Row,
    pub delimiter: u8,
}

impl Header {
    /// Finds the header in `text`, which is the head of a file.
    pub fn find(text: &str, response: &str) -> Result<Self> {
        // Titles and names have spaces too, so those are the last resort.
        let header = Self::delimited(text, response)
            .or_else(|| Self::delimited(text, &format!("# {response}")))
            .or_else(|| Self::delimited(text, &format!("#{response}")))
            .or_else(|| Self::between_spaces(text, response));
        let mut header = header.ok_or_else(|| why_no_header(text, response))?;
        header.uncover(response);
        Ok(header)
    }

    /// Takes a `#` from the first name, if the user knows that column as `name`. Otherwise the mark
    /// may be part of the name, as in "# of rooms".
    pub fn uncover(&mut self, name: &str) {
        let is_covered = self.row.uncommented_first_cell().to_lowercase() == name.to_lowercase();
        if is_covered && self.row.find(name).is_none() {
            self.row.uncomment();
        }
    }

    /// Returns the header of a text whose cells are parted by one of [`DELIMITERS`].
    fn delimited(text: &str, response: &str) -> Option<Self> {
        let mut candidates = Vec::new();
        for delimiter in DELIMITERS {
            candidates.extend(Self::with_delimiter(text, response, delimiter));
        }
        if is_number(response) {
            // A row of data that is split at its decimal commas has many cells, and the name may be
            // one of them. So the first plausible row wins, and not the widest.
            candidates.into_iter().min_by_key(|header| {
                let is_one_cell = header.row.filled() == 1;
                let next_row_is_one_cell = !header.splits_next_row(text);
                (is_one_cell, next_row_is_one_cell, header.row.line)
            })
        } else {
            let widest_then_first = |header: &Self| (Reverse(header.row.filled()), header.row.line);
            candidates.into_iter().min_by_key(widest_then_first)
        }
    }

    /// Returns the header of a text whose cells are parted by spaces. Any prose has such cells, so
    /// it must stand over a row of data with as many cells, or one more for the row's name.
    fn between_spaces(text: &str, response: &str) -> Option<Self> {
        // The header may be the last of several comments, or have one of units below it.
        let mut candidates: Vec<Row> = Vec::new();
        for (index, mut row) in rows(text, SPACES).take(MAX_ROWS_ABOVE_HEADER).enumerate() {
            if row.is_comment() {
                row.uncomment();
                row.merge_delimiters();
            } else {
                // In `1.234, 5.678` the comma parts the cells, and is no decimal mark.
                let has_other_delimiter = row
                    .cells()
                    .any(|cell| cell.strip_suffix(',').is_some_and(is_number));
                let is_data = row.cells().any(is_like_data) && !has_other_delimiter;
                while let Some(header) = candidates.pop() {
                    let count = header.cell_count();
                    if is_data && (row.fit_to(count) || row.fit_to(count + 1)) {
                        return Some(Self {
                            row: header,
                            delimiter: SPACES,
                        });
                    }
                }
                if index > 0 && row.is_all_numbers() {
                    return None;
                }
            }
            if row.find(response).is_some() {
                candidates.push(row);
            }
        }
        None
    }

    /// Returns the row that is most like a header when the text is split at `delimiter`.
    fn with_delimiter(text: &str, response: &str, delimiter: u8) -> Option<Self> {
        let name_is_number = is_number(response);
        let mut best: Option<Self> = None;
        let mut widest_above = 0;
        for row in rows(text, delimiter).take(MAX_ROWS_ABOVE_HEADER) {
            let is_widest_yet = row.width() > widest_above;
            widest_above = widest_above.max(row.width());
            let has_header = best.as_ref().is_some_and(|header| header.row.filled() > 1);
            if has_header || name_is_number {
                // The data starts at a row of numbers, unless that is a header of numbers under a
                // narrower title.
                let may_be_numeric_header = name_is_number && is_widest_yet;
                if row.is_all_numbers() && !may_be_numeric_header {
                    break;
                }
                let may_be_data = !is_widest_yet && row.cells().any(is_number);
                if may_be_data {
                    continue;
                }
            }
            if row.find(response).is_some()
                && best
                    .as_ref()
                    .is_none_or(|header| is_fuller(&row, &header.row))
            {
                best = Some(Self { row, delimiter });
            }
        }
        best
    }

    /// Returns whether the delimiter splits the next row too. One that only a title holds does not.
    fn splits_next_row(&self, text: &str) -> bool {
        let next_row = rows(text, self.delimiter).find(|row| row.line > self.row.line);
        next_row.is_some_and(|row| row.filled() > 1)
    }

    /// Returns whether this may be the first row of a file that has no header.
    pub fn may_be_data(&self) -> bool {
        // pandas numbers unnamed columns from 0.
        let names = self.row.cells().filter(|name| !name.is_empty());
        let counts_from_zero = names
            .enumerate()
            .all(|(index, name)| name == index.to_string());
        self.row.is_all_numbers() && !counts_from_zero
    }
}

/// Returns whether `row` has more filled cells than `other`, or as many and is wider.
fn is_fuller(row: &Row, other: &Row) -> bool {
    (row.filled(), row.width()) > (other.filled(), other.width())
}

fn why_no_header(text: &str, response: &str) -> anyhow::Error {
    let Some(first_line) = text.lines().find(|line| !line.trim().is_empty()) else {
        return anyhow!("it is empty");
    };
    let is_in_first_line = |delimiter: &u8| first_line.contains(char::from(*delimiter));
    let delimiter = DELIMITERS
        .into_iter()
        .find(is_in_first_line)
        .unwrap_or(b',');
    // An open quote may have swallowed the header.
    if let Some(row) = rows(text, delimiter).next()
        && let Err(error) = quotes::check(&row, delimiter, &[])
    {
        return error;
    }
    let quoted = String::from_iter(first_line.chars().take(MAX_QUOTED_CHARACTERS));
    let mut cells = first_line.split([char::from(delimiter), ' ']);
    let advice = if cells.all(|cell| cell.is_empty() || is_number(cell)) {
        "; if that is data, put a line of names above it"
    } else if first_line.split(' ').any(|word| word == response) {
        "; if spaces part those names, they must part as many cells in the next row, \
         so put quotes around any cell of several words"
    } else {
        ""
    };
    anyhow!("it has no column `{response}`; its first line is `{quoted}`{advice}")
}
