//! This file takes the place of `download.rs` in a build without the feature `hub`. Cached files
//! still serve.

use super::{Download, Entry};
use crate::interrupt::Deferred;
use anyhow::{Result, bail};
use std::path::Path;

pub fn into(_staging: &Path, _entry: &Entry, _signals: &Deferred) -> Result<Download> {
    bail!("this wgsure was built without the feature `hub`; install it with its default features")
}

/// The hub is never asked, so it never answers.
pub fn is_unanswered(_error: &anyhow::Error) -> bool {
    true
}

pub fn is_absent(_error: &anyhow::Error) -> bool {
    false
}
