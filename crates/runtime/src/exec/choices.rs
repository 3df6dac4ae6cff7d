//! What the autotuner has chosen for a device, in memory and on disk.
//!
//! The file only grows, by one write for each choice, so writers need no lock. Each line is the
//! task, the choice and a checksum of both. One that is damaged is skipped, and that task is tuned
//! again.

use crate::device::DeviceInfo;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::fs::{self, File, OpenOptions};
use std::hash::BuildHasher;
use std::io::{self, Read, Write};
use std::path::Path;

/// This is part of the file's name, so a file in another format is left alone.
const FORMAT: u32 = 2;
/// A larger file is not one that tuning made, and starts afresh.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// The name of a tuning for each task that has been tuned.
pub struct Choices {
    file: File,
    by_task: FxHashMap<String, String>,
}

impl Choices {
    /// Opens the file in `folder` for this device, driver and version of wgsure.
    pub fn open(folder: &Path, info: &DeviceInfo) -> io::Result<Self> {
        let device = checksum(&format!("{info:?}"));
        let version = env!("CARGO_PKG_VERSION");
        let path = folder.join(format!("tuning-{FORMAT}-{version}-{device}.tsv"));
        fs::create_dir_all(folder)?;
        if path
            .metadata()
            .is_ok_and(|file| file.len() > MAX_FILE_BYTES)
        {
            File::create(&path)?;
        }
        let file = OpenOptions::new()
            .read(true)
            .append(true)
            .create(true)
            .open(&path)?;
        let mut bytes = Vec::new();
        (&file).take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;

        let mut by_task = FxHashMap::default();
        for line in String::from_utf8_lossy(&bytes).lines() {
            if let Some((entry, sum)) = line.rsplit_once('\t')
                && sum == checksum(entry)
                && let Some((task, choice)) = entry.split_once('\t')
            {
                by_task.insert(task.into(), choice.into());
            }
        }
        Ok(Self { file, by_task })
    }

    pub fn get(&self, task: &str) -> Option<&str> {
        self.by_task.get(task).map(String::as_str)
    }

    pub fn add(&mut self, task: String, choice: String) {
        let entry = format!("{task}\t{choice}");
        // The line break comes first, to end a line that was torn.
        let line = format!("\n{entry}\t{}", checksum(&entry));
        if let Err(error) = self.file.write_all(line.as_bytes()) {
            log::warn!("a tuning was not stored, and lasts only for this process: {error}");
        }
        self.by_task.insert(task, choice);
    }
}

fn checksum(text: &str) -> String {
    format!("{:016x}", FxBuildHasher.hash_one(text))
}
