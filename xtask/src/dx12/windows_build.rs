//! The `wgsure` command, built for Windows with MinGW.

use super::mingw::Mingw;
use crate::install;
use crate::shell::{cargo, root, run, stdout, target_folder};
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::process::Command;

const TARGET: &str = "x86_64-pc-windows-gnu";

/// Builds the command, and returns the path of `wgsure.exe`.
pub fn wgsure(mingw: &Mingw) -> Result<PathBuf> {
    let mut command = cargo(&[
        "build",
        "--profile=cross",
        "--package=wgsure-cli",
        "--no-default-features",
    ]);
    mingw.configure_linker(&mut command)?;
    if let Err(error) = install::rust_target(TARGET) {
        eprintln!("{error:#}\nIt is built from its source instead.");
        build_std_too(&mut command)?;
    }
    run(command.args(["--target", TARGET]))?;
    Ok(target_folder().join(TARGET).join("cross/wgsure.exe"))
}

/// Makes a cargo command build the standard library from its source.
fn build_std_too(cargo: &mut Command) -> Result<()> {
    let version = stdout(rustc().arg("--version"))?;
    let version = version
        .split_whitespace()
        .nth(1)
        .context("rustc gives no version")?;
    let packages = install::from_conda("dx12/rust-src", &[format!("rust-src={version}")])?;
    let library = packages.join("lib/rustlib/src/rust/library");
    // Every program links these two objects, which come with the target and which cargo does not
    // build.
    let objects = install::once("dx12/startup", version, |folder| {
        for file in ["rsbegin.rs", "rsend.rs"] {
            let mut command = rustc();
            command
                .args(["--emit=obj", "--target", TARGET, "--out-dir"])
                .arg(folder);
            run(command.arg(library.join("rtstartup").join(file)))?;
        }
        Ok(())
    })?;
    cargo
        .arg("-Zbuild-std=std,panic_unwind")
        .env("RUSTC_BOOTSTRAP", "1");
    cargo.env("__CARGO_TESTS_ONLY_SRC_ROOT", library);
    cargo.env(
        "CARGO_ENCODED_RUSTFLAGS",
        format!("-Lnative={}", objects.display()),
    );
    Ok(())
}

/// Returns a rustc that accepts the unstable features which the standard library uses.
fn rustc() -> Command {
    let mut command = Command::new("rustc");
    command.env("RUSTC_BOOTSTRAP", "1").current_dir(root());
    command
}
