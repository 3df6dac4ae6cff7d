//! Convolutions, with the bias, a residual, a clip and any elementwise chain fused in.

mod connected;
mod implicit_gemm;
mod integer;
pub(crate) mod kernels;
mod one_dimensional;
mod op;
mod register_tiles;
mod runs;
mod transposed;
mod winograd;

pub use connected::conv2d_connected;
pub use integer::convolve_u32;
pub use one_dimensional::{Conv1d, conv1d};
pub use transposed::{ConvTranspose, conv_transpose};
#[doc(hidden)]
pub use {connected::ConnectedOp, integer::IntegerConvOp, kernels::ConvParams, op::Conv2dOp};
#[doc(hidden)]
pub use {register_tiles::TILE_ROWS, winograd::WINOGRAD_LAYOUTS};

use crate::fused::Call;
use crate::reduce::{Clip, OldOutput};
use crate::window::Sliding;
use crate::{Error, Expr, Float, Precision, Result, Tensor, array, f16, on_f16};
use wgsure_plan::{ElementType, Op, Scalars};
use wgsure_runtime::internal::{AnyTensor, View, desc, execute, execute_into, output, untyped};

/// The options of [`conv2d`]. Pairs are `[down, across]`.
#[derive(Clone, Copy, Debug)]
pub struct Conv2d<'a> {
    sliding: Sliding,
    /// The zeros before and after each axis, beyond the padding that both of its sides have.
    extra_padding: [[usize; 2]; 2],
    epilogue: Option<&'a Expr>,
    groups: usize,
    bias: Option<&'a AnyTensor>,
    residual: Option<&'a AnyTensor>,
    low: f32,
    high: f32,
    precision: Precision,
    uses_winograd: bool,
}

impl Default for Conv2d<'_> {
    fn default() -> Self {
        Self {
            sliding: Sliding::default(),
            extra_padding: [[0; 2]; 2],
            epilogue: None,
            groups: 1,
            bias: None,
            residual: None,
            low: f32::NEG_INFINITY,
            high: f32::INFINITY,
            precision: Precision::Exact,
            uses_winograd: false,
        }
    }
}

impl<'a> Conv2d<'a> {
    /// Starts with a stride and a dilation of 1, one group, and no padding, bias, residual or clip.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the step between the patches of neighbouring outputs.
    #[must_use]
    pub fn stride(mut self, stride: [usize; 2]) -> Self {
        self.sliding.stride = stride;
        self
    }

    /// Sets the number of zeros on each side of the input.
    #[must_use]
    pub fn padding(mut self, padding: [usize; 2]) -> Self {
        self.sliding.padding = padding;
        self.extra_padding = [[0; 2]; 2];
        self
    }

    /// Sets the numbers of zeros `[above, below]` and `[left, right]`. Where two sides differ, the
    /// input is first copied with the difference.
    #[must_use]
    pub fn uneven_padding(self, down: [usize; 2], across: [usize; 2]) -> Self {
        let shared = [down, across].map(|[before, after]| before.min(after));
        Self {
            extra_padding: [
                down.map(|side| side - shared[0]),
                across.map(|side| side - shared[1]),
            ],
            ..self.padding(shared)
        }
    }

    /// Sets the step between the pixels of one patch.
    #[must_use]
    pub fn dilation(mut self, dilation: [usize; 2]) -> Self {
        self.sliding.dilation = dilation;
        self
    }

    /// Cuts the channels into groups that do not mix. One for each input channel is a depthwise
    /// convolution.
    #[must_use]
    pub fn groups(self, groups: usize) -> Self {
        Self { groups, ..self }
    }

    /// Adds one value for each output channel.
    #[must_use]
    pub fn bias(self, bias: &'a Tensor) -> Self {
        Self {
            bias: Some(untyped(bias)),
            ..self
        }
    }

    /// Does as [`bias`](Self::bias) for [`conv2d_f16`], which takes a bias of either type.
    #[must_use]
    pub fn bias_f16(self, bias: &'a Tensor<f16>) -> Self {
        Self {
            bias: Some(untyped(bias)),
            ..self
        }
    }

    /// Adds a tensor of the output's shape, before the clip.
    #[must_use]
    pub fn residual(self, residual: &'a Tensor) -> Self {
        Self {
            residual: Some(untyped(residual)),
            ..self
        }
    }

