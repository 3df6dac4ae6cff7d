//! A ResNet whose logits can be worked out by hand.

use safetensors::tensor::TensorView;

/// On an image whose red is `r` everywhere, the stem gives `s = relu(2 r + 1)` and the block
/// `relu(s + 0.5 relu(3 s))`, and the logits are that and its negative, plus 10 and 20. Any further are 0.
pub fn weights(classes: usize, extra: Option<&str>) -> Vec<u8> {
    let centre = |channels: usize, side: usize, weight| {
        Vec::from_iter((0..channels * side * side).map(|at| {
            if at == side * side / 2 {
                weight
            } else {
                0.0f32
            }
        }))
    };
    let padded = |first: [f32; 2]| [&first[..], &vec![0.0; classes - 2]].concat();
    let mut tensors = vec![
        (
            "fc.weight".to_string(),
            vec![classes, 1],
            padded([1.0, -1.0]),
        ),
        ("fc.bias".into(), vec![classes], padded([10.0, 20.0])),
    ];
    for (conv, norm, channels, side, gain, shift) in [
        ("conv1", "bn1", 3, 7, 2.0, 1.0),
        ("layer1.0.conv1", "layer1.0.bn1", 1, 3, 3.0, 0.0),
        ("layer1.0.conv2", "layer1.0.bn2", 1, 3, 0.5, 0.0),
    ] {
        // The norm takes away 1 and halves, which the weight and the shift make up for.
        tensors.push((
            format!("{conv}.weight"),
            vec![1, channels, side, side],
            centre(channels, side, 2.0),
        ));
        let statistics = [
            ("weight", gain),
            ("bias", shift + gain / 2.0),
            ("running_mean", 1.0),
            ("running_var", 4.0 - 1e-5),
        ];
        tensors.extend(
            statistics.map(|(name, value)| (format!("{norm}.{name}"), vec![1], vec![value])),
        );
    }
    tensors.extend(extra.map(|name| (name.into(), vec![1], vec![0.0])));
    let bytes: Vec<Vec<u8>> = tensors
        .iter()
        .map(|(.., values)| {
            values
                .iter()
                .flat_map(|value| value.to_le_bytes())
                .collect()
        })
        .collect();
    let views = tensors.iter().zip(&bytes).map(|((name, shape, _), bytes)| {
        (
            name,
            TensorView::new(safetensors::Dtype::F32, shape.clone(), bytes).unwrap(),
        )
    });
    safetensors::serialize(views, None).unwrap()
}
