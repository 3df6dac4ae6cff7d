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
use std::path::{Path, PathBuf};
use std::{env, fs, io};
use tempfile::TempDir;

/// A plain file server names no commit.
const UNKNOWN_COMMIT: &str = "0000000000000000000000000000000000000000";

/// Where downloads go.
fn root() -> PathBuf {
    env::var_os("WGSURE_CACHE").map_or_else(shared_root, PathBuf::from)
}

/// The variables come in the order that the hub's own clients give them.
fn shared_root() -> PathBuf {
    let folder = |name: &str| env::var_os(name).map(PathBuf::from);
    if let Some(root) = folder("HF_HUB_CACHE").or_else(|| folder("HUGGINGFACE_HUB_CACHE")) {
        return root;
    }
    if let Some(home) = folder("HF_HOME") {
        return home.join("hub");
    }
    let home = folder("HOME")
        .or_else(dirs::home_dir)
        .unwrap_or_else(env::temp_dir);
    folder("XDG_CACHE_HOME")
        .unwrap_or_else(|| home.join(".cache"))
        .join("huggingface/hub")
}

fn model_folder(root: &Path, model: &str) -> PathBuf {
    root.join(format!("models--{}", model.replace('/', "--")))
}

fn main_commit(folder: &Path) -> Option<String> {
    let commit = fs::read_to_string(folder.join("refs/main"))
        .ok()?
        .trim()
        .to_string();
    (!commit.is_empty() && commit.bytes().all(|byte| byte.is_ascii_alphanumeric()))
        .then_some(commit)
}

/// A damaged copy is passed over, so that a download replaces it.
pub fn find(entry: &Entry) -> Option<LocalFile> {
    let is_valid = |file: &LocalFile| (entry.validate)(&file.bytes).is_ok();
    let mut roots = vec![root()];
    if env::var_os("WGSURE_CACHE").is_some() && env::var_os("HF_HOME").is_some() {
        roots.push(shared_root());
    }
    roots
        .iter()
        .filter_map(|root| find_in(root, entry))
        .find(is_valid)
}

fn find_in(root: &Path, entry: &Entry) -> Option<LocalFile> {
    let folder = model_folder(root, entry.model);
    let path = folder
        .join("snapshots")
        .join(main_commit(&folder)?)
        .join(entry.file);
    let bytes = read(&path, MAX_BYTES).ok()?;
    let checksums = checksums_for(&folder, &path, bytes.len() as u64);
    // A file that was put here by hand has none.
    let is_sound = checksums.is_empty()
        || checksums
            .iter()
            .any(|checksum| checksum::matches(checksum, &bytes));
    is_sound.then_some(LocalFile { path, bytes })
}

/// The name of the blob that `path` links to. A copy may be of any blob of its length.
fn checksums_for(folder: &Path, path: &Path, length: u64) -> Vec<String> {
    let mut blobs = Vec::from_iter(fs::read_link(path));
    if blobs.is_empty()
        && let Ok(entries) = fs::read_dir(folder.join("blobs"))
    {
        blobs.extend(entries.flatten().map(|entry| entry.path()));
        blobs.retain(|blob| {
            blob.metadata()
                .is_ok_and(|metadata| metadata.len() == length)
        });
    }
    let names = blobs.iter().filter_map(|blob| blob.file_name()?.to_str());
    names
        .filter(|name| checksum::is_checksum(name))
        .map(String::from)
        .collect()
}

/// Version 0.1.0 kept `OWNER/NAME/FILE` in wgsure's own folder, with a checksum beside it. It made that checksum from
/// whatever came, so a match shows only that the file has not changed since, and not that the download was sound.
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

/// It lies in the cache, so that a rename can move a file out of it.
pub fn staging_folder() -> Result<TempDir> {
    let root = root();
    fs::create_dir_all(&root)
        .and_then(|()| TempDir::with_prefix_in("wgsure-download-", &root))
        .with_context(|| cannot_write(&root))
}

/// Moves a sound download into the cache, and gives its place there.
pub fn insert(entry: &Entry, download: &Download, checksum: &str) -> Result<PathBuf> {
    let root = root();
    let folder = model_folder(&root, entry.model);
    let commit = download
        .commit
        .clone()
        .or_else(|| main_commit(&folder))
        .unwrap_or(UNKNOWN_COMMIT.into());
    let snapshot = folder.join("snapshots").join(&commit);
    let path = snapshot.join(entry.file);
    let blob = folder.join("blobs").join(checksum);
    let place = || -> io::Result<()> {
        for part in [&snapshot, &folder.join("blobs"), &folder.join("refs")] {
            fs::create_dir_all(part)?;
        }
        fs::rename(&download.path, &blob)?;
        // The link is made aside and then renamed, so that another run never finds it missing.
        #[cfg(unix)]
        std::os::unix::fs::symlink(Path::new("../../blobs").join(checksum), &download.path)?;
        #[cfg(not(unix))]
        fs::copy(&blob, &download.path)?;
        fs::rename(&download.path, &path)
    };
    place().with_context(|| cannot_write(&root))?;
    write_whole(&folder.join("refs/main"), |out| {
        out.write_all(commit.as_bytes())
    })?;
    Ok(path)
}
