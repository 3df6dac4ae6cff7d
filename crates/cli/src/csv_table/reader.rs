//! Splits a stream of text into rows, with their line numbers.

use super::row::Row;
use anyhow::{Result, bail};
use std::io::{self, Read};

/// As a delimiter, this stands for any run of spaces and tabs.
pub const SPACES: u8 = b' ';
/// A row is held in memory, and after a stray quote it may be all the rest of the file.
const MAX_ROW_BYTES: usize = 16 << 20;

pub struct RowReader<R> {
    reader: csv::Reader<Recorder<R>>,
    /// The line on which the last row started.
    line: usize,
}

impl<R: Read> RowReader<R> {
    /// `text` is valid UTF-8.
    pub fn new(text: R, delimiter: u8) -> Self {
        let recorder = Recorder {
            text,
            delimiter,
            bytes: Vec::new(),
            offset: 0,
            row_start: 0,
        };
        let reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(recorder);
        Self { reader, line: 1 }
    }

    /// Reads the next row that is not blank, and returns whether there was one.
    pub fn read(&mut self, row: &mut Row) -> Result<bool> {
        loop {
            let before = self.reader.position().byte();
            let outcome = self.reader.read_record(&mut row.record);
            let end = self.reader.position().byte();
            let recorder = self.reader.get_mut();
            // The reader's position lies before any empty lines that it skips.
            let ahead = recorder.since(before).iter();
            let start = before + ahead.take_while(|byte| b"\r\n".contains(byte)).count() as u64;
            self.line += line_breaks(recorder.between(recorder.row_start, start));
            match outcome {
                Ok(true) => {}
                Ok(false) => return Ok(false),
                Err(_) if recorder.is_full() => bail!(
                    "the row on line {} does not end within {} MiB; close any quote that it opens",
                    self.line,
                    MAX_ROW_BYTES >> 20
                ),
                Err(error) => return Err(error.into()),
            }
            recorder.row_start = start;
            let text = str::from_utf8(recorder.between(start, end))?;
            row.text.clear();
            row.text.push_str(text.trim_end_matches(['\r', '\n']));
            row.line = self.line;
            if recorder.delimiter == SPACES {
                row.merge_delimiters();
            }
            if !row.is_blank() {
                return Ok(true);
            }
        }
    }
}

/// Returns the rows of the head of a file, in which no row can be too long.
pub fn rows(head: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let mut reader = RowReader::new(head.as_bytes(), delimiter);
    std::iter::from_fn(move || {
        let mut row = Row::default();
        reader.read(&mut row).ok()?.then_some(row)
    })
}

/// Counts the line breaks. Lines may end in LF, CR or both.
pub fn line_breaks(text: &[u8]) -> usize {
    let mut feeds = 0;
    let mut returns = 0;
    for &byte in text {
        feeds += usize::from(byte == b'\n');
        returns += usize::from(byte == b'\r');
    }
    feeds.max(returns)
}

/// Keeps what the CSV reader has read since the last row began. That reader drops quotes and counts
/// only some line breaks, and both are needed.
struct Recorder<R> {
    text: R,
    delimiter: u8,
    bytes: Vec<u8>,
    /// The position of the first of `bytes` in the text.
    offset: u64,
    /// The position of the last row. What lies before it may be dropped.
    row_start: u64,
}

impl<R> Recorder<R> {
    fn since(&self, start: u64) -> &[u8] {
        &self.bytes[(start - self.offset) as usize..]
    }

    fn between(&self, start: u64, end: u64) -> &[u8] {
        &self.since(start)[..(end - start) as usize]
    }

    fn is_full(&self) -> bool {
        self.since(self.row_start).len() > MAX_ROW_BYTES
    }
}

impl<R: Read> Read for Recorder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_full() {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        self.bytes.drain(..(self.row_start - self.offset) as usize);
        self.offset = self.row_start;
        let count = self.text.read(buffer)?;
        let fresh = &mut buffer[..count];
        if self.delimiter == SPACES {
            for tab in fresh.iter_mut().filter(|byte| **byte == b'\t') {
                *tab = SPACES;
            }
        }
        self.bytes.extend_from_slice(fresh);
        Ok(count)
    }
}
