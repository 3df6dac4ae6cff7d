//! The flags that describe a launch. The command line, `// wgsure:` comments and `wgsure.toml` all
//! use them.

use crate::preprocess::tokens::is_in_word;
use crate::target::Target;
use anyhow::{Result, anyhow, bail, ensure};
use clap::Parser;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use wgsure_check::{Error, Kind, Launch, Shader};

const DISCARDED_LOAD: &str = "discarded-load";

#[derive(clap::Args, Clone, Default)]
pub struct Flags {
    /// Check only this entry point [default: every compute entry point]
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// The workgroups of the launch; without them, only what the shader alone decides is judged
    #[arg(long, value_name = "X[,Y[,Z]]")]
    workgroups: Option<String>,
    /// The element count of a binding's runtime-sized array
    #[arg(long = "len", value_name = "VAR=N", value_parser = parse_assignment)]
    lengths: Vec<Assignment>,
    /// A value in a uniform, an immediate or read-only storage
    #[arg(long = "set", value_name = "VAR[.FIELD]=V", value_parser = parse_assignment)]
    values: Vec<Assignment>,
    /// The size of a texture; D is its depth or its layers
    #[arg(long = "size", value_name = "VAR=W[xH[xD]]", value_parser = parse_assignment)]
    sizes: Vec<Assignment>,
    /// The value of an override
    #[arg(long = "override", value_name = "NAME=V", value_parser = parse_override)]
    overrides: Vec<(String, f64)>,
    /// A precondition, such as 'columns[] < 100', 'sorted(v)' or 'distinct(v)'
    #[arg(long = "require", value_name = "CLAIM", allow_hyphen_values = true)]
    preconditions: Vec<String>,
    /// Demand that every element or texel of this variable be written
    #[arg(long, value_name = "VAR")]
    writes_all: Vec<String>,
    /// The limits of a device: webgpu, which adds a browser's uniformity rules, or a class
    #[arg(long, value_name = "NAME", value_parser = Target::named)]
    pub limits: Option<Target>,
    /// The subgroup size [default: the device's, or every power of two from 4 to 128]
    #[arg(long, value_name = "N")]
    subgroup_size: Option<u32>,
    /// Make findings of this kind warnings, on one variable or on all; or discarded-load
    #[arg(long = "allow", value_name = "KIND[:VAR]", value_parser = parse_allowance)]
    allowances: Vec<Allowance>,
    /// Turn a condition on, or give a name a value, for the preprocessor
    #[arg(short = 'D', value_name = "NAME[=V]", value_parser = parse_define)]
    pub defines: Vec<Assignment>,
    /// Look for imported and included files in this folder too
    #[arg(short = 'I', value_name = "FOLDER")]
    pub folders: Vec<PathBuf>,
}

/// Flags as a file gives them.
#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Written {
    #[command(flatten)]
    flags: Flags,
    #[arg(long, conflicts_with = "limits")]
    core_only: bool,
}

/// A flag's value of the form `NAME=VALUE`.
#[derive(Clone, PartialEq, Eq)]
pub struct Assignment {
    pub name: String,
    pub value: String,
}

#[derive(Clone)]
struct Allowance {
    /// The kind, or `None` for loads whose values are discarded.
    kind: Option<Kind>,
    /// The variable that the allowance is for, or `None` if it is for all.
    variable: Option<String>,
}

fn parse_assignment(text: &str) -> Result<Assignment, &'static str> {
    let (name, value) = text
        .split_once('=')
        .ok_or("give a name and a value, such as n=1000")?;
    Ok(Assignment {
        name: name.trim().into(),
        value: value.trim().into(),
    })
}

fn parse_define(text: &str) -> Result<Assignment, &'static str> {
    let define = parse_assignment(text).or_else(|_| parse_assignment(&format!("{text}=")))?;
    if define.name.is_empty() || !define.name.chars().all(is_in_word) {
        return Err("give a name, or a name and a value, such as WG_SIZE=64");
    }
    Ok(define)
}

