//! Reads the input of a network: a photograph, or an array of normalised images.

use super::preprocess::Preprocessing;
use crate::files::read;
use crate::pictures;
use anyhow::{Context, Result, bail, ensure};
use half::f16;
use image::DynamicImage;
use npyz::{DType, NpyFile, Order, TypeChar};
use std::path::Path;

const MAX_FILE_BYTES: u64 = 4 << 30;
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
        let stated_values = shape.into_iter().fold(1, u64::saturating_mul);
        let value_bytes = match file.dtype() {
            DType::Plain(kind) if kind.type_char() == TypeChar::Float => kind.size_field(),
            _ => bail!(NOT_FLOATS),
        };
        ensure!(
            (1..=bytes.len() as u64).contains(&stated_values.saturating_mul(value_bytes)),
            "it is empty or cut short"
        );
        let order = file.order();
        let mut values = match value_bytes {
            2 => Vec::from_iter(file.into_vec()?.into_iter().map(f16::to_f32)),
            4 => file.into_vec()?,
            8 => Vec::from_iter(file.into_vec()?.into_iter().map(|value: f64| value as f32)),
            _ => bail!(NOT_FLOATS),
        };
        let shape = shape.map(|size| size as usize);
        if order == Order::Fortran {
            values = in_c_order(&values, shape);
        }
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

/// Reorders an array whose first axis varies fastest, so that its last one does.
fn in_c_order(values: &[f32], [count, colours, height, width]: [usize; 4]) -> Vec<f32> {
    let column_stride = count * colours * height;
    let mut reordered = Vec::with_capacity(count * colours * height * width);
    for image in 0..count {
        for colour in 0..colours {
            for row in 0..height {
                let first = image + count * (colour + colours * row);
                reordered.extend(values[first..].iter().step_by(column_stride));
            }
        }
    }
    reordered
}
