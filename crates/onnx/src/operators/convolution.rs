//! Convolutions, plain and transposed, along any number of axes.

use super::padding::with_zeros;
use super::window::{AutoPad, FIRST_SPATIAL, Sliding, Window, per_axis, spatial_sizes};
use super::{Attributes, Call, Lowering, single};
use crate::Result;
use crate::data::{DataType, Shape, shape};
use crate::error::ensure;
use crate::ir::{Conv, ConvTranspose, Op, Run, Term};

/// The library's transposed convolution has at most this many phases of its strides.
const MAX_PHASES: usize = 4_096;

#[derive(Clone, Copy)]
struct Operands<'a> {
    input: Term<'a>,
    weights: Term<'a>,
    bias: Option<Term<'a>>,
    groups: usize,
}

impl<'a> Operands<'a> {
    fn new(call: &Call<'a>, groups: usize, is_transposed: bool) -> Result<Self> {
        let input = call.input(0)?.require_float()?;
        let weights = call.input(1)?.require_type(input.data_type())?;
        spatial_sizes(input)?;
        spatial_sizes(weights)?;
        // The second axis of the weights counts within one group.
        let first_size = weights.shape()[0];
        let second_size = weights.shape()[1] * groups;
        let channels = if is_transposed {
            first_size
        } else {
            second_size
        };
        let filters = if is_transposed {
            second_size
        } else {
            first_size
        };
        ensure!(
            input.shape()[1] == channels && first_size.is_multiple_of(groups) && weights.len() > 0,
            Invalid,
            "weights of shape {:?} in {groups} groups do not fit an input of shape {:?}",
            weights.shape(),
            input.shape()
        );
        let bias = call.optional(2);
        if let Some(bias) = bias {
            bias.require_type(input.data_type())?
                .require_shape("the bias", &[filters])?;
        }
        Ok(Self {
            input,
            weights,
            bias,
            groups,
        })
    }

