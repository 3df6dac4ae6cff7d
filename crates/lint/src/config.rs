//! `wgsure.toml`, which says what a project's shaders are and how they are launched.

use crate::flags::Flags;
use crate::inputs::read_text;
use anyhow::{Context, Result, bail, ensure};
use globset::{GlobBuilder, GlobSet};
use serde::Deserialize;
use std::path::{Path, PathBuf};

pub const FILE_NAME: &str = "wgsure.toml";
/// The newest version of the format, which is the only one so far.
const VERSION: i64 = 1;

/// The key that is read first, so that a newer file is refused as such.
#[derive(Deserialize)]
struct Versioned {
    version: Option<i64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    #[serde(rename = "version")]
    _version: i64,
    paths: Option<Vec<PathBuf>>,
    #[serde(default)]
    exclude: Vec<String>,
    #[serde(default)]
    flags: String,
    #[serde(default)]
    launch: Vec<StoredLaunch>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredLaunch {
    files: Vec<String>,
    flags: String,
}

pub struct Config {
    /// The file, with its links resolved.
    pub path: PathBuf,
    /// The files and folders to check when none is named, from the file's own folder.
    pub paths: Vec<PathBuf>,
    exclude: GlobSet,
    /// The flags of every launch.
    pub flags: Flags,
    pub launches: Vec<ConfiguredLaunch>,
}

pub struct ConfiguredLaunch {
    pub patterns: Vec<String>,
    files: GlobSet,
    pub text: String,
    pub flags: Flags,
}

/// Returns the nearest `wgsure.toml` at or above `path`.
pub fn find(path: &Path) -> Option<PathBuf> {
    let path = path
        .canonicalize()
        .or_else(|_| std::path::absolute(path))
        .ok()?;
    let mut candidates = path.ancestors().map(|folder| folder.join(FILE_NAME));
    candidates.find(|candidate| candidate.is_file())
}

fn glob_set(patterns: &[String]) -> Result<GlobSet> {
    let mut set = GlobSet::builder();
    for pattern in patterns {
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        // A folder stands for all that is in it.
        for pattern in [pattern, &format!("{pattern}/**")] {
            set.add(GlobBuilder::new(pattern).literal_separator(true).build()?);
        }
    }
    Ok(set.build()?)
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        Self::parse(path, &text).with_context(|| format!("cannot use {}", path.display()))
    }

    fn parse(path: &Path, text: &str) -> Result<Self> {
        let Some(version) = toml::from_str::<Versioned>(text)?.version else {
            bail!("it has no version; start it with `version = {VERSION}`");
        };
        ensure!(
            version == VERSION,
            "it has version {version}, and this wgsure reads version {VERSION}; upgrade wgsure"
        );
        let stored: Stored = toml::from_str(text)?;
        let folder = path.parent().unwrap_or(path);
        let parse_flags = |text: &str| {
            Flags::parse(text, folder).with_context(|| format!("in the flags `{}`", text.trim()))
        };
        let mut launches = Vec::new();
        for launch in stored.launch {
            launches.push(ConfiguredLaunch {
                files: glob_set(&launch.files)?,
                patterns: launch.files,
                flags: parse_flags(&launch.flags)?,
                text: Vec::from_iter(launch.flags.split_whitespace()).join(" "),
            });
        }
        Ok(Self {
            path: path.into(),
            paths: stored.paths.unwrap_or_else(|| vec![PathBuf::new()]),
            exclude: glob_set(&stored.exclude)?,
            flags: parse_flags(&stored.flags)?,
            launches,
        })
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    fn matches(&self, set: &GlobSet, file: &Path) -> bool {
        let file = file.canonicalize().unwrap_or_else(|_| file.into());
        file.strip_prefix(self.folder())
            .is_ok_and(|relative| set.is_match(relative))
    }

    pub fn excludes(&self, file: &Path) -> bool {
        self.matches(&self.exclude, file)
    }

    /// Returns the positions of the launches that are for `file`.
    pub fn launches_of(&self, file: &Path) -> Vec<usize> {
        let is_for_file = |&at: &usize| self.matches(&self.launches[at].files, file);
        (0..self.launches.len()).filter(is_for_file).collect()
    }
}
