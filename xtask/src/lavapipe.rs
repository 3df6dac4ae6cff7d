//! Mesa's software Vulkan driver, from the system's own package sources into a folder. It needs no
//! root and changes nothing outside that folder.

use crate::apt::Apt;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::fs;
use std::path::Path;

pub const PACKAGES: [&str; 2] = ["mesa-vulkan-drivers", "libvulkan1"];

/// The environment in which programs find the driver.
pub fn unpack(folder: &Path) -> Result<Vec<(&'static str, OsString)>> {
    let folder = &std::path::absolute(folder)?;
    let (files, manifest) = (folder.join("files"), folder.join("lavapipe.json"));
    let libraries = files.join(format!("usr/lib/{}-linux-gnu", std::env::consts::ARCH));
    if !manifest.exists() {
        eprintln!("Fetching Mesa's lavapipe into {}", folder.display());
        download(folder, &files).context("cannot fetch lavapipe with apt; install your GPU's Vulkan driver, or Mesa's (often `mesa-vulkan-drivers` or `vulkan-swrast`)")?;
    }
    // Written last, so that a broken fetch is begun again, and every time, so that the checkout can move.
    write_manifest(&manifest, &libraries)?;
    let inherited = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let others = std::env::split_paths(&inherited).filter(|path| !path.as_os_str().is_empty());
    let search_path = std::env::join_paths(
        [
            libraries,
            files.join(format!("lib/{}-linux-gnu", std::env::consts::ARCH)),
        ]
        .into_iter()
        .chain(others),
    )?;
    let mut environment = vec![
        ("LD_LIBRARY_PATH", search_path),
        ("VK_DRIVER_FILES", manifest.clone().into()),
        ("VK_ICD_FILENAMES", manifest.into()),
    ];
    // Mesa complains at every start if this is unset.
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        environment.push(("XDG_RUNTIME_DIR", folder.into()));
    }
    environment.push(("MESA_SHADER_CACHE_DIR", folder.join("shaders").into()));
    Ok(environment)
}

/// Writes the file that tells Vulkan's loader where the driver is.
pub fn write_manifest(manifest: &Path, libraries: &Path) -> Result<()> {
    let driver = serde_json::json!({ "library_path": libraries.join("libvulkan_lvp.so"), "api_version": "1.3.0" });
    Ok(fs::write(
        manifest,
        serde_json::json!({ "file_format_version": "1.0.0", "ICD": driver }).to_string(),
    )?)
}

fn download(folder: &Path, files: &Path) -> Result<()> {
    let apt = Apt::of_system(&folder.join("apt"))?;
    apt.download_with_dependencies(&PACKAGES)?;
    apt.unpack_into(files)
}
