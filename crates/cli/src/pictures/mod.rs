//! Reads and writes image files, and turns pixels into planes of floats.

mod jpeg;
mod tiff;
mod webp;

use crate::files::read;
use crate::output::write_whole;
use anyhow::{Context, Result, anyhow, bail, ensure};
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Rgba32FImage};
use std::io::Cursor;
use std::path::Path;

const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_PIXELS: u64 = 100_000_000;
const CUT_SHORT: &str = "it is cut short; copy or download it again";

/// Reads a PNG, JPEG, TIFF or WebP, and turns it upright as its EXIF data says.
pub fn open(path: &Path) -> Result<DynamicImage> {
    let mut bytes = read(path, MAX_FILE_BYTES)?;
    let name = path.display();
    let image = match image::guess_format(&bytes) {
        Ok(ImageFormat::Png) => decode_upright(&bytes, ImageFormat::Png),
        Ok(ImageFormat::Jpeg) => {
            jpeg::add_missing_end_marker(&mut bytes);
            decode_upright(&bytes, ImageFormat::Jpeg)
        }
        Ok(ImageFormat::WebP) => webp::decode(&bytes, path),
        _ if tiff::has_signature(&bytes) => tiff::decode(&bytes, path),
        _ => bail!(
            "cannot read {name} as a PNG or JPEG image, nor as a TIFF or WebP; \
             save it as one of those"
        ),
    };
    image
        .map_err(explain_early_end)
        .with_context(|| format!("cannot read {name} as an image"))
}

/// Rewords a decoder's failure to read. The file is in memory, so its contents are at fault.
fn explain_early_end(error: anyhow::Error) -> anyhow::Error {
    if matches!(error.downcast_ref(), Some(ImageError::IoError(_)))
        || matches!(error.downcast_ref(), Some(::tiff::TiffError::IoError(_)))
    {
        return anyhow!("it is damaged or cut short ({error}); copy it again");
    }
    error
}

fn decode_upright(bytes: &[u8], format: ImageFormat) -> Result<DynamicImage> {
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.no_limits();
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    ensure_size(width, height)?;
    if format == ImageFormat::Jpeg {
        jpeg::ensure_whole(bytes)?;
    }
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(image)
}

fn ensure_size(width: u32, height: u32) -> Result<()> {
    let pixels = u64::from(width) * u64::from(height);
    ensure!(
        (1..=MAX_PIXELS).contains(&pixels),
        "{width} x {height} pixels are outside the limits of 1 to {MAX_PIXELS}"
    );
    Ok(())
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
