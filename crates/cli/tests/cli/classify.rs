//! `wgsure classify` on a tiny ResNet whose logits can be worked out by hand.

use crate::{Run, Scratch, tiny_resnet, wgsure};
use approx::assert_relative_eq;
use npyz::WriterBuilder;
use serde_json::{Value, json};
use std::path::Path;

fn read_logits(path: &Path) -> Vec<f32> {
    npyz::NpyFile::new(std::fs::File::open(path).unwrap())
        .unwrap()
        .into_vec()
        .unwrap()
}

#[test]
fn weights_give_the_logits() {
    let scratch = Scratch::new();
    let input = scratch.path("input.npy");
    let logits = scratch.path("logits.npy");
    let file = std::fs::File::create(&input).unwrap();
    let mut writer = npyz::WriteOptions::new()
        .default_dtype()
        .shape(&[2, 3, 9, 8])
        .writer(file)
        .begin_nd()
        .unwrap();
    writer
        .extend(
            [1.5f32, -4.0]
                .into_iter()
                .flat_map(|value| [value; 3 * 9 * 8]),
        )
        .unwrap();
    writer.finish().unwrap();
    let classify = |input: &Path, weights: &[u8]| {
        wgsure(
            "classify {} --weights {} --logits {}",
            &[input, &scratch.file("own.safetensors", weights), &logits],
        )
    };

    let weights = tiny_resnet::weights(2, None);
    let output = classify(&input, &weights).success();
    assert!(
        output.starts_with("image 0\n") && output.contains("image 1\n100.00%     1\n"),
        "{output}"
    );
    assert_eq!(
        npyz::NpyFile::new(std::fs::File::open(&logits).unwrap())
            .unwrap()
            .shape(),
        [2, 2]
    );
    assert_relative_eq!(
        read_logits(&logits)[..],
        [20.0, 10.0, 10.0, 20.0][..],
        max_relative = 1e-5
    );

    classify(
        &input,
        &tiny_resnet::weights(2, Some("layer1.0.se.fc1.bias")),
    )
    .refuses_with("`layer1.0.se.fc1.bias`");
    classify(&input, &weights[..900]).refuses_with("not a whole safetensors file");
    classify(
        &scratch.file("short.npy", &std::fs::read(&input).unwrap()[..200]),
        &weights,
    )
    .refuses_with("cut short");
}

/// Classifies `photo.png` with the tiny ResNet under `config`, and writes `logits.npy`.
fn with_config(scratch: &Scratch, config: &Value) -> Run {
    scratch.file("config.json", config.to_string());
    let weights = scratch.file("model.safetensors", tiny_resnet::weights(2, None));
    wgsure(
        "classify {} --weights {} --logits {}",
        &[
            &scratch.path("photo.png"),
            &weights,
            &scratch.path("logits.npy"),
        ],
    )
}

#[test]
fn the_config_shapes_the_input() {
    let scratch = Scratch::new();
    // Red rises from left to right. With an input of one pixel the logit shows which red the network saw.
    let ramp = image::RgbImage::from_fn(200, 100, |x, _| [x as u8, 0, 0].into());
    ramp.save(scratch.path("photo.png")).unwrap();
    let red_seen = |size: [u32; 3], crop_pct: f64, crop_mode: &str| {
        let input = json!({
            "input_size": size, "crop_pct": crop_pct, "crop_mode": crop_mode, "interpolation": "nearest",
            "mean": [-1.0, 0.0, 0.0], "std": [0.5, 1.0, 1.0],
        });
        with_config(
            &scratch,
            &json!({"architecture": "resnet18", "pretrained_cfg": input}),
        )
        .success();
        let normalised = ((read_logits(&scratch.path("logits.npy"))[0] - 10.0) / 2.5 - 1.0) / 2.0;
        (normalised * 0.5 - 1.0) * 255.0
    };
    // The photograph is resized to 2, 8, 4 and 1 columns, of which the crop takes number 0, 4, 2 and 0.
    assert_relative_eq!(red_seen([3, 1, 1], 1.0, "center"), 50.0, epsilon = 1.0);
    assert_relative_eq!(red_seen([3, 1, 1], 0.25, "center"), 112.5, epsilon = 1.0);
    assert_relative_eq!(red_seen([3, 1, 1], 0.25, "squash"), 125.0, epsilon = 1.0);
    assert_relative_eq!(red_seen([3, 1, 1], 1.0, "squash"), 100.0, epsilon = 1.0);
}

#[test]
fn a_config_is_understood_or_refused() {
    let scratch = Scratch::new();
    image::RgbImage::new(3, 5_000)
        .save(scratch.path("photo.png"))
        .unwrap();
    let labelled = json!({
        "architecture": "resnet34", "num_classes": 2, "model_args": {"drop_rate": 0.1},
        "label_names": {"0": "n01", "1": "n02"}, "label_descriptions": {"n02": "a dark thing"},
    });
    let output = with_config(&scratch, &labelled).success();
    assert!(
        output.contains("1  a dark thing\n") && output.contains("0  n01\n"),
        "{output}"
    );
    with_config(&scratch, &labelled)
        .notes_only("the layers of a `resnet4`, and its config is a `resnet34`'s");
    with_config(&scratch, &json!({"editor": "of another program"}))
        .notes_only("run as a plain ResNet");

    for (field, value, message) in [
        (
            "architecture",
            json!("resnetaa50"),
            "`resnetaa50` is not built in",
        ),
        (
            "architecture",
            json!("resnetblur18"),
            "`resnetblur18` is not built in",
        ),
        (
            "architecture",
            json!("mobilenetv2_100"),
            "its config is a MobileNetV2's",
        ),
        ("global_pool", json!("max"), "`global_pool` is `max`"),
        ("model_args", json!({"act_layer": "silu"}), "`act_layer`"),
        (
            "num_classes",
            json!(1000),
            "has 2 classes, and its config 1000",
        ),
        ("label_names", json!(["a", "b", "c"]), "names more"),
        (
            "label_names",
            json!(["a"]),
            "has 2 classes, and its config lists 1",
        ),
        (
            "pretrained_cfg",
            json!({"input_size": [1, 28, 28]}),
            "`input_size`",
        ),
        ("pretrained_cfg", json!({"crop_pct": 0}), "`crop_pct`"),
        ("pretrained_cfg", json!({"crop_mode": "border"}), "`border`"),
        (
            "pretrained_cfg",
            json!({"interpolation": "random"}),
            "`random`",
        ),
        ("pretrained_cfg", json!({"std": [1, 0, 1]}), "`std`"),
    ] {
        let mut config = json!({"architecture": "resnet18"});
        config[field] = value;
        with_config(&scratch, &config).refuses_with(message);
    }
}
