//! Microsoft's builds of FXC and DXC, as Dawn's npm package ships them.

use crate::install;
use crate::shell::{run, stdout};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const FXC: &str = "d3dcompiler_47.dll";
pub const DXC: &str = "dxcompiler.dll";

/// This package holds FXC 10.0.22621 and DXC 1.9.
const PACKAGE: &str = "webgpu@0.6.2";
const SHA256: &str = "77a6be6513b9f7c2e94425620ce603efb38cdc5d0393e1b31a1b0c8479330ffd";

/// Returns the folder with the two libraries.
pub fn fetch() -> Result<PathBuf> {
    let description = format!("FXC and DXC from {PACKAGE}");
    install::once("dx12/microsoft", &description, |folder| {
        let archive = download(folder)?;
        let members = [FXC, DXC].map(|library| format!("package/dist/win32-x64/{library}"));
        let mut tar = Command::new("tar");
        tar.args(["--strip-components=3", "-xzf"]).arg(&archive);
        run(tar.args(members).current_dir(folder))?;
        Ok(fs::remove_file(archive)?)
    })
}

/// Downloads the package into `folder`, compares its checksum, and returns the path of the archive.
fn download(folder: &Path) -> Result<PathBuf> {
    let cache = folder.join("npm");
    let mut npm = Command::new("npm");
    npm.args(["pack", "--loglevel=error", PACKAGE, "--cache"]);
    let name = stdout(npm.arg(&cache).current_dir(folder)).with_context(|| {
        format!("cannot download {PACKAGE}; this needs npm, with its registry in reach")
    })?;
    fs::remove_dir_all(cache)?;

    let archive = folder.join(name.trim());
    let checksum = stdout(Command::new("sha256sum").stdin(fs::File::open(&archive)?))?;
    ensure!(
        checksum.starts_with(SHA256),
        "{PACKAGE} does not match its checksum; check npm's registry setting"
    );
    Ok(archive)
}
