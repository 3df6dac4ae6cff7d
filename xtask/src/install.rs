//! Installs the tools that a task needs.

use crate::shell::{root, run, stdout, target_folder};
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Returns the folder `name` under `target/`, which `fill` has filled now or in an earlier run.
///
/// It is filled again from nothing if that run broke off, if `contents` describes something else,
/// or if the checkout has moved, since some tools hold their own path.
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
    let mut rustc = Command::new("rustc");
    rustc.args(["--print", "target-libdir", "--target", target]);
    let libraries = stdout(rustc.current_dir(root()))?;
    if Path::new(libraries.trim()).exists() {
        return Ok(());
    }
    let mut rustup = Command::new("rustup");
    run(rustup.args(["target", "add", target]).current_dir(root())).with_context(|| {
        format!("Rust has no standard library for {target}, and rustup cannot add it")
    })
}

/// Returns a folder under `target/` with these packages of conda-forge, and none of their
/// dependencies.
pub fn from_conda(name: &str, packages: &[String]) -> Result<PathBuf> {
    let folder = once(name, &packages.join(", "), |folder| {
        let mut command = Command::new("micromamba");
        command.args(["create", "--yes", "--quiet", "--no-deps"]);
        command.arg("--channel=conda-forge");
        command.arg("--root-prefix").arg(folder.join("cache"));
        command.arg("--prefix").arg(folder.join("files"));
        run(command.args(packages).stdout(Stdio::null()))
    })
    .context("cannot get packages from conda-forge; install micromamba")?;
    Ok(folder.join("files"))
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
        assert!(!folder.join("half").exists());
        assert!(folder.join("first").exists());
        assert!(!folder.join("again").exists());

        fill_unless_done(&folder, "version 2", write("second")).unwrap();
        assert!(!folder.join("first").exists());
        assert!(folder.join("second").exists());
    }
}
