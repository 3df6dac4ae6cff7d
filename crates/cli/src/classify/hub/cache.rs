//! The cache that all of the hub's clients share. A model's folder holds:
//!
//! ```text
//! refs/main                the commit
//! snapshots/COMMIT/FILE    a link to the blob, or on Windows a copy
//! blobs/CHECKSUM           the bytes
//! ```

use super::{Download, Entry, LocalFile, MAX_BYTES, checksum};
use crate::files::{cache_folder, read};
use crate::output::write_whole;
use anyhow::{Context, Result};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs, io};
use tempfile::TempDir;

/// A plain file server names no commit.
const UNKNOWN_COMMIT: &str = "0000000000000000000000000000000000000000";

/// Returns the folder into which downloads go.
fn root() -> PathBuf {
    match env::var_os("WGSURE_CACHE") {
        Some(folder) => folder.into(),
        None => shared_root(),
    }
}

/// Returns the cache of the hub's own clients, and tries the variables in the order that they do.
fn shared_root() -> PathBuf {
    let folder = |name: &str| env::var_os(name).map(PathBuf::from);
    if let Some(root) = folder("HF_HUB_CACHE").or_else(|| folder("HUGGINGFACE_HUB_CACHE")) {
        return root;
    }
    if let Some(home) = folder("HF_HOME") {
        return home.join("hub");
    }
    if let Some(caches) = folder("XDG_CACHE_HOME") {
        return caches.join("huggingface/hub");
    }
    let home = folder("HOME").or_else(dirs::home_dir);
    let home = home.unwrap_or_else(env::temp_dir);
    home.join(".cache").join("huggingface/hub")
}

fn model_folder(root: &Path, model: &str) -> PathBuf {
    root.join(format!("models--{}", model.replace('/', "--")))
}

fn main_commit(folder: &Path) -> Option<String> {
    let text = fs::read_to_string(folder.join("refs/main")).ok()?;
    let commit = text.trim();
    if commit.is_empty() || !commit.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return None;
    }
    Some(commit.into())
}

/// Returns a sound copy of the file. A damaged one is passed over, so that a download replaces it.
pub fn find(entry: &Entry) -> Option<LocalFile> {
    let mut roots = vec![root()];
    if env::var_os("WGSURE_CACHE").is_some() && env::var_os("HF_HOME").is_some() {
        roots.push(shared_root());
    }
    for root in roots {
        if let Some(file) = find_in(&root, entry)
            && (entry.validate)(&file.bytes).is_ok()
        {
            return Some(file);
        }
    }
    None
}

fn find_in(root: &Path, entry: &Entry) -> Option<LocalFile> {
    let folder = model_folder(root, entry.model);
    let commit = main_commit(&folder)?;
    let path = folder.join("snapshots").join(commit).join(entry.file);
    let bytes = read(&path, MAX_BYTES).ok()?;
    let checksums = checksums_for(&folder, &path, bytes.len() as u64);
    let matches = |checksum: &String| checksum::matches(checksum, &bytes);
    // A file that was put here by hand has no checksum.
    let is_sound = checksums.is_empty() || checksums.iter().any(matches);
    is_sound.then_some(LocalFile { path, bytes })
}

/// Returns the checksums that a snapshot's file may have. A blob is named by its checksum.
fn checksums_for(folder: &Path, path: &Path, length: u64) -> Vec<String> {
    let blobs = match fs::read_link(path) {
        Ok(blob) => vec![blob],
        // A copy may be of any blob of its length.
        Err(_) => blobs_of_length(folder, length),
    };
    let mut checksums = Vec::new();
    for blob in blobs {
        if let Some(name) = blob.file_name().and_then(OsStr::to_str)
            && checksum::is_checksum(name)
        {
            checksums.push(name.into());
        }
    }
    checksums
}

fn blobs_of_length(folder: &Path, length: u64) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder.join("blobs")) else {
        return Vec::new();
    };
    let mut blobs = Vec::from_iter(entries.flatten().map(|entry| entry.path()));
    blobs.retain(|blob| fs::metadata(blob).is_ok_and(|metadata| metadata.len() == length));
    blobs
}

/// Returns the copy that version 0.1.0 cached, if it is intact.
///
/// Version 0.1.0 kept `OWNER/NAME/FILE` in wgsure's own folder, with a checksum beside it. It made
/// that checksum from whatever came, so a match shows only that the file has not changed since, and
/// not that the download was sound.
pub fn find_unverified(entry: &Entry) -> Option<LocalFile> {
    let folder = cache_folder().ok()?.join(entry.model);
    let checksum = fs::read_to_string(folder.join(format!("{}.sha256", entry.file))).ok()?;
    let path = folder.join(entry.file);
    let bytes = read(&path, MAX_BYTES).ok()?;
    let is_intact = checksum::sha256(&bytes) == checksum && (entry.validate)(&bytes).is_ok();
    is_intact.then_some(LocalFile { path, bytes })
}

fn cannot_write(root: &Path) -> String {
    format!(
        "cannot write in {}; name another folder in WGSURE_CACHE or HF_HOME",
        root.display()
    )
}

/// Makes a folder for a download. It lies in the cache, so that a rename can move a file out of it.
pub fn staging_folder() -> Result<TempDir> {
    let root = root();
    fs::create_dir_all(&root).with_context(|| cannot_write(&root))?;
    TempDir::with_prefix_in("wgsure-download-", &root).with_context(|| cannot_write(&root))
}

/// Moves a sound download into the cache, and returns its path there.
pub fn insert(entry: &Entry, download: &Download, checksum: &str) -> Result<PathBuf> {
    let root = root();
    let folder = model_folder(&root, entry.model);
    let commit = download.commit.clone().or_else(|| main_commit(&folder));
    let commit = commit.unwrap_or(UNKNOWN_COMMIT.into());
    let snapshot = folder.join("snapshots").join(&commit);
    for part in [&snapshot, &folder.join("blobs"), &folder.join("refs")] {
        fs::create_dir_all(part).with_context(|| cannot_write(&root))?;
    }
    let path = snapshot.join(entry.file);
    move_and_link(&download.path, &folder, checksum, &path).with_context(|| cannot_write(&root))?;
    write_whole(&folder.join("refs/main"), |out| {
        out.write_all(commit.as_bytes())
    })?;
    Ok(path)
}

/// Makes the staged file a blob of the model in `folder`, and makes `link` lead to it.
fn move_and_link(staged: &Path, folder: &Path, checksum: &str, link: &Path) -> io::Result<()> {
    let blob = folder.join("blobs").join(checksum);
    fs::rename(staged, &blob)?;
    // The link is made aside and then renamed, so that another run never finds it missing.
    #[cfg(unix)]
    std::os::unix::fs::symlink(Path::new("../../blobs").join(checksum), staged)?;
    #[cfg(not(unix))]
    fs::copy(&blob, staged)?;
    fs::rename(staged, link)
}
