//! Networks from weights, as timm lays them out.

use crate::weights::{Array, Weights};
use crate::{Activation, Classifier, Family, Layer, Network, RELU, RELU6, Shortcut, Stage};
use anyhow::{Result, bail};
use wgsure::{Gpu, Tensor};

impl Network {
    /// Checks the format and the length of a file, and no tensor.
    pub fn ensure_whole_file(safetensors: &[u8]) -> Result<()> {
        Weights::parse(safetensors).map(drop)
    }

    /// Builds the network that the tensors of a file make up. Every tensor must belong to it.
    pub fn load(gpu: &Gpu, safetensors: &[u8]) -> Result<Self> {
        let weights = Weights::parse(safetensors)?;
        let mut loader = Loader { gpu, weights };
        let network = if loader.weights.has("fc") {
            Self {
                stages: loader.resnet()?,
                classifier: loader.classifier("fc")?,
                family: Family::ResNet,
                last_shape: Default::default(),
            }
        } else if loader.weights.has("conv_stem") {
            Self {
                stages: loader.mobilenet_v2()?,
                classifier: loader.classifier("classifier")?,
                family: Family::MobileNetV2,
                last_shape: Default::default(),
            }
        } else {
            bail!("it is neither a ResNet nor a MobileNetV2 of timm");
        };
        loader.weights.finish()?;
        Ok(network)
    }

    /// Returns the name that timm gives to a network of this depth and width.
    pub fn architecture(&self) -> String {
        let mut blocks = Vec::new();
        for stage in &self.stages {
            if let Stage::Block { layers, .. } = stage {
                blocks.push(layers);
            }
        }
        match self.family {
            Family::ResNet => {
                // The classifier counts as a layer, and the shortcuts do not.
                let depth = blocks.iter().map(|layers| layers.len()).sum::<usize>() + 1;
                // The second layer of the block after the stem shows the width and the groups.
                let Some(shape) = blocks.get(1).map(|layers| layers[1].weights.shape()) else {
                    return format!("resnet{depth}");
                };
                resnet_name(depth, shape[0], shape[1])
            }
            Family::MobileNetV2 => {
                let head = &blocks[blocks.len() - 1][0];
                mobilenet_v2_name(head.weights.shape()[1])
            }
        }
    }
}

fn resnet_name(depth: usize, filters: usize, channels_per_group: usize) -> String {
    const PLAIN_FILTERS: usize = 64;
    if channels_per_group < filters {
        format!(
            "resnext{depth}_{}x{channels_per_group}d",
            filters / channels_per_group
        )
    } else if filters > PLAIN_FILTERS {
        format!("wide_resnet{depth}_{}", filters / PLAIN_FILTERS)
    } else {
        format!("resnet{depth}")
    }
}

/// `channels` is what the last block puts out.
fn mobilenet_v2_name(channels: usize) -> String {
    const PLAIN_CHANNELS: usize = 320;
    match 100 * channels / PLAIN_CHANNELS {
        // timm has these two widths only with added depth.
        percent @ (110 | 120) => format!("mobilenetv2_{percent}d"),
        percent => format!("mobilenetv2_{percent:03}"),
    }
}

struct Loader<'a> {
    gpu: &'a Gpu,
    weights: Weights<'a>,
}

/// One block of a stage, as the file names it.
struct BlockName {
    /// What the names of its tensors start with.
    prefix: String,
    stride: usize,
}

