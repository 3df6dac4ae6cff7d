//! From a photograph to a network's input, as timm does it for evaluation: resize, crop the middle, normalise.

use crate::network::Family;
use crate::pictures;
use image::DynamicImage;
use image::imageops::{self, FilterType};

/// Of a longer strip only the middle is resized, so that memory stays bounded. The crop lies well within it.
const MAX_ELONGATION: f64 = 4.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CropMode {
    /// The photograph keeps its proportions.
    Centre,
    /// The photograph takes those of the input.
    Squash,
}

#[derive(Clone, Copy)]
pub struct Preprocessing {
    pub width: u32,
    pub height: u32,
    /// The share of the resized photograph's side that the crop keeps; 1 at most.
    pub crop_share: f64,
    pub crop_mode: CropMode,
    pub filter: FilterType,
    /// Of red, green and blue, which run from 0 to 1.
    pub means: [f32; 3],
    pub deviations: [f32; 3],
}

impl Preprocessing {
    /// That of `resnet18.a1_in1k` or of `mobilenetv2_100.ra_in1k`, for weights that come with no config.
    pub fn usual_for(family: Family) -> Self {
        Self {
            width: 224,
            height: 224,
            crop_share: match family {
                Family::ResNet => 0.95,
                Family::MobileNetV2 => 0.875,
            },
            crop_mode: CropMode::Centre,
            filter: FilterType::CatmullRom,
            means: [0.485, 0.456, 0.406],
            deviations: [0.229, 0.224, 0.225],
        }
    }

    /// Three planes of `height` by `width`.
    pub fn apply(&self, image: &DynamicImage) -> Vec<f32> {
        let image = &self.without_far_ends(image);
        let [width, height] = self.resized_size(image);
        let resized = imageops::resize(&image.to_rgba32f(), width, height, self.filter);
        let margin = |spare: u32| (f64::from(spare) / 2.0).round_ties_even() as u32;
        let left = margin(width - self.width);
        let top = margin(height - self.height);
        let middle = imageops::crop_imm(&resized, left, top, self.width, self.height).to_image();
        let mut values = pictures::planes(&middle, 3);
        for (colour, plane) in values
            .chunks_mut((self.width * self.height) as usize)
            .enumerate()
        {
            for value in plane {
                *value = (*value - self.means[colour]) / self.deviations[colour];
            }
        }
        values
    }

    fn without_far_ends(&self, image: &DynamicImage) -> DynamicImage {
        let proportion = f64::from(self.width) / f64::from(self.height);
        let mut width = image.width();
        let mut height = image.height();
        if self.crop_mode == CropMode::Centre {
            width = width.min((MAX_ELONGATION * f64::from(height) * proportion).ceil() as u32);
            height = height.min((MAX_ELONGATION * f64::from(width) / proportion).ceil() as u32);
        }
        image.crop_imm(
            (image.width() - width) / 2,
            (image.height() - height) / 2,
            width,
            height,
        )
    }

    /// The width and height, which are never less than the crop's.
    fn resized_size(&self, image: &DynamicImage) -> [u32; 2] {
        let [width, height] =
            [self.width, self.height].map(|side| (f64::from(side) / self.crop_share) as u32);
        if self.crop_mode == CropMode::Squash {
            return [width, height];
        }
        let in_proportion =
            |side: u32, own: u32, other: u32| u64::from(side) * u64::from(own) / u64::from(other);
        [
            width.max(in_proportion(height, image.width(), image.height()) as u32),
            height.max(in_proportion(width, image.height(), image.width()) as u32),
        ]
    }
}
