//! Unpacks Mesa's software Vulkan driver from the system's package sources into a folder. This
//! needs no root and changes nothing outside that folder.

use crate::apt::Apt;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::fs;
use std::path::Path;

pub const PACKAGES: [&str; 2] = ["mesa-vulkan-drivers", "libvulkan1"];

/// Fetches the driver unless it is in `folder`, and returns the environment in which programs find
/// it.
pub fn unpack(folder: &Path) -> Result<Vec<(&'static str, OsString)>> {
    let folder = &std::path::absolute(folder)?;
    let files = folder.join("files");
    let manifest = folder.join("lavapipe.json");
    let platform = format!("{}-linux-gnu", std::env::consts::ARCH);
    let libraries = files.join("usr/lib").join(&platform);
    if !manifest.exists() {
        eprintln!("Fetching Mesa's lavapipe into {}", folder.display());
        download(folder, &files).context(
            "cannot fetch lavapipe with apt; install your GPU's Vulkan driver, \
             or Mesa's (often `mesa-vulkan-drivers` or `vulkan-swrast`)",
        )?;
    }
    // The manifest is written last, so that a broken fetch is begun again, and on every run, so
    // that the checkout can move.
    write_manifest(&manifest, &libraries)?;

    let mut library_folders = vec![libraries, files.join("lib").join(&platform)];
    let inherited = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    for path in std::env::split_paths(&inherited) {
        if !path.as_os_str().is_empty() {
            library_folders.push(path);
        }
    }
    let search_path = std::env::join_paths(library_folders)?;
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
    let contents = serde_json::json!({
        "file_format_version": "1.0.0",
        "ICD": { "library_path": libraries.join("libvulkan_lvp.so"), "api_version": "1.3.0" },
    });
    Ok(fs::write(manifest, contents.to_string())?)
}

fn download(folder: &Path, files: &Path) -> Result<()> {
    let apt = Apt::of_system(&folder.join("apt"))?;
    apt.download_with_dependencies(&PACKAGES)?;
    apt.unpack_into(files)
}
