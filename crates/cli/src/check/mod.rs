//! `wgsure check`: proves WGSL files safe at a launch, or reports their faults.

mod device;
mod json;
mod options;

pub use options::Options;

use crate::devices::Choice;
use crate::files::{print, print_json, read_text};
use crate::{Format, USAGE};
use anyhow::{Result, ensure};
use device::Target;
use std::path::Path;
use std::process::ExitCode;
use wgsure_check::{Error, Report, Shader, Verdict};

const MAX_FILE_BYTES: u64 = 64 << 20;
const PROVED: u8 = 0;
const FAULT: u8 = 1;
const UNDECIDED: u8 = 3;

pub fn run(options: &Options, device: &Choice) -> Result<ExitCode> {
    let target = Target::of(device)?;
    if let Some(Target { subgroup_sizes, .. }) = &target
        && let Some(size) = options.subgroup_size
    {
        ensure!(
            subgroup_sizes.contains(&size),
            "the device's subgroup sizes are {subgroup_sizes:?}, not {size}"
        );
    }
    let shaders = Vec::from_iter(options.files.iter().map(|path| parse(path)));
    // A name may be in a file that does not parse, so names are looked up only if all files do.
    let parsed = Vec::from_iter(shaders.iter().filter_map(|shader| shader.as_ref().ok()));
    if parsed.len() == shaders.len() {
        options.ensure_names_exist_in(&parsed)?;
    }

    let mut summary = Summary::default();
    for (path, shader) in options.files.iter().zip(shaders) {
        let outcomes = match shader {
            Ok(shader) => check(&shader, options, target.as_ref()),
            Err(error) => vec![Err(error)],
        };
        if outcomes.is_empty() {
            let name = path.display();
            eprintln!("note: {name} has no compute entry point to check");
        }
        for outcome in outcomes {
            summary.add(outcome, options.format)?;
        }
    }
    if options.format == Format::Json {
        let Summary { reports, errors } = &summary;
        print_json(&json::run(summary.verdict(), reports, errors))?;
    }
    Ok(summary.exit_status().into())
}

fn parse(path: &Path) -> Result<Shader, Error> {
    match read_text(path, MAX_FILE_BYTES) {
        Ok(text) => Shader::parse(&path.display().to_string(), &text),
        Err(error) => Err(Error::Invalid(format!("{error:#}"))),
    }
}

/// Checks each entry point of the shader that the flags select.
fn check(
    shader: &Shader,
    options: &Options,
    target: Option<&Target>,
) -> Vec<Result<Report, Error>> {
    let entries = options.entry_points_for(shader);
    let overrides = options.overrides_for(shader);
    let launch = options.launch_for(shader, target);
    let mut outcomes = Vec::new();
    for mut outcome in shader.check_each(&entries, &overrides, &launch) {
        // The checker assumes that a launch with limits comes from a runtime, which also knows its
        // buffers.
        if target.is_some()
            && let Ok(report) = &mut outcome
        {
            let aliasing = "whether bindings share a buffer";
            report.not_checked.push(aliasing.into());
        }
        outcomes.push(outcome);
    }
    outcomes
}

/// The results of all files.
#[derive(Default)]
struct Summary {
    reports: Vec<Report>,
    /// The reasons why files or entry points could not be checked.
    errors: Vec<String>,
}

impl Summary {
    /// Keeps an outcome. It prints an error at once, and a report too unless JSON is to follow.
    fn add(&mut self, outcome: Result<Report, Error>, format: Format) -> Result<()> {
        let report = match outcome {
            Ok(report) => report,
            Err(Error::Judged(report)) => *report,
            Err(error) => {
                eprintln!("error: {error}");
                self.errors.push(error.to_string());
                return Ok(());
            }
        };
        if format == Format::Human {
            print(&report)?;
        }
        self.reports.push(report);
        Ok(())
    }

    /// Returns the worst verdict.
    fn verdict(&self) -> Verdict {
        let Some(worst) = self.reports.iter().map(|report| report.verdict).max() else {
            return Verdict::Undecided;
        };
        if self.errors.is_empty() {
            return worst;
        }
        // A file that could not be read is not proved.
        worst.max(Verdict::Undecided)
    }

    fn exit_status(&self) -> u8 {
        if !self.errors.is_empty() {
            return USAGE;
        }
        match self.verdict() {
            Verdict::Proved => PROVED,
            Verdict::Fault => FAULT,
            Verdict::Undecided => UNDECIDED,
        }
    }
}
