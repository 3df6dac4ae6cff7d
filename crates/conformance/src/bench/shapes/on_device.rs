//! The shapes whose operands stay on the GPU, which are timed by its timestamps.

use super::Mode;
use crate::bench::{Cost, Stopwatch};
use crate::reference::{Expected, Layer, Product};
use anyhow::Result;
use wgsure::conv::{Conv2d, conv2d};
use wgsure::linalg::{self, Gemv, Matmul};
use wgsure::pool::{Pool2d, max_pool2d};

/// A convolution is clipped as by ReLU6.
const LOW: f32 = 0.0;
const HIGH: f32 = 6.0;

pub fn matmul(watch: &mut Stopwatch, mode: Mode, batch: usize, product: Product) -> Result<f64> {
    let batched = |[rows, columns]: [usize; 2]| match batch {
        1 => vec![rows, columns],
        _ => vec![batch, rows, columns],
    };
    let a = watch.floats(&batched(product.a_shape()))?;
    let b = watch.floats(&batched(product.b_shape()))?;
    let inputs = a.values.len() + b.values.len();
    watch.cost = Some(Cost::of_sums(inputs, batch * product.outputs(), product.k));
    let options = Matmul::new()
        .transpose_a(product.transpose_a)
        .transpose_b(product.transpose_b)
        .split_f16(mode == Mode::Split);
    let timed = watch.time(|| linalg::matmul(&a.tensor, &b.tensor, &options))?;
    watch.check_tensor(&timed.result, |index| {
        let matrix = index / product.outputs();
        let a = &a.values[matrix * product.rows * product.k..];
        let b = &b.values[matrix * product.k * product.columns..];
        Expected::sum(product.terms(a, b, index % product.outputs()))
    })?;
    Ok(timed.microseconds)
}

pub fn gemv(watch: &mut Stopwatch, product: Product) -> Result<f64> {
    let a = watch.floats(&product.a_shape())?;
    let x = watch.floats(&[product.k])?;
    let inputs = a.values.len() + x.values.len();
    watch.cost = Some(Cost::of_sums(inputs, product.outputs(), product.k));
    let options = Gemv::new().transpose(product.transpose_a);
    let timed = watch.time(|| linalg::gemv(&a.tensor, &x.tensor, &options))?;
    watch.check_tensor(&timed.result, |index| {
        Expected::sum(product.terms(&a.values, &x.values, index))
    })?;
    Ok(timed.microseconds)
}

fn cost_of(layer: Layer) -> Cost {
    let elements = |shape: &[usize]| shape.iter().product::<usize>();
    let inputs = elements(&layer.input) + elements(&layer.weights);
    let terms = elements(&layer.weights[1..]);
    Cost::of_sums(inputs, elements(&layer.output()), terms)
}

pub fn conv(watch: &mut Stopwatch, layer: Layer) -> Result<f64> {
    let input = watch.floats(&layer.input)?;
    let weights = watch.floats(&layer.weights)?;
    let bias = watch.floats(&layer.weights[..1])?;
    watch.cost = Some(cost_of(layer));
    let options = Conv2d::new()
        .stride(layer.stride)
        .padding(layer.padding)
        .dilation(layer.dilation)
        .groups(layer.groups)
        .bias(&bias.tensor)
        .clip(LOW, HIGH);
    let timed = watch.time(|| conv2d(&input.tensor, &weights.tensor, &options))?;
    watch.check_tensor(&timed.result, |index| {
        let mut sum = layer.sum(&input.values, &weights.values, index);
        sum.add(bias.values[layer.filter_of(index)].into());
        sum.expected().clipped(LOW, HIGH)
    })?;
    Ok(timed.microseconds)
}

pub fn contrast(watch: &mut Stopwatch, layer: Layer) -> Result<f64> {
    let images = watch.floats(&layer.input)?;
    let window = watch.floats(&layer.kernel())?;
    watch.cost = Some(cost_of(layer));
    let timed = watch.time(|| wgsure::contrast::average(&images.tensor, &window.tensor))?;
    watch.check_tensor(&timed.result, |index| {
        layer.sum(&images.values, &window.values, index).expected()
    })?;
    Ok(timed.microseconds)
}

pub fn max_pool(watch: &mut Stopwatch, layer: Layer) -> Result<f64> {
    let input = watch.floats(&layer.input)?;
    let outputs = layer.output().iter().product();
    watch.cost = Some(Cost::of_sums(input.values.len(), outputs, 0));
    let windows = Pool2d::new(layer.kernel())
        .stride(layer.stride)
        .padding(layer.padding);
    let timed = watch.time(|| max_pool2d(&input.tensor, &windows))?;
    watch.check_tensor(&timed.result, |index| {
        let mut greatest = f32::NEG_INFINITY;
        layer.for_each_tap(index, |tap| {
            greatest = greatest.max(input.values[tap.pixel])
        });
        Expected::exactly(greatest)
    })?;
    Ok(timed.microseconds)
}
