//! ResNet and MobileNetV2, as timm lays them out.

use super::weights::Weights;
use anyhow::{Result, bail};
use wgsure::conv::{Conv2d, conv2d_clip};
use wgsure::linalg::{Matmul, matmul};
use wgsure::pool::{Pool2d, average_pool2d, max_pool2d};
use wgsure::{Gpu, Tensor};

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

pub struct Network {
    stages: Vec<Stage>,
    classifier: (Tensor, Tensor),
    /// How much of a photograph's shorter side the network was scored on.
    pub crop_share: f32,
}

impl Layer {
    fn apply(&self, input: &Tensor, residual: Option<&Tensor>) -> wgsure::Result<Tensor> {
        let shape = self.weights.shape();
        let options = Conv2d::new()
            .stride([self.stride; 2])
            .padding([shape[2] / 2, shape[3] / 2])
            .groups(input.shape()[1] / shape[1])
            .bias(&self.bias);
        let options = self.activation.into_iter().fold(options, |options, high| options.clip(0.0, high));
        conv2d_clip(input, &self.weights, &residual.into_iter().fold(options, Conv2d::residual))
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
    pub fn load(gpu: &Gpu, safetensors: &[u8]) -> Result<Self> {
        let mut loader = Loader { gpu, weights: Weights::parse(safetensors)? };
        let (stages, head, crop_share) = match (loader.weights.has("fc"), loader.weights.has("conv_stem")) {
            (true, _) => (loader.resnet()?, "fc", 0.95),
            (_, true) => (loader.mobilenet_v2()?, "classifier", 0.875),
            _ => bail!("it is neither a ResNet nor a MobileNetV2 of timm"),
        };
        let mut upload = |name, axes| {
            loader
                .weights
                .take(&format!("{head}.{name}"), axes)
                .and_then(|array| Ok(gpu.tensor(&array.values, array.shape)?))
        };
        let classifier = (upload("weight", 2)?, upload("bias", 1)?);
        loader.weights.finish().map(|()| Self { stages, classifier, crop_share })
    }

    /// From `[images, 3, height, width]` to `[images, classes]`.
    pub fn logits(&self, images: Tensor) -> wgsure::Result<Tensor> {
        let maps = self.stages.iter().try_fold(images, |maps, stage| stage.apply(maps))?;
        let (shape, (weights, bias)) = (maps.shape(), &self.classifier);
        let features = average_pool2d(&maps, &Pool2d::new([shape[2], shape[3]]))?.reshape(&shape[..2])?;
        matmul(&features, weights, &Matmul::new().transpose_b(true).bias(bias))
    }
}

struct Loader<'a> {
    gpu: &'a Gpu,
    weights: Weights<'a>,
}

impl Loader<'_> {
    fn layer(&mut self, prefix: &str, [conv, norm]: [&str; 2], stride: usize, activation: Activation) -> Result<Layer> {
        let (weights, bias) = self.weights.take_folded(&format!("{prefix}{conv}"), &format!("{prefix}{norm}"))?;
        Ok(Layer {
            weights: self.gpu.tensor(&weights.values, weights.shape)?,
            bias: self.gpu.tensor(&bias, [bias.len()])?,
            stride,
            activation,
        })
    }

    fn alone(&mut self, names: [&str; 2], stride: usize, activation: Activation) -> Result<Stage> {
        Ok(Stage::Block(vec![self.layer("", names, stride, activation)?], Shortcut::None))
    }

    /// The prefix and stride of each block of a stage. Only the first has the stage's stride.
    fn blocks(&self, stage: &str, first_layer: &str, stride: usize) -> Vec<(String, usize)> {
        let blocks = (0..).map(|block| (format!("{stage}.{block}."), if block == 0 { stride } else { 1 }));
        blocks.take_while(|(prefix, _)| self.weights.has(&format!("{prefix}{first_layer}"))).collect()
    }

    fn resnet(&mut self) -> Result<Vec<Stage>> {
        let mut stages = vec![self.alone(["conv1", "bn1"], 2, RELU)?, Stage::MaxPool];
        for (stage, stride) in (1..).zip([1, 2, 2, 2]) {
            for (prefix, stride) in self.blocks(&format!("layer{stage}"), "conv1", stride) {
                let is_bottleneck = self.weights.has(&format!("{prefix}conv3"));
                let strides = if is_bottleneck { vec![1, stride, 1] } else { vec![stride, 1] };
                let layer = |(number, stride)| {
                    self.layer(&prefix, [&format!("conv{number}"), &format!("bn{number}")], stride, RELU)
                };
                let layers = (1..).zip(strides).map(layer).collect::<Result<_>>()?;
                let is_projected = self.weights.has(&format!("{prefix}downsample.0"));
                let shortcut = if is_projected {
                    Shortcut::Projection(self.layer(&prefix, ["downsample.0", "downsample.1"], stride, None)?)
                } else {
                    Shortcut::Identity
                };
                stages.push(Stage::Block(layers, shortcut));
            }
        }
        Ok(stages)
    }

    fn mobilenet_v2(&mut self) -> Result<Vec<Stage>> {
        let mut stages = vec![self.alone(["conv_stem", "bn1"], 2, RELU6)?];
        for (stage, stride) in (0..).zip([1, 2, 2, 2, 1, 2, 1]) {
            for (prefix, stride) in self.blocks(&format!("blocks.{stage}"), "conv_dw", stride) {
                let parts = [
                    ("conv_pw", 1, RELU6),
                    ("conv_dw", stride, RELU6),
                    (if stage == 0 { "conv_pw" } else { "conv_pwl" }, 1, None),
                ];
                // The first stage does not widen its input.
                let numbered = (1..).zip(&parts[usize::from(stage == 0)..]);
                let layers = numbered.map(|(number, &(conv, stride, activation))| {
                    self.layer(&prefix, [conv, &format!("bn{number}")], stride, activation)
                });
                let layers: Vec<Layer> = layers.collect::<Result<_>>()?;
                let channels = layers[0].weights.shape()[usize::from(stage > 0)];
                let keeps_shape = stride == 1 && channels == layers[layers.len() - 1].bias.len();
                stages.push(Stage::Block(layers, if keeps_shape { Shortcut::Identity } else { Shortcut::None }));
            }
        }
        stages.push(self.alone(["conv_head", "bn2"], 1, RELU6)?);
        Ok(stages)
    }
}
