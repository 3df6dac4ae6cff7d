//! The two networks with random weights, for timing.

use crate::{Activation, Classifier, Family, Layer, Network, RELU, RELU6, Shortcut, Stage};
use wgsure::{Gpu, Result, Tensor};

const CLASSES: usize = 1_000;

/// A run of MobileNetV2's blocks that all put out as many channels.
struct BlockRun {
    channels: usize,
    blocks: usize,
    /// The stride of the first block.
    stride: usize,
}

const MOBILENET_RUNS: [BlockRun; 7] = [
    BlockRun {
        channels: 16,
        blocks: 1,
        stride: 1,
    },
    BlockRun {
        channels: 24,
        blocks: 2,
        stride: 2,
    },
    BlockRun {
        channels: 32,
        blocks: 3,
        stride: 2,
    },
    BlockRun {
        channels: 64,
        blocks: 4,
        stride: 2,
    },
    BlockRun {
        channels: 96,
        blocks: 3,
        stride: 1,
    },
    BlockRun {
        channels: 160,
        blocks: 3,
        stride: 2,
    },
    BlockRun {
        channels: 320,
        blocks: 1,
        stride: 1,
    },
];

struct Builder<'a> {
    gpu: &'a Gpu,
    rng: fastrand::Rng,
}

impl<'a> Builder<'a> {
    fn new(gpu: &'a Gpu, seed: u64) -> Self {
        let rng = fastrand::Rng::with_seed(seed);
        Self { gpu, rng }
    }

    /// Draws values that are scaled so that sums of `terms` products are about as large as the
    /// inputs.
    fn tensor(&mut self, shape: &[usize], terms: usize) -> Result<Tensor> {
        let bound = (4.0 / terms as f32).sqrt();
        let values = (0..shape.iter().product()).map(|_| bound * (2.0 * self.rng.f32() - 1.0));
        self.gpu.tensor(&Vec::from_iter(values), shape)
    }

    /// Draws a layer whose weights have the shape `[filters, channels / groups, height, width]`.
    fn layer(&mut self, shape: [usize; 4], stride: usize, activation: Activation) -> Result<Layer> {
        let terms = shape[1..].iter().product();
        Ok(Layer {
            weights: self.tensor(&shape, terms)?,
            bias: self.tensor(&shape[..1], terms)?,
            stride,
            activation,
        })
    }

    fn finish(mut self, stages: Vec<Stage>, features: usize, family: Family) -> Result<Network> {
        let classifier = Classifier {
            weights: self.tensor(&[CLASSES, features], features)?,
            bias: self.tensor(&[CLASSES], features)?,
        };
        Ok(Network {
            stages,
            classifier,
            family,
            last_shape: Default::default(),
        })
    }
}

impl Network {
    /// Returns ResNet-18 with random weights.
    pub fn seeded_resnet18(gpu: &Gpu) -> Result<Self> {
        let mut builder = Builder::new(gpu, 18);
        let mut from = 64;
        let stem = builder.layer([from, 3, 7, 7], 2, RELU)?;
        let mut stages = vec![Stage::single(stem), Stage::MaxPool];
        for to in [64, 64, 128, 128, 256, 256, 512, 512] {
            let stride = to / from;
            let layers = vec![
                builder.layer([to, from, 3, 3], stride, RELU)?,
                builder.layer([to, to, 3, 3], 1, RELU)?,
            ];
            let shortcut = match stride {
                1 => Shortcut::Identity,
                _ => {
                    Shortcut::Projection(Box::new(builder.layer([to, from, 1, 1], stride, None)?))
                }
            };
            stages.push(Stage::Block { layers, shortcut });
            from = to;
        }
        builder.finish(stages, from, Family::ResNet)
    }

    /// Returns MobileNetV2 with random weights.
    pub fn seeded_mobilenet_v2(gpu: &Gpu) -> Result<Self> {
        const EXPANSION: usize = 6;
        const FEATURES: usize = 1_280;
        let mut builder = Builder::new(gpu, 2);
        let mut from = 32;
        let mut stages = vec![Stage::single(builder.layer([from, 3, 3, 3], 2, RELU6)?)];
        for (number, run) in MOBILENET_RUNS.iter().enumerate() {
            for block in 0..run.blocks {
                let mut layers = Vec::new();
                let mut wide = from;
                // The first run does not widen its input.
                if number > 0 {
                    wide *= EXPANSION;
                    layers.push(builder.layer([wide, from, 1, 1], 1, RELU6)?);
                }
                let stride = if block == 0 { run.stride } else { 1 };
                layers.push(builder.layer([wide, 1, 3, 3], stride, RELU6)?);
                layers.push(builder.layer([run.channels, wide, 1, 1], 1, None)?);
                let shortcut = if block == 0 {
                    Shortcut::None
                } else {
                    Shortcut::Identity
                };
                stages.push(Stage::Block { layers, shortcut });
                from = run.channels;
            }
        }
        stages.push(Stage::single(builder.layer(
            [FEATURES, from, 1, 1],
            1,
            RELU6,
        )?));
        builder.finish(stages, FEATURES, Family::MobileNetV2)
    }
}
