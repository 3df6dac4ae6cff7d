//! Two-dimensional convolution, with the bias, a residual and a clip fused in.

pub(crate) mod bands;
pub(crate) mod connected;
pub(crate) mod integer;
pub(crate) mod plan;

pub use connected::conv2d_connected;
pub use integer::convolve_u32;

use crate::epilogue::{Bias, Epilogue};
use crate::shape::{axes, require_shape};
use crate::{Error, Result, Tensor, tune};
use plan::Geometry;
use wgsure_runtime::internal::{element_count, output};
use wgsure_runtime::plan::{Piece, Slot, run_in_pieces};

/// The options of [`conv2d_clip`]. Pairs are `[down, across]`.
#[derive(Clone, Copy, Debug)]
pub struct Conv2d<'a> {
    stride: [usize; 2],
    padding: [usize; 2],
    dilation: [usize; 2],
    groups: usize,
    bias: Option<&'a Tensor>,
    residual: Option<&'a Tensor>,
    clip: Option<(f32, f32)>,
}

impl Default for Conv2d<'_> {
    fn default() -> Self {
        Self {
            stride: [1; 2],
            padding: [0; 2],
            dilation: [1; 2],
            groups: 1,
            bias: None,
            residual: None,
            clip: None,
        }
    }
}

impl<'a> Conv2d<'a> {
    /// A stride and a dilation of 1, one group, and no padding, bias, residual or clip.
    pub fn new() -> Self {
        Self::default()
    }

    /// The step between the patches of neighbouring outputs.
    #[must_use]
    pub fn stride(self, stride: [usize; 2]) -> Self {
        Self { stride, ..self }
    }

    /// The zeros on each side of the input.
    #[must_use]
    pub fn padding(self, padding: [usize; 2]) -> Self {
        Self { padding, ..self }
    }

    /// The step between the pixels of one patch.
    #[must_use]
    pub fn dilation(self, dilation: [usize; 2]) -> Self {
        Self { dilation, ..self }
    }

    /// Cuts the channels into groups that do not mix. One for each input channel is a depthwise convolution.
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

    /// Adds a tensor of the output's shape, before the clip.
    #[must_use]
    pub fn residual(self, residual: &'a Tensor) -> Self {
        Self {
            residual: Some(residual),
            ..self
        }
    }

    /// Limits the result: `clip(0.0, 6.0)` is ReLU6, and `clip(0.0, f32::INFINITY)` is ReLU.
    #[must_use]
    pub fn clip(self, low: f32, high: f32) -> Self {
        Self {
            clip: Some((low, high)),
            ..self
        }
    }

    pub(crate) fn geometry(&self, input: [usize; 4], weights: [usize; 4]) -> Result<Geometry> {
        let Self {
            stride,
            padding,
            dilation,
            groups,
            ..
        } = *self;
        let (
            [images, channels, height, width],
            [filters, in_channels, kernel_height, kernel_width],
        ) = (input, weights);
        let (size, kernel) = ([height, width], [kernel_height, kernel_width]);
        if groups == 0 || [stride, dilation, kernel].as_flattened().contains(&0) {
            return Err(Error::Argument(
                "the stride, dilation, kernel size and groups of a convolution must be at least 1"
                    .into(),
            ));
        }
        const MAX_STEP: usize = 1 << 16;
        if [stride, padding, dilation]
            .as_flattened()
            .iter()
            .any(|&step| step > MAX_STEP)
        {
            return Err(Error::TooLarge(format!(
                "a stride, padding or dilation is past the limit of {MAX_STEP}"
            )));
        }
        if in_channels.checked_mul(groups) != Some(channels) || filters % groups != 0 {
            return Err(Error::Shape(format!(
                "with {groups} groups, weights of shape {weights:?} do not fit {channels} input channels; \
                 their shape is [output channels, input channels / groups, height, width], and the groups must divide both channel counts"
            )));
        }
        let slack = |axis: usize| {
            (size[axis] + 2 * padding[axis]).checked_sub(
                (kernel[axis] - 1)
                    .saturating_mul(dilation[axis])
                    .saturating_add(1),
            )
        };
        let (Some(down), Some(across)) = (slack(0), slack(1)) else {
            return Err(Error::Shape(format!(
                "a {kernel:?} kernel with dilation {dilation:?} does not fit a {size:?} image with padding {padding:?}; pad it more"
            )));
        };
        let out_size = [down / stride[0] + 1, across / stride[1] + 1];
        let geometry = Geometry {
            images,
            groups,
            in_channels,
            out_channels: filters / groups,
            size,
            out_size,
            kernel,
            stride,
            padding,
            dilation,
        };
        element_count(&geometry.output_shape()).map(|_| geometry)
    }

