//! Reads the input of a network: a photograph, or an array of normalised images.

use super::preprocess::Preprocessing;
use crate::files::read;
use crate::pictures;
use anyhow::{Context, Result, bail, ensure};
use image::DynamicImage;
use npyz::NpyFile;
use std::path::Path;

const MAX_FILE_BYTES: u64 = 4 << 30;
pub const COLOURS: usize = 3;

pub enum Input {
    Photograph(DynamicImage),
    Normalised(Images),
}

/// Normalised images, as an array of the shape `[count, 3, height, width]`.
pub struct Images {
    pub values: Vec<f32>,
    pub count: usize,
    pub height: usize,
    pub width: usize,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default();
        if !extension.eq_ignore_ascii_case("npy") {
            return Ok(Self::Photograph(pictures::open(path)?));
        }
        let images = Images::from_npy(&read(path, MAX_FILE_BYTES)?)
            .with_context(|| format!("cannot use {}", path.display()))?;
        Ok(Self::Normalised(images))
    }

    pub fn into_images(self, preprocessing: &Preprocessing) -> Images {
        match self {
            Self::Normalised(images) => images,
            Self::Photograph(photograph) => Images {
                values: preprocessing.apply(&photograph),
                count: 1,
                height: preprocessing.height as usize,
                width: preprocessing.width as usize,
            },
        }
    }
}

impl Images {
    fn from_npy(bytes: &[u8]) -> Result<Self> {
        let file = NpyFile::new(bytes)?;
        let shape = match *file.shape() {
            [3, height, width] => [1, 3, height, width],
            [count, 3, height, width] => [count, 3, height, width],
            _ => bail!(
                "its shape is {:?}, not [images, 3, height, width]",
                file.shape()
            ),
        };
        let stated_values = shape.into_iter().fold(1, u64::saturating_mul);
        let most_values = (bytes.len() / size_of::<f32>()) as u64;
        ensure!(
            (1..=most_values).contains(&stated_values),
            "it is empty, cut short, or not of f32 or f64"
        );
        ensure!(
            file.order() == npyz::Order::C,
            "it is in Fortran order; save numpy.ascontiguousarray of it"
        );
        let values = values_as_f32(file)?;
        ensure!(
            values.iter().all(|value| value.is_finite()),
            "it holds a NaN or an infinity"
        );
        let [count, _, height, width] = shape;
        Ok(Self {
            values,
            count: count as usize,
            height: height as usize,
            width: width as usize,
        })
    }
}

fn values_as_f32(file: NpyFile<&[u8]>) -> Result<Vec<f32>> {
    match file.try_data::<f32>() {
        Ok(singles) => Ok(singles.collect::<Result<_, _>>()?),
        Err(file) => {
            let doubles = file.into_vec::<f64>().context("it is not of f32 or f64")?;
            Ok(doubles.into_iter().map(|value| value as f32).collect())
        }
    }
}
