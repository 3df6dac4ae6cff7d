//! Files from the Hugging Face hub, downloaded once and checked on every use.
//!
//! `hf-hub` finds the token and moves the bytes, but compares no checksum, has no time limit and
//! does not read `HF_HUB_OFFLINE`. So it downloads into a temporary folder, and only a sound file
//! goes on into the cache.

mod cache;
mod checksum;
#[cfg_attr(not(feature = "hub"), path = "no_download.rs")]
mod download;

use crate::files::note;
use crate::interrupt::Deferred;
use anyhow::{Context, Result, ensure};
use std::fmt;
use std::path::PathBuf;

pub use download::is_absent;

pub const MAX_BYTES: u64 = 2 << 30;

/// A file of a model on the hub.
pub struct Entry<'a> {
    /// The model's name, as `owner/name`.
    pub model: &'a str,
    pub file: &'static str,
    /// A function that refuses all but a whole file of this format. A mirror that gives no checksum
    /// may send an error page.
    pub validate: fn(&[u8]) -> Result<()>,
}

/// A file on this machine.
pub struct LocalFile {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

/// A file that nothing has checked yet.
pub struct Download {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub etag: Option<String>,
    pub commit: Option<String>,
}

impl fmt::Display for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {}", self.file, self.model)
    }
}

impl Entry<'_> {
    /// Returns a sound copy, if there is one. This never goes to the network.
    pub fn cached(&self) -> Option<LocalFile> {
        cache::find(self)
    }

    /// Returns whether version 0.1.0 left a copy, which was never compared with the hub's checksum.
    pub fn has_unverified_copy(&self) -> bool {
        cache::find_unverified(self).is_some()
    }

    /// Returns a sound copy, or else, with a note, the one that version 0.1.0 left. This never goes
    /// to the network.
    pub fn without_network(&self) -> Option<LocalFile> {
        self.cached()
            .or_else(|| self.unverified("nothing is downloaded"))
    }

    /// Returns the cached copy, or else a download.
    ///
    /// The copy of version 0.1.0 serves only while the hub is out of reach.
    pub fn fetch(&self) -> Result<LocalFile> {
        if is_offline() {
            return self.without_network().with_context(|| {
                format!("the cache has no sound copy of {self}, and HF_HUB_OFFLINE is set; unset it once")
            });
        }
        if let Some(file) = self.cached() {
            return Ok(file);
        }
        let error = match self.download() {
            Ok(file) => return Ok(file),
            Err(error) => error,
        };
        if is_out_of_reach(&error)
            && let Some(file) = self.unverified("the hub cannot be reached")
        {
            return Ok(file);
        }
        let mut context = format!("cannot download {self}");
        if self.has_unverified_copy() {
            context += " (HF_HUB_OFFLINE=1 would use the unchecked copy that wgsure 0.1.0 cached)";
        }
        Err(error.context(context))
    }

    fn unverified(&self, reason: &str) -> Option<LocalFile> {
        let file = cache::find_unverified(self)?;
        note(format_args!(
            "{reason}, so {} is used, which wgsure 0.1.0 cached without the hub's checksum and may be damaged; \
             one run with --model and the hub in reach replaces it",
            file.path.display()
        ));
        Some(file)
    }

    fn download(&self) -> Result<LocalFile> {
        let signals = Deferred::new();
        let staging = cache::staging_folder()?;
        let download = download::into(staging.path(), self, &signals)?;
        let advice = "try again, or check HF_ENDPOINT and any proxy";
        let checksum = match &download.etag {
            Some(etag) if checksum::is_checksum(etag) => {
                ensure!(
                    checksum::matches(etag, &download.bytes),
                    "what came does not match its checksum; {advice}"
                );
                etag.clone()
            }
            _ => checksum::sha256(&download.bytes),
        };
        (self.validate)(&download.bytes)
            .with_context(|| format!("what came is not that file; {advice}"))?;
        let path = cache::insert(self, &download, &checksum)?;
        Ok(LocalFile {
            path,
            bytes: download.bytes,
        })
    }
}

/// Refuses all but `owner/name`. The name becomes part of a path, so it must not lead out of the
/// cache.
pub fn ensure_model_name(model: &str) -> Result<()> {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    let is_name =
        |part: &str| !part.is_empty() && !part.starts_with('.') && part.chars().all(is_allowed);
    let (owner, name) = model.split_once('/').unwrap_or_default();
    ensure!(
        is_name(owner) && is_name(name),
        "`{model}` is not a model's name, such as timm/resnet18.a1_in1k"
    );
    Ok(())
}

/// Returns whether a fetch failed because the hub was not asked or gave no answer.
pub fn is_out_of_reach(error: &anyhow::Error) -> bool {
    is_offline() || download::is_unanswered(error)
}

fn is_offline() -> bool {
    // These are the words that the hub's Python client takes for yes.
    const YES: [&str; 4] = ["1", "on", "yes", "true"];
    let value = std::env::var("HF_HUB_OFFLINE").unwrap_or_default();
    YES.iter().any(|word| value.eq_ignore_ascii_case(word))
}
