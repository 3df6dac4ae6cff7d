//! Builds and runs the `wgsure` binary.

use crate::lavapipe;
use crate::shell::{cargo, root, stdout, target_folder};
use anyhow::{Context, Result};
use serde_json::Value;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The programs that one call of `cargo build` has made.
pub struct Executables {
    by_name: BTreeMap<String, PathBuf>,
}

impl Executables {
    pub fn build(flags: &[&str]) -> Result<Self> {
        let mut command = cargo(&["build", "--message-format=json-render-diagnostics"]);
        let messages = stdout(command.args(flags))?;
        let mut by_name = BTreeMap::new();
        for line in messages.lines() {
            if let Ok(message) = serde_json::from_str::<Value>(line)
                && let Some(name) = message["target"]["name"].as_str()
                && let Some(path) = message["executable"].as_str()
            {
                by_name.insert(name.into(), path.into());
            }
        }
        Ok(Self { by_name })
    }

    pub fn path(&self, name: &str) -> Result<&Path> {
        let path = self.by_name.get(name);
        Ok(path.with_context(|| format!("cargo built no `{name}`"))?)
    }
}

/// The `wgsure` binary, and the environment in which it finds an adapter.
pub struct Wgsure {
    binary: PathBuf,
    environment: Vec<(&'static str, OsString)>,
}

impl Wgsure {
    /// Builds the binary in the development profile, which is optimised.
    pub fn build() -> Result<Self> {
        // With an example beside the binary, cargo turns on the features that the workspace's tests need,
        // and so compiles wgpu once for both.
        Self::build_with(&["--workspace", "--example=edges"])
    }

    pub fn build_with(flags: &[&str]) -> Result<Self> {
        let executables = Executables::build(&[&["--bin=wgsure"], flags].concat())?;
        Self::at(executables.path("wgsure")?)
    }

    /// Takes a binary that is built already. On Linux, it fetches lavapipe if there is no adapter.
    pub fn at(binary: &Path) -> Result<Self> {
        let mut wgsure = Self {
            binary: binary.into(),
            environment: Vec::new(),
        };
        if cfg!(target_os = "linux") && !wgsure.finds_an_adapter()? {
            wgsure.environment = lavapipe::unpack(&target_folder().join("lavapipe"))?;
            eprintln!(
                "No Vulkan driver was found, so this runs in software, on Mesa's lavapipe. \
                 That shows correctness, not speed."
            );
        }
        Ok(wgsure)
    }

    fn finds_an_adapter(&self) -> Result<bool> {
        let output = self.command(&["devices"]).output();
        Ok(output.context("cannot start wgsure")?.status.success())
    }

    /// Lets another command find the adapter that the binary finds.
    pub fn with_adapter(&self, mut command: Command) -> Command {
        command.envs(self.environment.iter().cloned());
        command
    }

    pub fn command(&self, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = self.with_adapter(Command::new(&self.binary));
        command.args(arguments).current_dir(root());
        command
    }

    pub fn json(&self, arguments: &[&str]) -> Result<Value> {
        let text = stdout(self.command(arguments).args(["--format", "json"]))?;
        Ok(serde_json::from_str(&text)?)
    }
}