/// Reads a number, with `true` and `false` for 1 and 0.
fn number_or_bool(text: &str) -> Option<f64> {
    text.parse::<bool>()
        .map(f64::from)
        .or_else(|_| text.parse())
        .ok()
}

fn parse_override(text: &str) -> Result<(String, f64), String> {
    let Assignment { name, value } = parse_assignment(text)?;
    let number =
        number_or_bool(&value).ok_or_else(|| format!("cannot read `{value}` as a number"))?;
    Ok((name, number))
}

fn parse_allowance(text: &str) -> Result<Allowance, Error> {
    let (kind, variable) = match text.split_once(':') {
        Some((kind, variable)) => (kind, Some(variable.into())),
        None => (text, None),
    };
    let kind = (kind != DISCARDED_LOAD).then(|| kind.parse()).transpose()?;
    Ok(Allowance { kind, variable })
}

/// Reads one to three plain numbers.
fn plain_counts(text: &str) -> Option<[u32; 3]> {
    let mut counts = [1; 3];
    for (axis, given) in text.split(',').enumerate() {
        *counts.get_mut(axis)? = given.trim().parse().ok()?;
    }
    Some(counts)
}

/// Returns the variable with which a path such as `params.size[0]` starts.
fn variable_of(path: &str) -> &str {
    path.split(['.', '[']).next().unwrap_or(path)
}

/// Returns whether a precondition names a variable of `shader`.
fn concerns(precondition: &str, shader: &Shader) -> bool {
    let paths = precondition.split(|next: char| !is_in_word(next) && next != '.');
    paths.map(variable_of).any(|name| shader.has_variable(name))
}

