//! ResNet-18 and MobileNetV2 with random weights, against the same networks in f64 on the host.

use crate::Family;
use crate::bench::{Benchmark, Cost, Stopwatch};
use crate::reference::{Expected, coordinates};
use crate::verify::{Attempt, Runner};
use anyhow::{Result, ensure};
use std::ops::Range;
use wgsure::Gpu;
use wgsure_networks::{Layer, Network, Shortcut, Stage};

/// A logit may err by this share of the largest one.
const ERROR: f64 = 1e-5;

type Build = fn(&Gpu) -> wgsure::Result<Network>;

pub fn family() -> Family {
    let mobilenet =
        |images| move |watch: &mut Stopwatch| time(watch, Network::seeded_mobilenet_v2, images);
    let resnet =
        |images| move |watch: &mut Stopwatch| time(watch, Network::seeded_resnet18, images);
    Family::new("networks")
        .unlisted()
        .end_to_end(end_to_end)
        .row(
            Benchmark::new("mobilenet-1", "MobileNetV2, batch 1").small(),
            mobilenet(1),
        )
        .row(
            Benchmark::new("mobilenet-64", "MobileNetV2, batch 64"),
            mobilenet(64),
        )
        .row(
            Benchmark::new("resnet-1", "ResNet-18, batch 1").small(),
            resnet(1),
        )
        .row(
            Benchmark::new("resnet-64", "ResNet-18, batch 64"),
            resnet(64),
        )
}

fn end_to_end(runner: &mut Runner) {
    runner.case("ResNet-18", |attempt| {
        compare(attempt, Network::seeded_resnet18)
    });
    runner.case("MobileNetV2", |attempt| {
        compare(attempt, Network::seeded_mobilenet_v2)
    });
}

fn compare(attempt: &mut Attempt, build: Build) -> Result<()> {
    const SIDE: usize = 35;
    let network = build(&attempt.gpu)?;
    let image: Vec<f32> = attempt
        .values(3 * SIDE * SIDE)
        .iter()
        .map(|value| 2.0 * value)
        .collect();
    let logits = network.logits(attempt.gpu.tensor(&image, [1, 3, SIDE, SIDE])?)?;
    let expected = logits_on_host(&network, &image, SIDE)?;
    let largest = largest_size(&expected);
    ensure!(largest > 0.1, "logits of at most {largest} show nothing");
    attempt.compare(&logits, &[1, expected.len()], |index| {
        Expected::within(expected[index], ERROR * largest)
    })
}

fn time(watch: &mut Stopwatch, build: Build, images: usize) -> Result<f64> {
    const SIDE: usize = 224;
    let network = build(&watch.gpu)?;
    let input = watch.floats(&[images, 3, SIDE, SIDE])?;
    watch.cost = Some(Cost {
        operations: 2 * images * network.multiply_adds(SIDE),
        bytes: 4 * input.values.len(),
    });
    let timed = watch.time(|| network.logits(input.tensor.view()))?;

    let last_image = &input.values[(images - 1) * 3 * SIDE * SIDE..];
    let expected = logits_on_host(&network, last_image, SIDE)?;
    let tolerance = ERROR * largest_size(&expected);
    let last_logits = &timed.result.to_vec()?[(images - 1) * expected.len()..];
    watch.check(last_logits, |index| {
        Expected::within(expected[index], tolerance)
    })?;
    Ok(timed.microseconds)
}

fn largest_size(values: &[f64]) -> f64 {
    values.iter().map(|value| value.abs()).fold(0.0, f64::max)
}

/// Returns the logits of one square image.
fn logits_on_host(network: &Network, image: &[f32], side: usize) -> Result<Vec<f64>> {
    let values = image.iter().map(|&value| value.into()).collect();
    let mut maps = Maps { values, side };
    for stage in &network.stages {
        maps = maps.after(stage)?;
    }
    let features = Vec::from_iter(
        maps.planes()
            .map(|plane| plane.iter().sum::<f64>() / plane.len() as f64),
    );
    let weights = network.classifier.weights.to_vec()?;
    let mut logits = Vec::new();
    for (row, bias) in weights
        .chunks(features.len())
        .zip(network.classifier.bias.to_vec()?)
    {
        let terms = row
            .iter()
            .zip(&features)
            .map(|(&weight, feature)| f64::from(weight) * feature);
        logits.push(terms.sum::<f64>() + f64::from(bias));
    }
    Ok(logits)
}

