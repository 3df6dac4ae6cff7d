//! The shapes whose operands stay on the GPU, which are timed by its timestamps.

use super::Mode;
use super::operand::{Operand, time};
use crate::bench::{Cost, Stopwatch};
use crate::reference::{Expected, Layer, Product, Sum};
use anyhow::Result;
use wgsure::contrast::average;
use wgsure::conv::{Conv2d, conv2d, conv2d_f16};
use wgsure::linalg::{self, Gemv, Matmul, gemv_f16, matmul_f16};
use wgsure::pool::{Pool2d, max_pool2d, max_pool2d_f16};

/// A convolution is clipped as by ReLU6.
const LOW: f32 = 0.0;
const HIGH: f32 = 6.0;

pub fn matmul(watch: &mut Stopwatch, mode: Mode, batch: usize, product: Product) -> Result<f64> {
    let batched = |[rows, columns]: [usize; 2]| match batch {
        1 => vec![rows, columns],
        _ => vec![batch, rows, columns],
    };
    let a = Operand::draw(watch, mode, &batched(product.a_shape()))?;
    let b = Operand::draw(watch, mode, &batched(product.b_shape()))?;
    let inputs = a.values.len() + b.values.len();
    let cost = Cost::of_sums(inputs, batch * product.outputs(), product.k);
    let expected = |index: usize| {
        let matrix = index / product.outputs();
        let a = &a.values[matrix * product.rows * product.k..];
        let b = &b.values[matrix * product.k * product.columns..];
        Sum::of(product.terms(a, b, index % product.outputs())).expected_in(mode.precision())
    };
    let options = Matmul::new()
        .transpose_a(product.transpose_a)
        .transpose_b(product.transpose_b)
        .precision(mode.precision());
    if mode == Mode::F16 {
        let call = || matmul_f16(&a.tensor()?, &b.tensor()?, &options);
        return time(watch, cost, call, expected);
    }
    let call = || linalg::matmul(&a.tensor()?, &b.tensor()?, &options);
    time(watch, cost, call, expected)
}

pub fn gemv(watch: &mut Stopwatch, mode: Mode, product: Product) -> Result<f64> {
    let a = Operand::draw(watch, mode, &product.a_shape())?;
    let x = Operand::draw(watch, mode, &[product.k])?;
    let inputs = a.values.len() + x.values.len();
    let cost = Cost::of_sums(inputs, product.outputs(), product.k);
    let expected = |index| Expected::sum(product.terms(&a.values, &x.values, index));
    let options = Gemv::new().transpose(product.transpose_a);
    if mode == Mode::F16 {
        let call = || gemv_f16(&a.tensor()?, &x.tensor()?, &options);
        return time(watch, cost, call, expected);
    }
    let call = || linalg::gemv(&a.tensor()?, &x.tensor()?, &options);
    time(watch, cost, call, expected)
}

fn cost_of(layer: Layer) -> Cost {
    let elements = |shape: &[usize]| shape.iter().product::<usize>();
    let inputs = elements(&layer.input) + elements(&layer.weights);
    let terms = elements(&layer.weights[1..]);
    Cost::of_sums(inputs, elements(&layer.output()), terms)
}

pub fn conv(watch: &mut Stopwatch, mode: Mode, layer: Layer) -> Result<f64> {
    let input = Operand::draw(watch, mode, &layer.input)?;
    let weights = Operand::draw(watch, mode, &layer.weights)?;
    let bias = Operand::draw(watch, mode, &layer.weights[..1])?;
    let expected = |index| {
        let mut sum = layer.sum(&input.values, &weights.values, index);
        sum.add(bias.values[layer.filter_of(index)].into());
        sum.expected_in(mode.precision()).clipped(LOW, HIGH)
    };
    let options = Conv2d::new()
        .stride(layer.stride)
        .padding(layer.padding)
        .dilation(layer.dilation)
        .groups(layer.groups)
        .precision(mode.precision())
        .clip(LOW, HIGH);
    if mode == Mode::F16 {
        let bias = bias.tensor()?;
        let call = || {
            conv2d_f16(
                &input.tensor()?,
                &weights.tensor()?,
                &options.bias_f16(&bias),
            )
        };
        return time(watch, cost_of(layer), call, expected);
    }
    let bias = bias.tensor()?;
    let call = || conv2d(&input.tensor()?, &weights.tensor()?, &options.bias(&bias));
    time(watch, cost_of(layer), call, expected)
}

pub fn contrast(watch: &mut Stopwatch, layer: Layer) -> Result<f64> {
    let images = watch.floats(&layer.input)?;
    let window = watch.floats(&layer.kernel())?;
    let expected = |index| layer.sum(&images.values, &window.values, index).expected();
    let call = || average(&images.tensor, &window.tensor);
    time(watch, cost_of(layer), call, expected)
}

pub fn max_pool(watch: &mut Stopwatch, mode: Mode, layer: Layer) -> Result<f64> {
    let input = Operand::draw(watch, mode, &layer.input)?;
    let cost = Cost::of_sums(input.values.len(), layer.output().iter().product(), 0);
    let expected = |index| {
        let mut greatest = f32::NEG_INFINITY;
        layer.for_each_tap(index, |tap| {
            greatest = greatest.max(input.values[tap.pixel])
        });
        Expected::exactly(greatest)
    };
    let windows = Pool2d::new(layer.kernel())
        .stride(layer.stride)
        .padding(layer.padding);
    if mode == Mode::F16 {
        let call = || max_pool2d_f16(&input.tensor()?, &windows);
        return time(watch, cost, call, expected);
    }
    let call = || max_pool2d(&input.tensor()?, &windows);
    time(watch, cost, call, expected)
}
