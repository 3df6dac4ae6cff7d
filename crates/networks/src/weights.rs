//! The tensors of a safetensors file, each of which must be used once.

use anyhow::{Context, Result, bail, ensure};
use half::{bf16, f16};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use std::collections::BTreeMap;

/// This is PyTorch's default, which timm's ResNets and MobileNetV2 keep.
const BATCH_NORM_EPSILON: f64 = 1e-5;

pub struct Weights<'a> {
    unused: BTreeMap<String, TensorView<'a>>,
}

pub struct Array {
    pub values: Vec<f32>,
    pub shape: Vec<usize>,
}

/// A convolution with the batch norm after it folded in.
pub struct FoldedConv {
    pub weights: Array,
    pub bias: Array,
}

impl<'a> Weights<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let file = SafeTensors::deserialize(bytes).context("it is not a whole safetensors file")?;
        let mut unused = BTreeMap::from_iter(file.tensors());
        unused.retain(|name, _| !name.ends_with(".num_batches_tracked"));
        Ok(Self { unused })
    }

    pub fn has(&self, layer: &str) -> bool {
        self.unused.contains_key(&format!("{layer}.weight"))
    }

    pub fn take(&mut self, name: &str, axes: usize) -> Result<Array> {
        let view = self
            .unused
            .remove(name)
            .with_context(|| format!("it has no tensor `{name}`"))?;
        let bytes = view.data();
        let values = match view.dtype() {
            Dtype::F32 => decode(bytes, f32::from_le_bytes),
            Dtype::F16 => decode(bytes, |half| f16::from_le_bytes(half).to_f32()),
            Dtype::BF16 => decode(bytes, |half| bf16::from_le_bytes(half).to_f32()),
            other => {
                bail!("`{name}` holds {other}; save the model in float32, float16 or bfloat16")
            }
        };
        ensure!(
            view.shape().len() == axes && !view.shape().contains(&0),
            "`{name}` has the shape {:?}, not {axes} sizes above 0",
            view.shape()
        );
        ensure!(
            values.iter().all(|value| value.is_finite()),
            "`{name}` holds a NaN or an infinity"
        );
        Ok(Array {
            values,
            shape: view.shape().into(),
        })
    }

    /// Takes the convolution named `conv`, and folds in the batch norm named `norm`.
    pub fn take_folded(&mut self, conv: &str, norm: &str) -> Result<FoldedConv> {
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
        let gain = statistic("weight")?;
        let shift = statistic("bias")?;
        let mean = statistic("running_mean")?;
        let variance = statistic("running_var")?;
        let filter_length = weights.values.len() / filters;
        let mut bias = Array {
            values: Vec::new(),
            shape: vec![filters],
        };
        for (number, filter) in weights.values.chunks_mut(filter_length).enumerate() {
            let scale = gain[number] / (variance[number] + BATCH_NORM_EPSILON).sqrt();
            for weight in filter {
                *weight = (f64::from(*weight) * scale) as f32;
            }
            bias.values
                .push((shift[number] - mean[number] * scale) as f32);
        }
        Ok(FoldedConv { weights, bias })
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

/// Returns the values of a tensor, each of which takes `BYTES` bytes.
fn decode<const BYTES: usize>(bytes: &[u8], value_of: impl Fn([u8; BYTES]) -> f32) -> Vec<f32> {
    let (values, _) = bytes.as_chunks();
    values.iter().copied().map(value_of).collect()
}
