//! The flags of `wgsure check`, and the launch that they describe.

use super::device::Target;
use crate::Format;
use anyhow::{Result, bail, ensure};
use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
use wgsure_check::{Error, Kind, Launch, Shader};

#[derive(clap::Args)]
#[command(
    after_help = "With --device, --backend or --core-only, the launch must fit that device's limits.

Exit status: 0 proved, 1 fault, 2 bad usage or invalid WGSL, 3 undecided."
)]
pub struct Options {
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Check only this entry point [default: every compute entry point]
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// The workgroups of the launch; without them, only what the shader alone decides is judged
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_workgroups)]
    workgroups: Option<[u32; 3]>,
    /// The element count of a binding's runtime-sized array
    #[arg(long = "len", value_name = "VAR=N", value_parser = parse_assignment::<u32>)]
    lengths: Vec<Assignment<u32>>,
    /// A value in a uniform, an immediate or read-only storage
    #[arg(long = "set", value_name = "VAR[.FIELD]=V", value_parser = parse_number_or_bool)]
    values: Vec<Assignment<f64>>,
    /// The value of an override
    #[arg(long = "override", value_name = "NAME=V", value_parser = parse_number_or_bool)]
    overrides: Vec<Assignment<f64>>,
    /// The subgroup size [default: the device's, or every power of two from 4 to 128]
    #[arg(long, value_name = "N")]
    pub subgroup_size: Option<u32>,
    /// Make findings of this kind warnings, on one variable or on all
    #[arg(long = "allow", value_name = "KIND[:VAR]", value_parser = parse_allowance)]
    allowances: Vec<Allowance>,
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

/// A flag's value of the form `NAME=VALUE`.
#[derive(Clone)]
struct Assignment<T> {
    name: String,
    value: T,
}

#[derive(Clone)]
struct Allowance {
    kind: Kind,
    /// The variable that the allowance is for, or `None` if it is for all.
    variable: Option<String>,
}

fn parse_workgroups(text: &str) -> Result<[u32; 3], &'static str> {
    const ADVICE: &str = "give one to three whole numbers, such as 16,16";
    let mut counts = [1; 3];
    for (axis, given) in text.split(',').enumerate() {
        let count = counts.get_mut(axis).ok_or(ADVICE)?;
        *count = given.trim().parse().map_err(|_| ADVICE)?;
    }
    Ok(counts)
}

fn parse_assignment<T: FromStr<Err: Display>>(text: &str) -> Result<Assignment<T>, String> {
    let Some((name, value)) = text.split_once('=') else {
        return Err("give a name and a value, such as n=1000".into());
    };
    match value.trim().parse() {
        Ok(value) => Ok(Assignment {
            name: name.trim().into(),
            value,
        }),
        Err(error) => Err(format!("cannot read `{value}`: {error}")),
    }
}

/// Parses an assignment in which `true` and `false` stand for 1 and 0.
fn parse_number_or_bool(text: &str) -> Result<Assignment<f64>, String> {
    match parse_assignment::<bool>(text) {
        Ok(Assignment { name, value }) => Ok(Assignment {
            name,
            value: f64::from(value),
        }),
        Err(_) => parse_assignment(text),
    }
}

fn parse_allowance(text: &str) -> Result<Allowance, Error> {
    Ok(match text.split_once(':') {
        Some((kind, variable)) => Allowance {
            kind: kind.parse()?,
            variable: Some(variable.into()),
        },
        None => Allowance {
            kind: text.parse()?,
            variable: None,
        },
    })
}

/// Returns the variable with which a path such as `params.size[0]` starts.
fn variable_of(path: &str) -> &str {
    path.split(['.', '[']).next().unwrap_or(path)
}

// With several files, a flag that names something applies to the files that have that name.
impl Options {
    pub fn entry_points_for<'a>(&self, shader: &'a Shader) -> Vec<&'a str> {
        let mut entries = shader.entry_points();
        if let Some(wanted) = &self.entry {
            entries.retain(|entry| entry == wanted);
        }
        entries
    }

    /// Returns the names and values of the overrides, in the form that the checker takes.
    pub fn overrides_for(&self, shader: &Shader) -> Vec<(&str, f64)> {
        let mut overrides = Vec::new();
        for Assignment { name, value } in &self.overrides {
            if shader.has_override(name) {
                overrides.push((name.as_str(), *value));
            }
        }
        overrides
    }

    pub fn launch_for(&self, shader: &Shader, target: Option<&Target>) -> Launch {
        let mut launch = Launch::new();
        if let Some(target) = target {
            launch = launch.limits(target.limits);
            launch = launch.subgroup_sizes(target.subgroup_sizes.clone());
        }
        if let Some(size) = self.subgroup_size {
            launch = launch.subgroup_sizes(size..=size);
        }
        if let Some(counts) = self.workgroups {
            launch = launch.workgroups(counts);
        }
        for Assignment { name, value } in &self.lengths {
            if shader.has_variable(name) {
                launch = launch.len(name, *value);
            }
        }
        for Assignment { name, value } in &self.values {
            if shader.has_variable(variable_of(name)) {
                launch = launch.set(name, *value);
            }
        }
        for allowance in &self.allowances {
            let variable = allowance.variable.as_deref();
            if variable.is_none_or(|name| shader.can_allow_on(name)) {
                launch = launch.allow(allowance.kind, variable);
            }
        }
        launch
    }

    /// Refuses a name that no file has. It is a typo, which would silently leave something unknown.
    pub fn ensure_names_exist_in(&self, shaders: &[&Shader]) -> Result<()> {
        let mut variables = Vec::from_iter(self.lengths.iter().map(|length| length.name.as_str()));
        variables.extend(self.values.iter().map(|value| variable_of(&value.name)));
        for name in variables {
            ensure!(
                shaders.iter().any(|shader| shader.has_variable(name)),
                "no file has a global variable `{name}`"
            );
        }
        for allowance in &self.allowances {
            if let Some(name) = &allowance.variable {
                ensure!(
                    shaders.iter().any(|shader| shader.can_allow_on(name)),
                    "no file has a variable `{name}` for --allow; use the name that the finding gives"
                );
            }
        }
        for Assignment { name, .. } in &self.overrides {
            ensure!(
                shaders.iter().any(|shader| shader.has_override(name)),
                "no file has an override `{name}`"
            );
        }
        self.ensure_entry_point_exists_in(shaders)
    }

    fn ensure_entry_point_exists_in(&self, shaders: &[&Shader]) -> Result<()> {
        let entries = BTreeSet::from_iter(shaders.iter().flat_map(|shader| shader.entry_points()));
        ensure!(!entries.is_empty(), "no file has a compute entry point");
        if let Some(wanted) = self.entry.as_deref()
            && !entries.contains(wanted)
        {
            let known = Vec::from_iter(entries).join(", ");
            bail!("no file has a compute entry point `{wanted}`; there are: {known}");
        }
        Ok(())
    }
}
