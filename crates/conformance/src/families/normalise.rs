//! Subtractive and divisive normalisation, and the two operations that it adds to an average.

use crate::reference::{DIVISION, Expected, Layer, ROUNDOFF, Sum, coordinates};
use crate::verify::{Attempt, Runner};
use crate::{Case, Conformance, Draw, Family, Input, Operands};
use anyhow::Result;
use wgsure::contrast::{self, MapMeanOp, NormaliseOp, Window};

const SIGMA: f32 = 1.5;
const FLOOR: f32 = 0.55;

pub fn family() -> Family {
    Family::new("normalise")
        .op::<MapMeanOp>()
        .op::<NormaliseOp>()
        .end_to_end(end_to_end)
}

/// Draws `[images, maps, height, width]`. The maps of one pixel must fit in a binding.
fn random_maps(draw: &mut Draw) -> [usize; 4] {
    let [images, maps, height, width] = draw.sizes(draw.max_elements);
    [
        draw.or_empty(images),
        maps.min(Draw::BINDING_FLOATS),
        height,
        width,
    ]
}

fn mean_case(op: MapMeanOp, shape: [usize; 4]) -> Case {
    let [images, _, height, width] = shape;
    Case::new(op, [Input::floats(&shape)]).giving(&[images, height, width])
}

impl Conformance for MapMeanOp {
    fn cases() -> Vec<Case> {
        let mut cases = Vec::new();
        for squares in [false, true] {
            let op = MapMeanOp { squares };
            cases.push(mean_case(op, [2, 5, 24, 33]));
            cases.extend(Case::at_scales(|scale| mean_case(op, [scale, 3, 9, 12])));
        }
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        mean_case(
            MapMeanOp {
                squares: draw.flag(),
            },
            random_maps(draw),
        )
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let input = operands.floats(0);
        let [images, maps, height, width] = operands.shape(0);
        let pixels = height * width;
        move |index| {
            let [image, pixel] = coordinates(index, [images, pixels]);
            let mut sum = Sum::default();
            for map in 0..maps {
                let value = f64::from(input[(image * maps + map) * pixels + pixel]);
                sum.add(if self.squares { value * value } else { value });
            }
            sum.expected().divided(maps as f64)
        }
    }
}

fn normalise_case(op: NormaliseOp, shape: [usize; 4]) -> Case {
    let [images, _, height, width] = shape;
    let positive = |shape: &[usize]| Input::made(shape, |_, rng| 0.1 + rng.f32());
    let inputs = [
        Input::floats(&shape),
        positive(&[images, height, width]),
        positive(&[height, width]),
    ];
    Case::new(op, inputs).scalar("floor", FLOOR).giving(&shape)
}

impl Conformance for NormaliseOp {
    fn cases() -> Vec<Case> {
        let mut cases = Vec::new();
        for divides in [false, true] {
            let op = NormaliseOp { divides };
            cases.push(normalise_case(op, [2, 5, 24, 33]));
            cases.extend(Case::at_scales(|scale| {
                normalise_case(op, [scale, 3, 9, 12])
            }));
        }
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        normalise_case(
            NormaliseOp {
                divides: draw.flag(),
            },
            random_maps(draw),
        )
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let [images, maps, height, width] = operands.shape(0);
        let pixels = height * width;
        let floor = f64::from(operands.scalar("floor"));
        move |index| {
            let [image, _, pixel] = coordinates(index, [images, maps, pixels]);
            let value = f64::from(operands.floats(0)[index]);
            let mean = f64::from(operands.floats(1)[image * pixels + pixel])
                / f64::from(operands.floats(2)[pixel]);
            if !self.divides {
                let error = DIVISION * mean + ROUNDOFF * (value.abs() + mean);
                return Expected::within(value - mean, error);
            }
            let divisor = if mean.sqrt() < floor {
                floor
            } else {
                mean.sqrt()
            };
            // There are two divisions, and WGSL allows a square root the error of two more.
            Expected::relative(value / divisor, 4.0 * DIVISION)
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Weights {
    Gaussian { side: usize },
    Random { side: usize },
}

fn end_to_end(runner: &mut Runner) {
    let cases = [
        ([2, 2, 24, 33], Weights::Gaussian { side: 13 }),
        ([1, 3, 9, 4], Weights::Random { side: 5 }),
        ([3, 1, 1, 1], Weights::Random { side: 5 }),
        ([0, 2, 4, 4], Weights::Random { side: 5 }),
    ];
    for (shape, weights) in cases {
        runner.case((shape, weights), |attempt| compare(attempt, shape, weights));
    }
}

fn compare(attempt: &mut Attempt, shape: [usize; 4], kind: Weights) -> Result<()> {
    let (Weights::Gaussian { side } | Weights::Random { side }) = kind;
    let bell = |index: usize| (-0.5 * (index.abs_diff(side / 2) as f32 / SIGMA).powi(2)).exp();
    let mut weights = Vec::new();
    for index in 0..side * side {
        weights.push(match kind {
            Weights::Gaussian { .. } => bell(index / side) * bell(index % side),
            Weights::Random { .. } => 0.1 + attempt.rng.f32(),
        });
    }
    let window = match kind {
        Weights::Gaussian { .. } => Window::gaussian(side, SIGMA)?,
        Weights::Random { .. } => Window::new(&weights, [side; 2])?,
    };
    let maps = attempt.floats(&shape)?;
    let value = |index: usize| f64::from(maps.values[index]);
    let layer = Layer::same(shape, [shape[1], shape[1], side, side]);
    let local_mean = |index, power| {
        let mut sum = 0.0;
        let mut coverage = 0.0;
        layer.for_each_tap(index, |tap| {
            let weight = f64::from(weights[tap.weight % weights.len()]);
            sum += value(tap.pixel).powi(power) * weight;
            coverage += weight;
        });
        sum / coverage
    };

    // There are two sums over the window, the weights' own rounding, and three divisions. No value
    // is past 1.
    let error = (8.0 * side as f64 + 24.0) * ROUNDOFF + 3.0 * DIVISION;
    let subtracted = contrast::subtract_mean(&maps.tensor, &window)?;
    attempt.compare(&subtracted, &shape, |index| {
        Expected::within(value(index) - local_mean(index, 1), error)
    })?;
    let divided = contrast::divide_by_deviation(&maps.tensor, &window, FLOOR)?;
    attempt.compare(&divided, &shape, |index| {
        let deviation = local_mean(index, 2).sqrt().max(FLOOR.into());
        Expected::relative(value(index) / deviation, error)
    })
}
