//! Reads a WebP, or the first frame of an animated one.

use super::{CUT_SHORT, decode_upright};
use crate::files::note;
use anyhow::{Result, ensure};
use image::{DynamicImage, ImageFormat};
use std::path::Path;

/// A photograph's compressed data never end like this.
const SUSPICIOUS_END: [u8; 64] = [0; 64];

pub fn decode(bytes: &[u8], path: &Path) -> Result<DynamicImage> {
    ensure!(has_stated_length(bytes), CUT_SHORT);
    let image = decode_upright(bytes, ImageFormat::WebP)?;
    // The format has no checksum, and zeros decode as pixels. A flat drawing can end in them too,
    // so they are no error.
    if bytes.ends_with(&SUSPICIOUS_END) {
        note(format_args!(
            "{} ends in zeros, as an unfinished download does; look at its lower part",
            path.display()
        ));
    }
    Ok(image)
}

/// Returns whether the file is as long as the word after `RIFF` says.
fn has_stated_length(bytes: &[u8]) -> bool {
    let after_signature = bytes.strip_prefix(b"RIFF").unwrap_or_default();
    match after_signature.split_first_chunk() {
        Some((&length, rest)) => rest.len() >= u32::from_le_bytes(length) as usize,
        None => false,
    }
}
