//! `wgsure run`: an ONNX model on NumPy's arrays.

mod arrays;

use crate::devices::Choice;
use crate::files::{note, print};
use crate::output::{ensure_distinct, write_whole};
use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};
use wgsure::{Gpu, Precision};
use wgsure_onnx::Model;

#[derive(clap::Args)]
pub struct Options {
    /// The model. External weights must lie in its folder
    #[arg(value_name = "MODEL.onnx")]
    model: PathBuf,
    /// An input of the model, and the NumPy array that it takes. Give one for each
    #[arg(long = "input", value_name = "NAME=FILE.npy")]
    inputs: Vec<String>,
    /// Write each output as an array under its name [default: print their shapes and first values]
    #[arg(short, long, value_name = "OUT.npz")]
    output: Option<PathBuf>,
    /// The arithmetic of products and convolutions of float32
    #[arg(long, value_name = "MODE", default_value = "exact")]
    precision: Mode,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Mode {
    /// f32 throughout
    Exact,
    /// The accuracy of f32, on matrix units
    #[value(alias = "split-f16")]
    Split,
    /// The accuracy of TF32, on matrix units
    Reduced,
}

/// One `--input`.
struct Input<'a> {
    name: &'a str,
    path: &'a Path,
}

impl<'a> Input<'a> {
    /// Both a name and a path may hold `=`, so the names of the model's inputs are tried first.
    fn parse(flag: &'a str, model: &Model) -> Result<Self> {
        let names = model.inputs().iter().map(|input| &input.name);
        let after_name = |name: &&String| {
            flag.strip_prefix(*name)
                .is_some_and(|rest| rest.starts_with('='))
        };
        let known_length = names.filter(after_name).map(String::len).max();
        let Some(equals) = known_length.or(flag.find('=')) else {
            let names = Vec::from_iter(model.inputs().iter().map(|input| &input.name));
            bail!("--input {flag} is not NAME=FILE.npy; the model's inputs are {names:?}");
        };
        Ok(Self {
            name: &flag[..equals],
            path: Path::new(&flag[equals + 1..]),
        })
    }
}

fn load(options: &Options, device: &Choice) -> Result<(Gpu, Model)> {
    let precision = match options.precision {
        Mode::Exact => Precision::Exact,
        Mode::Split => Precision::SplitF16,
        Mode::Reduced => Precision::Reduced,
    };
    let wants_matrix_units = options.precision != Mode::Exact;
    let gpu = device.tuned(Gpu::with_options(
        &device.options().cooperative_matrices(wants_matrix_units),
    )?)?;
    if wants_matrix_units && wgsure::internal::profile(&gpu).cooperative_side.is_none() {
        note("this device has no matrix units, so the arithmetic is exact");
    }
    let model = Model::open_with(
        &gpu,
        &options.model,
        &wgsure_onnx::Options::new().precision(precision),
    )?;
    Ok((gpu, model))
}

pub fn run(options: &Options, device: &Choice) -> Result<()> {
    let (gpu, model) = load(options, device)?;
    let inputs: Result<Vec<Input<'_>>> = options
        .inputs
        .iter()
        .map(|flag| Input::parse(flag, &model))
        .collect();
    let inputs = inputs?;
    let mut files_read = Vec::from_iter(inputs.iter().map(|input| input.path));
    files_read.push(&options.model);
    files_read.extend(model.weight_files());
    ensure_distinct(&files_read, &[options.output.as_deref()])?;
    if options.output.is_some() {
        model
            .outputs()
            .iter()
            .try_for_each(|output| arrays::require_safe_name(&output.name))?;
    }

    let mut values = Vec::new();
    for Input { name, path } in &inputs {
        let context = || format!("cannot use {} for the input {name:?}", path.display());
        values.push(arrays::read(&gpu, path).with_context(context)?);
    }
    let outputs = model.run(inputs.iter().map(|input| input.name).zip(&values))?;
    let Some(path) = &options.output else {
        // Every output is read before any is printed, since a read may yet fail.
        let lines: Result<Vec<String>> = outputs
            .iter()
            .map(|(name, value)| arrays::summary(name, value))
            .collect();
        return print(lines?.join("\n"));
    };
    let archive = arrays::archive(&outputs)?;
    write_whole(path, |file| file.write_all(&archive))
}