    fn taps(self) -> &'a [usize] {
        &self.weights.shape()[FIRST_SPATIAL..]
    }

    fn push(self, op: Op, shape: &[usize]) -> Result<Term<'a>> {
        let operands = Vec::from_iter([self.input, self.weights].into_iter().chain(self.bias));
        self.input
            .builder
            .push(op, &operands, self.input.data_type(), shape)
    }

    fn convolve(self, windows: &[Window]) -> Result<Term<'a>> {
        let Some(axes) = Window::of_image(windows) else {
            return self.convolve_by_planes(windows);
        };
        let mut shape = Shape::from_slice(&[self.input.shape()[0], self.weights.shape()[0]]);
        shape.extend(windows.iter().map(|window| window.outputs));
        let conv = Conv {
            stride: axes.map(|axis| axis.stride),
            dilation: axes.map(|axis| axis.dilation),
            padding: axes.map(|axis| [axis.before, axis.after]),
            groups: self.groups,
            has_bias: self.bias.is_some(),
            has_residual: false,
            low: f32::NEG_INFINITY,
            high: f32::INFINITY,
        };
        self.push(Op::Conv(conv.into()), &shape)
    }

    /// Adds a convolution of one axis fewer for each tap along the first. Its planes count as images.
    fn convolve_by_planes(self, windows: &[Window]) -> Result<Term<'a>> {
        let images = self.input.shape()[0];
        let depth = windows[0];
        let mut sum: Option<Term<'a>> = None;
        for (tap, planes) in depth.tap_views(self.input, FIRST_SPATIAL, 0.0)?.enumerate() {
            let planes = planes?.move_axis(FIRST_SPATIAL, 1)?;
            let operands = Self {
                input: planes.reshape(&shape::joined(&[
                    &[images * depth.outputs],
                    &planes.shape()[2..],
                ]))?,
                weights: self.weights.at(FIRST_SPATIAL, tap)?,
                bias: self.bias.filter(|_| tap == 0),
                ..self
            };
            let part = operands.convolve(&windows[1..])?;
            sum = Some(sum.map_or(Ok(part), |sum| part.add(sum))?);
        }
        let sum = sum.expect("a window has a tap");
        sum.reshape(&shape::replaced(sum.shape(), 0, &[images, depth.outputs]))?
            .move_axis(1, FIRST_SPATIAL)
    }

    /// Runs the library's kernel. It cuts the same padding off both sides, so the rest is cut here.
    fn spread(self, axes: [Spread; 2]) -> Result<Term<'a>> {
        let as_images = |term: Term<'a>| {
            if term.rank() == 3 {
                term.unsqueeze(FIRST_SPATIAL)
            } else {
                Ok(term)
            }
        };
        let operands = Self {
            input: as_images(self.input.cast(DataType::F32)?)?,
            weights: as_images(self.weights.cast(DataType::F32)?)?,
            bias: self.bias.map(|bias| bias.cast(DataType::F32)).transpose()?,
            ..self
        };
        let padding = axes.map(|axis| axis.cut_before.min(axis.cut_after).max(0) as usize);
        let output_padding = axes.map(|axis| (-axis.cut_after).max(0) as usize);
        let conv = ConvTranspose {
            stride: axes.map(|axis| axis.window.stride),
            dilation: axes.map(|axis| axis.window.dilation),
            padding,
            output_padding,
            groups: self.groups,
        };
        let [height, width] =
            [0, 1].map(|axis| axes[axis].reach + output_padding[axis] - 2 * padding[axis]);
        let shape = [
            self.input.shape()[0],
            self.weights.shape()[1] * self.groups,
            height,
            width,
        ];
        let mut output = operands.push(Op::ConvTranspose(conv.into()), &shape)?;
        for (number, axis) in axes.iter().enumerate() {
            let start = axis.cut_before as usize - padding[number];
            output = output.narrow(FIRST_SPATIAL + number, start..start + axis.window.outputs)?;
        }
        if self.input.rank() == 3 {
            output = output.squeeze(FIRST_SPATIAL)?;
        }
        output.cast(self.input.data_type())
    }

    /// Gives the same result in any case, as the plain convolution of an input with zeros between
    /// its pixels, by flipped weights.
    fn spread_by_zeros(self, axes: &[Spread]) -> Result<Term<'a>> {
        let mut shape = Shape::from_slice(&self.input.shape()[..FIRST_SPATIAL]);
        let mut runs = Vec::from_iter(shape.iter().map(|&size| Run::of_range(0..size)));
        let mut widths = vec![[0; 2]; FIRST_SPATIAL];
        let mut windows = Vec::new();
        let grouped = shape::replaced(
            self.weights.shape(),
            0,
            &[self.groups, shape[1] / self.groups],
        );
        let mut weights = self.weights.reshape(&grouped)?.move_axis(2, 1)?;
        for (
            number,
            &Spread {
                window,
                cut_before,
                cut_after,
                ..
            },
        ) in axes.iter().enumerate()
        {
            shape.push((window.size - 1) * window.stride + 1);
            runs.push(Run {
                first: 0,
                count: window.size,
                step: window.stride as isize,
            });
            widths.push([cut_before, cut_after].map(|cut| window.reach() as i64 - 1 - cut));
            let size = window.outputs + window.reach() - 1;
            windows.push(Window {
                size,
                stride: 1,
                before: 0,
                after: 0,
                ..window
            });
            weights = weights.flip(1 + FIRST_SPATIAL + number)?;
        }
        let filters = self.groups * weights.shape()[1];
        let operands = Self {
            input: with_zeros(
                self.input.place(&shape, runs, self.input.scalar(0.0)?)?,
                &widths,
            )?,
            weights: weights.reshape(&shape::joined(&[&[filters], &weights.shape()[2..]]))?,
            ..self
        };
        operands.convolve(&windows)
    }
}

