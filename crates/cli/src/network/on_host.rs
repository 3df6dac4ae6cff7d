//! A network in f64 on the CPU, to check the GPU's logits against.

use super::{Layer, Network, Shortcut, Stage};
use crate::reference::coordinates;
use wgsure::Result;

/// Square feature maps of one image.
#[derive(Clone)]
struct Maps {
    values: Vec<f64>,
    side: usize,
}

impl Maps {
    /// Folds each output's window, of `channel` alone, into `outputs`, one tap at a time.
    fn slide(
        &self,
        channel: usize,
        [window, stride]: [usize; 2],
        outputs: &mut [f64],
        fold: impl Fn(usize, f64, f64) -> f64,
    ) {
        let (side, half) = (self.side.div_ceil(stride), window / 2);
        let inside = |tap: usize| {
            half.saturating_sub(tap).div_ceil(stride)
                ..(self.side + half - tap).div_ceil(stride).min(side)
        };
        for tap in 0..window * window {
            let [ky, kx] = coordinates(tap, [window; 2]);
            for y in inside(ky) {
                let row =
                    &self.values[(channel * self.side + y * stride + ky - half) * self.side..];
                for x in inside(kx) {
                    outputs[y * side + x] =
                        fold(tap, outputs[y * side + x], row[x * stride + kx - half]);
                }
            }
        }
    }

    fn planes(&self) -> std::slice::Chunks<'_, f64> {
        self.values.chunks(self.side * self.side)
    }

    fn max_pooled(&self) -> Self {
        let side = self.side.div_ceil(2);
        let mut values = vec![f64::NEG_INFINITY; self.planes().len() * side * side];
        for (channel, plane) in values.chunks_mut(side * side).enumerate() {
            self.slide(channel, [3, 2], plane, |_, most, value| most.max(value));
        }
        Self { values, side }
    }

    fn through(&self, layer: &Layer, residual: Option<&Self>) -> Result<Self> {
        let (weights, bias, shape) = (
            layer.weights.to_vec()?,
            layer.bias.to_vec()?,
            layer.weights.shape(),
        );
        let (side, depth, taps) = (
            self.side.div_ceil(layer.stride),
            shape[1],
            shape[2] * shape[3],
        );
        let mut values = residual.map_or(vec![0.0; bias.len() * side * side], |residual| {
            residual.values.clone()
        });
        for (filter, plane) in values.chunks_mut(side * side).enumerate() {
            let first = filter * (self.planes().len() / depth) / bias.len() * depth;
            for (channel, weights) in weights[filter * depth * taps..]
                .chunks(taps)
                .take(depth)
                .enumerate()
            {
                let add = |tap: usize, sum, value| sum + f64::from(weights[tap]) * value;
                self.slide(first + channel, [shape[2], layer.stride], plane, add);
            }
            for value in plane {
                *value += f64::from(bias[filter]);
                *value = layer
                    .activation
                    .map_or(*value, |high| value.clamp(0.0, high.into()));
            }
        }
        Ok(Self { values, side })
    }

    fn after(self, stage: &Stage) -> Result<Self> {
        let Stage::Block(layers, shortcut) = stage else {
            return Ok(self.max_pooled());
        };
        let residual = match shortcut {
            Shortcut::None => None,
            Shortcut::Identity => Some(self.clone()),
            Shortcut::Projection(layer) => Some(self.through(layer, None)?),
        };
        let apply = |maps: Self, (number, layer)| {
            maps.through(layer, residual.as_ref().filter(|_| number == layers.len()))
        };
        (1..).zip(layers).try_fold(self, apply)
    }
}

impl Network {
    /// Of one square image.
    pub fn logits_on_host(&self, image: &[f32], side: usize) -> Result<Vec<f64>> {
        let maps = self.stages.iter().try_fold(
            Maps {
                values: image.iter().map(|&x| x.into()).collect(),
                side,
            },
            Maps::after,
        )?;
        let features = Vec::from_iter(
            maps.planes()
                .map(|plane| plane.iter().sum::<f64>() / plane.len() as f64),
        );
        let (weights, bias) = (self.classifier.0.to_vec()?, self.classifier.1.to_vec()?);
        let logit = |(weights, bias): (&[f32], f32)| {
            weights
                .iter()
                .zip(&features)
                .map(|(&weight, feature)| f64::from(weight) * feature)
                .sum::<f64>()
                + f64::from(bias)
        };
        Ok(weights
            .chunks(features.len())
            .zip(bias)
            .map(logit)
            .collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_networks_agree_with_the_host() {
        let (gpu, mut rng, side) = (wgsure::Gpu::new().unwrap(), fastrand::Rng::with_seed(1), 35);
        let image = Vec::from_iter((0..3 * side * side).map(|_| 4.0 * rng.f32() - 2.0));
        for network in [
            Network::seeded_resnet18(&gpu).unwrap(),
            Network::seeded_mobilenet_v2(&gpu).unwrap(),
        ] {
            let actual = network
                .logits(gpu.tensor(&image, [1, 3, side, side]).unwrap())
                .unwrap()
                .to_vec()
                .unwrap();
            let expected = network.logits_on_host(&image, side).unwrap();
            let largest = expected
                .iter()
                .fold(0.0, |most, logit| logit.abs().max(most));
            assert!(largest > 0.1);
            for (actual, expected) in actual.into_iter().zip(expected) {
                assert!(
                    (f64::from(actual) - expected).abs() < 1e-5 * largest,
                    "{actual} is not {expected}"
                );
            }
        }
    }
}
