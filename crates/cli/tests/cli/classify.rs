//! `wgsure classify` on a tiny ResNet whose logits can be worked out by hand.

use crate::{Run, Scratch, tiny_resnet, wgsure};
use approx::assert_relative_eq;
use half::f16;
use npyz::{NpyFile, Order, WriterBuilder};
use safetensors::Dtype;
use serde_json::{Value, json};
use std::fs::{self, File};
use std::path::Path;

fn open_npy(path: &Path) -> NpyFile<File> {
    NpyFile::new(File::open(path).unwrap()).unwrap()
}

fn read_logits(path: &Path) -> Vec<f32> {
    open_npy(path).into_vec().unwrap()
}

/// Writes a batch with one image for each value, which fills that image.
fn write_flat_images(path: &Path, values: &[f32]) {
    const HEIGHT: usize = 9;
    const WIDTH: usize = 8;
    let mut writer = npyz::WriteOptions::new()
        .default_dtype()
        .shape(&[values.len() as u64, 3, HEIGHT as u64, WIDTH as u64])
        .writer(File::create(path).unwrap())
        .begin_nd()
        .unwrap();
    for &value in values {
        writer.extend([value; 3 * HEIGHT * WIDTH]).unwrap();
    }
    writer.finish().unwrap();
}

#[test]
fn weights_give_the_logits() {
    let scratch = Scratch::new();
    let input = scratch.path("input.npy");
    let logits = scratch.path("logits.npy");
    write_flat_images(&input, &[1.5, -4.0]);
    let classify = |input: &Path, weights: &[u8]| {
        let weights = scratch.file("own.safetensors", weights);
        wgsure(
            "classify {} --weights {} --logits {}",
            &[input, &weights, &logits],
        )
    };

    let weights = tiny_resnet::weights(2);
    let output = classify(&input, &weights).success();
    assert!(
        output.starts_with("image 0\n") && output.contains("image 1\n100.00%     1\n"),
        "{output}"
    );
    assert_eq!(open_npy(&logits).shape(), [2, 2]);
    assert_relative_eq!(
        read_logits(&logits)[..],
        [20.0, 10.0, 10.0, 20.0][..],
        max_relative = 1e-5
    );

    let with_unknown_layer = tiny_resnet::weights_and_extra(2, "layer1.0.se.fc1.bias");
    classify(&input, &with_unknown_layer).refuses_with("`layer1.0.se.fc1.bias`");
    classify(&input, &weights[..900]).refuses_with("not a whole safetensors file");
    let short_input = scratch.file("short.npy", &fs::read(&input).unwrap()[..200]);
    classify(&short_input, &weights).refuses_with("cut short");
}

#[test]
fn weights_of_16_bits_and_arrays_in_fortran_order_give_the_logits() {
    const SHAPE: [u64; 4] = [2, 3, 1, 2];
    let scratch = Scratch::new();
    let input = scratch.path("input.npy");
    let logits = scratch.path("logits.npy");
    let mut writer = npyz::WriteOptions::new()
        .default_dtype()
        .order(Order::Fortran)
        .shape(&SHAPE)
        .writer(File::create(&input).unwrap())
        .begin_nd()
        .unwrap();
    // The stem sees only the red of each image's left pixel, and those two values come first.
    let values = [1.5, -4.0].into_iter().chain([9.0; 10]);
    writer.extend(values.map(f16::from_f32)).unwrap();
    writer.finish().unwrap();

    for dtype in [Dtype::F16, Dtype::BF16] {
        let weights = scratch.file("own.safetensors", tiny_resnet::weights_of_type(2, dtype));
        let words = "classify {} --weights {} --logits {}";
        wgsure(words, &[&input, &weights, &logits]).success();
        let expected = [20.0, 10.0, 10.0, 20.0];
        assert_relative_eq!(read_logits(&logits)[..], expected[..], max_relative = 1e-5);
    }
}

