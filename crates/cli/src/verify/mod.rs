//! `wgsure verify`: every kernel on this device against its reference, first with all that the device
//! offers and then on core WGSL alone. Outputs start as NaN, so an element that nothing wrote is a miss.

mod elements;
mod families;
mod halves;
mod linalg;
mod report;
mod spectrum;
mod trial;
mod windows;

use crate::Format;
use crate::devices::Choice;
use crate::files::print_json;
use anyhow::{Context, Result, ensure};
use families::{FAMILIES, Family};
use report::{Miss, Outcome, Report, Row};
use std::process::ExitCode;
use trial::Trial;
use wgsure::Gpu;
use wgsure::internal::DeviceClass;

#[derive(clap::Args)]
pub struct Options {
    /// Only these kernels [default: all]
    #[arg(value_name = "KERNEL")]
    families: Vec<String>,
    /// Run the tiles of these kinds of GPU in place of this device's: nvidia, amd, apple, intel, integrated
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

/// One way to open the device and to plan for it.
struct Path {
    name: &'static str,
    gpu: Gpu,
    class: Option<DeviceClass>,
}

fn paths(options: &Options, device: &Choice) -> Result<Vec<Path>> {
    let gpu = Gpu::with_options(&device.options().cooperative_matrices(true))?;
    if options.classes.is_empty() {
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
    Ok(options.classes.iter().map(imitate).collect())
}

pub fn run(options: &Options, device: &Choice) -> Result<ExitCode> {
    let names = FAMILIES.map(|family| family.name);
    for wanted in &options.families {
        ensure!(
            names.contains(&wanted.as_str()),
            "there is no kernel `{wanted}`; there are: {}",
            names.join(", ")
        );
    }
    ensure!(
        !device.tunes(),
        "`verify` runs the default kernels; the autotuner checks each of its own"
    );
    let paths = paths(options, device)?;
    let mut report = Report::new(&paths[0].gpu);
    if let Format::Human = options.format {
        report.print_heading()?;
    }
    for family in &FAMILIES {
        if options.families.is_empty()
            || options.families.iter().any(|wanted| wanted == family.name)
        {
            run_family(family, &paths, options.format, &mut report)?;
        }
    }
    match options.format {
        Format::Human => report.print_summary()?,
        Format::Json => print_json(&report)?,
    }
    Ok(ExitCode::from(u8::from(!report.passed)))
}

/// Adds a row for each path. Where a kernel is skipped the cases still run, since what takes its place can miss.
fn run_family(family: &Family, paths: &[Path], format: Format, report: &mut Report) -> Result<()> {
    let mut reasons = Vec::new();
    let mut has_optional_run = false;
    for path in paths {
        let mut row = Row {
            kernel: family.name,
            path: path.name,
            ..Row::default()
        };
        match Trial::new(&path.gpu, path.class.clone()) {
            Ok(mut trial) => {
                (family.cases)(&mut trial);
                has_optional_run |= family
                    .optional
                    .as_ref()
                    .is_some_and(|optional| trial.ran(optional.shader));
                fill(&mut row, family, trial);
            }
            // An earlier kernel may have lost the device, and that is when a report matters most.
            Err(error) => row.misses.push(Miss {
                case: "every case".into(),
                variants: Vec::new(),
                message: format!("{error:#}"),
            }),
        }
        if let Format::Human = format {
            row.print()?;
        }
        reasons.extend(row.reason.clone());
        report.add(row);
    }
    let name = family.name;
    if reasons.len() == paths.len() {
        report.skipped.push(format!("{name}: {}", reasons[0]));
    }
    if let Some(optional) = family.optional.as_ref().filter(|_| !has_optional_run) {
        report.skipped.push(format!(
            "a variant of {name}: {} never ran; it needs {}",
            optional.shader, optional.needs
        ));
    }
    Ok(())
}

fn fill(row: &mut Row, family: &Family, trial: Trial) {
    if trial.misses.is_empty() {
        row.reason = family.reason_to_skip(&trial);
        row.result = if row.reason.is_some() {
            Outcome::Skipped
        } else {
            Outcome::Ok
        };
    }
    row.cases = trial.cases;
    row.variants = trial.variants.len();
    row.launches_proved = trial.launches();
    row.error = trial.worst;
    row.rms_error = (trial.worst_rms > 0.0).then_some(trial.worst_rms);
    row.misses = trial.misses;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_that_never_ran_is_skipped() {
        let gpu = Gpu::with_options(&wgsure::GpuOptions::new().core_only(true)).unwrap();
        let reason = |name: &str| {
            let family = FAMILIES.iter().find(|family| family.name == name).unwrap();
            let mut trial = Trial::new(&gpu, None).unwrap();
            (family.cases)(&mut trial);
            assert!(trial.misses.is_empty() && !trial.variants.is_empty());
            family.reason_to_skip(&trial)
        };
        assert!(
            reason("split_f16")
                .unwrap()
                .contains("half_product.wgsl never ran; it needs cooperative matrices")
        );
        assert_eq!(reason("gather"), None);
    }
}
