//! The transposed convolution, as one plain convolution for each phase of the stride.
//!
//! Input `i` adds tap `k` to output `i * stride + k * dilation - padding`. So the outputs that
//! leave one remainder by the stride take evenly spaced taps, from evenly spaced inputs. Nothing is
//! multiplied by the zeros that a stride would put between the inputs.

use super::{Conv2d, conv2d};
use crate::window::{MAX_STEP, zero_attribute};
use crate::{Error, Result, Slice, Tensor, s};
use wgsure_runtime::internal::{desc, output};

/// Each phase is a call of its own, so there must not be too many.
const MAX_PHASES: usize = 4_096;

/// The options of [`conv_transpose`] over `N` axes, which is 1 or 2. They are those of the
/// convolution whose transpose it is.
#[derive(Clone, Copy, Debug)]
pub struct ConvTranspose<'a, const N: usize> {
    stride: [usize; N],
    padding: [usize; N],
    output_padding: [usize; N],
    dilation: [usize; N],
    groups: usize,
    bias: Option<&'a Tensor>,
}

impl<const N: usize> Default for ConvTranspose<'_, N> {
    fn default() -> Self {
        const {
            assert!(
                N == 1 || N == 2,
                "a transposed convolution has one or two axes"
            )
        };
        Self {
            stride: [1; N],
            padding: [0; N],
            output_padding: [0; N],
            dilation: [1; N],
            groups: 1,
            bias: None,
        }
    }
}

impl<'a, const N: usize> ConvTranspose<'a, N> {
    /// Starts with a stride and a dilation of 1, one group, and no padding or bias.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the step between the patches of the output that neighbouring inputs add to. The product
    /// of the steps is at most 4,096.
    #[must_use]
    pub fn stride(self, stride: [usize; N]) -> Self {
        Self { stride, ..self }
    }

    /// Sets how much is cut off each side of the output.
    #[must_use]
    pub fn padding(self, padding: [usize; N]) -> Self {
        Self { padding, ..self }
    }

    /// Sets how much is then added at the far side of the output.
    #[must_use]
    pub fn output_padding(self, output_padding: [usize; N]) -> Self {
        Self {
            output_padding,
            ..self
        }
    }

    /// Sets the step between the pixels of one patch.
    #[must_use]
    pub fn dilation(self, dilation: [usize; N]) -> Self {
        Self { dilation, ..self }
    }

    /// Cuts the channels into groups that do not mix.
    #[must_use]
    pub fn groups(self, groups: usize) -> Self {
        Self { groups, ..self }
    }

    /// Adds one value for each output channel.
    #[must_use]
    pub fn bias(self, bias: &'a Tensor) -> Self {
        Self {
            bias: Some(bias),
            ..self
        }
    }

    /// Describes the axis of this number, which has `size` inputs and `taps` taps.
    fn axis(&self, number: usize, size: usize, taps: usize) -> Result<SpreadAxis> {
        let stride = self.stride[number];
        let padding = self.padding[number];
        let dilation = self.dilation[number];
        if [stride, dilation, taps, self.groups].contains(&0) {
            return Err(zero_attribute());
        }
        if self
            .stride
            .iter()
            .fold(1, |phases: usize, &step| phases.saturating_mul(step))
            > MAX_PHASES
            || padding.max(dilation).max(self.output_padding[number]) > MAX_STEP
        {
            return Err(Error::TooLarge(format!(
                "the product of the strides is past the limit of {MAX_PHASES}, or a padding or dilation past that of {MAX_STEP}"
            )));
        }
        let reach = size.saturating_sub(1) * stride
            + (taps - 1) * dilation
            + 1
            + self.output_padding[number];
        if size == 0 || reach <= 2 * padding {
            return Err(Error::Shape(format!(
                "{size} inputs with {taps} taps and a padding of {padding} leave no output"
            )));
        }
        Ok(SpreadAxis {
            size,
            taps,
            stride,
            padding,
            dilation,
            outputs: reach - 2 * padding,
        })
    }
}

/// One axis of a transposed convolution.
#[derive(Clone, Copy)]
struct SpreadAxis {
    size: usize,
    taps: usize,
    stride: usize,
    padding: usize,
    dilation: usize,
    outputs: usize,
}

/// The plain convolution that gives one phase of the outputs along one axis.
struct Phase {
    /// Its taps, from the last to the first.
    taps: Slice,
    dilation: usize,
    padding: usize,
    /// Those of its results that are wanted.
    results: Slice,
}

impl SpreadAxis {
    const SINGLE: Self = Self {
        size: 1,
        taps: 1,
        stride: 1,
        padding: 0,
        dilation: 1,
        outputs: 1,
    };