impl Loader<'_> {
    fn upload(&self, array: &Array) -> Result<Tensor> {
        Ok(self.gpu.tensor(&array.values, &array.shape)?)
    }

    fn classifier(&mut self, name: &str) -> Result<Classifier> {
        let weights = self.weights.take(&format!("{name}.weight"), 2)?;
        let bias = self.weights.take(&format!("{name}.bias"), 1)?;
        Ok(Classifier {
            weights: self.upload(&weights)?,
            bias: self.upload(&bias)?,
        })
    }

    /// Loads the convolution named `conv`, with the batch norm named `norm`.
    fn layer(
        &mut self,
        conv: &str,
        norm: &str,
        stride: usize,
        activation: Activation,
    ) -> Result<Layer> {
        let folded = self.weights.take_folded(conv, norm)?;
        Ok(Layer {
            weights: self.upload(&folded.weights)?,
            bias: self.upload(&folded.bias)?,
            stride,
            activation,
        })
    }

    /// Lists the blocks of `stage`, each of which has a layer named `known_layer`. Only the first
    /// has the stage's stride.
    fn blocks(&self, stage: &str, known_layer: &str, stride: usize) -> Vec<BlockName> {
        let mut blocks = Vec::new();
        loop {
            let prefix = format!("{stage}.{}.", blocks.len());
            if !self.weights.has(&format!("{prefix}{known_layer}")) {
                return blocks;
            }
            let stride = if blocks.is_empty() { stride } else { 1 };
            blocks.push(BlockName { prefix, stride });
        }
    }

    fn resnet(&mut self) -> Result<Vec<Stage>> {
        let stem = self.layer("conv1", "bn1", 2, RELU)?;
        let mut stages = vec![Stage::single(stem), Stage::MaxPool];
        for (number, stride) in (1..).zip([1, 2, 2, 2]) {
            for block in self.blocks(&format!("layer{number}"), "conv1", stride) {
                stages.push(self.resnet_block(block)?);
            }
        }
        Ok(stages)
    }

    fn resnet_block(&mut self, BlockName { prefix, stride }: BlockName) -> Result<Stage> {
        let is_bottleneck = self.weights.has(&format!("{prefix}conv3"));
        let strides = if is_bottleneck {
            vec![1, stride, 1]
        } else {
            vec![stride, 1]
        };
        let mut layers = Vec::new();
        for (number, stride) in (1..).zip(strides) {
            let conv = format!("{prefix}conv{number}");
            let norm = format!("{prefix}bn{number}");
            layers.push(self.layer(&conv, &norm, stride, RELU)?);
        }
        let projection = format!("{prefix}downsample.0");
        let shortcut = if self.weights.has(&projection) {
            let norm = format!("{prefix}downsample.1");
            Shortcut::Projection(Box::new(self.layer(&projection, &norm, stride, None)?))
        } else {
            Shortcut::Identity
        };
        Ok(Stage::Block { layers, shortcut })
    }

    fn mobilenet_v2(&mut self) -> Result<Vec<Stage>> {
        let mut stages = vec![Stage::single(self.layer("conv_stem", "bn1", 2, RELU6)?)];
        for (number, stride) in [1, 2, 2, 2, 1, 2, 1].into_iter().enumerate() {
            for block in self.blocks(&format!("blocks.{number}"), "conv_dw", stride) {
                // The first stage does not widen its input.
                stages.push(self.mobilenet_v2_block(block, number > 0)?);
            }
        }
        stages.push(Stage::single(self.layer("conv_head", "bn2", 1, RELU6)?));
        Ok(stages)
    }

    fn mobilenet_v2_block(
        &mut self,
        BlockName { prefix, stride }: BlockName,
        widens: bool,
    ) -> Result<Stage> {
        let mut layer = |conv: &str, norm: &str, stride, activation| {
            self.layer(
                &format!("{prefix}{conv}"),
                &format!("{prefix}{norm}"),
                stride,
                activation,
            )
        };
        let layers = if widens {
            vec![
                layer("conv_pw", "bn1", 1, RELU6)?,
                layer("conv_dw", "bn2", stride, RELU6)?,
                layer("conv_pwl", "bn3", 1, None)?,
            ]
        } else {
            vec![
                layer("conv_dw", "bn1", stride, RELU6)?,
                layer("conv_pw", "bn2", 1, None)?,
            ]
        };
        // A depthwise layer has one filter for each channel of its input.
        let first_shape = layers[0].weights.shape();
        let in_channels = if widens {
            first_shape[1]
        } else {
            first_shape[0]
        };
        let out_channels = layers[layers.len() - 1].bias.len();
        let keeps_shape = stride == 1 && in_channels == out_channels;
        let shortcut = if keeps_shape {
            Shortcut::Identity
        } else {
            Shortcut::None
        };
        Ok(Stage::Block { layers, shortcut })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes_give_the_names_of_timm() {
        assert_eq!(resnet_name(50, 64, 64), "resnet50");
        assert_eq!(resnet_name(101, 128, 128), "wide_resnet101_2");
        assert_eq!(resnet_name(101, 256, 8), "resnext101_32x8d");
        assert_eq!(resnet_name(101, 256, 4), "resnext101_64x4d");
        assert_eq!(mobilenet_v2_name(112), "mobilenetv2_035");
        assert_eq!(mobilenet_v2_name(352), "mobilenetv2_110d");
    }
}
