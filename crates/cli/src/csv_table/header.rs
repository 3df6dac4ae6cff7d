//! The header is found by the response's name, which it must hold. That settles the delimiter, and
//! skips any title.
//!
//! A title may hold the name too, but has fewer cells. So may a row of data, above all where the
//! name is a number, but it lies under a row as wide as itself.

use super::number::is_number;
use super::quotes;
use super::rows::{Row, rows};
use anyhow::{Result, anyhow};
use std::cmp::Reverse;

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
const MAX_ROWS_ABOVE_HEADER: usize = 100;
const MAX_QUOTED_CHARACTERS: usize = 200;

pub struct Header<'a> {
    pub row: Row<'a>,
    pub delimiter: u8,
    /// The index of the cell that holds the response's name.
    pub response_column: usize,
}

impl<'a> Header<'a> {
    pub fn find(text: &'a str, response: &str) -> Result<Self> {
        let mut candidates = Vec::new();
        for delimiter in DELIMITERS {
            candidates.extend(Self::with_delimiter(text, response, delimiter));
        }
        let best = if is_number(response) {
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
        };
        best.ok_or_else(|| why_no_header(text, response))
    }

    /// Returns the row that is most like a header when the text is split at `delimiter`.
    fn with_delimiter(text: &'a str, response: &str, delimiter: u8) -> Option<Self> {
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
            if let Some(response_column) = row.find(response)
                && best
                    .as_ref()
                    .is_none_or(|header| is_fuller(&row, &header.row))
            {
                best = Some(Self {
                    row,
                    delimiter,
                    response_column,
                });
            }
        }
        best
    }

    pub fn rows_below(&self, text: &'a str) -> impl Iterator<Item = Row<'a>> {
        rows(text, self.delimiter).skip_while(|row| row.line <= self.row.line)
    }

    /// Returns whether the delimiter splits the next row too. One that only a title holds does not.
    fn splits_next_row(&self, text: &'a str) -> bool {
        let next_row = self.rows_below(text).next();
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
    anyhow!("it has no column `{response}`; its first line is `{quoted}`")
}
