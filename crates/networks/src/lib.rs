//! ResNet and MobileNetV2, built from the library's public kernels alone. `wgsure classify` loads
//! their weights from a file, and `wgsure bench` draws them at random. Nothing here is stable.

mod seeded;
mod timm;
mod weights;

use std::sync::{Mutex, PoisonError};
use wgsure::conv::{Conv2d, conv2d};
use wgsure::linalg::{Matmul, matmul};
use wgsure::pool::{Pool2d, average_pool2d, max_pool2d};
use wgsure::{Result, Tensor};

/// The upper bound of a ReLU, if the layer has one.
pub type Activation = Option<f32>;
const RELU: Activation = Some(f32::INFINITY);
const RELU6: Activation = Some(6.0);

/// A convolution with its batch norm and activation. It is padded by half its kernel.
pub struct Layer {
    /// The weights, with the batch norm folded in. Their shape implies the groups.
    pub weights: Tensor,
    /// One value for each filter.
    pub bias: Tensor,
    /// The stride along both axes.
    pub stride: usize,
    /// What limits the result.
    pub activation: Activation,
}

/// What is added to a block's last layer, before its activation.
pub enum Shortcut {
    /// Nothing is added.
    None,
    /// The block's input is added.
    Identity,
    /// The block's input is added, once it has been through this layer.
    Projection(Box<Layer>),
}

/// One step from feature maps to feature maps.
pub enum Stage {
    /// Some layers, and a shortcut around them.
    Block {
        /// The layers, in order.
        layers: Vec<Layer>,
        /// What is added to the last of them.
        shortcut: Shortcut,
    },
    /// The maximum of each 3 by 3 window, with a stride of 2.
    MaxPool,
}

/// The dense layer from the mean of each last feature map to the logits.
pub struct Classifier {
    /// The weights, as `[classes, features]`.
    pub weights: Tensor,
    /// One value for each class.
    pub bias: Tensor,
}

/// The kinds of network that are built in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// He et al., 2016, with its wide and grouped forms.
    ResNet,
    /// Sandler et al., 2018.
    MobileNetV2,
}

/// An image classifier whose weights are on a device.
pub struct Network {
    /// The stages, in order.
    pub stages: Vec<Stage>,
    /// The last layer.
    pub classifier: Classifier,
    /// Its kind.
    pub family: Family,
    /// The shape of the images of the last call.
    last_shape: Mutex<Vec<usize>>,
}

impl Layer {
    fn apply(&self, input: &Tensor, residual: Option<&Tensor>) -> Result<Tensor> {
        let shape = self.weights.shape();
        let mut options = Conv2d::new()
            .stride([self.stride; 2])
            .padding([shape[2] / 2, shape[3] / 2])
            .groups(input.shape()[1] / shape[1])
            .bias(&self.bias);
        if let Some(high) = self.activation {
            options = options.clip(0.0, high);
        }
        if let Some(residual) = residual {
            options = options.residual(residual);
        }
        conv2d(input, &self.weights, &options)
    }
}

impl Stage {
    /// Returns a block of one layer, with no shortcut.
    fn single(layer: Layer) -> Self {
        Self::Block {
            layers: vec![layer],
            shortcut: Shortcut::None,
        }
    }

    fn apply(&self, input: Tensor) -> Result<Tensor> {
        let Self::Block { layers, shortcut } = self else {
            return max_pool2d(&input, &Pool2d::new([3; 2]).stride([2; 2]).padding([1; 2]));
        };
        let residual = match shortcut {
            Shortcut::None => None,
            Shortcut::Identity => Some(input.view()),
            Shortcut::Projection(layer) => Some(layer.apply(&input, None)?),
        };
        let mut maps = input;
        for (number, layer) in layers.iter().enumerate() {
            let is_last = number + 1 == layers.len();
            maps = layer.apply(&maps, if is_last { residual.as_ref() } else { None })?;
        }
        Ok(maps)
    }
}

impl Network {
    /// Returns the number of logits of one image.
    pub fn classes(&self) -> usize {
        self.classifier.weights.shape()[0]
    }

    /// Returns the multiply-adds for one square image of this side.
    pub fn multiply_adds(&self, mut side: usize) -> usize {
        let mut count = self.classifier.weights.len();
        for stage in &self.stages {
            let Stage::Block { layers, shortcut } = stage else {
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

    /// Takes `[images, 3, height, width]`, and returns `[images, classes]`.
    pub fn logits(&self, images: Tensor) -> Result<Tensor> {
        let mut last_shape = self
            .last_shape
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        // A new shape needs new pipelines, which are built far sooner all at once.
        if *last_shape != images.shape() {
            let rehearse = || self.apply(images.view());
            images.gpu().prepare(rehearse)?;
            *last_shape = images.shape().to_vec();
        }
        drop(last_shape);
        self.apply(images)
    }

    fn apply(&self, images: Tensor) -> Result<Tensor> {
        let mut maps = images;
        for stage in &self.stages {
            maps = stage.apply(maps)?;
        }
        let shape = maps.shape();
        let whole_map = Pool2d::new([shape[2], shape[3]]);
        let features = average_pool2d(&maps, &whole_map)?.reshape(&shape[..2])?;
        let Classifier { weights, bias } = &self.classifier;
        matmul(
            &features,
            weights,
            &Matmul::new().transpose_b(true).bias(bias),
        )
    }
}
