//! Tools that a task installs for itself.

use crate::shell::{root, run, stdout, target_folder};
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Gives the folder `name` under `target/`, which `fill` has filled now or in an earlier run.
///
/// It is filled again from nothing if that run broke off, if `contents` describes something else, or if the
/// checkout has moved, since some tools hold their own path.
pub fn once(name: &str, contents: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let folder = std::path::absolute(target_folder().join(name))?;
    fill_unless_done(&folder, contents, fill)
        .with_context(|| format!("cannot set up {}", folder.display()))?;
    Ok(folder)
}

fn fill_unless_done(
    folder: &Path,
    contents: &str,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    let stamp = folder.join("installed");
    let description = format!("{contents} in {}", folder.display());
    if fs::read_to_string(&stamp).is_ok_and(|found| found == description) {
        return Ok(());
    }
    eprintln!("Installing {description}");
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)?;
    fill(folder)?;
    Ok(fs::write(stamp, description)?)
}

/// Has rustup add the standard library for `target`, unless the toolchain has it.
pub fn rust_target(target: &str) -> Result<()> {
    let libraries = stdout(
        Command::new("rustc")
            .args(["--print", "target-libdir", "--target", target])
            .current_dir(root()),
    )?;
    if Path::new(libraries.trim()).exists() {
        return Ok(());
    }
    run(Command::new("rustup")
        .args(["target", "add", target])
        .current_dir(root()))
    .with_context(|| format!("Rust has no standard library for {target}, and rustup cannot add it"))
}

/// Gives a folder under `target/` with these packages of conda-forge, and none of their dependencies.
pub fn from_conda(name: &str, packages: &[String]) -> Result<PathBuf> {
    let folder = once(name, &packages.join(", "), |folder| {
        let mut command = Command::new("micromamba");
        command.args([
            "create",
            "--yes",
            "--quiet",
            "--no-deps",
            "--channel=conda-forge",
        ]);
        command
            .arg("--root-prefix")
            .arg(folder.join("cache"))
            .arg("--prefix")
            .arg(folder.join("files"));
        run(command.args(packages).stdout(Stdio::null()))
    });
    Ok(folder
        .context("cannot get packages from conda-forge; install micromamba")?
        .join("files"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use anyhow::bail;

    #[test]
    fn a_broken_or_outdated_installation_is_begun_again_and_a_whole_one_is_kept() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("tool");
        let write = |name: &'static str| move |folder: &Path| Ok(fs::write(folder.join(name), "")?);
        let broken = fill_unless_done(&folder, "version 1", |folder| {
            write("half")(folder)?;
            bail!("the download broke off")
        });
        assert!(broken.is_err());

        fill_unless_done(&folder, "version 1", write("first")).unwrap();
        fill_unless_done(&folder, "version 1", write("again")).unwrap();
        assert_eq!(
            ["half", "first", "again"].map(|name| folder.join(name).exists()),
            [false, true, false]
        );

        fill_unless_done(&folder, "version 2", write("second")).unwrap();
        assert_eq!(
            ["first", "second"].map(|name| folder.join(name).exists()),
            [false, true]
        );
    }
}
