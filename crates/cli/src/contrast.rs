//! `wgsure contrast`

use crate::devices::Choice;
use crate::{output, pictures};
use anyhow::Result;
use image::{DynamicImage, ImageFormat};
use std::path::PathBuf;
use wgsure::contrast::{Window, divide_by_deviation, subtract_mean};

/// This many local standard deviations reach from grey to black or white.
const DEVIATIONS: f32 = 3.0;
/// Large images go through in bands of about this many values, which fit on any device.
const BAND_VALUES: usize = 1 << 24;

#[derive(clap::Args)]
pub struct Options {
    /// A PNG or JPEG image
    #[arg(value_name = "IN.png")]
    input: PathBuf,
    /// Where the result goes; mid-grey stands for the local mean
    #[arg(short, long, value_name = "OUT.png")]
    output: PathBuf,
    /// The side of the Gaussian window, in pixels; odd
    #[arg(long, default_value_t = 13)]
    window: usize,
    /// The least local deviation that is stretched, as a share of white
    #[arg(long, default_value_t = 0.03)]
    floor: f32,
}

pub fn run(options: &Options, device: &Choice) -> Result<()> {
    output::ensure_distinct(&[&options.input], &[Some(&options.output)])?;
    let format = pictures::format_of(&options.output)?;
    let window = Window::gaussian(options.window, options.window as f32 / 4.0)?;
    let image = pictures::open(&options.input)?;
    let gpu = device.open()?;
    let (has_colour, has_alpha) = (
        image.color().has_color(),
        image.color().has_alpha() && format == ImageFormat::Png,
    );
    let (mut result, colours) = (image.to_rgba8(), if has_colour { 3 } else { 1 });
    let (width, height) = (image.width() as usize, image.height() as usize);
    // Each of the two passes reads half a window beyond the band.
    let (band_rows, halo) = ((BAND_VALUES / (colours * width)).max(1), options.window - 1);
    for first in (0..height).step_by(band_rows) {
        let (top, bottom) = (
            first.saturating_sub(halo),
            height.min(first + band_rows + halo),
        );
        let band = image
            .crop_imm(0, top as u32, width as u32, (bottom - top) as u32)
            .to_rgba32f();
        let maps = gpu.tensor(
            &pictures::planes(&band, colours),
            [colours, 1, bottom - top, width],
        )?;
        // Each colour loses its own mean, so that flat regions turn grey; all share one scale, so that hues stay.
        let centred = subtract_mean(&maps, &window)?.reshape([1, colours, bottom - top, width])?;
        let contrast = divide_by_deviation(&centred, &window, options.floor)?.to_vec()?;
        for (at, pixel) in (first * width..).zip(
            result
                .pixels_mut()
                .skip(first * width)
                .take(band_rows * width),
        ) {
            for colour in 0..3 {
                let value =
                    contrast[(colour % colours * (bottom - top)) * width + at - top * width];
                pixel[colour] = (127.75 + 127.5 * value / DEVIATIONS).round() as u8;
            }
        }
    }
    let result = DynamicImage::from(result);
    let result = match (has_colour, has_alpha) {
        (true, true) => result,
        (true, false) => result.into_rgb8().into(),
        (false, true) => result.into_luma_alpha8().into(),
        (false, false) => result.into_luma8().into(),
    };
    pictures::save(&result, &options.output)
}