/// Convolves `[signals, channels, length]` with no padding. The weights must fit it.
pub fn convolve_signals<'a>(input: Term<'a>, weights: Term<'a>, stride: usize) -> Result<Term<'a>> {
    let size = input.shape()[FIRST_SPATIAL];
    let taps = weights.shape()[FIRST_SPATIAL];
    let window = Window {
        size,
        taps,
        stride,
        outputs: (size - taps) / stride + 1,
        ..Window::SINGLE
    };
    Operands {
        input,
        weights,
        bias: None,
        groups: 1,
    }
    .convolve(&[window])
}

pub fn conv(node: &mut Attributes<'_>) -> Lowering {
    let sliding = Sliding::read(node);
    let groups = node.count("group").unwrap_or(1);
    single(move |call| {
        let operands = Operands::new(call, groups, false)?;
        operands.convolve(&sliding.windows(spatial_sizes(operands.input)?, operands.taps())?)
    })
}

/// One axis of a transposed convolution.
#[derive(Clone, Copy)]
struct Spread {
    window: Window,
    /// The number of outputs that the inputs reach.
    reach: usize,
    /// How many of those are left out at each end. Where that is negative, outputs are added.
    cut_before: i64,
    cut_after: i64,
}

impl Spread {
    const SINGLE: Self = Self {
        window: Window::SINGLE,
        reach: 1,
        cut_before: 0,
        cut_after: 0,
    };

    fn new(
        window: Window,
        auto_pad: AutoPad,
        output_padding: usize,
        stated_size: Option<usize>,
    ) -> Result<Self> {
        ensure!(window.size > 0, Invalid, "its input has an empty axis");
        let reach = shape::size(((window.size - 1) * window.stride) as i64)?
            + shape::size(window.reach() as i64)?;
        let uncut = (reach + output_padding) as i64;
        let same_size = (auto_pad != AutoPad::Stated).then_some(window.size * window.stride);
        let mut cut_before = window.before as i64;
        let mut outputs = uncut - (window.before + window.after) as i64;
        if let Some(size) = stated_size.or(same_size) {
            outputs = size as i64;
            // What an output is larger by lies at its end.
            cut_before = auto_pad.before((uncut - outputs).max(0));
        }
        ensure!(outputs > 0, Invalid, "its padding leaves no output");
        Ok(Self {
            window: Window {
                outputs: shape::size(outputs)?,
                ..window
            },
            reach,
            cut_before,
            cut_after: reach as i64 - cut_before - outputs,
        })
    }
}

pub fn conv_transpose(node: &mut Attributes<'_>) -> Lowering {
    let sliding = Sliding::read(node);
    let groups = node.count("group").unwrap_or(1);
    let output_padding = node.sizes("output_padding");
    let output_shape = node.sizes("output_shape");
    single(move |call| {
        let operands = Operands::new(call, groups, true)?;
        let windows = sliding.stated(spatial_sizes(operands.input)?, operands.taps())?;
        let rank = windows.len();
        let output_padding = per_axis("output_padding", &output_padding, rank, 0)?;
        // Some exporters list the images and the channels too.
        let output_sizes = output_shape
            .as_ref()
            .map(|sizes| Shape::from_slice(&sizes[sizes.len().saturating_sub(rank)..]));
        per_axis("output_shape", &output_sizes, rank, 0)?;
        let mut axes = Vec::new();
        for (axis, &window) in windows.iter().enumerate() {
            let stated_size = output_sizes.as_ref().map(|sizes| sizes[axis]);
            axes.push(Spread::new(
                window,
                sliding.auto_pad,
                output_padding[axis],
                stated_size,
            )?);
        }
        match axes[..] {
            [across] if across.window.stride <= MAX_PHASES => {
                operands.spread([Spread::SINGLE, across])
            }
            [down, across] if down.window.stride * across.window.stride <= MAX_PHASES => {
                operands.spread([down, across])
            }
            _ => operands.spread_by_zeros(&axes),
        }
    })
}
