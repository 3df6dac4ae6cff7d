//! Checks the WGSL and WESL files of a project with [`wgsure_check`]. It needs no GPU and no wgpu.
//!
//! Each entry point is checked at the launches that its `// wgsure:` comments or the project's
//! `wgsure.toml` give it, and is linted if it has none. In a test or a build script:
//!
//! ```no_run
//! fn shaders_are_safe() {
//!     wgsure_lint::assert_proved("shaders");
//! }
//! ```
//!
//! The package also has the command `wgsure-lint`, which is `wgsure check` and `wgsure lsp` alone.

#![forbid(unsafe_code)]

mod command;
mod config;
mod failure;
mod flags;
mod format;
mod inputs;
mod launches;
mod lsp;
mod preprocess;
mod replay;
mod run;
mod target;

pub use wgsure_check::{Report, Verdict};

/// The parts of the `wgsure` command that need no GPU. Nothing here is stable.
#[doc(hidden)]
pub mod internal {
    pub use crate::command::{Options, run};
    pub use crate::lsp::{ServerOptions, serve};
    pub use crate::target::Target;
}

use run::{Outcome, Run};
use std::path::{Path, PathBuf};

/// The reasons why some files could not be checked, as diagnostics.
#[derive(Clone, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// Writes the diagnostics, so that a failed `unwrap` is readable.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "\n{self}")
    }
}

/// Checks a file, or every shader under a folder, as `wgsure check PATH` does. A fault is a report.
/// It is an error if a file cannot be checked, or if there is no compute entry point.
pub fn check(path: impl AsRef<Path>) -> Result<Vec<Report>, Error> {
    check_and_list(path.as_ref()).0
}

/// Does what [`check`] does, and panics with the diagnostics unless every verdict is "proved". In a
/// build script, it also tells cargo to run the script again when a file that it read changes.
#[track_caller]
pub fn assert_proved(path: impl AsRef<Path>) {
    let (reports, files) = check_and_list(path.as_ref());
    // Cargo sets this for build scripts, and for nothing else.
    if std::env::var_os("CARGO_CFG_TARGET_ARCH").is_some() {
        for file in files {
            println!("cargo::rerun-if-changed={}", file.display());
        }
    }
    let mut reports = match reports {
        Ok(reports) => reports,
        Err(error) => panic!("{error}"),
    };
    reports.retain(|report| report.verdict != Verdict::Proved);
    let diagnostics = Vec::from_iter(reports.iter().map(Report::to_string));
    assert!(reports.is_empty(), "\n{}", diagnostics.join("\n\n"));
}

/// Returns the reports, and the files and folders that they depend on.
fn check_and_list(path: &Path) -> (Result<Vec<Report>, Error>, Vec<PathBuf>) {
    let mut run = Run::new(Default::default(), None);
    let mut reports = Vec::new();
    let mut errors = Vec::new();
    let planned = run.plan(&[path.into()]);
    match planned {
        Ok(jobs) => {
            for outcome in jobs.iter().flat_map(|job| job.outcomes()) {
                match outcome {
                    Outcome::Checked { report, .. } => reports.push(report),
                    Outcome::Failed(failure) => errors.push(failure.diagnostic),
                }
            }
        }
        Err(error) => errors.push(format!("{error:#}")),
    }
    let files = [vec![path.into()], run.files_read()].concat();
    if !errors.is_empty() {
        return (Err(Error(errors.join("\n\n"))), files);
    }
    (Ok(reports), files)
}
