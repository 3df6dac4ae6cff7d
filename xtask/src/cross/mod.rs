//! Runs `cargo check` for the systems whose code a build on Linux never sees.

use crate::install;
use crate::shell::{cargo, root, run};
use anyhow::{Result, ensure};
use std::path::PathBuf;

const TARGETS: [&str; 2] = ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"];
/// conda-forge has no standard library for Apple's systems at the workspace's own version of Rust.
const CONDA_RUST: &str = "1.96.0";

pub fn check() -> Result<()> {
    ensure!(
        cfg!(target_os = "linux"),
        "this task needs Linux; `cargo xtask lint` checks this system's own code"
    );
    // The feature `hub` is left out, since its client builds a whole C library for the target. So
    // is the layer, which has no code for one system, and whose tests bring a second wgpu.
    let mut command = cargo(&[
        "check",
        "--profile=cross",
        "--workspace",
        "--exclude=wgsure-layer",
        "--all-targets",
        "--no-default-features",
    ]);
    // The reader of npy files depends on `psm` and `stacker`, whose build scripts compile a few
    // lines for the target.
    let placeholder = std::path::absolute(root().join("xtask/src/cross/compile_nothing.sh"))?;
    for target in TARGETS {
        command.args(["--target", target]);
        command
            .env(format!("CC_{target}"), &placeholder)
            .env(format!("AR_{target}"), &placeholder);
    }
    if let Err(error) = TARGETS.into_iter().try_for_each(install::rust_target) {
        eprintln!("{error:#}");
        command.env("RUSTC", conda_toolchain()?.join("bin/rustc"));
    }
    run(&mut command)?;
    println!(
        "The library, the command and their tests pass `cargo check` for {}.",
        TARGETS.join(" and ")
    );
    Ok(())
}

fn conda_toolchain() -> Result<PathBuf> {
    let host = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let mut packages = vec![format!("rust={CONDA_RUST}")];
    for target in TARGETS {
        packages.push(format!("rust-std-{target}={CONDA_RUST}"));
    }
    packages.push(format!("rust-std-{host}={CONDA_RUST}"));
    // These packages depend only on a C toolchain, which the system has.
    install::from_conda("conda-rust", &packages)
}
