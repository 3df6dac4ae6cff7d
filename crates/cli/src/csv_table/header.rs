//! The header is found by a name that it is known to hold. That settles the delimiter, and skips any title.
//!
//! A title may hold the name too, but has fewer cells. So may a row of data, above all where the name is a
//! number, but it lies under a row as wide as itself.

use super::number::is_number;
use super::quotes;
use super::rows::{Row, rows};
use anyhow::{Context, Result, bail};
use std::cmp::Reverse;

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
const MAX_ROWS_ABOVE_HEADER: usize = 100;

pub struct Header<'a> {
    pub row: Row<'a>,
    pub delimiter: u8,
    /// Which cell has the known name.
    pub key_at: usize,
}

impl<'a> Header<'a> {
    pub fn find(text: &'a str, key: &str) -> Result<Self> {
        let candidates = DELIMITERS
            .into_iter()
            .filter_map(|delimiter| Self::with_delimiter(text, key, delimiter));
        // Split at its decimal commas, a row of data has many cells, and a number may be one of them.
        let best = if is_number(key) {
            candidates.min_by_key(|header| {
                (
                    header.row.filled() == 1,
                    !header.is_over_cells(text),
                    header.row.line,
                )
            })
        } else {
            candidates.min_by_key(|header| (Reverse(header.row.filled()), header.row.line))
        };
        if let Some(header) = best {
            return Ok(header);
        }
        let first = text
            .lines()
            .find(|line| !line.trim().is_empty())
            .context("it is empty")?;
        // An open quote may have swallowed the header.
        let delimiter = DELIMITERS
            .into_iter()
            .find(|&delimiter| first.contains(char::from(delimiter)));
        let delimiter = delimiter.unwrap_or(b',');
        if let Some(row) = rows(text, delimiter).next() {
            quotes::check(&row, delimiter, &[])?;
        }
        bail!(
            "it has no column `{key}`; its first line is `{}`",
            String::from_iter(first.chars().take(200))
        );
    }

    fn with_delimiter(text: &'a str, key: &str, delimiter: u8) -> Option<Self> {
        let mut best: Option<Self> = None;
        let mut widest_above = 0;
        for row in rows(text, delimiter).take(MAX_ROWS_ABOVE_HEADER) {
            let has_header = best.as_ref().is_some_and(|header| header.row.filled() > 1);
            let width = row.width();
            // The data starts at a row of numbers, unless that is a header of numbers under a narrower title.
            let may_be_numeric_header = is_number(key) && width > widest_above;
            if (has_header || is_number(key)) && row.is_all_numbers() && !may_be_numeric_header {
                break;
            }
            let may_be_data = (has_header || is_number(key))
                && width <= widest_above
                && row.cells().any(is_number);
            if let Some(key_at) = row.find(key)
                && !may_be_data
                && best.as_ref().is_none_or(|header| {
                    (row.filled(), width) > (header.row.filled(), header.row.width())
                })
            {
                best = Some(Self {
                    row,
                    delimiter,
                    key_at,
                });
            }
            widest_above = widest_above.max(width);
        }
        best
    }

    /// Whether the delimiter splits the next row too. One that only a title holds does not.
    fn is_over_cells(&self, text: &str) -> bool {
        rows(text, self.delimiter)
            .find(|row| row.line > self.row.line)
            .is_some_and(|row| row.filled() > 1)
    }

    /// Whether this may be the first row of a file that has no header. pandas counts unnamed columns from 0.
    pub fn may_be_data(&self) -> bool {
        let names = self.row.cells().filter(|name| !name.is_empty());
        self.row.is_all_numbers() && !names.enumerate().all(|(at, name)| name == at.to_string())
    }
}