    fn geometry_of(&self, input: &Tensor, weights: &Tensor) -> Result<Geometry> {
        let input = axes(
            "the input",
            input,
            ["images", "channels", "height", "width"],
        )?;
        self.geometry(
            input,
            axes(
                "the weights",
                weights,
                [
                    "output channels",
                    "input channels / groups",
                    "height",
                    "width",
                ],
            )?,
        )
    }
}

/// Convolves `input` (`[images, channels, height, width]`) with `weights` (`[output channels,
/// channels / groups, height, width]`). As in neural networks, the kernel is not flipped.
///
/// ```
/// use wgsure::conv::{Conv2d, conv2d_clip};
///
/// let gpu = wgsure::Gpu::new()?;
/// let image = gpu.tensor(&[1.0, 2.0, 4.0, 16.0], [1, 1, 1, 4])?;
/// let slope = gpu.tensor(&[-1.0, 1.0], [1, 1, 1, 2])?;
/// let output = conv2d_clip(&image, &slope, &Conv2d::new().clip(0.0, 6.0))?;
/// assert_eq!(output.to_vec()?, [1.0, 2.0, 6.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn conv2d_clip(input: &Tensor, weights: &Tensor, options: &Conv2d<'_>) -> Result<Tensor> {
    let mut result = output(
        input.gpu(),
        &options.geometry_of(input, weights)?.output_shape(),
    )?;
    conv2d_clip_into(input, weights, options, &mut result).map(|()| result)
}

/// [`conv2d_clip`] into a tensor that you own.
pub fn conv2d_clip_into(
    input: &Tensor,
    weights: &Tensor,
    options: &Conv2d<'_>,
    output: &mut Tensor,
) -> Result<()> {
    let geometry = options.geometry_of(input, weights)?;
    let shape = geometry.output_shape();
    require_shape("the output", output, &shape)?;
    options
        .bias
        .map_or(Ok(()), |bias| require_shape("the bias", bias, &shape[1..2]))?;
    options.residual.map_or(Ok(()), |residual| {
        require_shape("the residual", residual, &shape)
    })?;
    if let Some((low, high)) = options
        .clip
        .filter(|(low, high)| low.partial_cmp(high).is_none_or(|order| order.is_gt()))
    {
        return Err(Error::Argument(format!(
            "cannot clip to the range from {low} to {high}; give the lower bound first"
        )));
    }
    let ([images, rows], taps) = (geometry.sizes(), weights.shape()[1..].iter().product());
    let (of_input, of_filters, of_output): (&[_], &[_], &[_]) =
        (&[0, 1, 2], &[2, 3], &[0, 1, 2, 3]);
    let axes = ([of_input, of_filters, of_filters, of_output], of_output);
    run_in_pieces(
        (&*output).into(),
        [images, rows, geometry.groups, geometry.out_channels],
        axes,
        |[images, rows, groups, filters]| {
            let band = geometry.band([images, rows]).narrowed(groups, filters);
            let epilogue = epilogue(
                &band.geometry,
                options.bias.is_some(),
                options.residual.is_some(),
                options.clip,
            );
            let residual = options
                .residual
                .map_or(band.of_filters(weights, 0), |residual| {
                    band.output(residual)
                });
            let bias = band.of_filters(
                options.bias.unwrap_or(weights),
                options.bias.is_some().into(),
            );
            let inputs = [
                band.input(input),
                band.of_filters(weights, taps),
                bias,
                residual,
            ];
            Ok(Piece(
                tune::plan(input.gpu(), band.geometry, epilogue)?,
                inputs,
                band.output(&*output),
            ))
        },
    )
}

pub(crate) fn epilogue(
    geometry: &Geometry,
    has_bias: bool,
    has_residual: bool,
    clip: Option<(f32, f32)>,
) -> Epilogue {
    let [_, channels, height, width] = geometry.output_shape();
    let bias = has_bias.then_some(Bias {
        slot: Slot::Input(2),
        run: height * width,
        count: channels,
    });
    Epilogue {
        bias,
        residual: has_residual.then_some(Slot::Input(3)),
        clip,
        ..Epilogue::default()
    }
}
