//! Compares the libraries' public API with that of the last release, with `cargo-semver-checks`.
//!
//! That tool does not see through a re-export from another crate. `tests/suite/released_api.rs`
//! covers those items.

use crate::install;
use crate::shell::{UNOPTIMISED, cargo, root, run, stdout, target_folder};
use crate::workspace;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The commit of the last release, version 0.1.0.
const RELEASE: &str = "a05e554b794d51b4d0bfca4fc71642ce8113782b";
/// The crates with a stable API. The others are stable only as far as these re-export them.
const LIBRARIES: [&str; 2] = ["wgsure", "wgsure-check"];
const TOOL: &str = "cargo-semver-checks";
/// This version reads the rustdoc JSON of Rust 1.95.
const TOOL_VERSION: &str = "0.51.0";
/// The flags that the tool itself gives rustdoc.
const RUSTDOC_FLAGS: &str = "-Z unstable-options --output-format=json \
    --document-private-items --document-hidden-items --cap-lints=allow";

pub fn check() -> Result<()> {
    let release = extract_release()?;
    ensure_features_remain(&release)?;
    let tool = find_or_build_tool()?;

    let toolchain = stdout(&mut cargo(&["--version"]))?;
    let description = format!("the API of {RELEASE}, read by {}", toolchain.trim());
    let released_api = install::once("semver/released-api", &description, |folder| {
        write_api(&release, folder)
    })?;
    let current_api = target_folder().join("semver/current-api");
    write_api(&root(), &current_api)?;

    let mut failed = Vec::new();
    for library in LIBRARIES {
        let mut command = Command::new(&tool);
        // A minor release may add to the API, and may not break it.
        command.args(["semver-checks", "--release-type=minor"]);
        command.arg("--baseline-rustdoc");
        command.arg(released_api.join(json_name(library)));
        command.arg("--current-rustdoc");
        command.arg(current_api.join(json_name(library)));
        if run(&mut command).is_err() {
            failed.push(library);
        }
    }
    ensure!(
        failed.is_empty(),
        "{TOOL} fails on {}; keep what was released, and add the new form beside it",
        failed.join(" and ")
    );
    println!(
        "{} keep the API and the features of the last release.",
        LIBRARIES.join(" and ")
    );
    Ok(())
}

/// Returns a folder with the files of the release.
fn extract_release() -> Result<PathBuf> {
    install::once("semver/release", &format!("commit {RELEASE}"), |folder| {
        let archive = folder.join("release.tar");
        let mut git = Command::new("git");
        git.args(["archive", RELEASE, "--output"]).arg(&archive);
        run(git.current_dir(root())).context(
            "nothing was compared, since the checkout lacks the last release; run `git fetch --unshallow`",
        )?;
        let mut tar = Command::new("tar");
        run(tar.arg("-xf").arg(&archive).current_dir(folder))?;
        Ok(fs::remove_file(archive)?)
    })
}

/// Rustdoc's JSON says nothing of a crate's features, so they are compared here.
fn ensure_features_remain(release: &Path) -> Result<()> {
    let current = workspace::published_packages(&root())?;
    for released in workspace::published_packages(release)? {
        let name = &released.name;
        let package = current
            .iter()
            .find(|package| package.name == *name)
            .with_context(|| format!("{name} was released, and is not published any more"))?;
        for feature in &released.features {
            ensure!(
                package.features.contains(feature),
                "{name} was released with the feature `{feature}`, and has lost it"
            );
        }
    }
    Ok(())
}

/// Returns the tool on the `PATH`, or else builds it under `target/`.
fn find_or_build_tool() -> Result<PathBuf> {
    if Command::new(TOOL).arg("--version").output().is_ok() {
        return Ok(TOOL.into());
    }
    let package = format!("{TOOL}@{TOOL_VERSION}");
    let folder = install::once("semver/tool", &package, |folder| {
        // Optimising the tool would take far longer than it runs.
        let mut command = cargo(&["install", "--quiet", "--locked", "--debug", &package]);
        command.args(UNOPTIMISED).arg("--root").arg(folder);
        run(command.env("CARGO_TARGET_DIR", folder.join("build")))?;
        Ok(fs::remove_dir_all(folder.join("build"))?)
    })?;
    Ok(folder.join("bin").join(TOOL))
}

/// Writes rustdoc's JSON for each library of the workspace in `source` into the folder `output`.
///
/// The tool could do this itself, but would check wgpu anew for each crate and version.
fn write_api(source: &Path, output: &Path) -> Result<()> {
    let build = std::path::absolute(target_folder().join("semver/build"))?;
    let cargo_in_source = |arguments: &[&str]| {
        let mut command = cargo(arguments);
        command.current_dir(source).env("CARGO_TARGET_DIR", &build);
        command
    };
    // The two workspaces share a build folder, in which cargo would take one's crates for the
    // other's.
    run(&mut cargo_in_source(&["clean", "--quiet", "--workspace"]))?;
    run(&mut cargo_in_source(&["clean", "--quiet", "--doc"]))?;

    let mut command = cargo_in_source(&["doc", "--quiet", "--locked", "--lib", "--no-deps"]);
    for library in LIBRARIES {
        command.args(["--package", library]);
    }
    // A stable rustdoc writes JSON only with this variable.
    command.env("RUSTC_BOOTSTRAP", "1");
    run(command.args(UNOPTIMISED).env("RUSTDOCFLAGS", RUSTDOC_FLAGS))?;

    fs::create_dir_all(output)?;
    for library in LIBRARIES {
        let name = json_name(library);
        fs::rename(build.join("doc").join(&name), output.join(&name))
            .with_context(|| format!("rustdoc wrote no {name}"))?;
    }
    Ok(())
}

fn json_name(library: &str) -> String {
    format!("{}.json", library.replace('-', "_"))
}
