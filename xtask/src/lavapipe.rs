//! Mesa's software Vulkan driver, from the system's own package sources into a folder. It needs no
//! root and changes nothing outside that folder.

use crate::shell::run;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const PACKAGES: [&str; 2] = ["mesa-vulkan-drivers", "libvulkan1"];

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
    let driver = serde_json::json!({ "file_format_version": "1.0.0", "ICD": { "library_path": libraries.join("libvulkan_lvp.so"), "api_version": "1.3.0" } });
    fs::write(&manifest, driver.to_string())?;
    let inherited = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let others = std::env::split_paths(&inherited).filter(|path| !path.as_os_str().is_empty());
    let search_path = std::env::join_paths(
        [libraries, files.join(format!("lib/{}-linux-gnu", std::env::consts::ARCH))].into_iter().chain(others),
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

fn download(folder: &Path, files: &Path) -> Result<()> {
    let apt_folder = folder.join("apt");
    let (lists, archives) = (apt_folder.join("lists"), apt_folder.join("archives"));
    for partial in [lists.join("partial"), archives.join("partial"), files.into()] {
        fs::create_dir_all(partial)?;
    }
    // The system's hooks would touch the system's own caches.
    let settings = apt_folder.join("apt.conf");
    let places = format!("Dir::State::Lists \"{}\";\nDir::Cache \"{}\";\n", lists.display(), apt_folder.display());
    let hooks = ["Pre-Invoke", "Post-Invoke", "Post-Invoke-Success"]
        .map(|hook| format!("#clear APT::Update::{hook};\n"))
        .concat();
    fs::write(&settings, places + &hooks + "Debug::NoLocking \"true\";\nAPT::Sandbox::User \"root\";\n")?;
    let apt = |arguments: &[&str]| {
        run(Command::new("apt-get").args(["-qq", "-c"]).arg(&settings).args(arguments).stdout(Stdio::null()))
    };
    // One source that cannot be reached need not be the one with Mesa.
    if let Err(error) = apt(&["update"]) {
        eprintln!("{error:#}");
    }
    apt(&[&["install", "--download-only", "--reinstall", "--no-install-recommends"][..], &PACKAGES].concat())?;
    let paths = archives.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<PathBuf>>>()?;
    for package in paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "deb")) {
        run(Command::new("dpkg-deb").arg("--extract").arg(package).arg(files))?;
    }
    Ok(fs::remove_dir_all(apt_folder)?)
}
