//! Reads weights that lie in other files, and only within the model's folder.

use super::text;
use crate::Result;
use crate::error::{ensure, error};
use rten_onnx::onnx::StringStringEntryProto;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

/// Where external weights may lie. By default that is nowhere.
#[derive(Default)]
pub struct Folders {
    /// A location counts from the first. Each has its links resolved.
    allowed: Vec<PathBuf>,
    files_read: RefCell<BTreeSet<PathBuf>>,
}

fn resolved(path: &Path) -> Result<PathBuf> {
    fs::canonicalize(path).map_err(|cause| error!(Io, "cannot read {path:?}: {cause}"))
}

impl Folders {
    pub fn of_folder(folder: &Path) -> Result<Self> {
        Ok(Self {
            allowed: vec![resolved(folder)?],
            ..Self::default()
        })
    }

    /// If the model is a link, its weights may be links to the folder that it leads to. That is how
    /// the cache of the Hugging Face hub keeps both.
    pub fn of_model(path: &Path) -> Result<Self> {
        let folder = path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty());
        let mut folders = Self::of_folder(folder.unwrap_or(Path::new(".")))?;
        folders
            .allowed
            .extend(resolved(path)?.parent().map(PathBuf::from));
        Ok(folders)
    }

    pub fn into_files_read(self) -> Vec<PathBuf> {
        self.files_read.into_inner().into_iter().collect()
    }

    fn locate(&self, location: &str) -> Result<PathBuf> {
        let Some(folder) = self.allowed.first() else {
            return Err(error!(
                Io,
                "it lies in the file {location:?}; open the model by its path, or set `Options::weights_folder`"
            ));
        };
        let outside = || {
            error!(
                Invalid,
                "its file {location:?} lies outside the model's folder; copy it there"
            )
        };
        // This comes first, so that no message tells whether a file exists elsewhere.
        if !Path::new(location)
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        {
            return Err(outside());
        }
        let path = resolved(&folder.join(location))?;
        if !self.allowed.iter().any(|allowed| path.starts_with(allowed)) {
            return Err(outside());
        }
        ensure!(
            path.is_file(),
            Io,
            "cannot read {path:?}: it is no regular file"
        );
        Ok(path)
    }

    /// Returns the `byte_count` bytes that the `entries` of a tensor point to.
    pub fn read(&self, entries: &[StringStringEntryProto], byte_count: usize) -> Result<Vec<u8>> {
        let entry = |key: &str| {
            entries
                .iter()
                .find(|entry| text(&entry.key) == key)
                .map(|entry| text(&entry.value))
        };
        let number = |key: &str| {
            let parsed = entry(key).map(str::parse::<u64>).transpose();
            parsed.map_err(|_| {
                error!(
                    Damaged,
                    "the {key} of its external data is no count of bytes"
                )
            })
        };
        let path = self.locate(
            entry("location")
                .ok_or_else(|| error!(Damaged, "its external data has no location"))?,
        )?;
        let offset = number("offset")?.unwrap_or(0);
        let length = number("length")?.unwrap_or(byte_count as u64);
        ensure!(
            length == byte_count as u64,
            Damaged,
            "its shape and type need {byte_count} bytes, but it has {length}"
        );

        let unreadable = |cause| error!(Io, "cannot read {path:?}: {cause}");
        let mut file = File::open(&path).map_err(unreadable)?;
        let file_bytes = file.metadata().map_err(unreadable)?.len();
        ensure!(
            offset.saturating_add(length) <= file_bytes,
            Damaged,
            "it takes {length} bytes from byte {offset} of {path:?}, which is cut short at {file_bytes}"
        );
        let mut bytes = vec![0; byte_count];
        file.seek(SeekFrom::Start(offset)).map_err(unreadable)?;
        file.read_exact(&mut bytes).map_err(unreadable)?;
        self.files_read.borrow_mut().insert(path);
        Ok(bytes)
    }
}