/// The square feature maps of one image.
#[derive(Clone)]
struct Maps {
    values: Vec<f64>,
    side: usize,
}

/// A square window of an odd side, padded by half of that.
#[derive(Clone, Copy)]
struct Window {
    side: usize,
    stride: usize,
}

impl Maps {
    fn planes(&self) -> std::slice::Chunks<'_, f64> {
        self.values.chunks(self.side * self.side)
    }

    /// Returns the outputs along one axis for which the window's `tap` lies inside the image.
    fn outputs_inside(&self, window: Window, tap: usize) -> Range<usize> {
        let padding = window.side / 2;
        let start = padding.saturating_sub(tap).div_ceil(window.stride);
        let end = (self.side + padding - tap).div_ceil(window.stride);
        start..end.min(self.side.div_ceil(window.stride))
    }

    /// Calls `take(tap, output, pixel)` for each pixel of `channel` in the window of each of
    /// `outputs`. It goes one tap at a time, which is far faster than one output at a time.
    fn slide(
        &self,
        channel: usize,
        window: Window,
        outputs: &mut [f64],
        take: impl Fn(usize, &mut f64, f64),
    ) {
        let out_side = self.side.div_ceil(window.stride);
        let padding = window.side / 2;
        for tap in 0..window.side * window.side {
            let [tap_y, tap_x] = coordinates(tap, [window.side; 2]);
            for y in self.outputs_inside(window, tap_y) {
                let row = channel * self.side + y * window.stride + tap_y - padding;
                for x in self.outputs_inside(window, tap_x) {
                    let pixel = self.values[row * self.side + x * window.stride + tap_x - padding];
                    take(tap, &mut outputs[y * out_side + x], pixel);
                }
            }
        }
    }

    fn max_pooled(&self) -> Self {
        let window = Window { side: 3, stride: 2 };
        let side = self.side.div_ceil(window.stride);
        let mut values = vec![f64::NEG_INFINITY; self.planes().len() * side * side];
        for (channel, plane) in values.chunks_mut(side * side).enumerate() {
            self.slide(channel, window, plane, |_, greatest, pixel| {
                *greatest = greatest.max(pixel)
            });
        }
        Self { values, side }
    }

    fn through(&self, layer: &Layer, residual: Option<&Self>) -> Result<Self> {
        let weights = layer.weights.to_vec()?;
        let bias = layer.bias.to_vec()?;
        let group_channels = layer.weights.shape()[1];
        let window = Window {
            side: layer.weights.shape()[2],
            stride: layer.stride,
        };
        let taps = window.side * window.side;
        let groups = self.planes().len() / group_channels;
        let side = self.side.div_ceil(window.stride);
        let mut values = match residual {
            Some(residual) => residual.values.clone(),
            None => vec![0.0; bias.len() * side * side],
        };
        for (filter, plane) in values.chunks_mut(side * side).enumerate() {
            let group = filter * groups / bias.len();
            for channel in 0..group_channels {
                let kernel = &weights[(filter * group_channels + channel) * taps..];
                self.slide(
                    group * group_channels + channel,
                    window,
                    plane,
                    |tap, sum, pixel| *sum += f64::from(kernel[tap]) * pixel,
                );
            }
            for value in plane {
                *value += f64::from(bias[filter]);
                if let Some(high) = layer.activation {
                    *value = value.clamp(0.0, high.into());
                }
            }
        }
        Ok(Self { values, side })
    }

    fn after(self, stage: &Stage) -> Result<Self> {
        let Stage::Block { layers, shortcut } = stage else {
            return Ok(self.max_pooled());
        };
        let residual = match shortcut {
            Shortcut::None => None,
            Shortcut::Identity => Some(self.clone()),
            Shortcut::Projection(layer) => Some(self.through(layer, None)?),
        };
        let mut maps = self;
        for (number, layer) in layers.iter().enumerate() {
            let is_last = number + 1 == layers.len();
            maps = maps.through(layer, if is_last { residual.as_ref() } else { None })?;
        }
        Ok(maps)
    }
}
