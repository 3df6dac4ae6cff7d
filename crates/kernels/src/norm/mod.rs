//! Layer, RMS and group normalisation.

mod rows;

#[doc(hidden)]
pub use rows::{RowKind, RowsOp};

use crate::reduction::{centred, mean};
use crate::{Error, Expr, IntoExpr, Keep, Result, Tensor};
use wgsure_plan::{Scalars, axis_of};
use wgsure_runtime::internal::{View, desc, execute};

/// The options of the norms.
#[derive(Clone, Copy, Debug)]
pub struct Norm<'a> {
    weight: Option<&'a Tensor>,
    bias: Option<&'a Tensor>,
    epsilon: f32,
}

impl Default for Norm<'_> {
    fn default() -> Self {
        Self {
            weight: None,
            bias: None,
            epsilon: 1e-5,
        }
    }
}

impl<'a> Norm<'a> {
    /// Starts with an epsilon of 1e-5, and no weight or bias.
    pub fn new() -> Self {
        Self::default()
    }

    /// Scales the result, by one value for each index of the last axis or for each channel.
    #[must_use]
    pub fn weight(self, weight: &'a Tensor) -> Self {
        Self {
            weight: Some(weight),
            ..self
        }
    }

    /// Then adds one value for each.
    #[must_use]
    pub fn bias(self, bias: &'a Tensor) -> Self {
        Self {
            bias: Some(bias),
            ..self
        }
    }

    /// Sets what is added to the variance, before its root is taken.
    #[must_use]
    pub fn epsilon(self, epsilon: f32) -> Self {
        Self { epsilon, ..self }
    }

    /// Fails unless the options suit `count` features.
    fn validate(&self, count: usize) -> Result<()> {
        for (what, tensor) in [("the weight", self.weight), ("the bias", self.bias)] {
            if let Some(tensor) = tensor {
                desc(tensor).require_shape(what, &[count])?;
            }
        }
        if !(0.0..f32::INFINITY).contains(&self.epsilon) {
            return Err(Error::Argument(format!(
                "epsilon must be finite and at least 0, not {}",
                self.epsilon
            )));
        }
        Ok(())
    }

    /// Applies the weight and the bias, each viewed in `shape`.
    fn finish(&self, mut values: Expr, shape: &[usize]) -> Result<Tensor> {
        if let Some(weight) = self.weight {
            values = values * weight.reshape(shape)?;
        }
        if let Some(bias) = self.bias {
            values = values + bias.reshape(shape)?;
        }
        values.eval()
    }

    fn along_last_axis(&self, input: &Tensor, kind: RowKind) -> Result<Tensor> {
        let length = input.shape()[axis_of(input.shape(), -1)?];
        self.validate(length)?;
        if !RowsOp::fits(length) {
            return self.finish(self.in_passes(input, kind)?, &[length]);
        }
        let op = RowsOp {
            kind,
            has_weight: self.weight.is_some(),
            has_bias: self.bias.is_some(),
        };
        let inputs = [Some(input), self.weight, self.bias]
            .into_iter()
            .flatten()
            .map(View::from);
        execute(
            input.gpu(),
            &op,
            inputs,
            &Scalars::new().float("epsilon", self.epsilon),
        )
    }

    /// Normalises along the last axis by reductions, which take rows of any length.
    fn in_passes(&self, input: &Tensor, kind: RowKind) -> Result<Expr> {
        let mut values = input.into_expr();
        if kind == RowKind::LayerNorm {
            values = centred(&values, &[input.shape().len() - 1])?;
        }
        let variance = mean(values.square(), Keep(-1))?;
        Ok(values * (variance + self.epsilon).rsqrt())
    }
}

/// Returns `(x - mean) / sqrt(variance + epsilon) * weight + bias`, along the last axis.
///
/// ```
/// use wgsure::norm::{Norm, layer_norm};
///
/// let gpu = wgsure::Gpu::new()?;
/// let x = gpu.tensor(&[1.0, 3.0, 10.0, 2.0], [2, 2])?;
/// let y = layer_norm(&x, &Norm::new())?;
/// assert_eq!(y.round().to_vec()?, [-1.0, 1.0, 1.0, -1.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn layer_norm(input: &Tensor, options: &Norm<'_>) -> Result<Tensor> {
    options.along_last_axis(input, RowKind::LayerNorm)
}

/// Returns `x / sqrt(mean(x * x) + epsilon) * weight + bias`, along the last axis.
///
/// ```
/// use wgsure::norm::{Norm, rms_norm};
///
/// let gpu = wgsure::Gpu::new()?;
/// let weight = gpu.tensor(&[2.0, 3.0], [2])?;
/// let y = rms_norm(&gpu.tensor(&[5.0, -5.0], [2])?, &Norm::new().weight(&weight))?;
/// assert_eq!(y.round().to_vec()?, [2.0, -3.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn rms_norm(input: &Tensor, options: &Norm<'_>) -> Result<Tensor> {
    options.along_last_axis(input, RowKind::RmsNorm)
}

/// Cuts the channels of `input` (`[images, channels, ..]`) into `groups`, and normalises all the
/// values of each group in each image as [`layer_norm`] does a row. Each channel has its weight and
/// bias.
///
/// ```
/// use wgsure::norm::{Norm, group_norm};
///
/// let gpu = wgsure::Gpu::new()?;
/// let x = gpu.tensor(&[1.0, 3.0, 10.0, 2.0], [1, 2, 2])?;
/// assert_eq!(group_norm(&x, 2, &Norm::new())?.round().to_vec()?, [-1.0, 1.0, 1.0, -1.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn group_norm(input: &Tensor, groups: usize, options: &Norm<'_>) -> Result<Tensor> {
    let shape = input.shape();
    if shape.len() < 2 || groups == 0 || !shape[1].is_multiple_of(groups) {
        return Err(Error::Shape(format!(
            "a tensor of shape {shape:?} is not [images, channels, ..] with channels in {groups} equal groups"
        )));
    }
    options.validate(shape[1])?;
    let pixels: usize = shape[2..].iter().product();
    let rows = input.reshape([shape[0], groups, shape[1] / groups * pixels])?;
    let normalised = layer_norm(&rows, &Norm::new().epsilon(options.epsilon))?.reshape(shape)?;
    if options.weight.is_none() && options.bias.is_none() {
        return Ok(normalised);
    }
    let mut per_channel = vec![1; shape.len() - 1];
    per_channel[0] = shape[1];
    options.finish(normalised.into_expr(), &per_channel)
}
