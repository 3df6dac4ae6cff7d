//! What the autotuner has chosen for a device, in memory and on disk.
//!
//! The file only grows, by one write for each choice, so writers need no lock. Each line is the work,
//! the choice and a checksum of both; one that is damaged is skipped, and that work is tuned again.

use crate::cache::lock;
use crate::gpu::{profile, with_profile};
use crate::{Error, Gpu, Result};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::fs::{File, OpenOptions};
use std::hash::BuildHasher;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Mutex;

const FORMAT: u32 = 1;
/// A larger file is not one that tuning made, and starts afresh.
const MAX_FILE_BYTES: u64 = 64 << 20;

/// Values for [`Profile::tuning`](crate::Profile::tuning).
pub type Tuning = Vec<(&'static str, usize)>;

/// As the file and the log show it.
pub fn tuning_name(tuning: &Tuning) -> String {
    let pairs = Vec::from_iter(tuning.iter().map(|(name, value)| format!("{name}={value}")));
    if pairs.is_empty() {
        "default".into()
    } else {
        pairs.join(" ")
    }
}

/// The choices for one device.
pub struct Tuner {
    /// The same device with batches of its own, so that trials stay out of the caller's.
    trial_gpu: Gpu,
    /// Locked during a trial, since two would spoil each other's times.
    record: Mutex<(File, FxHashMap<String, String>)>,
}

fn checksum(entry: &str) -> String {
    format!("{:016x}", FxBuildHasher.hash_one(entry))
}

fn entry(line: &str) -> Option<(String, String)> {
    let (entry, _) = line
        .rsplit_once('\t')
        .filter(|(entry, sum)| checksum(entry) == *sum)?;
    entry
        .split_once('\t')
        .map(|(work, choice)| (work.into(), choice.into()))
}

impl Gpu {
    /// From now on, the first matrix product, convolution or window average of each shape tries several
    /// kernels on made-up data and keeps the fastest. That call blocks, for up to some seconds.
    ///
    /// Each candidate is proved, and must give the default kernel's output, before it is timed. The choices
    /// are kept in `folder` for this device, driver and version of wgsure; processes may share it, and
    /// what is damaged is tuned again. Kernels add in different orders, so a choice can change the last bits.
    pub fn autotune(&self, folder: impl AsRef<Path>) -> Result<()> {
        let (folder, info) = (folder.as_ref(), self.info());
        if !info.features.contains(&"timestamps") {
            return Err(Error::Unsupported(format!(
                "{} has no timestamp queries to tune by",
                info.name
            )));
        }
        let device = checksum(&format!("{info:?}"));
        let path = folder.join(format!(
            "tuning-{FORMAT}-{}-{device}.tsv",
            env!("CARGO_PKG_VERSION")
        ));
        let open = || {
            std::fs::create_dir_all(folder)?;
            if path
                .metadata()
                .is_ok_and(|file| file.len() > MAX_FILE_BYTES)
            {
                File::create(&path)?;
            }
            let (file, mut bytes) = (
                OpenOptions::new()
                    .read(true)
                    .append(true)
                    .create(true)
                    .open(&path)?,
                Vec::new(),
            );
            (&file).take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
            std::io::Result::Ok((
                file,
                String::from_utf8_lossy(&bytes)
                    .lines()
                    .filter_map(entry)
                    .collect(),
            ))
        };
        let record = open().map_err(|error| {
            Error::Argument(format!(
                "cannot keep tunings in {}: {error}; name another folder",
                folder.display()
            ))
        })?;
        let trial_gpu = with_profile(self, |trial_profile| {
            trial_profile.tuning = profile(self).tuning.clone()
        })?;
        let tuner = Tuner {
            trial_gpu,
            record: Mutex::new(record),
        };
        self.executor()
            .tuner
            .set(tuner)
            .map_err(|_| Error::Argument("this `Gpu` tunes already; ask only once".into()))?;
        self.executor().plans.clear();
        Ok(())
    }
}

/// `None` unless `gpu` was told to tune.
pub fn tuner(gpu: &Gpu) -> Option<&Tuner> {
    gpu.executor().tuner.get()
}

impl Tuner {
    /// One of `candidates`: the one that is known for `work`, or else that which `trial` picks.
    pub fn choose(
        &self,
        work: String,
        candidates: &[Tuning],
        trial: impl FnOnce(&Gpu) -> Result<Tuning>,
    ) -> Result<Tuning> {
        let (file, choices) = &mut *lock(&self.record);
        if let Some(name) = choices.get(&work)
            && let Some(known) = candidates
                .iter()
                .find(|tuning| tuning_name(tuning) == *name)
        {
            return Ok(known.clone());
        }
        let outcome = trial(&self.trial_gpu);
        self.trial_gpu.memory().free_idle_buffers();
        let (name, tuning) = outcome.map(|tuning| (tuning_name(&tuning), tuning))?;
        let entry = format!("{work}\t{name}");
        // The line break comes first, to end a line that was torn.
        if let Err(error) = file.write_all(format!("\n{entry}\t{}", checksum(&entry)).as_bytes()) {
            log::warn!("a tuning was not stored, and lasts only for this process: {error}");
        }
        choices.insert(work, name);
        Ok(tuning)
    }
}
