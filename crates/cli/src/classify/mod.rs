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
use input::{COLOURS, Images, Input};
use model::Model;
use npyz::WriterBuilder;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use wgsure::Gpu;
use wgsure_networks::Network;

/// Images go through in batches of about this many input values, which fit on any device.
const BATCH_VALUES: usize = 16 * 3 * 224 * 224;
const CLASSES_SHOWN: usize = 5;

#[derive(clap::Args)]
pub struct Options {
    /// A PNG or JPEG image, or normalised f32 images of shape [images, 3, height, width]
    #[arg(value_name = "IMAGE|INPUT.npy")]
    input: PathBuf,
    /// A timm ResNet or MobileNetV2 in a safetensors file, with any config.json beside it; nothing
    /// is downloaded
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
    let model_files = Vec::from_iter(model.paths.iter().map(PathBuf::as_path));
    ensure_distinct(&model_files, &outputs)?;

    let images = input.into_images(&model.preprocessing(&network));
    let logits = logits_of(&gpu, &network, &images)?;
    if let Some(path) = &options.logits {
        write_npy(path, &logits, [images.count, classes])?;
    }
    for (image, logits) in logits.chunks(classes).enumerate() {
        if images.count > 1 {
            print(format_args!("image {image}"))?;
        }
        print_likeliest(logits, &labels)?;
    }
    Ok(())
}

/// Runs the network on the images, a batch at a time.
fn logits_of(gpu: &Gpu, network: &Network, images: &Images) -> Result<Vec<f32>> {
    let values_per_image = COLOURS * images.height * images.width;
    let images_per_batch = (BATCH_VALUES / values_per_image).max(1);
    let mut logits = Vec::new();
    for values in images.values.chunks(images_per_batch * values_per_image) {
        let count = values.len() / values_per_image;
        let batch = gpu.tensor(values, [count, COLOURS, images.height, images.width])?;
        logits.extend(network.logits(batch)?.to_vec()?);
    }
    ensure!(
        logits.iter().all(|logit| logit.is_finite()),
        "the network overflowed; is the input normalised?"
    );
    Ok(logits)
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
    ranking.sort_by(|&left, &right| logits[right].total_cmp(&logits[left]));
    // The probabilities are the softmax of the logits. Subtracting the greatest keeps it from
    // overflowing.
    let greatest = logits[ranking[0]];
    let odds = Vec::from_iter(logits.iter().map(|logit| (logit - greatest).exp()));
    let total: f32 = odds.iter().sum();
    for &class in ranking.iter().take(CLASSES_SHOWN) {
        let percent = 100.0 * odds[class] / total;
        let label = labels.get(&class).map_or("", String::as_str);
        print(format!("{percent:6.2}%  {class:>4}  {label}").trim_end())?;
    }
    Ok(())
}
