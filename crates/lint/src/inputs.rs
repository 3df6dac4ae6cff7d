//! Finds shaders and reads them.

use anyhow::{Context, Result, ensure};
use std::collections::{BTreeSet, HashMap};
use std::io::Read;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};
use wgsure_check::internal::File;

const MAX_FILE_BYTES: u64 = 64 << 20;
pub const EXTENSIONS: [&str; 2] = ["wesl", "wgsl"];
/// The folders that hold what tools have built or fetched.
const FOREIGN_FOLDERS: [&str; 2] = ["target", "node_modules"];
/// The argument that stands for standard input, and what diagnostics call that.
pub const STDIN: &str = "-";
const STDIN_NAME: &str = "<stdin>";

/// Reads files, and keeps a list of them.
#[derive(Default)]
pub struct Reader {
    /// The texts that an editor has not saved, by [`identity`].
    pub unsaved: HashMap<PathBuf, String>,
    pub files_read: BTreeSet<PathBuf>,
}

impl Reader {
    pub fn read(&mut self, path: &Path) -> Result<File> {
        if path == STDIN {
            let text = decode(std::io::stdin(), STDIN_NAME)?;
            let name = STDIN_NAME.into();
            return Ok(File { name, text });
        }
        self.files_read.insert(path.into());
        let text = match self.unsaved.get(&identity(path)) {
            Some(text) => text.trim_start_matches('\u{feff}').into(),
            None => read_text(path)?,
        };
        let name = path.display().to_string();
        Ok(File { name, text })
    }
}

/// Returns the one path that all paths to a file have.
pub fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

/// Returns `path` from the current folder, if it lies in that.
pub fn shortened(path: &Path) -> PathBuf {
    let current = identity(Path::new("."));
    match path.strip_prefix(current) {
        Ok(relative) if relative.as_os_str().is_empty() => ".".into(),
        Ok(relative) => relative.into(),
        Err(_) => path.into(),
    }
}

pub fn read_text(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    let file = std::fs::File::open(path).with_context(|| format!("cannot read {name}"))?;
    decode(file, &name)
}

/// Reads UTF-8, or UTF-16 with a byte-order mark. Other bytes become U+FFFD.
fn decode(source: impl Read, name: &str) -> Result<String> {
    let mut bytes = Vec::new();
    let length = source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes);
    let length = length.with_context(|| format!("cannot read {name}"))?;
    ensure!(
        length as u64 <= MAX_FILE_BYTES,
        "{name} is past the limit of {MAX_FILE_BYTES} bytes"
    );
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!text.contains('\0'), "{name} is not text; save it as UTF-8");
    Ok(text.trim_start_matches('\u{feff}').into())
}

/// Returns the WGSL and WESL files under `folder`, in order of their names. Hidden folders and those
/// of build tools are passed over, and links to folders are not followed.
pub fn shaders_under(folder: &Path) -> impl Iterator<Item = Result<PathBuf>> {
    let is_own = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') && !FOREIGN_FOLDERS.contains(&&*name)
    };
    let entries = WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_own);
    entries.filter_map(|entry| {
        let path = match entry {
            Ok(entry) => entry.into_path(),
            Err(error) => return Some(Err(error.into())),
        };
        let extension = path.extension()?.to_str()?;
        let is_shader = EXTENSIONS.contains(&extension) && path.is_file();
        is_shader.then(|| Ok(path.strip_prefix(".").unwrap_or(&path).into()))
    })
}
