//! The normalisations. Each is computed in f32, whatever its `stash_type` says.

use super::pooling::by_taps;
use super::shapes::as_matrix;
use super::window::Window;
use super::{Attributes, Call, Lowering, of_floats, several, single};
use crate::Result;
use crate::data::{DataType, Shape, shape};
use crate::error::ensure;
use crate::ir::{Binary, Reduction, Term};
use smallvec::smallvec;

const CHANNELS: usize = 1;

fn epsilon(node: &mut Attributes<'_>) -> f32 {
    node.ignore(&["stash_type"]);
    node.float("epsilon").unwrap_or(1e-5)
}

fn in_f32<'a>(call: &Call<'a>, number: usize) -> Result<Term<'a>> {
    call.input(number)?.require_float()?.cast(DataType::F32)
}

/// Returns an input that must hold `count` values, as a row of f32.
fn per_channel<'a>(call: &Call<'a>, number: usize, count: usize) -> Result<Term<'a>> {
    in_f32(call, number)?.require_shape("each of its parameters", &[count])
}

/// Normalises `input` over the axes from `axis` on.
fn from_axis_on(input: Term<'_>, axis: usize, is_centred: bool, epsilon: f32) -> Result<Term<'_>> {
    let lines = if axis + 1 == input.rank() {
        input
    } else {
        as_matrix(input, axis)?
    };
    lines.normalise(is_centred, epsilon)?.reshape(input.shape())
}

pub fn layer(node: &mut Attributes<'_>) -> Lowering {
    let axis = node.int("axis").unwrap_or(-1);
    let epsilon = epsilon(node);
    let gives_statistics = node.output_count > 1;
    several(move |call| {
        let input = in_f32(call, 0)?;
        let axis = input.axis(axis)?;
        let mut output = from_axis_on(input, axis, true, epsilon)?.mul(in_f32(call, 1)?)?;
        if call.optional(2).is_some() {
            output = output.add(in_f32(call, 2)?)?;
        }
        let output = output
            .require_shape("the scaled result", input.shape())?
            .cast(call.input(0)?.data_type())?;
        if !gives_statistics {
            return Ok(smallvec![output]);
        }
        let axes = Shape::from_iter(axis..input.rank());
        let mean = input.reduce(Reduction::Mean, &axes)?;
        let variance = input.sub(mean)?.square()?.reduce(Reduction::Mean, &axes)?;
        Ok(smallvec![
            output,
            mean,
            variance.add(f64::from(epsilon))?.sqrt()?.recip()?
        ])
    })
}

pub fn rms(node: &mut Attributes<'_>) -> Lowering {
    let axis = node.int("axis").unwrap_or(-1);
    let epsilon = epsilon(node);
    single(move |call| {
        let input = in_f32(call, 0)?;
        let output =
            from_axis_on(input, input.axis(axis)?, false, epsilon)?.mul(in_f32(call, 1)?)?;
        output
            .require_shape("the scaled result", input.shape())?
            .cast(call.input(1)?.data_type())
    })
}

/// Normalises each of `groups` of channels in each image, or each channel. The parameters hold a
/// value for each channel, or if they `follow_groups`, for each group.
fn by_groups(groups: Option<usize>, epsilon: f32, follow_groups: bool) -> Lowering {
    single(move |call| {
        call.input(0)?.through_f32(|input| {
            let channels = input.shape()[input.axis(CHANNELS as i64)?];
            let groups = groups.unwrap_or(channels).max(1);
            ensure!(
                channels.is_multiple_of(groups),
                Invalid,
                "{channels} channels do not make {groups} equal groups"
            );
            let pixels: usize = input.shape()[CHANNELS + 1..].iter().product();
            let lines = input
                .reshape(&[input.shape()[0], groups, channels / groups * pixels])?
                .normalise(true, epsilon)?;
            let normalised = if follow_groups {
                lines
            } else {
                lines.reshape(input.shape())?
            };
            let parameter = |number| {
                per_channel(call, number, normalised.shape()[CHANNELS])?
                    .along(CHANNELS, normalised.rank())
            };
            normalised
                .mul(parameter(1)?)?
                .add(parameter(2)?)?
                .reshape(input.shape())
        })
    })
}

pub fn instance(node: &mut Attributes<'_>) -> Lowering {
    by_groups(None, epsilon(node), false)
}

pub fn group(node: &mut Attributes<'_>) -> Lowering {
    let groups = node.required("num_groups", Attributes::count);
    by_groups(Some(groups), epsilon(node), node.opset < 21)
}

/// A batch norm's parameters, which are the inputs 1 to 4 of its node.
struct BatchNorm<'a> {
    /// The scale over the deviation.
    factor: Term<'a>,
    bias: Term<'a>,
    mean: Term<'a>,
}

