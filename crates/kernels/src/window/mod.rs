//! What convolutions, poolings and local averages have in common: a window that slides over
//! `[images, channels, height, width]`. Pairs are `[down, across]`.

mod geometry;

pub use geometry::Geometry;

use crate::{Error, Result};
use wgsure_plan::{Axis, Block, Footprint, Operand, TensorDesc};

/// The limit of a stride, a padding and a dilation.
pub const MAX_STEP: usize = 1 << 16;

/// The images of the batch.
pub const IMAGES: Axis = Axis::parallel("images");
/// The rows of the output. A band of them reads a band of the input with a halo.
pub const ROWS: Axis = Axis::parallel("rows");

/// How a window moves over an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sliding {
    /// The step between the windows of neighbouring outputs.
    pub stride: [usize; 2],
    /// How far the windows hang over each border. For a band of rows it holds at the top alone.
    pub padding: [usize; 2],
    /// The step between the pixels of one window.
    pub dilation: [usize; 2],
}

impl Default for Sliding {
    fn default() -> Self {
        Self {
            stride: [1; 2],
            padding: [0; 2],
            dilation: [1; 2],
        }
    }
}

impl Sliding {
    /// Returns the height and width of the output, or says why a window of `kernel` cannot slide
    /// so.
    pub(crate) fn output_size(&self, size: [usize; 2], kernel: [usize; 2]) -> Result<[usize; 2]> {
        let Self {
            stride,
            padding,
            dilation,
        } = *self;
        if [stride, dilation, kernel].as_flattened().contains(&0) {
            return Err(zero_attribute());
        }
        if [stride, padding, dilation]
            .as_flattened()
            .iter()
            .any(|&step| step > MAX_STEP)
        {
            return Err(Error::TooLarge(format!(
                "a stride, padding or dilation is past the limit of {MAX_STEP}"
            )));
        }
        let mut output_size = [0; 2];
        for axis in 0..2 {
            let padded = size[axis] + 2 * padding[axis];
            let Some(slack) = padded.checked_sub(self.reach(kernel, axis)) else {
                return Err(Error::Shape(format!(
                    "a {kernel:?} kernel with dilation {dilation:?} does not fit a {size:?} image \
                     with padding {padding:?}; pad it more"
                )));
            };
            output_size[axis] = slack / stride[axis] + 1;
        }
        Ok(output_size)
    }

    /// Returns the pixels from the first to the last of a window, along `axis`.
    pub(crate) fn reach(&self, kernel: [usize; 2], axis: usize) -> usize {
        (kernel[axis] - 1)
            .saturating_mul(self.dilation[axis])
            .saturating_add(1)
    }

    /// Returns how `images` shrink with [`IMAGES`] and [`ROWS`], under a window of `kernel`.
    pub(crate) fn input_bands(&self, images: TensorDesc, kernel: [usize; 2]) -> Operand {
        let footprint = Footprint {
            step: self.stride[0],
            length: self.reach(kernel, 0),
            padding: self.padding[0],
        };
        Operand::packed(images)
            .along(0, IMAGES)
            .along_with(2, ROWS, footprint)
    }

    /// Returns how the window moves over the band that `block` reads.
    pub(crate) fn for_block(mut self, block: &Block) -> Self {
        let top = block.range(ROWS).start * self.stride[0];
        self.padding[0] = self.padding[0].saturating_sub(top);
        self
    }
}

/// Returns how a tensor of the output's shape shrinks with [`IMAGES`] and [`ROWS`].
pub fn output_bands(images: TensorDesc) -> Operand {
    Operand::packed(images).along(0, IMAGES).along(2, ROWS)
}

/// Views `[.., height, width]` as a batch of images with one channel each.
pub fn as_planes(tensor: &TensorDesc) -> Result<TensorDesc> {
    let [batch @ .., height, width] = tensor.shape() else {
        return Err(Error::Shape(format!(
            "the images must have the shape [.., height, width], not {:?}",
            tensor.shape()
        )));
    };
    tensor.reshaped(&[batch.iter().product(), 1, *height, *width])
}

/// Returns the last two sizes of `tensor`, which must have them.
pub fn plane_size(tensor: &TensorDesc) -> [usize; 2] {
    *tensor
        .shape()
        .last_chunk()
        .expect("`infer` has seen a height and a width")
}

pub fn zero_attribute() -> Error {
    Error::Argument(
        "the stride, dilation, kernel size and groups of a convolution must be at least 1".into(),
    )
}
