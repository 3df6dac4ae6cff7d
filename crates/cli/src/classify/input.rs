//! What a network is shown.

use crate::files::read;
use crate::pictures;
use anyhow::{Context, Result, bail, ensure};
use image::DynamicImage;
use image::imageops::FilterType;
use std::path::Path;

const SIDE: u32 = 224;
const MAX_FILE_BYTES: u64 = 4 << 30;
/// Of ImageNet's red, green and blue.
const MEANS: [f32; 3] = [0.485, 0.456, 0.406];
const DEVIATIONS: [f32; 3] = [0.229, 0.224, 0.225];

pub enum Input {
    Photograph(DynamicImage),
    Normalised(Vec<f32>, [usize; 4]),
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy")) {
            return pictures::open(path).map(Self::Photograph);
        }
        Self::from_npy(&read(path, MAX_FILE_BYTES)?).with_context(|| format!("cannot use {}", path.display()))
    }

    fn from_npy(bytes: &[u8]) -> Result<Self> {
        let file = npyz::NpyFile::new(bytes)?;
        let shape = match *file.shape() {
            [3, height, width] => [1, 3, height, width],
            [images, 3, height, width] => [images, 3, height, width],
            _ => bail!("its shape is {:?}, not [images, 3, height, width]", file.shape()),
        };
        let count = shape.iter().try_fold(1u64, |count, &size| count.checked_mul(size));
        ensure!(
            count.is_some_and(|count| (1..=bytes.len() as u64 / 4).contains(&count)),
            "it is empty, cut short, or not of f32 or f64"
        );
        ensure!(file.order() == npyz::Order::C, "it is in Fortran order; save numpy.ascontiguousarray of it");
        let values: Vec<f32> = match file.try_data::<f32>() {
            Ok(values) => values.collect::<Result<_, _>>()?,
            Err(file) => file
                .into_vec::<f64>()
                .context("it is not of f32 or f64")?
                .into_iter()
                .map(|value| value as f32)
                .collect(),
        };
        ensure!(values.iter().all(|value| value.is_finite()), "it holds a NaN or an infinity");
        Ok(Self::Normalised(values, shape.map(|size| size as usize)))
    }

    /// Of a photograph, the network sees the middle square, `crop_share` of its shorter side across.
    pub fn into_batch(self, crop_share: f32) -> (Vec<f32>, [usize; 4]) {
        let image = match self {
            Self::Normalised(values, shape) => return (values, shape),
            Self::Photograph(image) => image,
        };
        let side = (image.width().min(image.height()) as f32 * crop_share).round() as u32;
        let middle = image.crop_imm((image.width() - side) / 2, (image.height() - side) / 2, side, side);
        let pixels = image::imageops::resize(&middle.to_rgba32f(), SIDE, SIDE, FilterType::CatmullRom);
        let mut values = pictures::planes(&pixels, 3);
        for (colour, plane) in values.chunks_mut((SIDE * SIDE) as usize).enumerate() {
            plane.iter_mut().for_each(|value| *value = (*value - MEANS[colour]) / DEVIATIONS[colour]);
        }
        (values, [1, 3, SIDE as usize, SIDE as usize])
    }
}