    /// Returns the convolution for the outputs `first`, `first + stride` and so on, unless no tap
    /// reaches them.
    fn phase(&self, first: usize) -> Option<Phase> {
        let reaches = |&tap: &usize| {
            tap * self.dilation % self.stride == (first + self.padding) % self.stride
        };
        let taps = Vec::from_iter((0..self.taps).filter(reaches));
        let last_tap = *taps.last()?;
        let tap_step = taps.get(1).map_or(self.stride, |second| second - taps[0]);
        let dilation = tap_step * self.dilation / self.stride;
        // The patch of the first output starts at this input, and that of the last ends before that
        // one.
        let start = ((first + self.padding) as isize - (last_tap * self.dilation) as isize)
            / self.stride as isize;
        let count = (self.outputs - first).div_ceil(self.stride);
        let end = start + (count + (taps.len() - 1) * dilation) as isize;
        let padding = (-start).max(end - self.size as isize).max(0);
        Some(Phase {
            taps: Slice::from(taps[0]..=last_tap).step(-(tap_step as isize)),
            dilation,
            padding: padding as usize,
            results: Slice::from(start + padding..start + padding + count as isize),
        })
    }
}

/// Returns the transposed convolution of `input` (`[images, channels, ..]`) with `weights`
/// (`[channels, output channels / groups, ..]`), as PyTorch's `conv_transpose1d` and
/// `conv_transpose2d` define it.
///
/// ```
/// use wgsure::conv::{ConvTranspose, conv_transpose};
///
/// let gpu = wgsure::Gpu::new()?;
/// let signal = gpu.tensor(&[1.0, 2.0], [1, 1, 2])?;
/// let weights = gpu.tensor(&[1.0, 10.0, 100.0], [1, 1, 3])?;
/// let output = conv_transpose(&signal, &weights, &ConvTranspose::new().stride([2]))?;
/// assert_eq!(output.to_vec()?, [1.0, 10.0, 102.0, 20.0, 200.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn conv_transpose<const N: usize>(
    input: &Tensor,
    weights: &Tensor,
    options: &ConvTranspose<'_, N>,
) -> Result<Tensor> {
    let groups = options.groups;
    let fit = input.shape().len() == N + 2
        && weights.shape().len() == N + 2
        && input.shape()[1] == weights.shape()[0]
        && (groups == 0 || input.shape()[1].is_multiple_of(groups));
    if !fit {
        return Err(Error::Shape(format!(
            "an input {:?} and weights {:?} do not fit: they must be [images, channels, ..] and [channels, \
             output channels / groups, ..] with {N} more axes, and {groups} groups must divide the channels",
            input.shape(),
            weights.shape()
        )));
    }
    let mut axes = [SpreadAxis::SINGLE; 2];
    for number in 0..N {
        axes[2 - N + number] = options.axis(
            number,
            input.shape()[2 + number],
            weights.shape()[2 + number],
        )?;
    }
    let [down, across] = axes;
    let images = input.shape()[0];
    let channels = input.shape()[1];
    let group_filters = weights.shape()[1];
    let filters = groups.saturating_mul(group_filters);
    if let Some(bias) = options.bias {
        desc(bias).require_shape("the bias", &[filters])?;
    }
    let result: Tensor = output(
        input.gpu(),
        &[images, filters, down.outputs, across.outputs],
    )?;
    let input = input
        .reshape([images, channels, down.size, across.size])?
        .contiguous()?;
    let by_filter = weights
        .reshape([
            groups,
            channels / groups,
            group_filters,
            down.taps,
            across.taps,
        ])?
        .swap_axes(1, 2)?
        .reshape([filters, channels / groups, down.taps, across.taps])?;

    for first_row in 0..down.stride.min(down.outputs) {
        for first_column in 0..across.stride.min(across.outputs) {
            let mut target =
                result.slice(s![.., .., first_row..;down.stride, first_column..;across.stride])?;
            match (
                down.phase(first_row),
                across.phase(first_column),
                options.bias,
            ) {
                (Some(rows), Some(columns), bias) => {
                    let mut plain = Conv2d::new()
                        .groups(groups)
                        .dilation([rows.dilation, columns.dilation])
                        .padding([rows.padding, columns.padding]);
                    if let Some(bias) = bias {
                        plain = plain.bias(bias);
                    }
                    let results = conv2d(
                        &input,
                        &by_filter.slice(s![.., .., rows.taps, columns.taps])?,
                        &plain,
                    )?;
                    target.assign(results.slice(s![.., .., rows.results, columns.results])?)?;
                }
                (_, _, Some(bias)) => target.assign(bias.reshape([filters, 1, 1])?)?,
                (_, _, None) => target.assign(0.0)?,
            }
        }
    }
    if N == 1 {
        result.squeeze(2)
    } else {
        Ok(result)
    }
}
