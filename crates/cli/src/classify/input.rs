//! What a network is shown.

use super::preprocess::Preprocessing;
use crate::files::read;
use crate::pictures;
use anyhow::{Context, Result, bail, ensure};
use image::DynamicImage;
use std::path::Path;

const MAX_FILE_BYTES: u64 = 4 << 30;

pub enum Input {
    Photograph(DynamicImage),
    Normalised(Vec<f32>, [usize; 4]),
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        if !path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
        {
            return pictures::open(path).map(Self::Photograph);
        }
        Self::from_npy(&read(path, MAX_FILE_BYTES)?)
            .with_context(|| format!("cannot use {}", path.display()))
    }

    fn from_npy(bytes: &[u8]) -> Result<Self> {
        let file = npyz::NpyFile::new(bytes)?;
        let shape = match *file.shape() {
            [3, height, width] => [1, 3, height, width],
            [images, 3, height, width] => [images, 3, height, width],
            _ => bail!(
                "its shape is {:?}, not [images, 3, height, width]",
                file.shape()
            ),
        };
        let count = shape
            .iter()
            .try_fold(1u64, |count, &size| count.checked_mul(size));
        ensure!(
            count.is_some_and(|count| (1..=bytes.len() as u64 / 4).contains(&count)),
            "it is empty, cut short, or not of f32 or f64"
        );
        ensure!(
            file.order() == npyz::Order::C,
            "it is in Fortran order; save numpy.ascontiguousarray of it"
        );
        let values: Vec<f32> = match file.try_data::<f32>() {
            Ok(values) => values.collect::<Result<_, _>>()?,
            Err(file) => file
                .into_vec::<f64>()
                .context("it is not of f32 or f64")?
                .into_iter()
                .map(|value| value as f32)
                .collect(),
        };
        ensure!(
            values.iter().all(|value| value.is_finite()),
            "it holds a NaN or an infinity"
        );
        Ok(Self::Normalised(values, shape.map(|size| size as usize)))
    }

    /// The values, and their shape of `[images, 3, height, width]`.
    pub fn into_batch(self, preprocessing: &Preprocessing) -> (Vec<f32>, [usize; 4]) {
        match self {
            Self::Normalised(values, shape) => (values, shape),
            Self::Photograph(image) => (
                preprocessing.apply(&image),
                [
                    1,
                    3,
                    preprocessing.height as usize,
                    preprocessing.width as usize,
                ],
            ),
        }
    }
}
