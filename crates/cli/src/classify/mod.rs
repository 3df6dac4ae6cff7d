//! `wgsure classify`: names what a photograph shows.

mod hub;
mod input;

use crate::devices::Choice;
use crate::files::{print, read, write_whole};
use crate::network::Network;
use anyhow::{Context, Result, ensure};
use npyz::WriterBuilder;
use std::path::PathBuf;

const MAX_WEIGHT_BYTES: u64 = 2 << 30;
const IMAGENET_CLASSES: usize = 1_000;
/// Images go through in batches of about this many input values, which fit on any device.
const BATCH_VALUES: usize = 16 * 3 * 224 * 224;

#[derive(clap::Args)]
pub struct Options {
    /// A PNG or JPEG image, or normalised f32 images of shape [images, 3, height, width]
    #[arg(value_name = "IMAGE|INPUT.npy")]
    input: PathBuf,
    /// A timm ResNet or MobileNetV2 in a safetensors file, in place of a download
    #[arg(long, value_name = "FILE", conflicts_with = "model")]
    weights: Option<PathBuf>,
    /// The model to download from huggingface.co, once
    #[arg(long, value_name = "OWNER/NAME", default_value = "timm/resnet18.a1_in1k")]
    model: String,
    /// Also write the logits, of shape [images, classes]
    #[arg(long, value_name = "OUT.npy")]
    logits: Option<PathBuf>,
}

pub fn run(options: &Options, device: &Choice) -> Result<()> {
    let (input, gpu) = (input::Input::open(&options.input)?, device.open()?);
    let path = match &options.weights {
        Some(path) => path.clone(),
        None => hub::fetch(&options.model, "model.safetensors")
            .context("cannot get the weights; download them yourself, and pass --weights")?,
    };
    let network = Network::load(&gpu, &read(&path, MAX_WEIGHT_BYTES)?)
        .with_context(|| format!("cannot use the weights in {}", path.display()))?;
    let (values, [images, channels, height, width]) = input.into_batch(network.crop_share);
    let (image_values, mut logits) = (channels * height * width, Vec::new());
    for batch in values.chunks((BATCH_VALUES / image_values).max(1) * image_values) {
        logits.extend(
            network.logits(gpu.tensor(batch, [batch.len() / image_values, channels, height, width])?)?.to_vec()?,
        );
    }
    ensure!(logits.iter().all(|logit| logit.is_finite()), "the network overflowed; is the input normalised?");

    let classes = logits.len() / images;
    if let Some(path) = &options.logits {
        write_whole(path, |out| {
            let mut writer = npyz::WriteOptions::new()
                .default_dtype()
                .shape(&[images as u64, classes as u64])
                .writer(out)
                .begin_nd()?;
            writer.extend(logits.iter().copied())?;
            writer.finish()
        })?;
    }
    let labels = if classes == IMAGENET_CLASSES { labels() } else { serde_json::Value::Null };
    for (image, logits) in logits.chunks(classes).enumerate() {
        if images > 1 {
            print(format_args!("image {image}"))?;
        }
        let mut ranking: Vec<usize> = (0..classes).collect();
        ranking.sort_by(|&a, &b| logits[b].total_cmp(&logits[a]));
        let odds = |logit: &f32| (logit - logits[ranking[0]]).exp();
        let total: f32 = logits.iter().map(odds).sum();
        for class in ranking.iter().take(5) {
            let label = labels[class.to_string()].as_str().unwrap_or_default();
            print(format!("{:6.2}%  {class:>4}  {label}", 100.0 * odds(&logits[*class]) / total).trim_end())?;
        }
    }
    Ok(())
}

/// ImageNet's class names by number. timm's files have none.
fn labels() -> serde_json::Value {
    let config = hub::fetch("microsoft/resnet-50", "config.json")
        .and_then(|path| Ok(serde_json::from_slice::<serde_json::Value>(&read(&path, 1 << 20)?)?));
    config.inspect_err(|error| eprintln!("note: the classes have numbers but no names: {error:#}")).unwrap_or_default()
        ["id2label"]
        .take()
}
