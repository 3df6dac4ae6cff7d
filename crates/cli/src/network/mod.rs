//! ResNet and MobileNetV2, built from the library's public kernels alone.

mod on_host;
mod seeded;
mod timm;
mod weights;

use wgsure::Tensor;
use wgsure::conv::{Conv2d, conv2d_clip};
use wgsure::linalg::{Matmul, matmul};
use wgsure::pool::{Pool2d, average_pool2d, max_pool2d};

/// The upper bound of a ReLU, if the layer has one.
type Activation = Option<f32>;
const RELU: Activation = Some(f32::INFINITY);
const RELU6: Activation = Some(6.0);

/// A convolution with its batch norm and activation.
struct Layer {
    weights: Tensor,
    bias: Tensor,
    stride: usize,
    activation: Activation,
}

/// What is added to a block's last layer, before its activation.
enum Shortcut {
    None,
    Identity,
    Projection(Layer),
}

enum Stage {
    Block(Vec<Layer>, Shortcut),
    MaxPool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    ResNet,
    MobileNetV2,
}

pub struct Network {
    stages: Vec<Stage>,
    classifier: (Tensor, Tensor),
    pub family: Family,
}

impl Layer {
    fn apply(&self, input: &Tensor, residual: Option<&Tensor>) -> wgsure::Result<Tensor> {
        let shape = self.weights.shape();
        let options = Conv2d::new()
            .stride([self.stride; 2])
            .padding([shape[2] / 2, shape[3] / 2])
            .groups(input.shape()[1] / shape[1])
            .bias(&self.bias);
        let options = self
            .activation
            .into_iter()
            .fold(options, |options, high| options.clip(0.0, high));
        conv2d_clip(
            input,
            &self.weights,
            &residual.into_iter().fold(options, Conv2d::residual),
        )
    }
}

impl Stage {
    fn apply(&self, input: Tensor) -> wgsure::Result<Tensor> {
        let Self::Block(layers, shortcut) = self else {
            return max_pool2d(&input, &Pool2d::new([3; 2]).stride([2; 2]).padding([1; 2]));
        };
        let residual = match shortcut {
            Shortcut::None => None,
            Shortcut::Identity => Some(input.reshape(input.shape())?),
            Shortcut::Projection(layer) => Some(layer.apply(&input, None)?),
        };
        (1..).zip(layers).try_fold(input, |maps, (number, layer)| {
            layer.apply(&maps, residual.as_ref().filter(|_| number == layers.len()))
        })
    }
}

impl Network {
    pub fn classes(&self) -> usize {
        self.classifier.0.shape()[0]
    }

    /// For one square image.
    pub fn multiply_adds(&self, mut side: usize) -> usize {
        let mut count = self.classifier.0.len();
        for stage in &self.stages {
            let Stage::Block(layers, shortcut) = stage else {
                side = side.div_ceil(2);
                continue;
            };
            for layer in layers {
                side = side.div_ceil(layer.stride);
                count += layer.weights.len() * side * side;
            }
            if let Shortcut::Projection(layer) = shortcut {
                count += layer.weights.len() * side * side;
            }
        }
        count
    }

    /// From `[images, 3, height, width]` to `[images, classes]`.
    pub fn logits(&self, images: Tensor) -> wgsure::Result<Tensor> {
        let maps = self
            .stages
            .iter()
            .try_fold(images, |maps, stage| stage.apply(maps))?;
        let (shape, (weights, bias)) = (maps.shape(), &self.classifier);
        let features =
            average_pool2d(&maps, &Pool2d::new([shape[2], shape[3]]))?.reshape(&shape[..2])?;
        matmul(
            &features,
            weights,
            &Matmul::new().transpose_b(true).bias(bias),
        )
    }
}
