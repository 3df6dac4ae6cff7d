//! A built-in shader: whole WGSL files behind a generated header of constants.

use crate::program::{Policy, Program};
use crate::switches::Switches;
use crate::{Profile, Result};
use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};
use wgsure_check::Shader;

/// A file under `shaders/`, known by its path.
#[derive(Clone, Copy, Debug)]
pub struct File {
    /// What diagnostics call it.
    pub path: &'static str,
    /// Its WGSL.
    pub text: &'static str,
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path
    }
}

impl Eq for File {}

impl Hash for File {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.path.hash(state);
    }
}

/// The value of a constant in the header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// A `u32`.
    Size(usize),
    /// A `bool`.
    Flag(bool),
}

/// Everything that goes into one built-in shader module.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    /// The first holds the entry point.
    pub(super) files: Vec<File>,
    pub(super) constants: Vec<(&'static str, Constant)>,
    pub(super) unrolled_turns: u32,
    pub(super) kept_checks: usize,
}

impl Variant {
    /// The path of the file with the entry point.
    pub fn path(&self) -> &'static str {
        self.files[0].path
    }

    /// The header and the files as `(name, text)`, with the entry point's last.
    pub fn sources(&self) -> Vec<(String, String)> {
        let mut header = String::new();
        for (name, value) in &self.constants {
            _ = writeln!(header, "const {name} = {value};");
        }
        let files = self
            .files
            .iter()
            .rev()
            .map(|file| (file.path.into(), file.text.into()));
        let mut sources: Vec<(String, String)> = std::iter::once(("constants".into(), header))
            .chain(files)
            .collect();
        // WGSL wants its directives before all else.
        sources.sort_by_key(|(_, text)| !text.contains("\nenable "));
        sources
    }

    pub(crate) fn program(&self, profile: &Profile) -> Result<Program> {
        let sources = self.sources();
        let files: Vec<_> = sources
            .iter()
            .map(|(name, text)| (name.as_str(), text.as_str()))
            .collect();
        let kept_checks = Switches(self.kept_checks | profile.tuned("checks", 0));
        let unrolled_turns = if profile.unrolls {
            self.unrolled_turns
        } else {
            0
        };
        let policy = Policy {
            is_strict: true,
            is_built_in: true,
            kept_checks,
            unrolled_turns,
            ..Policy::default()
        };
        Ok(Program::new(
            Shader::from_files(&files)?.kernel(None, &[])?,
            policy,
            profile,
        ))
    }
}

impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Size(size) => write!(f, "{size}u"),
            Self::Flag(flag) => write!(f, "{flag}"),
        }
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.path())?;
        self.files[1..].iter().try_for_each(|file| {
            write!(f, " +{}", file.path.rsplit('/').next().unwrap_or_default())
        })?;
        self.constants
            .iter()
            .try_for_each(|(name, value)| write!(f, " {name}={value}"))?;
        if self.unrolled_turns > 0 {
            write!(f, ", unrolled up to {} turns", self.unrolled_turns)
        } else {
            Ok(())
        }
    }
}
