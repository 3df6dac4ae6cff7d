//! `wgsure classify`: names what photographs show.

mod batches;
mod config;
mod hub;
mod input;
mod model;
mod preprocess;
mod report;

use crate::Format;
use crate::devices::Choice;
use crate::files::{print, print_json, progress_bar};
use crate::output::{ensure_distinct, write_whole};
use anyhow::Result;
use batches::Batches;
use input::Input;
use model::Model;
use npyz::WriterBuilder;
use preprocess::Preprocessing;
use report::{Origin, Report};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Options {
    /// PNG, JPEG, TIFF or WebP images, or normalised ones of shape [images, 3, height, width]
    #[arg(value_name = "IMAGE|INPUT.npy", required = true)]
    inputs: Vec<PathBuf>,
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
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

pub fn run(options: &Options, device: &Choice) -> Result<()> {
    let outputs = [options.logits.as_deref()];
    let paths = Vec::from_iter(options.inputs.iter().map(PathBuf::as_path));
    ensure_distinct(&paths, &outputs)?;
    // A bad first file is found before any download. The others are opened in turn, so that only
    // one photograph is in memory at its full size.
    let first = Input::open(paths[0])?;
    let others = paths[1..].iter().map(|path| Input::open(path));
    let inputs = paths
        .iter()
        .copied()
        .zip([Ok(first)].into_iter().chain(others));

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

    let mut batches = Batches::new(&gpu, &network);
    let origins = add_all(inputs, &model.preprocessing(&network), &mut batches)?;
    let logits = batches.into_logits()?;
    if let Some(path) = &options.logits {
        write_npy(path, &logits, [origins.len(), classes])?;
    }
    let report = Report::new(origins, &logits, &labels);
    if options.json || options.format == Format::Json {
        print_json(&report)
    } else {
        print(report.as_text())
    }
}

/// Adds the images of each file to `batches`, and returns where each came from.
fn add_all<'a>(
    inputs: impl Iterator<Item = (&'a Path, Result<Input>)>,
    preprocessing: &Preprocessing,
    batches: &mut Batches,
) -> Result<Vec<Origin>> {
    let (files, _) = inputs.size_hint();
    let bar = progress_bar("{wide_bar} {pos} of {len} files")?;
    bar.set_length(files as u64);
    let mut origins = Vec::new();
    for (path, input) in inputs {
        let images = input?.into_images(preprocessing);
        origins.extend((0..images.count).map(|index| Origin {
            file: path.display().to_string(),
            index,
            images_in_file: images.count,
        }));
        batches.add(&images)?;
        bar.inc(1);
    }
    Ok(origins)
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