    /// Does as [`residual`](Self::residual) for [`conv2d_f16`], which takes one of either type.
    #[must_use]
    pub fn residual_f16(self, residual: &'a Tensor<f16>) -> Self {
        Self {
            residual: Some(untyped(residual)),
            ..self
        }
    }

    /// Limits the result: `clip(0.0, 6.0)` is ReLU6, and `clip(0.0, f32::INFINITY)` is ReLU.
    #[must_use]
    pub fn clip(self, low: f32, high: f32) -> Self {
        Self { low, high, ..self }
    }

    /// Ends with `epilogue`, in which [`Expr::output`] stands for the clipped result. Its tensors
    /// are broadcast to the shape of the result. With at most one of them it runs within the
    /// convolution's own kernel.
    #[must_use]
    pub fn epilogue(self, epilogue: &'a Expr) -> Self {
        Self {
            epilogue: Some(epilogue),
            ..self
        }
    }

    /// Sets the arithmetic that a convolution of f32 may use. It has no effect on one of f16.
    #[must_use]
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Uses Winograd's F(2x2, 3x3) for a 3x3 kernel of stride 1 and one dilation, with at least 32
    /// channels to a group in and out. That takes 16 multiplications in place of 36. Other
    /// convolutions run as usual.
    ///
    /// It is off by default because its error is relative to a whole window's pixels and weights,
    /// and not to their products: a huge pixel costs accuracy even under a weight of 0. An infinity
    /// may also come out as a NaN. `docs/kernels.md` has the bound.
    #[must_use]
    pub fn winograd(self, uses_winograd: bool) -> Self {
        Self {
            uses_winograd,
            ..self
        }
    }

    /// Tells whether the call is a [`Conv2dOp`] as it stands.
    fn is_plain(&self) -> bool {
        self.epilogue.is_none() && self.extra_padding == [[0; 2]; 2]
    }

    /// Returns `input` with the padding that only one side has.
    fn padded<T: Float>(&self, input: &Tensor<T>) -> Result<Tensor<T>> {
        if self.extra_padding == [[0; 2]; 2] {
            return Ok(input.view());
        }
        desc(input).sizes("the input", ["images", "channels", "height", "width"])?;
        let [down, across] = self.extra_padding;
        array::pad(input, &[[0; 2], [0; 2], down, across], T::zeroed())
    }

    /// Records a call that is not plain, on an input that is [`padded`](Self::padded).
    fn record<T: Float>(
        &self,
        padded: &Tensor<T>,
        weights: &Tensor<T>,
        output: &mut Tensor<T>,
    ) -> Result<()> {
        let call = Call {
            op: self.op(),
            inputs: self.inputs(padded, weights).collect(),
            scalars: self.scalars()?,
            old_output: OldOutput::Ignored,
        };
        let shape = output.shape().to_vec();
        call.record(self.epilogue, &shape, output)
    }

    /// Does as [`record`](Self::record), into a new tensor.
    fn run<T: Float>(&self, padded: &Tensor<T>, weights: &Tensor<T>) -> Result<Tensor<T>> {
        let as_f32 = |input: View<'_>| input.desc().with_element(ElementType::F32);
        let outputs = self
            .op()
            .infer(&Vec::from_iter(self.inputs(padded, weights).map(as_f32)))?;
        let mut result = output(padded.gpu(), outputs[0].shape())?;
        self.record(padded, weights, &mut result)?;
        Ok(result)
    }

    fn op(&self) -> Conv2dOp {
        Conv2dOp {
            sliding: self.sliding,
            groups: self.groups,
            precision: self.precision,
            uses_winograd: self.uses_winograd,
            has_bias: self.bias.is_some(),
            has_residual: self.residual.is_some(),
            clip: Clip {
                has_low: self.low > f32::NEG_INFINITY,
                has_high: self.high < f32::INFINITY,
            },
        }
    }

