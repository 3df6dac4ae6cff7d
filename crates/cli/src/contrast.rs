//! `wgsure contrast`: brings out the local contrast of an image.

use crate::devices::Choice;
use crate::{output, pictures};
use anyhow::Result;
use image::{DynamicImage, ImageFormat, RgbaImage};
use std::ops::Range;
use std::path::PathBuf;
use wgsure::Gpu;
use wgsure::contrast::{Window, divide_by_deviation, subtract_mean};

/// This many local standard deviations reach from grey to black or white.
const DEVIATIONS: f32 = 3.0;
/// Large images go through in bands of about this many values, which fit on any device.
const BAND_VALUES: usize = 1 << 24;

#[derive(clap::Args)]
pub struct Options {
    /// A PNG, JPEG, TIFF or WebP image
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
    let sigma = options.window as f32 / 4.0;
    let window = Window::gaussian(options.window, sigma)?;
    let image = pictures::open(&options.input)?;
    let has_colour = image.color().has_color();
    let has_alpha = image.color().has_alpha() && format == ImageFormat::Png;

    let filter = Filter {
        gpu: device.open()?,
        window,
        // Each of the two passes reads half a window beyond the band.
        halo_rows: options.window - 1,
        floor: options.floor,
        colours: if has_colour { 3 } else { 1 },
    };
    let result = DynamicImage::from(filter.apply(&image)?);
    let result = match (has_colour, has_alpha) {
        (true, true) => result,
        (true, false) => result.into_rgb8().into(),
        (false, true) => result.into_luma_alpha8().into(),
        (false, false) => result.into_luma8().into(),
    };
    pictures::save(&result, &options.output)
}

struct Filter {
    gpu: Gpu,
    window: Window,
    /// The number of rows above and below a band on which its result depends.
    halo_rows: usize,
    floor: f32,
    colours: usize,
}

impl Filter {
    /// Returns the local contrast of the image, with the image's own alpha.
    fn apply(&self, image: &DynamicImage) -> Result<RgbaImage> {
        let width = image.width() as usize;
        let height = image.height() as usize;
        let band_rows = (BAND_VALUES / (self.colours * width)).max(1);
        let mut result = image.to_rgba8();
        for first_row in (0..height).step_by(band_rows) {
            let top = first_row.saturating_sub(self.halo_rows);
            let bottom = height.min(first_row + band_rows + self.halo_rows);
            let contrast = self.contrast_of_rows(image, top..bottom)?;

            let plane_length = (bottom - top) * width;
            let halo_length = (first_row - top) * width;
            let band = result.pixels_mut().skip(first_row * width);
            for (index, pixel) in band.take(band_rows * width).enumerate() {
                for channel in 0..3 {
                    // The one plane of a grey image fills all three channels.
                    let plane = channel % self.colours;
                    pixel[channel] = to_byte(contrast[plane * plane_length + halo_length + index]);
                }
            }
        }
        Ok(result)
    }

    /// Returns a plane for each colour, in local standard deviations from the local mean.
    fn contrast_of_rows(&self, image: &DynamicImage, rows: Range<usize>) -> Result<Vec<f32>> {
        let width = image.width() as usize;
        let height = rows.len();
        let band = image.crop_imm(0, rows.start as u32, image.width(), height as u32);
        let planes = pictures::planes(&band.to_rgba32f(), self.colours);
        // Each colour loses its own mean, so that flat regions turn grey.
        let separate = self.gpu.tensor(&planes, [self.colours, 1, height, width])?;
        let centred = subtract_mean(&separate, &self.window)?;
        // All colours share one scale, so that hues stay.
        let together = centred.reshape([1, self.colours, height, width])?;
        Ok(divide_by_deviation(&together, &self.window, self.floor)?.to_vec()?)
    }
}

fn to_byte(deviations: f32) -> u8 {
    // Mid-grey lies a little above 127.5, so that rounding noise in a flat region gives one value.
    const MID_GREY: f32 = 127.75;
    const HALF_RANGE: f32 = 127.5;
    (MID_GREY + HALF_RANGE * deviations / DEVIATIONS).round() as u8
}
