//! `wgsure verify`: every kernel on this device against its reference, first with all that the device
//! offers and then on core WGSL alone. Outputs start as NaN, so an element that nothing wrote is a miss.

mod elements;
mod halves;
mod linalg;
mod spectrum;
mod trial;
mod windows;

use crate::devices::Choice;
use crate::files::print;
use anyhow::{Result, ensure};
use std::process::ExitCode;
use trial::Trial;
use wgsure::Gpu;

type Family = (&'static str, fn(&mut Trial));

const FAMILIES: [Family; 17] = [
    ("conv2d_clip", windows::conv2d_clip),
    ("conv2d_connected", windows::conv2d_connected),
    ("convolve_u32", windows::convolve_u32),
    ("pool", windows::pool),
    ("contrast", windows::average),
    ("normalise", windows::normalise),
    ("gemv", linalg::gemv),
    ("matmul", linalg::matmul),
    ("split_f16", halves::split_f16),
    ("normal_equations", linalg::normal_equations),
    ("solve", linalg::solve),
    ("lstsq", linalg::lstsq),
    ("line_sum", spectrum::line_sum),
    ("collatz", elements::collatz),
    ("affine", elements::affine),
    ("gather", elements::gather),
    ("random", elements::random),
];

#[derive(clap::Args)]
pub struct Options {
    /// Only these kernels [default: all]
    #[arg(value_name = "KERNEL")]
    families: Vec<String>,
}

pub fn run(options: &Options, device: &Choice) -> Result<ExitCode> {
    let names = FAMILIES.map(|(name, _)| name);
    for wanted in &options.families {
        ensure!(names.contains(&wanted.as_str()), "there is no kernel `{wanted}`; there are: {}", names.join(", "));
    }
    ensure!(!device.tunes(), "`verify` runs the default kernels; the autotuner checks each of its own");
    let paths = [
        ("tuned", Gpu::with_options(&device.options().cooperative_matrices(true))?),
        ("core", Gpu::with_options(&device.options().core_only(true))?),
    ];
    let device = paths[0].1.info();
    print(format_args!(
        "{device}\n\n{:<17} {:<6} {:>5} {:>8} {:>15} {:>17}  result",
        "kernel", "path", "cases", "variants", "launches proved", "error / tolerance"
    ))?;
    let mut misses = Vec::new();
    for (name, cases) in FAMILIES
        .iter()
        .filter(|(name, _)| options.families.is_empty() || options.families.iter().any(|wanted| wanted == name))
    {
        for (path, gpu) in &paths {
            let mut trial = Trial::new(gpu)?;
            cases(&mut trial);
            let result = if trial.misses.is_empty() { "ok" } else { "MISS" };
            print(format_args!(
                "{name:<17} {path:<6} {:>5} {:>8} {:>15} {:>17.3}  {result}",
                trial.cases,
                trial.variants.len(),
                trial.launches(),
                trial.worst
            ))?;
            misses.extend(trial.misses.iter().map(|miss| format!("\n{name}, {path} path, on {device}\n{miss}")));
        }
    }
    misses.iter().try_for_each(print)?;
    print(if misses.is_empty() {
        "\nEvery kernel matches its reference.".into()
    } else {
        format!("\n{} cases missed.", misses.len())
    })?;
    Ok(ExitCode::from(u8::from(!misses.is_empty())))
}
