//! Reads and writes image files, and turns pixels into planes of floats.

mod jpeg;

use crate::files::read;
use crate::output::write_whole;
use anyhow::{Context, Result, bail, ensure};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Rgba32FImage};
use std::io::Cursor;
use std::path::Path;

const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_PIXELS: u64 = 100_000_000;

/// Reads a PNG or JPEG, and turns it upright as its EXIF data says.
pub fn open(path: &Path) -> Result<DynamicImage> {
    let bytes = read(path, MAX_FILE_BYTES)?;
    decode(bytes).with_context(|| format!("cannot read {} as a PNG or JPEG image", path.display()))
}

fn decode(mut bytes: Vec<u8>) -> Result<DynamicImage> {
    let is_jpeg = matches!(image::guess_format(&bytes), Ok(ImageFormat::Jpeg));
    if is_jpeg {
        jpeg::add_missing_end_marker(&mut bytes);
    }
    let mut reader = ImageReader::new(Cursor::new(&bytes)).with_guessed_format()?;
    reader.no_limits();
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    let pixels = u64::from(width) * u64::from(height);
    ensure!(
        (1..=MAX_PIXELS).contains(&pixels),
        "{width} x {height} pixels are outside the limits of 1 to {MAX_PIXELS}"
    );
    if is_jpeg {
        jpeg::ensure_whole(&bytes)?;
    }
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(image)
}

/// Returns the first `colours` channels one after another, from 0 to 1, as they would show on
/// white.
pub fn planes(image: &Rgba32FImage, colours: usize) -> Vec<f32> {
    const ALPHA: usize = 3;
    let mut values = Vec::with_capacity(colours * image.pixels().len());
    for colour in 0..colours {
        for pixel in image.pixels() {
            values.push(pixel[colour] * pixel[ALPHA] + (1.0 - pixel[ALPHA]));
        }
    }
    values
}

pub fn format_of(path: &Path) -> Result<ImageFormat> {
    match ImageFormat::from_path(path) {
        Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) => Ok(format),
        _ => bail!(
            "cannot tell the format of {}; give it the ending .png or .jpg",
            path.display()
        ),
    }
}

pub fn save(image: &DynamicImage, path: &Path) -> Result<()> {
    let mut bytes = Cursor::new(Vec::new());
    image
        .write_to(&mut bytes, format_of(path)?)
        .with_context(|| format!("cannot encode {}", path.display()))?;
    write_whole(path, |out| out.write_all(bytes.get_ref()))
}
