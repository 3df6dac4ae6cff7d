//! Running cargo and the `wgsure` binary.

use crate::lavapipe;
use anyhow::{Context, Result, ensure};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The checkout. Cargo names it at run time; a copied binary takes the current folder.
pub fn root() -> PathBuf {
    std::env::var_os("CARGO_MANIFEST_DIR")
        .and_then(|xtask| Some(Path::new(&xtask).parent()?.into()))
        .unwrap_or(".".into())
}

pub fn cargo(arguments: &[impl AsRef<OsStr>]) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args(arguments).current_dir(root());
    // Build scripts that watch these would otherwise rebuild whenever a task and a person take turns.
    for (name, _) in std::env::vars_os().filter(|(name, _)| {
        name.to_str().is_some_and(|name| {
            name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")
        })
    }) {
        command.env_remove(name);
    }
    command
}

pub fn run(command: &mut Command) -> Result<()> {
    let status = command
        .status()
        .with_context(|| format!("cannot start {:?}", command.get_program()))?;
    ensure!(
        status.success(),
        "{:?} {:?} failed ({status})",
        command.get_program(),
        command.get_args().collect::<Vec<_>>()
    );
    Ok(())
}

pub fn stdout(command: &mut Command) -> Result<String> {
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot start {:?}", command.get_program()))?;
    ensure!(
        output.status.success(),
        "{:?} {:?} failed ({})",
        command.get_program(),
        command.get_args().collect::<Vec<_>>(),
        output.status
    );
    Ok(String::from_utf8(output.stdout)?)
}

pub fn target_folder() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// The `wgsure` binary, and the environment in which it finds an adapter.
pub struct Wgsure {
    binary: PathBuf,
    environment: Vec<(&'static str, OsString)>,
}

impl Wgsure {
    /// The development profile is optimised. With an example beside it, cargo turns on the features that the
    /// tests and the demo need, and so compiles wgpu once.
    pub fn build() -> Result<Self> {
        Self::build_with(&["--example", "edges"])
    }

    pub fn build_with(flags: &[&str]) -> Result<Self> {
        let messages = stdout(
            cargo(&[
                "build",
                "--bin",
                "wgsure",
                "--message-format=json-render-diagnostics",
            ])
            .args(flags),
        )?;
        let executable = |line: &str| {
            let message = serde_json::from_str::<serde_json::Value>(line).ok()?;
            message["executable"]
                .as_str()
                .filter(|_| message["target"]["name"] == "wgsure")
                .map(PathBuf::from)
        };
        Self::at(
            messages
                .lines()
                .find_map(executable)
                .context("cargo built no `wgsure`")?,
        )
    }

    pub fn at(binary: PathBuf) -> Result<Self> {
        let mut wgsure = Self {
            binary,
            environment: Vec::new(),
        };
        if cfg!(target_os = "linux")
            && !wgsure
                .command(&["devices"])
                .output()
                .context("cannot start wgsure")?
                .status
                .success()
        {
            wgsure.environment = lavapipe::unpack(&target_folder().join("lavapipe"))?;
            eprintln!(
                "No Vulkan driver was found, so this runs in software, on Mesa's lavapipe. That shows correctness, not speed."
            );
        }
        Ok(wgsure)
    }

    pub fn with_adapter(&self, mut command: Command) -> Command {
        command.envs(self.environment.iter().cloned());
        command
    }

    pub fn command(&self, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = self.with_adapter(Command::new(&self.binary));
        command.args(arguments).current_dir(root());
        command
    }

    pub fn json(&self, arguments: &[&str]) -> Result<serde_json::Value> {
        Ok(serde_json::from_str(&stdout(
            self.command(arguments).args(["--format", "json"]),
        )?)?)
    }
}