#[test]
fn several_files_are_classified_in_order() {
    let scratch = Scratch::new();
    let input = json!({"input_size": [3, 8, 8], "mean": [0.0, 0.0, 0.0], "std": [1.0, 1.0, 1.0]});
    let config = json!({
        "architecture": "resnet18", "label_names": ["red", "dark"], "pretrained_cfg": input,
    });
    scratch.file("config.json", config.to_string());
    let weights = scratch.file("model.safetensors", tiny_resnet::weights(2));
    let [red, black] = [("red.webp", 255), ("black.tif", 0)].map(|(name, level)| {
        let photo = image::RgbImage::from_pixel(20, 10, [level, 0, 0].into());
        photo.save(scratch.path(name)).unwrap();
        scratch.path(name)
    });
    let array = scratch.path("array.npy");
    write_flat_images(&array, &[1.5, -4.0]);
    let logits = scratch.path("logits.npy");
    let classify = |last: &Path, flags: &str| {
        let words = format!("classify {{}} {{}} {{}} --weights {{}} --logits {{}} {flags}");
        wgsure(&words, &[&red, &black, last, &weights, &logits])
    };

    classify(&scratch.file("bad.png", "text"), "").refuses_with("bad.png");
    let report = classify(&array, "--json").json(0);
    let expected = [17.5, 12.5, 12.5, 17.5, 20.0, 10.0, 10.0, 20.0];
    assert_relative_eq!(read_logits(&logits)[..], expected[..], max_relative = 1e-5);
    let images = report["images"].as_array().unwrap();
    let labels = Vec::from_iter(images.iter().map(|image| &image["classes"][0]["label"]));
    assert_eq!(labels, ["red", "dark", "red", "dark"]);
    assert_eq!(images[1]["file"], black.to_str().unwrap());
    assert_eq!(images[3]["index"], 1);
    let probability = images[0]["classes"][1]["probability"].as_f64().unwrap();
    assert_relative_eq!(probability, 1.0 / (1.0 + 5f64.exp()), max_relative = 1e-4);

    let text = classify(&array, "").success();
    assert!(text.contains("black.tif\n 99.33%     1  dark\n"), "{text}");
    assert!(text.contains("array.npy, image 1\n"), "{text}");
}

/// Classifies `photo.png` with the tiny ResNet under `config`, and writes `logits.npy`.
fn with_config(scratch: &Scratch, config: &Value) -> Run {
    scratch.file("config.json", config.to_string());
    let weights = scratch.file("model.safetensors", tiny_resnet::weights(2));
    let photo = scratch.path("photo.png");
    let logits = scratch.path("logits.npy");
    wgsure(
        "classify {} --weights {} --logits {}",
        &[&photo, &weights, &logits],
    )
}

#[test]
fn the_config_shapes_the_input() {
    let scratch = Scratch::new();
    // Red rises from left to right. With an input of one pixel the logit shows which red the
    // network saw.
    let ramp = image::RgbImage::from_fn(200, 100, |x, _| [x as u8, 0, 0].into());
    ramp.save(scratch.path("photo.png")).unwrap();
    let red_seen = |crop_pct: f64, crop_mode: &str| {
        let input = json!({
            "input_size": [3, 1, 1], "crop_pct": crop_pct, "crop_mode": crop_mode, "interpolation": "nearest",
            "mean": [-1.0, 0.0, 0.0], "std": [0.5, 1.0, 1.0],
        });
        let config = json!({"architecture": "resnet18", "pretrained_cfg": input});
        with_config(&scratch, &config).success();
        // These steps undo the head, the block, the stem and the normalisation.
        let logit = read_logits(&scratch.path("logits.npy"))[0];
        let stem = (logit - 10.0) / 2.5;
        let normalised = (stem - 1.0) / 2.0;
        (normalised * 0.5 - 1.0) * 255.0
    };
    // The photograph is resized to 2, 8, 4 and 1 columns, of which the crop takes number 0, 4, 2
    // and 0.
    assert_relative_eq!(red_seen(1.0, "center"), 50.0, epsilon = 1.0);
    assert_relative_eq!(red_seen(0.25, "center"), 112.5, epsilon = 1.0);
    assert_relative_eq!(red_seen(0.25, "squash"), 125.0, epsilon = 1.0);
    assert_relative_eq!(red_seen(1.0, "squash"), 100.0, epsilon = 1.0);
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

    let with_field = |field: &str, value: Value| {
        let mut config = json!({"architecture": "resnet18"});
        config[field] = value;
        with_config(&scratch, &config)
    };
    let architecture = |name: &str| with_field("architecture", json!(name));
    architecture("resnetaa50").refuses_with("`resnetaa50` is not built in");
    architecture("resnetblur18").refuses_with("`resnetblur18` is not built in");
    architecture("mobilenetv2_100").refuses_with("its config is a MobileNetV2's");

    with_field("global_pool", json!("max")).refuses_with("`global_pool` is `max`");
    with_field("model_args", json!({"act_layer": "silu"})).refuses_with("`act_layer`");
    with_field("num_classes", json!(1000)).refuses_with("has 2 classes, and its config 1000");
    with_field("label_names", json!(["a", "b", "c"])).refuses_with("names more");
    with_field("label_names", json!(["a"])).refuses_with("has 2 classes, and its config lists 1");

    let preprocessing = |value: Value| with_field("pretrained_cfg", value);
    preprocessing(json!({"input_size": [1, 28, 28]})).refuses_with("`input_size`");
    preprocessing(json!({"crop_pct": 0})).refuses_with("`crop_pct`");
    preprocessing(json!({"crop_mode": "border"})).refuses_with("`border`");
    preprocessing(json!({"interpolation": "random"})).refuses_with("`random`");
    preprocessing(json!({"std": [1, 0, 1]})).refuses_with("`std`");
}
