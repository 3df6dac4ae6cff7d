//! Reads the input of a network: a photograph, or an array of normalised images.

use super::preprocess::Preprocessing;
use crate::files::read;
use crate::npy::{self, MAX_FILE_BYTES};
use crate::pictures;
use anyhow::{Context, Result, bail, ensure};
use half::f16;
use image::DynamicImage;
use npyz::{DType, NpyFile, TypeChar};
use std::path::Path;

pub const COLOURS: usize = 3;
const NOT_FLOATS: &str = "it is not of f16, f32 or f64; save normalised images as float32";

pub enum Input {
    Photograph(DynamicImage),
    Normalised(Images),
}

/// Normalised images, as an array of the shape `[count, 3, height, width]`.
#[derive(Default)]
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
        let value_bytes = match file.dtype() {
            DType::Plain(kind) if kind.type_char() == TypeChar::Float => kind.size_field(),
            _ => bail!(NOT_FLOATS),
        };
        let values: Vec<f32> = match value_bytes {
            2 => npy::elements(file, bytes.len())?
                .into_iter()
                .map(f16::to_f32)
                .collect(),
            4 => npy::elements(file, bytes.len())?,
            8 => npy::elements(file, bytes.len())?
                .into_iter()
                .map(|value: f64| value as f32)
                .collect(),
            _ => bail!(NOT_FLOATS),
        };
        ensure!(!values.is_empty(), "it is empty");
        let shape = shape.map(|size| size as usize);
        ensure!(
            values.iter().all(|value| value.is_finite()),
            "it holds a NaN or an infinity"
        );
        let [count, _, height, width] = shape;
        Ok(Self {
            values,
            count,
            height,
            width,
        })
    }
}
