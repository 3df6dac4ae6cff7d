//! Reads line lists as a stream, from plain files and from archives.

use anyhow::{Context, Result, ensure};
use bzip2::bufread::MultiBzDecoder;
use encoding_rs_io::DecodeReaderBytes;
use flate2::bufread::MultiGzDecoder;
use indicatif::ProgressBar;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::Path;
use wgsure::spectrum::{ParReader, Record};
use zip::ZipArchive;

const BUFFER_BYTES: usize = 1 << 16;
/// HITRAN's downloads and HAPI's tables end in these.
const LIST_ENDINGS: [&str; 2] = [".par", ".data"];

/// What is done with each record.
pub type Sink<'a> = dyn FnMut(Record) -> Result<()> + 'a;

/// Hands each record of the file to `sink`, and counts the file's bytes on `progress`. An archive
/// is known by its first bytes, so that it needs no name.
pub fn read(path: &Path, progress: &ProgressBar, sink: &mut Sink<'_>) -> Result<()> {
    let name = path.display();
    let cannot_read = || format!("cannot read {name}");
    let file = File::open(path).with_context(cannot_read)?;
    let mut file = BufReader::with_capacity(BUFFER_BYTES, progress.wrap_read(file));
    let damaged = format!("the archive {name} is damaged, or is not of a HITRAN line list");
    let count = match file.fill_buf().with_context(cannot_read)? {
        [0x1f, 0x8b, ..] => read_text(MultiGzDecoder::new(file), &damaged, sink)?,
        [b'B', b'Z', b'h', ..] => read_text(MultiBzDecoder::new(file), &damaged, sink)?,
        [b'P', b'K', ..] => read_zip(file, path, sink)?,
        _ => read_text(file, &format!("{name} is not a HITRAN line list"), sink)?,
    };
    ensure!(count > 0, "{name} holds no lines");
    Ok(())
}

/// Returns the number of records. A message about a bad one opens with `complaint`.
fn read_text(text: impl Read, complaint: &str, sink: &mut Sink<'_>) -> Result<usize> {
    let text = BufReader::with_capacity(BUFFER_BYTES, DecodeReaderBytes::new(text));
    let mut count = 0;
    for record in ParReader::new(text) {
        sink(record.with_context(|| complaint.to_string())?)?;
        count += 1;
    }
    Ok(count)
}

/// Reads the members that are named as line lists, or all of them if none is.
fn read_zip(file: impl Read + Seek, path: &Path, sink: &mut Sink<'_>) -> Result<usize> {
    let name = path.display();
    let mut archive = ZipArchive::new(file).with_context(|| {
        format!("the archive {name} is damaged, or is a pipe, from which zip cannot be read")
    })?;
    let mut members = Vec::from_iter(
        archive
            .file_names()
            .filter(|member| is_content(member))
            .map(String::from),
    );
    if members.iter().any(|member| is_named_as_list(member)) {
        members.retain(|member| is_named_as_list(member));
    }
    let mut count = 0;
    for member in members {
        let text = archive
            .by_name(&member)
            .with_context(|| format!("cannot open {member:?} in the archive {name}"))?;
        let complaint =
            format!("{member:?} in the archive {name} is damaged, or is not a HITRAN line list");
        count += read_text(text, &complaint, sink)?;
    }
    Ok(count)
}

/// Folders are no content, and nor are the hidden files that macOS adds to an archive.
fn is_content(member: &str) -> bool {
    let file_name = member.rsplit(['/', '\\']).next().unwrap_or_default();
    !file_name.is_empty() && !file_name.starts_with('.')
}

fn is_named_as_list(member: &str) -> bool {
    let member = member.to_ascii_lowercase();
    LIST_ENDINGS.iter().any(|ending| member.ends_with(ending))
}
