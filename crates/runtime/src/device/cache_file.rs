//! A file that is either read back exactly as it was written, or not at all.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

/// No file is larger. It is read whenever a device opens, so it must stay small.
const MAX_FILE_BYTES: usize = 32 << 20;

/// The file holds a label, then the CRC-32 of the data, and then the data.
pub struct CacheFile {
    pub path: PathBuf,
    /// It names all that the data depend on, so a file with another label is stale.
    pub label: String,
}

impl CacheFile {
    /// Returns the data, unless the file is missing, stale or damaged.
    pub fn read(&self) -> Option<Vec<u8>> {
        // To open a pipe would block.
        if !self.path.is_file() {
            return None;
        }
        let mut bytes = Vec::new();
        let file = File::open(&self.path).ok()?;
        file.take(MAX_FILE_BYTES as u64)
            .read_to_end(&mut bytes)
            .ok()?;
        let (checksum, data) = bytes
            .strip_prefix(self.label.as_bytes())?
            .split_first_chunk()?;
        let is_whole = *checksum == checksum_of(data);
        is_whole.then(|| data.to_vec())
    }

    /// Replaces the file in one step, so that processes may share it. Data that have outgrown the
    /// limit remove it, and the next process starts afresh.
    pub fn write(&self, data: &[u8]) -> io::Result<()> {
        static DRAFTS: AtomicU64 = AtomicU64::new(0);
        let bytes = [self.label.as_bytes(), &checksum_of(data), data].concat();
        if bytes.len() > MAX_FILE_BYTES {
            return fs::remove_file(&self.path);
        }
        if let Some(folder) = self.path.parent() {
            fs::create_dir_all(folder)?;
        }
        let number = DRAFTS.fetch_add(1, Ordering::Relaxed);
        let process = std::process::id();
        let draft = self.path.with_extension(format!("{process}-{number}.tmp"));
        let outcome = fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, &self.path));
        if outcome.is_err() {
            _ = fs::remove_file(&draft);
        }
        outcome
    }
}

/// It covers the length too, so that it never fits a file whose end is missing or zeroed.
fn checksum_of(data: &[u8]) -> [u8; 8] {
    let length = data.len() as u64;
    (length << 32 | u64::from(crc32fast::hash(data))).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::path::Path;

    fn file_in(folder: &Path, label: &str) -> CacheFile {
        CacheFile {
            path: folder.join("new/cache"),
            label: label.into(),
        }
    }

    #[test]
    fn only_a_whole_file_with_the_same_label_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let file = file_in(folder.path(), "driver 1\n");
        assert_eq!(file.read(), None);
        file.write(b"pipelines").unwrap();
        assert_eq!(file.read().unwrap(), b"pipelines");
        assert_eq!(file_in(folder.path(), "driver 2\n").read(), None);

        let whole = fs::read(&file.path).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 4;
            let extended = [&whole[..], &whole[..=at]].concat();
            for damaged in [&flipped, &whole[..at], &extended] {
                fs::write(&file.path, damaged).unwrap();
                assert_eq!(file.read(), None, "{damaged:?}");
            }
        }
        file.write(b"more").unwrap();
        assert_eq!(file.read().unwrap(), b"more");
    }

    #[test]
    fn a_write_that_fails_or_is_too_large_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let file = file_in(folder.path(), "driver\n");
        let entries = || fs::read_dir(file.path.parent().unwrap()).unwrap().count();
        file.write(b"pipelines").unwrap();
        file.write(&vec![1; MAX_FILE_BYTES]).unwrap();
        assert_eq!(entries(), 0);

        fs::create_dir(&file.path).unwrap();
        assert!(file.write(b"pipelines").is_err());
        assert_eq!(file.read(), None);
        assert_eq!(entries(), 1);
    }
}
