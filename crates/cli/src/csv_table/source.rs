//! The text of a table, as a stream that can start again.

use super::spool::{new_spool, spool_error};
use anyhow::Result;
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use tempfile::SpooledTempFile;

/// The header must lie within this much text.
const HEAD_BYTES: u64 = 4 << 20;
/// The decoder puts this for bytes that are not valid in the encoding.
const LOST_CHARACTER: &[u8] = "\u{fffd}".as_bytes();

pub struct Source {
    file: File,
    /// What has been read of a pipe, which cannot go back. A regular file has `None`.
    replay: Option<SpooledTempFile>,
    encoding: &'static Encoding,
    /// Shows how many bytes have been read since the last start.
    progress: ProgressBar,
    /// Whether some of the bytes so far were not valid in the encoding.
    pub has_lost_characters: bool,
}

/// Whether the text will be read again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    LookAhead,
    Last,
}

impl Source {
    /// The text is in `encoding`, unless a byte-order mark names another.
    pub fn new(file: File, encoding: &'static Encoding, progress: ProgressBar) -> io::Result<Self> {
        let metadata = file.metadata()?;
        if metadata.is_file() {
            progress.set_length(metadata.len());
        }
        Ok(Self {
            file,
            replay: (!metadata.is_file()).then(new_spool),
            encoding,
            progress,
            has_lost_characters: false,
        })
    }

    /// Returns the text from its start, as UTF-8.
    pub fn start(&mut self, pass: Pass) -> io::Result<impl Read> {
        match &mut self.replay {
            Some(replay) => replay.rewind()?,
            None => self.file.rewind()?,
        }
        self.progress.reset();
        let bytes = Bytes {
            file: &self.file,
            replay: self.replay.as_mut(),
            pass,
        };
        let text = DecodeReaderBytesBuilder::new()
            .encoding(Some(self.encoding))
            .bom_override(true)
            .build(self.progress.wrap_read(bytes));
        Ok(Inspected {
            text,
            has_lost_characters: &mut self.has_lost_characters,
        })
    }

    /// Returns the first lines, among which is the header.
    pub fn head(&mut self) -> Result<String> {
        let mut bytes = Vec::new();
        let mut text = self.start(Pass::LookAhead)?.take(HEAD_BYTES);
        text.read_to_end(&mut bytes)?;
        if text.limit() == 0
            && let Some(last_break) = bytes.iter().rposition(|byte| b"\r\n".contains(byte))
        {
            bytes.truncate(last_break);
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// The bytes of a file, or those that were kept of a pipe and then the rest of it.
struct Bytes<'a> {
    file: &'a File,
    replay: Option<&'a mut SpooledTempFile>,
    pass: Pass,
}

impl Read for Bytes<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(replay) = &mut self.replay else {
            return self.file.read(buffer);
        };
        let replayed = replay.read(buffer)?;
        if replayed > 0 {
            return Ok(replayed);
        }
        let count = self.file.read(buffer)?;
        if self.pass == Pass::LookAhead {
            replay.write_all(&buffer[..count]).map_err(spool_error)?;
        }
        Ok(count)
    }
}

/// Decoded text, which is watched for signs of another encoding or of no text at all.
struct Inspected<'a, R> {
    text: R,
    has_lost_characters: &'a mut bool,
}

impl<R: Read> Read for Inspected<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(buffer)?;
        let text = &buffer[..count];
        if text.contains(&0) {
            // No encoding would bring back the characters of a workbook or an archive.
            *self.has_lost_characters = false;
            return Err(io::Error::other(
                "it is not text; save it as CSV in UTF-8, or name its --encoding",
            ));
        }
        if !text.is_ascii() {
            let mut windows = text.windows(LOST_CHARACTER.len());
            *self.has_lost_characters |= windows.any(|bytes| bytes == LOST_CHARACTER);
        }
        Ok(count)
    }
}
