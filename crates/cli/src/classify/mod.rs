//! `wgsure classify`: names what a photograph shows.

mod config;
mod hub;
mod input;
mod model;
mod preprocess;

use crate::devices::Choice;
use crate::files::print;
use crate::output::{ensure_distinct, write_whole};
use anyhow::{Result, ensure};
use input::Input;
use model::Model;
use npyz::WriterBuilder;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Images go through in batches of about this many input values, which fit on any device.
const BATCH_VALUES: usize = 16 * 3 * 224 * 224;
const CLASSES_SHOWN: usize = 5;

#[derive(clap::Args)]
pub struct Options {
    /// A PNG or JPEG image, or normalised f32 images of shape [images, 3, height, width]
    #[arg(value_name = "IMAGE|INPUT.npy")]
    input: PathBuf,
    /// A timm ResNet or MobileNetV2 in a safetensors file, with any config.json beside it; nothing is downloaded
    #[arg(long, value_name = "FILE", conflicts_with = "model")]
    weights: Option<PathBuf>,
    /// The model to download from huggingface.co, once
    #[arg(
        long,
        value_name = "OWNER/NAME",
        default_value = "timm/resnet18.a1_in1k"
    )]
    model: String,
    /// Also write the logits, of shape [images, classes]
    #[arg(long, value_name = "OUT.npy")]
    logits: Option<PathBuf>,
}

pub fn run(options: &Options, device: &Choice) -> Result<()> {
    let outputs = [options.logits.as_deref()];
    ensure_distinct(&[&options.input], &outputs)?;
    let input = Input::open(&options.input)?;
    let gpu = device.open()?;
    let mut model = match &options.weights {
        Some(path) => Model::from_file(path)?,
        None => Model::from_hub(&options.model)?,
    };
    let network = model.load(&gpu)?;
    let classes = network.classes();
    let labels = model.labels(classes);
    ensure_distinct(
        &Vec::from_iter(model.paths.iter().map(PathBuf::as_path)),
        &outputs,
    )?;

    let (values, [images, channels, height, width]) =
        input.into_batch(&model.preprocessing(&network));
    let image_values = channels * height * width;
    let mut logits = Vec::new();
    for batch in values.chunks((BATCH_VALUES / image_values).max(1) * image_values) {
        let batch = gpu.tensor(batch, [batch.len() / image_values, channels, height, width])?;
        logits.extend(network.logits(batch)?.to_vec()?);
    }
    ensure!(
        logits.iter().all(|logit| logit.is_finite()),
        "the network overflowed; is the input normalised?"
    );

    if let Some(path) = &options.logits {
        write_npy(path, &logits, [images, classes])?;
    }
    for (image, logits) in logits.chunks(classes).enumerate() {
        if images > 1 {
            print(format_args!("image {image}"))?;
        }
        print_likeliest(logits, &labels)?;
    }
    Ok(())
}

fn write_npy(path: &Path, values: &[f32], shape: [usize; 2]) -> Result<()> {
    let shape = shape.map(|size| size as u64);
    write_whole(path, |out| {
        let mut writer = npyz::WriteOptions::new()
            .default_dtype()
            .shape(&shape)
            .writer(out)
            .begin_nd()?;
        writer.extend(values.iter().copied())?;
        writer.finish()
    })
}

fn print_likeliest(logits: &[f32], labels: &BTreeMap<usize, String>) -> Result<()> {
    let mut ranking = Vec::from_iter(0..logits.len());
    ranking.sort_by(|&a, &b| logits[b].total_cmp(&logits[a]));
    let odds = |logit: &f32| (logit - logits[ranking[0]]).exp();
    let total: f32 = logits.iter().map(odds).sum();
    for class in ranking.iter().take(CLASSES_SHOWN) {
        let label = labels.get(class).map_or("", String::as_str);
        print(
            format!(
                "{:6.2}%  {class:>4}  {label}",
                100.0 * odds(&logits[*class]) / total
            )
            .trim_end(),
        )?;
    }
    Ok(())
}
