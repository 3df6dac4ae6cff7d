//! The two networks with random weights, for timing.

use super::{Activation, Family, Layer, Network, RELU, RELU6, Shortcut, Stage};
use wgsure::{Gpu, Result, Tensor};

struct Builder<'a> {
    gpu: &'a Gpu,
    rng: fastrand::Rng,
}

impl Builder<'_> {
    /// Scaled so that a layer's outputs are about as large as its inputs.
    fn tensor(&mut self, shape: &[usize], terms: usize) -> Result<Tensor> {
        let bound = (4.0 / terms as f32).sqrt();
        let values = (0..shape.iter().product()).map(|_| bound * (2.0 * self.rng.f32() - 1.0));
        self.gpu.tensor(&Vec::from_iter(values), shape)
    }

    fn layer(
        &mut self,
        [from, to, side, stride]: [usize; 4],
        activation: Activation,
    ) -> Result<Layer> {
        let terms = from * side * side;
        let (weights, bias) = (
            self.tensor(&[to, from, side, side], terms)?,
            self.tensor(&[to], terms)?,
        );
        Ok(Layer {
            weights,
            bias,
            stride,
            activation,
        })
    }

    fn alone(&mut self, sizes: [usize; 4], activation: Activation) -> Result<Stage> {
        Ok(Stage::Block(
            vec![self.layer(sizes, activation)?],
            Shortcut::None,
        ))
    }

    fn finish(mut self, stages: Vec<Stage>, features: usize, family: Family) -> Result<Network> {
        let classifier = (
            self.tensor(&[1_000, features], features)?,
            self.tensor(&[1_000], features)?,
        );
        Ok(Network {
            stages,
            classifier,
            family,
        })
    }
}

impl Network {
    /// He et al., 2016.
    pub fn seeded_resnet18(gpu: &Gpu) -> Result<Self> {
        let mut builder = Builder {
            gpu,
            rng: fastrand::Rng::with_seed(18),
        };
        let (mut stages, mut from) = (
            vec![builder.alone([3, 64, 7, 2], RELU)?, Stage::MaxPool],
            64,
        );
        for to in [64, 64, 128, 128, 256, 256, 512, 512] {
            let stride = to / from;
            let layers = vec![
                builder.layer([from, to, 3, stride], RELU)?,
                builder.layer([to, to, 3, 1], RELU)?,
            ];
            let shortcut = match stride {
                1 => Shortcut::Identity,
                _ => Shortcut::Projection(builder.layer([from, to, 1, stride], None)?),
            };
            stages.push(Stage::Block(layers, shortcut));
            from = to;
        }
        builder.finish(stages, from, Family::ResNet)
    }

    /// Sandler et al., 2018.
    pub fn seeded_mobilenet_v2(gpu: &Gpu) -> Result<Self> {
        let mut builder = Builder {
            gpu,
            rng: fastrand::Rng::with_seed(2),
        };
        let (mut stages, mut from) = (vec![builder.alone([3, 32, 3, 2], RELU6)?], 32);
        for (to, blocks, stride) in [
            (16, 1, 1),
            (24, 2, 2),
            (32, 3, 2),
            (64, 4, 2),
            (96, 3, 1),
            (160, 3, 2),
            (320, 1, 1),
        ] {
            for block in 0..blocks {
                let (wide, mut layers) = (if to == 16 { from } else { 6 * from }, Vec::new());
                if wide > from {
                    layers.push(builder.layer([from, wide, 1, 1], RELU6)?);
                }
                layers
                    .push(builder.layer([1, wide, 3, if block == 0 { stride } else { 1 }], RELU6)?);
                layers.push(builder.layer([wide, to, 1, 1], None)?);
                stages.push(Stage::Block(
                    layers,
                    if block == 0 {
                        Shortcut::None
                    } else {
                        Shortcut::Identity
                    },
                ));
                from = to;
            }
        }
        stages.push(builder.alone([from, 1_280, 1, 1], RELU6)?);
        builder.finish(stages, 1_280, Family::MobileNetV2)
    }
}
