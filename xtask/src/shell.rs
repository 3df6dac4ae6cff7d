//! Runs cargo and other programs.

use anyhow::{Context, Result, ensure};
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

/// Cargo's flags for the quickest build: no optimisation and no debug information.
pub const UNOPTIMISED: [&str; 4] = [
    "--config=profile.dev.debug=false",
    "--config=profile.dev.opt-level=0",
    "--config=profile.dev.package.\"*\".opt-level=0",
    "--config=profile.dev.package.\"*\".debug-assertions=true",
];

/// Returns the checkout. Cargo names it at run time; a copied binary takes the current folder.
pub fn root() -> PathBuf {
    if let Some(xtask) = env::var_os("CARGO_MANIFEST_DIR")
        && let Some(checkout) = Path::new(&xtask).parent()
    {
        return checkout.into();
    }
    ".".into()
}

pub fn target_folder() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

pub fn cargo(arguments: &[impl AsRef<OsStr>]) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args(arguments).current_dir(root());
    // Build scripts that watch these variables would otherwise run again whenever a person calls
    // cargo after a task, or a task after a person.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&name);
        }
    }
    command
}

pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| cannot_start(command))?;
    ensure_success(command, status)
}

/// Runs the command, and returns what it printed.
pub fn stdout(command: &mut Command) -> Result<String> {
    command.stderr(Stdio::inherit());
    let output = command.output().with_context(|| cannot_start(command))?;
    ensure_success(command, output.status)?;
    Ok(String::from_utf8(output.stdout)?)
}

fn cannot_start(command: &Command) -> String {
    format!("cannot start {:?}", command.get_program())
}

fn ensure_success(command: &Command, status: ExitStatus) -> Result<()> {
    let program = command.get_program();
    let arguments = Vec::from_iter(command.get_args());
    ensure!(
        status.success(),
        "{program:?} {arguments:?} failed ({status})"
    );
    Ok(())
}
