//! Image files as planes of floats.

mod jpeg;

use crate::files::read;
use crate::output::write_whole;
use anyhow::{Context, Result, ensure};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Rgba32FImage};
use std::io::Cursor;
use std::path::Path;

const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_PIXELS: u64 = 100_000_000;

/// A PNG or JPEG, turned upright as its EXIF data says.
pub fn open(path: &Path) -> Result<DynamicImage> {
    let mut bytes = read(path, MAX_FILE_BYTES)?;
    let is_jpeg = image::guess_format(&bytes).is_ok_and(|format| format == ImageFormat::Jpeg);
    if is_jpeg {
        jpeg::close(&mut bytes);
    }
    let decode = || {
        let mut reader = ImageReader::new(Cursor::new(&bytes)).with_guessed_format()?;
        reader.no_limits();
        let mut decoder = reader.into_decoder()?;
        let (width, height) = decoder.dimensions();
        ensure!(
            (1..=MAX_PIXELS).contains(&(u64::from(width) * u64::from(height))),
            "{width} x {height} pixels are outside the limits of 1 to {MAX_PIXELS}"
        );
        if is_jpeg {
            jpeg::ensure_whole(&bytes)?;
        }
        let orientation = decoder.orientation()?;
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);
        Ok(image)
    };
    decode().with_context(|| format!("cannot read {} as a PNG or JPEG image", path.display()))
}

/// The first `colours` channels one after another, from 0 to 1, as they would show on white.
pub fn planes(pixels: &Rgba32FImage, colours: usize) -> Vec<f32> {
    (0..colours)
        .flat_map(|colour| {
            pixels
                .pixels()
                .map(move |pixel| pixel[colour] * pixel[3] + (1.0 - pixel[3]))
        })
        .collect()
}

pub fn format_of(path: &Path) -> Result<ImageFormat> {
    let format = ImageFormat::from_path(path)
        .ok()
        .filter(|format| matches!(format, ImageFormat::Png | ImageFormat::Jpeg));
    format.with_context(|| {
        format!(
            "cannot tell the format of {}; give it the ending .png or .jpg",
            path.display()
        )
    })
}

pub fn save(image: &DynamicImage, path: &Path) -> Result<()> {
    let mut bytes = Cursor::new(Vec::new());
    image
        .write_to(&mut bytes, format_of(path)?)
        .with_context(|| format!("cannot encode {}", path.display()))?;
    write_whole(path, |out| out.write_all(bytes.get_ref()))
}
