//! Keeps a table's numbers in a temporary file. A fit reads them several times, and parsing them
//! takes longer than all the rest.

use anyhow::Result;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use tempfile::SpooledTempFile;

/// Up to this many bytes stay in memory, so a small table needs no folder to write in.
const MAX_BYTES_IN_MEMORY: usize = 8 << 20;
const BUFFER_BYTES: usize = 1 << 16;
const WORD_BYTES: usize = size_of::<f64>();

/// Returns a temporary file with no name, of which nothing is left however the process ends.
pub fn new_spool() -> SpooledTempFile {
    SpooledTempFile::new(MAX_BYTES_IN_MEMORY)
}

pub fn spool_error(error: io::Error) -> io::Error {
    let variable = if cfg!(windows) { "TMP" } else { "TMPDIR" };
    io::Error::other(format!(
        "cannot keep the rows in a temporary file: {error}; \
         make room in {}, or name another folder in {variable}",
        std::env::temp_dir().display()
    ))
}

/// Rows of numbers, each with the line on which it starts.
#[derive(Debug)]
pub struct Spool {
    file: BufWriter<SpooledTempFile>,
    width: usize,
    rows: usize,
}

impl Spool {
    pub fn new(width: usize) -> Self {
        Self {
            file: BufWriter::with_capacity(BUFFER_BYTES, new_spool()),
            width,
            rows: 0,
        }
    }

    pub fn row_count(&self) -> usize {
        self.rows
    }

    /// Adds a row. All are added before any is read.
    pub fn push(&mut self, line: usize, values: &[f64]) -> Result<()> {
        let words = values.iter().map(|value| value.to_bits());
        for word in [line as u64].into_iter().chain(words) {
            let bytes = word.to_ne_bytes();
            self.file.write_all(&bytes).map_err(spool_error)?;
        }
        self.rows += 1;
        Ok(())
    }

    /// Shows `visit` the line and the values of each row, in order.
    pub fn for_each(&mut self, mut visit: impl FnMut(usize, &[f64]) -> Result<()>) -> Result<()> {
        self.file.rewind().map_err(spool_error)?;
        let mut reader = BufReader::with_capacity(BUFFER_BYTES, self.file.get_mut());
        let mut words = vec![[0; WORD_BYTES]; 1 + self.width];
        let mut values = Vec::new();
        for _ in 0..self.rows {
            let bytes = words.as_flattened_mut();
            reader.read_exact(bytes).map_err(spool_error)?;
            values.clear();
            values.extend(words[1..].iter().copied().map(f64::from_ne_bytes));
            visit(u64::from_ne_bytes(words[0]) as usize, &values)?;
        }
        Ok(())
    }

    /// Returns the line of the row with this index.
    pub fn line_of(&mut self, row: usize) -> Result<usize> {
        let mut index = 0;
        let mut found = 0;
        self.for_each(|line, _| {
            if index == row {
                found = line;
            }
            index += 1;
            Ok(())
        })?;
        Ok(found)
    }
}
