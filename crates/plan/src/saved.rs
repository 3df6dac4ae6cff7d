//! The file in which the layer saves the launches that it saw, and from which `wgsure check` replays
//! them. `docs/embedding.md` describes the format. These types are that format, so a change to one
//! needs a new version.
//!
//! Those two read and write the JSON themselves. Here `serde_json` would reach every user of `wgsure`,
//! and its `PartialEq` for numbers breaks type inference in code such as `assert_eq!(values, [])`.

use crate::admission::{Counts, Described};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use wgsure_check::{Launch, Limits};

const FORMAT: &str = "wgsure-launches";
const VERSION: u64 = 1;

/// A whole file.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedLaunches {
    format: String,
    version: u64,
    /// The shaders, each of them once.
    pub shaders: Vec<SavedShader>,
    /// The compute pipelines that were dispatched.
    pub pipelines: Vec<SavedPipeline>,
}

/// What tells a file of another kind or version from a damaged one.
#[derive(Deserialize)]
pub struct Header {
    format: Option<String>,
    version: Option<u64>,
}

/// A shader module.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedShader {
    /// The module's label, which diagnostics show as the name of a file.
    pub name: String,
    /// The text.
    pub wgsl: String,
}

/// A compute pipeline, and some of its launches.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedPipeline {
    /// The pipeline's label.
    pub label: String,
    /// The position of its shader among the file's.
    pub shader: usize,
    /// The entry point.
    pub entry: String,
    /// The values of its overrides.
    pub overrides: BTreeMap<String, f64>,
    /// The device that it ran on.
    pub device: SavedDevice,
    /// The launches.
    pub launches: Vec<SavedLaunch>,
}

/// What the checker was told of a device. The fields are those of [`Limits`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs)]
pub struct SavedDevice {
    pub workgroup_size: [u32; 3],
    pub workgroup_invocations: u32,
    pub workgroup_bytes: u32,
    pub workgroups: u32,
    pub loop_iterations: Option<u64>,
    /// The smallest and the largest.
    pub subgroup_sizes: [u32; 2],
}

/// One dispatch.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedLaunch {
    /// They are `None` where an indirect dispatch took counts that were not seen.
    workgroups: Option<[u32; 3]>,
    lengths: BTreeMap<String, u32>,
    values: BTreeMap<String, i64>,
    aliases: Vec<(String, String)>,
}

impl SavedLaunches {
    /// Returns a file of the present version.
    pub fn new(shaders: Vec<SavedShader>, pipelines: Vec<SavedPipeline>) -> Self {
        Self {
            format: FORMAT.into(),
            version: VERSION,
            shaders,
            pipelines,
        }
    }

    /// An error is the rest of a sentence that starts with the file's name.
    pub fn require_shaders(&self) -> Result<(), String> {
        for SavedPipeline { label, shader, .. } in &self.pipelines {
            if *shader >= self.shaders.len() {
                return Err(format!(
                    "is damaged: pipeline {label:?} has shader {shader}, and there are {}",
                    self.shaders.len()
                ));
            }
        }
        Ok(())
    }
}

impl Header {
    /// An error is the rest of a sentence that starts with the file's name.
    pub fn require_known(&self) -> Result<(), String> {
        if self.format.as_deref() != Some(FORMAT) {
            return Err(format!(
                "holds no saved launches, since its `format` is not `{FORMAT}`"
            ));
        }
        match self.version {
            Some(version) if version != VERSION => Err(format!(
                "has version {version}, and this wgsure reads version {VERSION}; use a later wgsure"
            )),
            _ => Ok(()),
        }
    }
}

impl SavedDevice {
    /// Returns its limits.
    pub fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        limits.workgroup_size = self.workgroup_size;
        limits.workgroup_invocations = self.workgroup_invocations;
        limits.workgroup_bytes = self.workgroup_bytes;
        limits.workgroups = self.workgroups;
        limits.loop_iterations = self.loop_iterations;
        limits
    }

    /// Returns a launch that was seen on it, and of which nothing else is known yet.
    pub fn launch(&self) -> Launch {
        let [smallest, largest] = self.subgroup_sizes;
        let launch = Launch::new().limits(self.limits()).observed();
        launch.subgroup_sizes(smallest..=largest)
    }
}

impl SavedLaunch {
    /// Keeps `launch`.
    pub fn new(launch: Described) -> Self {
        Self {
            workgroups: match launch.counts {
                Counts::Exactly(counts) => Some(counts),
                Counts::UpTo(_) => None,
            },
            lengths: launch.lengths.into_iter().collect(),
            values: launch.values.into_iter().collect(),
            aliases: launch.aliases,
        }
    }

    /// Returns the launch that was kept, which ran on `device`.
    pub fn described(self, device: &SavedDevice) -> Described {
        Described {
            counts: match self.workgroups {
                Some(counts) => Counts::Exactly(counts),
                None => Counts::UpTo([device.workgroups; 3]),
            },
            lengths: self.lengths.into_iter().collect(),
            values: self.values.into_iter().collect(),
            aliases: self.aliases,
        }
    }
}
