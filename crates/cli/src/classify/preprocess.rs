//! Turns a photograph into a network's input, as timm does for evaluation: resize, crop the middle,
//! normalise.

use crate::pictures;
use image::DynamicImage;
use image::imageops::{self, FilterType};
use wgsure_networks::Family;

/// Of a longer strip only the middle is resized, so that memory stays bounded. The crop lies well
/// within it.
const MAX_ELONGATION: f64 = 4.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CropMode {
    /// The photograph keeps its proportions.
    Centre,
    /// The photograph takes the proportions of the input.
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
    /// The means of red, green and blue, on a scale from 0 to 1.
    pub means: [f32; 3],
    /// The standard deviations, on the same scale.
    pub deviations: [f32; 3],
}

struct Size {
    width: u32,
    height: u32,
}

impl Preprocessing {
    /// Returns the preprocessing for weights with no config: that of `resnet18.a1_in1k` or of
    /// `mobilenetv2_100.ra_in1k`.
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

    /// Returns three planes of `height` by `width`.
    pub fn apply(&self, image: &DynamicImage) -> Vec<f32> {
        let image = &self.without_far_ends(image);
        let Size { width, height } = self.resized_size(image);
        let resized = imageops::resize(&image.to_rgba32f(), width, height, self.filter);
        let margin = |spare: u32| (f64::from(spare) / 2.0).round_ties_even() as u32;
        let left = margin(width - self.width);
        let top = margin(height - self.height);
        let middle = imageops::crop_imm(&resized, left, top, self.width, self.height).to_image();
        let mut values = pictures::planes(&middle, 3);
        let plane_length = (self.width * self.height) as usize;
        for (colour, plane) in values.chunks_mut(plane_length).enumerate() {
            for value in plane {
                *value = (*value - self.means[colour]) / self.deviations[colour];
            }
        }
        values
    }

    /// Crops a photograph that is more elongated than [`MAX_ELONGATION`] allows.
    fn without_far_ends(&self, image: &DynamicImage) -> DynamicImage {
        let proportion = f64::from(self.width) / f64::from(self.height);
        let mut width = image.width();
        let mut height = image.height();
        if self.crop_mode == CropMode::Centre {
            width = width.min((MAX_ELONGATION * f64::from(height) * proportion).ceil() as u32);
            height = height.min((MAX_ELONGATION * f64::from(width) / proportion).ceil() as u32);
        }
        let left = (image.width() - width) / 2;
        let top = (image.height() - height) / 2;
        image.crop_imm(left, top, width, height)
    }

    /// Returns the size to which the photograph is resized, which is never less than the crop's.
    fn resized_size(&self, image: &DynamicImage) -> Size {
        let width = (f64::from(self.width) / self.crop_share) as u32;
        let height = (f64::from(self.height) / self.crop_share) as u32;
        if self.crop_mode == CropMode::Squash {
            return Size { width, height };
        }
        let own_width = u64::from(image.width());
        let own_height = u64::from(image.height());
        let width_in_proportion = u64::from(height) * own_width / own_height;
        let height_in_proportion = u64::from(width) * own_height / own_width;
        Size {
            width: width.max(width_in_proportion as u32),
            height: height.max(height_in_proportion as u32),
        }
    }
}
