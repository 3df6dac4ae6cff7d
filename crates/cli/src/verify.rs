//! `wgsure verify`: every kernel on this device against its reference, first with all that the
//! device offers and then on core WGSL alone.

use crate::Format;
use crate::devices::Choice;
use crate::files::{print, print_json};
use anyhow::{Context, Result, ensure};
use std::process::ExitCode;
use wgsure::Gpu;
use wgsure_conformance::verify::{DeviceClass, Outcome, Path, Report, Row};
use wgsure_conformance::{Family, families};

#[derive(clap::Args)]
pub struct Options {
    /// Only these kernels [default: all]
    #[arg(value_name = "KERNEL")]
    families: Vec<String>,
    /// Run the tiles of these kinds of GPU in place of this device's: nvidia, amd, apple, intel,
    /// integrated
    #[arg(long = "class", value_name = "CLASS", value_delimiter = ',', value_parser = class_named)]
    classes: Vec<DeviceClass>,
    /// JSON is a report to attach to a bug
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

fn class_named(name: &str) -> Result<DeviceClass> {
    let names = DeviceClass::GPUS.map(|class| class.name);
    let class = DeviceClass::GPUS
        .into_iter()
        .find(|class| class.name.eq_ignore_ascii_case(name));
    class.with_context(|| format!("the classes are: {}", names.join(", ")))
}

pub fn run(options: &Options, device: &Choice) -> Result<ExitCode> {
    let families = wanted_families(&options.families)?;
    ensure!(
        !device.tunes(),
        "`verify` runs the default kernels; the autotuner checks each of its own"
    );
    let paths = paths(&options.classes, device)?;
    let title = paths[0].gpu.info().to_string();
    let is_human = options.format == Format::Human;
    let mut report = Report::new(&paths[0].gpu);
    if is_human {
        print_heading(&title)?;
    }
    for family in &families {
        report.add_family(family, &paths, |row| {
            if is_human { print_row(row) } else { Ok(()) }
        })?;
    }
    if is_human {
        print_misses(&report, &title)?;
        print_summary(&report)?;
    } else {
        print_json(&report)?;
    }
    Ok(ExitCode::from(u8::from(!report.passed)))
}

/// Returns the families with these names, or all of them if there is no name.
fn wanted_families(wanted: &[String]) -> Result<Vec<Family>> {
    let mut families = families();
    families.retain(|family| family.is_listed);
    let names = Vec::from_iter(families.iter().map(|family| family.name));
    for name in wanted {
        ensure!(
            names.contains(&name.as_str()),
            "there is no kernel `{name}`; there are: {}",
            names.join(", ")
        );
    }
    if !wanted.is_empty() {
        families.retain(|family| wanted.iter().any(|name| name == family.name));
    }
    Ok(families)
}

fn paths(classes: &[DeviceClass], device: &Choice) -> Result<Vec<Path>> {
    let gpu = Gpu::with_options(&device.options().cooperative_matrices(true))?;
    if classes.is_empty() {
        let core = Gpu::with_options(&device.options().core_only(true))?;
        return Ok(vec![
            Path {
                name: "tuned",
                gpu,
                class: None,
            },
            Path {
                name: "core",
                gpu: core,
                class: None,
            },
        ]);
    }
    let imitate = |class: &DeviceClass| Path {
        name: class.name,
        gpu: gpu.clone(),
        class: Some(class.clone()),
    };
    Ok(classes.iter().map(imitate).collect())
}

fn print_heading(title: &str) -> Result<()> {
    print(format_args!(
        "{title}\n\n{:<17} {:<10} {:>5} {:>8} {:>15} {:>17} {:>11}  result",
        "kernel",
        "path",
        "cases",
        "variants",
        "launches proved",
        "error / tolerance",
        "RMS / bound"
    ))
}

fn print_row(row: &Row) -> Result<()> {
    let result = match row.result {
        Outcome::Ok => "ok".into(),
        Outcome::Skipped => format!("skipped: {}", row.reason.as_deref().unwrap_or_default()),
        Outcome::Miss => "MISS".into(),
    };
    let rms = match row.rms_error {
        Some(share) => format!("{share:.3}"),
        None => "-".into(),
    };
    print(format_args!(
        "{:<17} {:<10} {:>5} {:>8} {:>15} {:>17.3} {rms:>11}  {result}",
        row.kernel, row.path, row.cases, row.variants, row.launches_proved, row.error
    ))
}

fn print_misses(report: &Report, title: &str) -> Result<()> {
    for row in &report.rows {
        for miss in &row.misses {
            print(format_args!(
                "\n{}, {} path, on {title}",
                row.kernel, row.path
            ))?;
            print(format_args!("  case: {}", miss.case))?;
            for variant in &miss.variants {
                print(format_args!("  variant: {variant}"))?;
            }
            print(format_args!("  {}", miss.message))?;
        }
    }
    Ok(())
}

fn print_summary(report: &Report) -> Result<()> {
    if !report.passed {
        let misses: usize = report.rows.iter().map(|row| row.misses.len()).sum();
        print(format_args!(
            "\n{misses} cases missed. `--format json` gives a report to attach to a bug."
        ))?;
    } else if report.skipped.is_empty() {
        print("\nEvery kernel matches its reference.")?;
    } else {
        print("\nEvery kernel matches its reference, of those that ran.")?;
    }
    for skipped in &report.skipped {
        print(format_args!("Skipped {skipped}."))?;
    }
    Ok(())
}
