//! `wgsure check`

mod device;
mod json;

use crate::devices::Choice;
use crate::files::{print, print_json, read_text};
use crate::{Format, USAGE};
use anyhow::{Result, ensure};
use device::Target;
use std::path::PathBuf;
use std::process::ExitCode;
use std::str::FromStr;
use wgsure_check::{Error, Kind, Launch, Report, Shader, Verdict};

const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
#[command(
    after_help = "With --device, --backend or --core-only, the launch must fit that device's limits.

Exit status: 0 proved, 1 fault, 2 bad usage or invalid WGSL, 3 undecided."
)]
pub struct Options {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Check only this entry point [default: every compute entry point]
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// The workgroups of the launch; without them, only what the shader alone decides is judged
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = workgroups)]
    workgroups: Option<[u32; 3]>,
    /// The element count of a binding's runtime-sized array
    #[arg(long = "len", value_name = "VAR=N", value_parser = assignment::<u32>)]
    lengths: Vec<(String, u32)>,
    /// A value in a uniform, an immediate or read-only storage
    #[arg(long = "set", value_name = "VAR[.FIELD]=V", value_parser = number)]
    values: Vec<(String, f64)>,
    /// The value of an override
    #[arg(long = "override", value_name = "NAME=V", value_parser = number)]
    overrides: Vec<(String, f64)>,
    /// The subgroup size [default: the device's, or every power of two from 4 to 128]
    #[arg(long, value_name = "N")]
    subgroup_size: Option<u32>,
    /// Make findings of this kind warnings, on one variable or on all
    #[arg(long = "allow", value_name = "KIND[:VAR]", value_parser = allowance)]
    allowances: Vec<(Kind, Option<String>)>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

fn workgroups(text: &str) -> Result<[u32; 3], String> {
    let counts: Result<Vec<u32>, _> = text.split(',').map(|count| count.trim().parse()).collect();
    let counts = counts
        .ok()
        .filter(|counts| counts.len() <= 3)
        .ok_or("give one to three whole numbers, such as 16,16")?;
    Ok([0, 1, 2].map(|axis| counts.get(axis).copied().unwrap_or(1)))
}

fn assignment<T: FromStr<Err: std::fmt::Display>>(text: &str) -> Result<(String, T), String> {
    let (name, value) = text
        .split_once('=')
        .ok_or("give a name and a value, such as n=1000")?;
    Ok((
        name.trim().into(),
        value
            .trim()
            .parse()
            .map_err(|error| format!("cannot read `{value}`: {error}"))?,
    ))
}

fn number(text: &str) -> Result<(String, f64), String> {
    assignment::<bool>(text)
        .map(|(name, flag)| (name, f64::from(flag)))
        .or_else(|_| assignment(text))
}

fn allowance(text: &str) -> Result<(Kind, Option<String>), Error> {
    let (kind, variable) = text
        .split_once(':')
        .map_or((text, None), |(kind, variable)| {
            (kind, Some(variable.into()))
        });
    Ok((kind.parse()?, variable))
}

fn variable_of(path: &str) -> &str {
    path.split(['.', '[']).next().unwrap_or(path)
}

/// A report, or why a file could not be checked.
type Outcome = Result<Report, String>;

fn outcome(error: Error) -> Outcome {
    match error {
        Error::Judged(report) => Ok(*report),
        other => Err(other.to_string()),
    }
}

impl Options {
    /// With several files, a flag applies to those that have its name.
    fn launch_for(&self, shader: &Shader, target: Option<&Target>) -> Launch {
        let mut launch = Launch::new();
        if let Some(target) = target {
            launch = launch
                .limits(target.limits)
                .subgroup_sizes(target.subgroup_sizes.clone());
        }
        if let Some(size) = self.subgroup_size {
            launch = launch.subgroup_sizes(size..=size);
        }
        if let Some(counts) = self.workgroups {
            launch = launch.workgroups(counts);
        }
        for (name, length) in self
            .lengths
            .iter()
            .filter(|(name, _)| shader.has_variable(name))
        {
            launch = launch.len(name, *length);
        }
        for (path, value) in self
            .values
            .iter()
            .filter(|(path, _)| shader.has_variable(variable_of(path)))
        {
            launch = launch.set(path, *value);
        }
        for (kind, variable) in &self.allowances {
            if variable
                .as_ref()
                .is_none_or(|name| shader.can_allow_on(name))
            {
                launch = launch.allow(*kind, variable.as_deref());
            }
        }
        launch
    }

