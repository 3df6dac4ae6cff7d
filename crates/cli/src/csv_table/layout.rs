//! How the cells of the rows line up with the header's names.

use super::header::Header;
use super::number::is_number;
use super::reader::{RowReader, SPACES, rows};
use super::row::Row;
use anyhow::{Result, ensure};
use std::collections::HashSet;
use std::io::Read;

/// This many rows show whether the header is one cell short.
const SAMPLE_ROWS: usize = 100;

pub struct Layout {
    /// It has a cell for each column, which is empty if the column has no name.
    pub header: Row,
    pub delimiter: u8,
    /// Whether the file's header lacks a cell for the first column, as R's `write.table` saves it.
    pub has_row_names: bool,
    /// Whether the header opened with `#`, as NumPy's `savetxt` saves it and its other comments.
    has_comments: bool,
}

impl Layout {
    pub fn of(head: &str, header: Header) -> Self {
        let mut layout = Self {
            has_comments: header.row.is_comment(),
            header: header.row,
            delimiter: header.delimiter,
            has_row_names: false,
        };
        let below = rows(head, layout.delimiter).filter(|row| layout.is_data(row));
        let sample = Vec::from_iter(below.take(SAMPLE_ROWS));
        if layout.shows_row_names(sample) {
            layout.header.prepend_empty_cell();
            layout.has_row_names = true;
        }
        layout
    }

    /// Reads the next row of data, and returns whether there was one.
    pub fn read(&self, reader: &mut RowReader<impl Read>, row: &mut Row) -> Result<bool> {
        loop {
            if !reader.read(row)? {
                return Ok(false);
            }
            if self.is_data(row) {
                break;
            }
        }
        // Here a cell too few or too many would move the others under the wrong names.
        if self.delimiter == SPACES || self.has_row_names {
            let count = self.header.cell_count();
            ensure!(
                row.fit_to(count),
                "line {} has {} cells where the table has {count} columns; \
                 write NA for a missing cell, and put quotes around one of several words",
                row.line,
                row.cell_count()
            );
        }
        Ok(true)
    }

    fn is_data(&self, row: &Row) -> bool {
        // Among delimited cells, `#` may open a label such as "#1".
        let is_comment = self.has_comments
            && row.is_comment()
            && (self.delimiter == SPACES || !row.cells().any(is_number));
        row.line > self.header.line && !is_comment
    }

    /// Returns whether most rows have one cell more than the header, and start with a name.
    fn shows_row_names(&self, mut sample: Vec<Row>) -> bool {
        let count = self.header.cell_count() + 1;
        let sample_size = sample.len();
        sample.retain_mut(|row| row.fit_to(count));
        // A delimiter at the end of each row makes one more cell too, but an empty one.
        let fills_last_cell = sample.iter().any(|row| row.width() == count);
        if 2 * sample.len() <= sample_size || !fills_last_cell || self.has_comments {
            return false;
        }
        // Unless some number has a point, the extra cell may be what follows a decimal comma.
        let has_point = |row: &Row| row.cells().any(|cell| cell.contains('.'));
        let may_split_numbers = self.delimiter == b',' && !sample.iter().any(has_point);
        let mut seen = HashSet::new();
        sample.iter().all(|row| {
            let name = row.cell(0);
            let is_row_number = name.bytes().all(|byte| byte.is_ascii_digit());
            let is_quoted = row.text.starts_with('"');
            let may_be_name = is_quoted || is_row_number || !is_number(name);
            may_be_name && (is_quoted || !may_split_numbers) && seen.insert(name)
        })
    }
}
