//! A ResNet whose logits can be worked out by hand.
//!
//! On an image whose red is `r` everywhere, the stem gives `s = relu(2 r + 1)` and the block
//! `relu(s + 0.5 relu(3 s))`. The first two logits are that plus 10, and its negative plus 20. Any
//! further logits are 0.

use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::TensorView;

/// A convolution and its batch norm, which together give `gain * x + shift` of the first channel.
struct Layer {
    conv: &'static str,
    norm: &'static str,
    in_channels: usize,
    side: usize,
    gain: f32,
    shift: f32,
}

const LAYERS: [Layer; 3] = [
    Layer {
        conv: "conv1",
        norm: "bn1",
        in_channels: 3,
        side: 7,
        gain: 2.0,
        shift: 1.0,
    },
    Layer {
        conv: "layer1.0.conv1",
        norm: "layer1.0.bn1",
        in_channels: 1,
        side: 3,
        gain: 3.0,
        shift: 0.0,
    },
    Layer {
        conv: "layer1.0.conv2",
        norm: "layer1.0.bn2",
        in_channels: 1,
        side: 3,
        gain: 0.5,
        shift: 0.0,
    },
];

struct Tensor {
    name: String,
    shape: Vec<usize>,
    values: Vec<f32>,
}

impl Tensor {
    fn new(name: &str, shape: &[usize], values: &[f32]) -> Self {
        Self {
            name: name.into(),
            shape: shape.into(),
            values: values.into(),
        }
    }

    fn scalar(name: &str, value: f32) -> Self {
        Self::new(name, &[1], &[value])
    }
}

/// Returns the network as a safetensors file.
pub fn weights(classes: usize) -> Vec<u8> {
    weights_of_type(classes, Dtype::F32)
}

/// Returns the network with its values rounded to `dtype`, which is F32, F16 or BF16.
pub fn weights_of_type(classes: usize, dtype: Dtype) -> Vec<u8> {
    serialize(&tensors(classes), dtype)
}

/// Returns the network with one more tensor, which belongs to none of its layers.
pub fn weights_and_extra(classes: usize, name: &str) -> Vec<u8> {
    let mut tensors = tensors(classes);
    tensors.push(Tensor::scalar(name, 0.0));
    serialize(&tensors, Dtype::F32)
}

fn tensors(classes: usize) -> Vec<Tensor> {
    const EPSILON: f32 = 1e-5;
    let mut head_weights = vec![1.0, -1.0];
    let mut head_biases = vec![10.0, 20.0];
    head_weights.resize(classes, 0.0);
    head_biases.resize(classes, 0.0);
    let mut tensors = vec![
        Tensor::new("fc.weight", &[classes, 1], &head_weights),
        Tensor::new("fc.bias", &[classes], &head_biases),
    ];
    for layer in LAYERS {
        let Layer {
            conv, norm, side, ..
        } = layer;
        // The norm takes away 1 and halves, which the filter's centre and the bias make up for.
        let mut filter = vec![0.0; layer.in_channels * side * side];
        filter[side * side / 2] = 2.0;
        let shape = [1, layer.in_channels, side, side];
        tensors.extend([
            Tensor::new(&format!("{conv}.weight"), &shape, &filter),
            Tensor::scalar(&format!("{norm}.weight"), layer.gain),
            Tensor::scalar(&format!("{norm}.bias"), layer.shift + layer.gain / 2.0),
            Tensor::scalar(&format!("{norm}.running_mean"), 1.0),
            Tensor::scalar(&format!("{norm}.running_var"), 4.0 - EPSILON),
        ]);
    }
    tensors
}

fn serialize(tensors: &[Tensor], dtype: Dtype) -> Vec<u8> {
    let encode = |&value: &f32| match dtype {
        Dtype::F16 => f16::from_f32(value).to_le_bytes().to_vec(),
        Dtype::BF16 => bf16::from_f32(value).to_le_bytes().to_vec(),
        _ => value.to_le_bytes().to_vec(),
    };
    let bytes_of = |tensor: &Tensor| Vec::from_iter(tensor.values.iter().flat_map(encode));
    let contents = Vec::from_iter(tensors.iter().map(bytes_of));
    let mut views = Vec::new();
    for (tensor, bytes) in tensors.iter().zip(&contents) {
        let view = TensorView::new(dtype, tensor.shape.clone(), bytes);
        views.push((&tensor.name, view.unwrap()));
    }
    safetensors::serialize(views, None).unwrap()
}
