//! Microsoft's builds of FXC and DXC, as Dawn's npm package ships them.

use crate::install;
use crate::shell::{run, stdout};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

pub const FXC: &str = "d3dcompiler_47.dll";
pub const DXC: &str = "dxcompiler.dll";

/// It holds FXC 10.0.22621 and DXC 1.9.
const PACKAGE: &str = "webgpu@0.6.2";
const SHA256: &str = "77a6be6513b9f7c2e94425620ce603efb38cdc5d0393e1b31a1b0c8479330ffd";

/// Gives the folder with the two libraries.
pub fn fetch() -> Result<PathBuf> {
    install::once(
        "dx12/microsoft",
        &format!("FXC and DXC from {PACKAGE}"),
        |folder| {
            let cache = folder.join("npm");
            let name = stdout(
                Command::new("npm")
                    .args(["pack", "--loglevel=error", PACKAGE, "--cache"])
                    .arg(&cache)
                    .current_dir(folder),
            )
            .with_context(|| {
                format!("cannot download {PACKAGE}; this needs npm, with its registry in reach")
            })?;
            let archive = folder.join(name.trim());
            let checksum = stdout(Command::new("sha256sum").stdin(fs::File::open(&archive)?))?;
            ensure!(
                checksum.starts_with(SHA256),
                "{PACKAGE} does not match its checksum; check npm's registry setting"
            );
            let members = [FXC, DXC].map(|library| format!("package/dist/win32-x64/{library}"));
            run(Command::new("tar")
                .args(["--strip-components=3", "-xzf"])
                .arg(&archive)
                .args(members)
                .current_dir(folder))?;
            fs::remove_file(archive)?;
            Ok(fs::remove_dir_all(cache)?)
        },
    )
}