    fn inputs<T>(
        &self,
        input: &'a Tensor<T>,
        weights: &'a Tensor<T>,
    ) -> impl Iterator<Item = View<'a>> + Clone {
        let tensors = [
            Some(untyped(input)),
            Some(untyped(weights)),
            self.bias,
            self.residual,
        ];
        tensors.into_iter().flatten().map(View::from)
    }

    fn scalars(&self) -> Result<Scalars> {
        let Self { low, high, .. } = *self;
        if low.is_nan() || high.is_nan() || low > high {
            return Err(Error::Argument(format!(
                "cannot clip to the range from {low} to {high}; give the lower bound first"
            )));
        }
        Ok(Scalars::new().float("low", low).float("high", high))
    }
}

/// Convolves `input` (`[images, channels, height, width]`) with `weights` (`[output channels,
/// channels / groups, height, width]`). As in neural networks, the kernel is not flipped.
///
/// ```
/// use wgsure::conv::{Conv2d, conv2d};
///
/// let gpu = wgsure::Gpu::new()?;
/// let image = gpu.tensor(&[1.0, 2.0, 4.0, 16.0], [1, 1, 1, 4])?;
/// let slope = gpu.tensor(&[-1.0, 1.0], [1, 1, 1, 2])?;
/// let output = conv2d(&image, &slope, &Conv2d::new().clip(0.0, 6.0))?;
/// assert_eq!(output.to_vec()?, [1.0, 2.0, 6.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn conv2d(input: &Tensor, weights: &Tensor, options: &Conv2d<'_>) -> Result<Tensor> {
    if !options.is_plain() {
        return options.run(&options.padded(input)?, weights);
    }
    let inputs = options.inputs(input, weights);
    execute(input.gpu(), &options.op(), inputs, &options.scalars()?)
}

/// Does [`conv2d`] into a tensor that you own.
pub fn conv2d_into(
    input: &Tensor,
    weights: &Tensor,
    options: &Conv2d<'_>,
    output: &mut Tensor,
) -> Result<()> {
    if !options.is_plain() {
        return options.record(&options.padded(input)?, weights, output);
    }
    let inputs = options.inputs(input, weights);
    execute_into(
        &options.op(),
        inputs,
        &options.scalars()?,
        "the output",
        output,
    )
}

/// Does [`conv2d`] on f16. Each result is computed and clipped in f32, and then rounded once to the
/// nearest f16.
///
/// ```
/// use wgsure::conv::{Conv2d, conv2d_f16};
/// use wgsure::elementwise::{to_f16, to_f32};
///
/// let gpu = wgsure::Gpu::new()?;
/// let image = to_f16(&gpu.tensor(&[1.0, 2.0, 4.0, 16.0], [1, 1, 1, 4])?)?;
/// let slope = to_f16(&gpu.tensor(&[-1.0, 1.0], [1, 1, 1, 2])?)?;
/// let output = conv2d_f16(&image, &slope, &Conv2d::new().clip(0.0, 6.0))?;
/// assert_eq!(to_f32(&output)?.to_vec()?, [1.0, 2.0, 6.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn conv2d_f16(
    input: &Tensor<f16>,
    weights: &Tensor<f16>,
    options: &Conv2d<'_>,
) -> Result<Tensor<f16>> {
    if !options.is_plain() {
        return options.run(&options.padded(input)?, weights);
    }
    let inputs = options.inputs(input, weights);
    on_f16::execute(input.gpu(), &options.op(), inputs, &options.scalars()?)
}

/// Does [`conv2d_f16`] into a tensor that you own.
pub fn conv2d_f16_into(
    input: &Tensor<f16>,
    weights: &Tensor<f16>,
    options: &Conv2d<'_>,
    output: &mut Tensor<f16>,
) -> Result<()> {
    if !options.is_plain() {
        return options.record(&options.padded(input)?, weights, output);
    }
    let inputs = options.inputs(input, weights);
    on_f16::execute_into(
        &options.op(),
        inputs,
        &options.scalars()?,
        OldOutput::Ignored,
        "the output",
        output,
    )
}

/// Another name for [`conv2d`].
pub fn conv2d_clip(input: &Tensor, weights: &Tensor, options: &Conv2d<'_>) -> Result<Tensor> {
    conv2d(input, weights, options)
}

/// Another name for [`conv2d_into`].
pub fn conv2d_clip_into(
    input: &Tensor,
    weights: &Tensor,
    options: &Conv2d<'_>,
    output: &mut Tensor,
) -> Result<()> {
    conv2d_into(input, weights, options, output)
}
