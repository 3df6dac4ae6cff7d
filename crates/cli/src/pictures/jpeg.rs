//! Finds out whether a JPEG has all of its pixels. `image` paints grey or blurs whatever is
//! missing, and has no switch for that.
//!
//! A JPEG is a series of segments, each behind a marker: the byte `FF` and a code. The frame's
//! header lists the components, and each scan's header says which of their 64 coefficients the data
//! behind it holds, and to which bit.

use super::CUT_SHORT;
use anyhow::{Result, anyhow, ensure};
use std::collections::BTreeMap;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::options::DecoderOptions;

const BASELINE_FRAME: u8 = 0xc0;
const EXTENDED_FRAME: u8 = 0xc1;
const PROGRESSIVE_FRAME: u8 = 0xc2;
const START_OF_SCAN: u8 = 0xda;
const END_OF_IMAGE: u8 = 0xd9;
const END_MARKER: [u8; 2] = [0xff, END_OF_IMAGE];
/// A set of coefficients has a bit for each.
const ALL_COEFFICIENTS: u64 = u64::MAX;
const PROBE_BYTES: usize = 1_024;

/// Adds the end marker to a file that lacks it. [`ensure_whole`] then tells whether it lacks more.
pub fn add_missing_end_marker(bytes: &mut Vec<u8>) {
    if Headers::of(bytes).has_end_marker {
        return;
    }
    // Zeros that pad a cut file would decode as pixels. The first of them may be the last byte of
    // real data.
    while bytes.ends_with(&[0, 0]) {
        bytes.pop();
    }
    bytes.extend(END_MARKER);
}

pub fn ensure_whole(bytes: &[u8]) -> Result<()> {
    let headers = Headers::of(bytes);
    for &coefficients in headers.complete_coefficients.values() {
        ensure!(coefficients == ALL_COEFFICIENTS, CUT_SHORT);
    }
    let pixels = decode_strictly(bytes)?;
    if headers.is_progressive {
        // The decoder lets a progressive scan end early at a marker. Bytes put behind the last scan
        // are never read if it is whole, and change the pixels if it is not.
        let probed = with_random_bytes_at(bytes, headers.end_of_last_scan);
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(&probed), lenient());
        if let Ok(probed_pixels) = decoder.decode() {
            ensure!(probed_pixels == pixels, CUT_SHORT);
        }
    }
    Ok(())
}

/// Returns a copy of the file, with random bytes that start no marker inserted at `offset`.
fn with_random_bytes_at(bytes: &[u8], offset: usize) -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut copy = bytes[..offset].to_vec();
    copy.extend((0..PROBE_BYTES).map(|_| rng.u8(..0xff)));
    copy.extend(&bytes[offset..]);
    copy
}

fn lenient() -> DecoderOptions {
    DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX)
}

fn decode_strictly(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), lenient());
    // Cameras leave stray bytes between headers, which cost no pixel.
    decoder.decode_headers()?;
    decoder.set_options(lenient().set_strict_mode(true));
    match decoder.decode() {
        Ok(pixels) => Ok(pixels),
        Err(error) if error.is_recoverable_eof() => Err(anyhow!(CUT_SHORT)),
        Err(error) => Err(anyhow!(
            "it is damaged or cut short ({}); copy it again",
            error.to_string().trim()
        )),
    }
}

/// The contents of the headers of a file's first image.
#[derive(Default)]
struct Headers {
    is_progressive: bool,
    /// For each component's identifier, the set of coefficients that some scan gives down to their
    /// last bit.
    complete_coefficients: BTreeMap<u8, u64>,
    end_of_last_scan: usize,
    has_end_marker: bool,
}

impl Headers {
    fn of(bytes: &[u8]) -> Self {
        let mut headers = Self::default();
        let mut marker = next_marker(bytes, 0);
        while let Some(&code) = bytes.get(marker + 1) {
            if code == END_OF_IMAGE {
                headers.has_end_marker = true;
                break;
            }
            // Skipping a segment by its length also skips any thumbnail in it, which has markers of
            // its own.
            let Some(&[high, low]) = bytes.get(marker + 2..marker + 4) else {
                break;
            };
            let end = marker + 2 + usize::from(u16::from_be_bytes([high, low]));
            let segment = bytes.get(marker + 4..end).unwrap_or_default();
            marker = next_marker(bytes, end);
            match code {
                BASELINE_FRAME | EXTENDED_FRAME | PROGRESSIVE_FRAME => {
                    headers.add_frame(code, segment)
                }
                START_OF_SCAN => {
                    headers.add_scan(segment);
                    headers.end_of_last_scan = marker;
                }
                _ => {}
            }
        }
        headers
    }

    fn add_frame(&mut self, code: u8, header: &[u8]) {
        self.is_progressive = code == PROGRESSIVE_FRAME;
        // Six bytes of precision and sizes come first, and then three for each component.
        for component in header.get(6..).unwrap_or_default().chunks(3) {
            self.complete_coefficients.insert(component[0], 0);
        }
    }

    fn add_scan(&mut self, header: &[u8]) {
        let &[_count, ref components @ .., first, last, bits] = header else {
            return;
        };
        let lowest_bit = bits & 0x0f;
        let mut given = 0;
        if !self.is_progressive {
            given = ALL_COEFFICIENTS;
        } else if lowest_bit == 0 {
            for coefficient in first..=last.min(63) {
                given |= 1 << coefficient;
            }
        }
        for component in components.chunks(2) {
            *self.complete_coefficients.entry(component[0]).or_default() |= given;
        }
    }
}

/// Returns the offset of the next marker that opens a segment or ends the image, or else the length
/// of the file.
fn next_marker(bytes: &[u8], from: usize) -> usize {
    // These codes stand for a data byte, a private use, the restarts, the start of the image, and
    // padding.
    let is_marker =
        |pair: &[u8]| pair[0] == 0xff && !matches!(pair[1], 0x00 | 0x01 | 0xd0..=0xd8 | 0xff);
    let rest = bytes.get(from..).unwrap_or_default();
    match rest.windows(2).position(is_marker) {
        Some(offset) => from + offset,
        None => bytes.len(),
    }
}
