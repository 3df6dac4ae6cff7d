//! The convolution of signals, as that of images one pixel high.

use super::op::require_groups;
use super::{Conv2d, conv2d};
use crate::{Error, Result, Tensor};
use wgsure_runtime::internal::desc;

/// The options of [`conv1d`]. Each means what it does in [`Conv2d`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Conv1d<'a> {
    of_images: Conv2d<'a>,
}

impl<'a> Conv1d<'a> {
    /// Starts with a stride and a dilation of 1, one group, and no padding or bias.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the step between the patches of neighbouring outputs.
    #[must_use]
    pub fn stride(self, stride: usize) -> Self {
        Self {
            of_images: self.of_images.stride([1, stride]),
        }
    }

    /// Sets the number of zeros at each end of the input.
    #[must_use]
    pub fn padding(self, padding: usize) -> Self {
        Self {
            of_images: self.of_images.padding([0, padding]),
        }
    }

    /// Sets the numbers of zeros before and after the input, as a causal convolution needs.
    #[must_use]
    pub fn uneven_padding(self, before: usize, after: usize) -> Self {
        Self {
            of_images: self.of_images.uneven_padding([0; 2], [before, after]),
        }
    }

    /// Sets the step between the samples of one patch.
    #[must_use]
    pub fn dilation(self, dilation: usize) -> Self {
        Self {
            of_images: self.of_images.dilation([1, dilation]),
        }
    }

    /// Cuts the channels into groups that do not mix.
    #[must_use]
    pub fn groups(self, groups: usize) -> Self {
        Self {
            of_images: self.of_images.groups(groups),
        }
    }

    /// Adds one value for each output channel.
    #[must_use]
    pub fn bias(self, bias: &'a Tensor) -> Self {
        Self {
            of_images: self.of_images.bias(bias),
        }
    }

    fn require_fit(&self, length: usize, taps: usize) -> Result<()> {
        let sliding = self.of_images.sliding;
        let [before, after] =
            self.of_images.extra_padding[1].map(|extra| extra + sliding.padding[1]);
        let dilation = sliding.dilation[1];
        let padded = length.saturating_add(before).saturating_add(after);
        if taps > 0 && sliding.reach([1, taps], 1) > padded {
            return Err(Error::Shape(format!(
                "a kernel of {taps} taps with dilation {dilation} does not fit a signal of {length} \
                 with padding of {before} and {after}; pad it more"
            )));
        }
        Ok(())
    }
}

/// Convolves `input` (`[signals, channels, length]`) with `weights` (`[output channels, channels /
/// groups, length]`). The kernel is not flipped.
///
/// ```
/// use wgsure::conv::{Conv1d, conv1d};
///
/// let gpu = wgsure::Gpu::new()?;
/// let signal = gpu.tensor(&[1.0, 2.0, 4.0], [1, 1, 3])?;
/// let slope = gpu.tensor(&[-1.0, 1.0], [1, 1, 2])?;
/// let causal = Conv1d::new().uneven_padding(1, 0);
/// assert_eq!(conv1d(&signal, &slope, &causal)?.to_vec()?, [1.0, 1.0, 2.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn conv1d(input: &Tensor, weights: &Tensor, options: &Conv1d<'_>) -> Result<Tensor> {
    let [_, channels, length] =
        desc(input).sizes("the input", ["signals", "channels", "length"])?;
    let weight_names = ["output channels", "input channels / groups", "length"];
    let [_, _, taps] = desc(weights).sizes("the weights", weight_names)?;
    // The same errors of `conv2d` would speak of images.
    require_groups(
        options.of_images.groups,
        channels,
        weights.shape(),
        &weight_names,
    )?;
    options.require_fit(length, taps)?;
    conv2d(
        &input.unsqueeze(2)?,
        &weights.unsqueeze(2)?,
        &options.of_images,
    )?
    .squeeze(2)
}
