//! Networks from weights, as timm lays them out.

use super::weights::Weights;
use super::{Activation, Family, Layer, Network, RELU, RELU6, Shortcut, Stage};
use anyhow::{Result, bail};
use wgsure::Gpu;

impl Network {
    /// Checks the format and the length, and no tensor.
    pub fn ensure_whole_file(safetensors: &[u8]) -> Result<()> {
        Weights::parse(safetensors).map(drop)
    }

    pub fn load(gpu: &Gpu, safetensors: &[u8]) -> Result<Self> {
        let mut loader = Loader {
            gpu,
            weights: Weights::parse(safetensors)?,
        };
        let family = if loader.weights.has("fc") {
            Family::ResNet
        } else if loader.weights.has("conv_stem") {
            Family::MobileNetV2
        } else {
            bail!("it is neither a ResNet nor a MobileNetV2 of timm");
        };
        let stages = match family {
            Family::ResNet => loader.resnet()?,
            Family::MobileNetV2 => loader.mobilenet_v2()?,
        };
        let head = if family == Family::ResNet {
            "fc"
        } else {
            "classifier"
        };
        let mut upload = |name, axes| {
            loader
                .weights
                .take(&format!("{head}.{name}"), axes)
                .and_then(|array| Ok(gpu.tensor(&array.values, array.shape)?))
        };
        let classifier = (upload("weight", 2)?, upload("bias", 1)?);
        loader.weights.finish().map(|()| Self {
            stages,
            classifier,
            family,
        })
    }

    /// The name that timm gives to a network of this depth and width.
    pub fn architecture(&self) -> String {
        let mut blocks = Vec::new();
        for stage in &self.stages {
            if let Stage::Block(layers, _) = stage {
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

impl Loader<'_> {
    fn layer(
        &mut self,
        prefix: &str,
        [conv, norm]: [&str; 2],
        stride: usize,
        activation: Activation,
    ) -> Result<Layer> {
        let (weights, bias) = self
            .weights
            .take_folded(&format!("{prefix}{conv}"), &format!("{prefix}{norm}"))?;
        Ok(Layer {
            weights: self.gpu.tensor(&weights.values, weights.shape)?,
            bias: self.gpu.tensor(&bias, [bias.len()])?,
            stride,
            activation,
        })
    }

    fn alone(&mut self, names: [&str; 2], stride: usize, activation: Activation) -> Result<Stage> {
        Ok(Stage::Block(
            vec![self.layer("", names, stride, activation)?],
            Shortcut::None,
        ))
    }

    /// The prefix and stride of each block of a stage. Only the first has the stage's stride.
    fn blocks(&self, stage: &str, first_layer: &str, stride: usize) -> Vec<(String, usize)> {
        let blocks = (0..).map(|block| {
            (
                format!("{stage}.{block}."),
                if block == 0 { stride } else { 1 },
            )
        });
        blocks
            .take_while(|(prefix, _)| self.weights.has(&format!("{prefix}{first_layer}")))
            .collect()
    }

    fn resnet(&mut self) -> Result<Vec<Stage>> {
        let mut stages = vec![self.alone(["conv1", "bn1"], 2, RELU)?, Stage::MaxPool];
        for (stage, stride) in (1..).zip([1, 2, 2, 2]) {
            for (prefix, stride) in self.blocks(&format!("layer{stage}"), "conv1", stride) {
                let is_bottleneck = self.weights.has(&format!("{prefix}conv3"));
                let strides = if is_bottleneck {
                    vec![1, stride, 1]
                } else {
                    vec![stride, 1]
                };
                let layer = |(number, stride)| {
                    self.layer(
                        &prefix,
                        [&format!("conv{number}"), &format!("bn{number}")],
                        stride,
                        RELU,
                    )
                };
                let layers = (1..).zip(strides).map(layer).collect::<Result<_>>()?;
                let is_projected = self.weights.has(&format!("{prefix}downsample.0"));
                let shortcut = if is_projected {
                    Shortcut::Projection(self.layer(
                        &prefix,
                        ["downsample.0", "downsample.1"],
                        stride,
                        None,
                    )?)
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
                stages.push(Stage::Block(
                    layers,
                    if keeps_shape {
                        Shortcut::Identity
                    } else {
                        Shortcut::None
                    },
                ));
            }
        }
        stages.push(self.alone(["conv_head", "bn2"], 1, RELU6)?);
        Ok(stages)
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
