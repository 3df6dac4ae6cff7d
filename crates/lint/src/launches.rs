//! Reads the launches that `// wgsure: FLAGS` comments give a file's entry points.

use crate::failure::Failure;
use crate::flags::Flags;
use crate::preprocess::tokens::Tokens;
use std::path::Path;
use wgsure_check::internal::{File, blank_comments};

const MARKER: &str = "wgsure:";

/// A compute entry point, as the author's file has it before any preprocessing.
pub struct WrittenEntry {
    pub name: String,
    /// The byte offset of the name.
    pub offset: usize,
    pub launches: Vec<WrittenLaunch>,
}

pub struct WrittenLaunch {
    /// The byte offset of the comment.
    pub offset: usize,
    pub text: String,
    pub flags: Flags,
}

/// Returns the compute entry points of `file`, with no launches.
pub fn entry_points(file: &File) -> Vec<WrittenEntry> {
    let tokens = Tokens::new(&file.text);
    let mut entries = Vec::new();
    let mut is_compute = false;
    for at in 0..tokens.len() {
        is_compute |= tokens.text(at) == "@" && tokens.text(at + 1) == "compute";
        if tokens.text(at) == "fn" && std::mem::take(&mut is_compute) {
            entries.push(WrittenEntry {
                name: tokens.text(at + 1).into(),
                offset: tokens.start(at + 1),
                launches: Vec::new(),
            });
        }
    }
    entries
}

/// Returns the compute entry points of `file`, each with the comments between it and the one before.
pub fn read(file: &File, folder: &Path) -> Result<Vec<WrittenEntry>, Failure> {
    let mut entries = entry_points(file);
    for (offset, text) in comments(&file.text) {
        let fail = |message: String| Failure::at(file, offset, message);
        let flags = Flags::parse(&text, folder)
            .map_err(|error| fail(format!("cannot read this launch: {error}")))?;
        let Some(entry) = entries.iter_mut().find(|entry| entry.offset > offset) else {
            return Err(fail(
                "this launch is for no entry point; put it above one that has `@compute`".into(),
            ));
        };
        if let Some(other) = flags.entry.as_ref().filter(|&named| *named != entry.name) {
            return Err(fail(format!(
                "this launch names `{other}`, but is above `{}`; move it",
                entry.name
            )));
        }
        entry.launches.push(WrittenLaunch {
            offset,
            text,
            flags,
        });
    }
    Ok(entries)
}

/// Returns the offset and the flags of each marked comment that has a line to itself. One that ends
/// in a backslash goes on in the next line's comment.
fn comments(text: &str) -> Vec<(usize, String)> {
    let mut comments: Vec<(usize, String)> = Vec::new();
    if !text.contains(MARKER) {
        return comments;
    }
    let code = blank_comments(text);
    let mut goes_on = false;
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        end += line.len();
        // Within a block comment, the end of a line is blanked too.
        let is_in_block = line.ends_with('\n') && code.as_bytes()[end - 1] != b'\n';
        let was_going_on = std::mem::take(&mut goes_on);
        let Some(comment) = line.trim().strip_prefix("//").filter(|_| !is_in_block) else {
            continue;
        };
        let comment = comment.trim_start_matches('/').trim();
        let flags = comment.strip_prefix(MARKER);
        if !was_going_on {
            if flags.is_none() {
                continue;
            }
            comments.push((end - line.trim_start().len(), String::new()));
        }
        let flags = flags.unwrap_or(comment);
        goes_on = flags.ends_with('\\');
        if let Some((_, text)) = comments.last_mut() {
            *text = format!("{text} {}", flags.trim_end_matches('\\').trim())
                .trim()
                .into();
        }
    }
    comments
}