impl<'a> BatchNorm<'a> {
    /// Reads the attributes, and returns epsilon.
    fn read(node: &mut Attributes<'_>) -> f64 {
        node.ignore(&["momentum"]);
        node.refuse_flag("training_mode");
        if node.flag("spatial") == Some(false) {
            node.refuse("spatial = 0");
        }
        epsilon(node).into()
    }

    fn new(call: &Call<'a>, channels: usize, epsilon: f64) -> Result<Self> {
        let deviation = per_channel(call, 4, channels)?.add(epsilon)?.sqrt()?;
        Ok(Self {
            factor: per_channel(call, 1, channels)?.div(deviation)?,
            bias: per_channel(call, 2, channels)?,
            mean: per_channel(call, 3, channels)?,
        })
    }

    /// Applies it to `values`, whose channels lie along `axis`.
    fn apply(&self, values: Term<'a>, axis: usize) -> Result<Term<'a>> {
        let aligned = |row: Term<'a>| row.along(axis, values.rank());
        values.through_f32(|values| {
            values
                .sub(aligned(self.mean)?)?
                .mul(aligned(self.factor)?)?
                .add(aligned(self.bias)?)
        })
    }
}

pub fn batch(node: &mut Attributes<'_>) -> Lowering {
    let epsilon = BatchNorm::read(node);
    if node.output_count > 1 {
        node.refuse("the outputs of training");
    }
    single(move |call| {
        let input = call.input(0)?;
        let channels = input.shape()[input.axis(CHANNELS as i64)?];
        BatchNorm::new(call, channels, epsilon)?.apply(input, CHANNELS)
    })
}

/// Gives the weights and the bias of a convolution that has a batch norm folded in. It takes the
/// batch norm's attributes and inputs, but has the weights for its first input, and any bias last.
pub fn folded_batch(node: &mut Attributes<'_>) -> Lowering {
    let epsilon = BatchNorm::read(node);
    several(move |call| {
        let weights = call.input(0)?;
        let filters = weights.shape()[weights.axis(0)?];
        let norm = BatchNorm::new(call, filters, epsilon)?;
        let bias = match call.optional(5) {
            Some(bias) => bias.require_shape("the convolution's bias", &[filters])?,
            None => weights.scalar(0.0)?.broadcast_to(&[filters])?,
        };
        let scaled =
            weights.through_f32(|weights| weights.mul(norm.factor.along(0, weights.rank())?))?;
        Ok(smallvec![scaled, norm.apply(bias, 0)?])
    })
}

pub fn lp(node: &mut Attributes<'_>) -> Lowering {
    let axis = node.int("axis").unwrap_or(-1);
    let p = node.int("p").unwrap_or(2);
    if !matches!(p, 1 | 2) {
        node.refuse(format!("p = {p}"));
    }
    of_floats(move |input| {
        let axes = [input.axis(axis)?];
        let norm = if p == 1 {
            input.abs()?.reduce(Reduction::Sum, &axes)?
        } else {
            input.square()?.reduce(Reduction::Sum, &axes)?.sqrt()?
        };
        norm.eq(0.0)?.select(input.scalar(0.0)?, input.div(norm)?)
    })
}

pub fn mean_variance(node: &mut Attributes<'_>) -> Lowering {
    let axes = node.ints("axes").unwrap_or(vec![0, 2, 3]);
    of_floats(move |input| {
        let axes = shape::axes(&axes, input.rank())?;
        let centred = input.sub(input.reduce(Reduction::Mean, &axes)?)?;
        centred.div(
            centred
                .square()?
                .reduce(Reduction::Mean, &axes)?
                .sqrt()?
                .add(1e-9)?,
        )
    })
}

pub fn local_response(node: &mut Attributes<'_>) -> Lowering {
    let taps = node.required("size", Attributes::count);
    let alpha = node.factor("alpha", 1e-4);
    let beta = node.factor("beta", 0.75);
    let bias = node.factor("bias", 1.0);
    of_floats(move |input| {
        let size = input.shape()[input.axis(CHANNELS as i64)?];
        let window = Window {
            size,
            taps,
            before: (taps - 1) / 2,
            outputs: size,
            ..Window::SINGLE
        };
        let sums = by_taps(input.square()?, CHANNELS, &[window], Binary::Add, 0.0)?;
        input.div(sums.mul(alpha / taps as f64)?.add(bias)?.pow(beta)?)
    })
}
