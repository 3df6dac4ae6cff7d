//! The rows that are a convolution with its bias and a clip from 0 to 6.

use crate::measure::{Measurement, Random, measure};
use burn::tensor::Device;
use burn::tensor::module::conv2d;
use burn::tensor::ops::ConvOptions;

/// The height and the width of an image, in the input and in the output.
const SIZE: usize = 56;

/// The shape of a layer, which is padded so that it keeps the size of its images.
#[derive(Clone, Copy)]
pub struct Conv {
    pub images: usize,
    pub channels: usize,
    pub filters: usize,
    pub groups: usize,
    /// The height and the width of a filter.
    pub side: usize,
}

struct Operands {
    input: Random<4>,
    weights: Random<4>,
    bias: Random<1>,
}

impl Conv {
    pub fn measure(self, device: &Device) -> Measurement {
        let weights_shape = [self.filters, self.group_channels(), self.side, self.side];
        let operands = Operands {
            input: Random::new(device, [self.images, self.channels, SIZE, SIZE]),
            weights: Random::new(device, weights_shape),
            bias: Random::new(device, [self.filters]),
        };
        let stride = [1, 1];
        let dilation = [1, 1];
        let options = ConvOptions::new(stride, [self.padding(); 2], dilation, self.groups);
        let layer = || {
            let input = operands.input.tensor.clone();
            let weights = operands.weights.tensor.clone();
            let bias = operands.bias.tensor.clone();
            conv2d(input, weights, Some(bias), options.clone()).clamp(0.0, 6.0)
        };
        measure(device, layer, |index| self.expected(&operands, index))
    }

    fn group_channels(self) -> usize {
        self.channels / self.groups
    }

    fn padding(self) -> usize {
        self.side / 2
    }

    /// Computes the output at a row-major index from the formula.
    fn expected(self, operands: &Operands, index: usize) -> f64 {
        let x = index % SIZE;
        let y = index / SIZE % SIZE;
        let filter = index / (SIZE * SIZE) % self.filters;
        let image = index / (SIZE * SIZE * self.filters);
        let group = filter / (self.filters / self.groups);
        let first_plane = image * self.channels + group * self.group_channels();

        let mut sum = 0.0;
        let mut weight_index = filter * self.group_channels() * self.side * self.side;
        for plane in first_plane..first_plane + self.group_channels() {
            for dy in 0..self.side {
                for dx in 0..self.side {
                    if let Some(row) = self.unpadded(y + dy)
                        && let Some(column) = self.unpadded(x + dx)
                    {
                        let pixel = operands.input.at((plane * SIZE + row) * SIZE + column);
                        sum += operands.weights.at(weight_index) * pixel;
                    }
                    weight_index += 1;
                }
            }
        }
        (operands.bias.at(filter) + sum).clamp(0.0, 6.0)
    }

    /// Turns a coordinate of the padded image into one of the input. It is `None` in the padding.
    fn unpadded(self, padded: usize) -> Option<usize> {
        padded.checked_sub(self.padding()).filter(|&at| at < SIZE)
    }
}
