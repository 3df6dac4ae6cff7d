//! The tensors of a safetensors file, each of which must be used once.

use anyhow::{Context, Result, bail, ensure};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use std::collections::BTreeMap;

/// PyTorch's default, which timm's ResNets and MobileNetV2 keep.
const BATCH_NORM_EPSILON: f64 = 1e-5;

pub struct Weights<'a> {
    unused: BTreeMap<String, TensorView<'a>>,
}

pub struct Array {
    pub values: Vec<f32>,
    pub shape: Vec<usize>,
}

impl<'a> Weights<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let tensors = SafeTensors::deserialize(bytes)
            .context("it is not a whole safetensors file")?
            .tensors();
        Ok(Self {
            unused: tensors
                .into_iter()
                .filter(|(name, _)| !name.ends_with(".num_batches_tracked"))
                .collect(),
        })
    }

    pub fn has(&self, layer: &str) -> bool {
        self.unused.contains_key(&format!("{layer}.weight"))
    }

    pub fn take(&mut self, name: &str, axes: usize) -> Result<Array> {
        let view = self
            .unused
            .remove(name)
            .with_context(|| format!("it has no tensor `{name}`"))?;
        ensure!(
            view.dtype() == Dtype::F32,
            "`{name}` holds {}; save the model in float32",
            view.dtype()
        );
        ensure!(
            view.shape().len() == axes && !view.shape().contains(&0),
            "`{name}` has the shape {:?}, not {axes} sizes above 0",
            view.shape()
        );
        let values: Vec<f32> = view
            .data()
            .as_chunks()
            .0
            .iter()
            .map(|&bytes| f32::from_le_bytes(bytes))
            .collect();
        ensure!(
            values.iter().all(|value| value.is_finite()),
            "`{name}` holds a NaN or an infinity"
        );
        Ok(Array {
            values,
            shape: view.shape().into(),
        })
    }

    /// The weights and bias of a convolution with the batch norm after it folded in.
    pub fn take_folded(&mut self, conv: &str, norm: &str) -> Result<(Array, Vec<f32>)> {
        let mut weights = self.take(&format!("{conv}.weight"), 4)?;
        let filters = weights.shape[0];
        let mut statistic = |name| {
            let values = self.take(&format!("{norm}.{name}"), 1)?.values;
            ensure!(
                values.len() == filters,
                "`{norm}.{name}` does not fit the {filters} filters of `{conv}`"
            );
            Ok(Vec::from_iter(values.into_iter().map(f64::from)))
        };
        let (gain, shift, mean, variance) = (
            statistic("weight")?,
            statistic("bias")?,
            statistic("running_mean")?,
            statistic("running_var")?,
        );
        let (filter_length, mut bias) = (weights.values.len() / filters, Vec::new());
        for (at, filter) in weights.values.chunks_mut(filter_length).enumerate() {
            let scale = gain[at] / (variance[at] + BATCH_NORM_EPSILON).sqrt();
            filter
                .iter_mut()
                .for_each(|weight| *weight = (f64::from(*weight) * scale) as f32);
            bias.push((shift[at] - mean[at] * scale) as f32);
        }
        Ok((weights, bias))
    }

    /// A tensor that is left over belongs to a layer that would silently be skipped.
    pub fn finish(self) -> Result<()> {
        match self.unused.keys().next() {
            Some(name) => {
                bail!("it has a tensor `{name}`, which a plain ResNet or MobileNetV2 has not")
            }
            None => Ok(()),
        }
    }
}