// With several files, a flag that names something applies to the files that have that name.
impl Flags {
    /// Parses flags that are quoted as for a shell. A relative `-I` starts from `folder`.
    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        let words = shlex::split(text).ok_or_else(|| anyhow!("a quotation mark is not closed"))?;
        let Written {
            mut flags,
            core_only,
        } = Written::try_parse_from(words).map_err(|error| {
            let text = error.to_string();
            let reason = text.lines().next().unwrap_or_default();
            anyhow!("{}", reason.trim_start_matches("error: "))
        })?;
        if core_only {
            flags.limits = Some(Target::webgpu());
        }
        for import_folder in &mut flags.folders {
            *import_folder = folder.join(&import_folder);
        }
        Ok(flags)
    }

    /// Returns these flags and `stronger` ones, which win wherever both give one thing.
    pub fn and(&self, stronger: &Self) -> Self {
        fn joined<T: Clone>(first: &[T], second: &[T]) -> Vec<T> {
            [first, second].concat()
        }
        Self {
            entry: stronger.entry.clone().or_else(|| self.entry.clone()),
            workgroups: stronger
                .workgroups
                .clone()
                .or_else(|| self.workgroups.clone()),
            limits: stronger.limits.clone().or_else(|| self.limits.clone()),
            subgroup_size: stronger.subgroup_size.or(self.subgroup_size),
            // Of two values for one name, the later counts.
            lengths: joined(&self.lengths, &stronger.lengths),
            values: joined(&self.values, &stronger.values),
            sizes: joined(&self.sizes, &stronger.sizes),
            overrides: joined(&self.overrides, &stronger.overrides),
            defines: joined(&self.defines, &stronger.defines),
            preconditions: joined(&self.preconditions, &stronger.preconditions),
            writes_all: joined(&self.writes_all, &stronger.writes_all),
            allowances: joined(&self.allowances, &stronger.allowances),
            // Of two folders that have a file, the earlier counts.
            folders: joined(&stronger.folders, &self.folders),
        }
    }

    /// Returns the names and values of the overrides, in the form that the checker takes.
    pub fn overrides_for(&self, shader: &Shader) -> Vec<(&str, f64)> {
        let overrides = self
            .overrides
            .iter()
            .map(|(name, value)| (name.as_str(), *value));
        overrides
            .filter(|(name, _)| shader.has_override(name))
            .collect()
    }

    /// Returns `launch` with what these flags say of `shader`, which wins.
    pub fn applied_to(&self, launch: Launch, shader: &Shader) -> Launch {
        let mut launch = self.with_sizes(launch, shader);
        if let Some(target) = &self.limits {
            launch = launch.limits(target.limits);
            launch = launch.subgroup_sizes(target.subgroup_sizes.clone());
        }
        if let Some(size) = self.subgroup_size {
            launch = launch.subgroup_sizes(size..=size);
        }
        for precondition in self
            .preconditions
            .iter()
            .filter(|text| concerns(text, shader))
        {
            launch = launch.require(precondition);
        }
        for name in self
            .writes_all
            .iter()
            .filter(|name| shader.has_variable(name))
        {
            launch = launch.writes_all(name);
        }
        for allowance in &self.allowances {
            let variable = allowance.variable.as_deref();
            if variable.is_none_or(|name| shader.can_allow_on(name)) {
                launch = match allowance.kind {
                    Some(kind) => launch.allow(kind, variable),
                    None => launch.allow_discarded_loads(variable),
                };
            }
        }
        launch
    }

    fn with_sizes(&self, mut launch: Launch, shader: &Shader) -> Launch {
        if let Some(text) = &self.workgroups {
            launch = match plain_counts(text) {
                Some(counts) => launch.workgroups(counts),
                None => launch.workgroups_formula(text),
            };
        }
        let applies = |given: &&Assignment| shader.has_variable(variable_of(&given.name));
        for Assignment { name, value } in self.lengths.iter().filter(applies) {
            launch = match value.parse() {
                Ok(elements) => launch.len(name, elements),
                Err(_) => launch.len_formula(name, value),
            };
        }
        for Assignment { name, value } in self.values.iter().filter(applies) {
            launch = match number_or_bool(value) {
                Some(number) => launch.set(name, number),
                None => launch.set_formula(name, value),
            };
        }
        for Assignment { name, value } in self.sizes.iter().filter(applies) {
            launch = launch.texture_size(name, value);
        }
        launch
    }

    pub fn ensure_subgroup_size_fits(&self) -> Result<()> {
        if let Some(Target { subgroup_sizes, .. }) = &self.limits
            && let Some(size) = self.subgroup_size
        {
            ensure!(
                subgroup_sizes.contains(&size),
                "the device's subgroup sizes are {subgroup_sizes:?}, not {size}"
            );
        }
        Ok(())
    }

    /// Refuses a name that no file has. It is a typo, which would silently leave something unknown.
    pub fn ensure_names_exist_in(&self, shaders: &[&Shader]) -> Result<()> {
        let assignments = self.lengths.iter().chain(&self.values).chain(&self.sizes);
        let names = assignments.map(|given| variable_of(&given.name));
        for name in names.chain(self.writes_all.iter().map(String::as_str)) {
            ensure!(
                shaders.iter().any(|shader| shader.has_variable(name)),
                "no file has a global variable `{name}`"
            );
        }
        for precondition in &self.preconditions {
            ensure!(
                shaders.iter().any(|shader| concerns(precondition, shader)),
                "no file has a global variable that `{precondition}` names"
            );
        }
        for name in self
            .allowances
            .iter()
            .filter_map(|allowance| allowance.variable.as_ref())
        {
            ensure!(
                shaders.iter().any(|shader| shader.can_allow_on(name)),
                "no file has a variable `{name}` for --allow; use the name that the finding gives"
            );
        }
        for (name, _) in &self.overrides {
            ensure!(
                shaders.iter().any(|shader| shader.has_override(name)),
                "no file has an override `{name}`"
            );
        }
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