    /// A name that no file has is a slip, which would silently leave something unknown.
    fn require_names_in(&self, shaders: &[&Shader]) -> Result<()> {
        let variables = self
            .lengths
            .iter()
            .map(|(name, _)| name.as_str())
            .chain(self.values.iter().map(|(path, _)| variable_of(path)));
        for name in variables {
            ensure!(
                shaders.iter().any(|shader| shader.has_variable(name)),
                "no file has a global variable `{name}`"
            );
        }
        for name in self
            .allowances
            .iter()
            .filter_map(|(_, variable)| variable.as_deref())
        {
            let is_known = shaders.iter().any(|shader| shader.can_allow_on(name));
            ensure!(
                is_known,
                "no file has a variable `{name}` for --allow; use the name that the finding gives"
            );
        }
        for (name, _) in &self.overrides {
            ensure!(
                shaders.iter().any(|shader| shader.has_override(name)),
                "no file has an override `{name}`"
            );
        }
        let mut entries: Vec<&str> = shaders
            .iter()
            .flat_map(|shader| shader.entry_points())
            .collect();
        entries.sort_unstable();
        entries.dedup();
        ensure!(!entries.is_empty(), "no file has a compute entry point");
        let missing = self
            .entry
            .as_deref()
            .filter(|wanted| !entries.contains(wanted));
        ensure!(
            missing.is_none(),
            "no file has a compute entry point `{}`; there are: {}",
            missing.unwrap_or_default(),
            entries.join(", ")
        );
        Ok(())
    }

    fn check(&self, shader: &Shader, target: Option<&Target>) -> Vec<Outcome> {
        let overrides: Vec<_> = self
            .overrides
            .iter()
            .filter(|(name, _)| shader.has_override(name))
            .map(|(name, value)| (name.as_str(), *value))
            .collect();
        let mut entries = shader.entry_points();
        entries.retain(|entry| self.entry.as_deref().is_none_or(|wanted| wanted == *entry));
        let mut outcomes = Vec::new();
        for checked in shader.check_each(&entries, &overrides, &self.launch_for(shader, target)) {
            outcomes.push(match checked {
                // The checker takes a launch with limits for a runtime's, which also knows its buffers.
                Ok(mut report) if target.is_some() => {
                    report
                        .not_checked
                        .push("whether bindings share a buffer".into());
                    Ok(report)
                }
                other => other.or_else(outcome),
            });
        }
        outcomes
    }
}

pub fn run(options: &Options, device: &Choice) -> Result<ExitCode> {
    let target = Target::of(device)?;
    if let (Some(Target { subgroup_sizes, .. }), Some(size)) = (&target, options.subgroup_size) {
        ensure!(
            subgroup_sizes.contains(&size),
            "the device's subgroup sizes are {subgroup_sizes:?}, not {size}"
        );
    }
    let parse = |path: &PathBuf| {
        let text = read_text(path, MAX_FILE_BYTES)
            .map_err(|error| Error::Invalid(format!("{error:#}")))?;
        Shader::parse(&path.display().to_string(), &text)
    };
    let shaders: Vec<_> = options.files.iter().map(parse).collect();
    if let Some(all) = shaders
        .iter()
        .map(|shader| shader.as_ref().ok())
        .collect::<Option<Vec<_>>>()
    {
        options.require_names_in(&all)?;
    }
    let (mut reports, mut errors) = (Vec::new(), Vec::new());
    for (path, shader) in options.files.iter().zip(shaders) {
        let outcomes = shader.map_or_else(
            |error| vec![outcome(error)],
            |shader| options.check(&shader, target.as_ref()),
        );
        if outcomes.is_empty() {
            eprintln!(
                "note: {} has no compute entry point to check",
                path.display()
            );
        }
        for outcome in outcomes {
            match outcome {
                Ok(report) if options.format == Format::Human => print(reports.push_mut(report))?,
                Ok(report) => reports.push(report),
                Err(error) => eprintln!("error: {}", errors.push_mut(error)),
            }
        }
    }
    // What could not be read is not proved.
    let verdict = reports
        .iter()
        .map(|report| report.verdict)
        .chain(errors.first().map(|_| Verdict::Undecided))
        .max()
        .unwrap_or(Verdict::Undecided);
    if options.format == Format::Json {
        print_json(&json::run(verdict, &reports, &errors))?;
    }
    Ok(ExitCode::from(match verdict {
        _ if !errors.is_empty() => USAGE,
        Verdict::Proved => 0,
        Verdict::Fault => 1,
        Verdict::Undecided => 3,
    }))
}
