//! Writes output files whole or not at all, and never over an input.

use crate::files::{buffered, write_stdout};
use crate::interrupt::Deferred;
use anyhow::{Context, Result, ensure};
use same_file::Handle;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Linux gives up on a path after this many links too.
const MAX_LINKS: usize = 40;

/// The kind of thing that a path leads to.
enum Destination {
    Stdout,
    Stderr,
    /// A device, a pipe, or a file that the shell has opened. It cannot be replaced.
    Stream,
    /// A regular file, or the place for a new one, with every link resolved.
    File(PathBuf),
}

impl Destination {
    /// Follows links one at a time: `/dev/stdout` leads on to whatever file the shell opened, and
    /// that file may hold earlier output.
    fn of(path: &Path) -> io::Result<Self> {
        let mut path = std::path::absolute(path)?;
        for _ in 0..MAX_LINKS {
            let Some(name) = path.file_name() else {
                return Ok(Self::Stream);
            };
            if path.to_string_lossy().ends_with(std::path::is_separator) {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            let folder = fs::canonicalize(path.parent().unwrap_or(&path))?;
            if lists_file_descriptors(&folder) {
                return Ok(match name.to_str() {
                    Some("1") => Self::Stdout,
                    Some("2") => Self::Stderr,
                    _ => Self::Stream,
                });
            }
            let resolved = folder.join(name);
            match fs::symlink_metadata(&resolved) {
                Ok(metadata) if metadata.is_symlink() => {
                    path = folder.join(fs::read_link(&resolved)?)
                }
                Ok(metadata) if !metadata.is_file() => return Ok(Self::Stream),
                _ if is_stdout(&resolved) => return Ok(Self::Stdout),
                _ => return Ok(Self::File(resolved)),
            }
        }
        Err(io::Error::other("its symbolic links form a loop"))
    }
}

fn lists_file_descriptors(folder: &Path) -> bool {
    folder == Path::new("/dev/fd") || (folder.starts_with("/proc") && folder.ends_with("fd"))
}

/// Returns a handle that is equal for all names of a regular file.
///
/// Nothing else is opened, since opening a pipe may wait.
fn identity(path: &Path) -> Option<Handle> {
    if path.is_file() {
        Handle::from_path(path).ok()
    } else {
        None
    }
}

fn is_stdout(path: &Path) -> bool {
    let Some(file) = identity(path) else {
        return false;
    };
    Handle::stdout().is_ok_and(|stdout| stdout == file)
}

fn is_same_file(first: &Path, second: &Path) -> bool {
    let Some(file) = identity(first) else {
        return false;
    };
    identity(second) == Some(file)
}

/// Refuses an output that is an input or another output, under whatever name. Standard output
/// counts as one.
pub fn ensure_distinct(inputs: &[&Path], outputs: &[Option<&Path>]) -> Result<()> {
    let outputs = Vec::from_iter(outputs.iter().flatten().copied());
    for input in inputs {
        ensure_not_overwritten(input, &outputs)?;
    }
    ensure_outputs_differ(&outputs)
}

fn ensure_not_overwritten(input: &Path, outputs: &[&Path]) -> Result<()> {
    for output in outputs {
        ensure!(
            !is_same_file(input, output),
            "the output {} would overwrite the input {}; name another file",
            output.display(),
            input.display()
        );
    }
    ensure!(
        !is_stdout(input),
        "standard output goes to the input {}; send it to another file",
        input.display()
    );
    Ok(())
}

fn ensure_outputs_differ(outputs: &[&Path]) -> Result<()> {
    let mut earlier_files: Vec<PathBuf> = Vec::new();
    for output in outputs {
        let name = output.display();
        let destination =
            Destination::of(output).with_context(|| format!("cannot write {name}"))?;
        let Destination::File(file) = destination else {
            continue;
        };
        for earlier in &earlier_files {
            ensure!(
                *earlier != file && !is_same_file(earlier, &file),
                "two outputs would both be written to {name}; name another file for one"
            );
        }
        earlier_files.push(file);
    }
    Ok(())
}

/// Replaces a regular file whole or not at all, and appends to anything else.
pub fn write_whole(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let context = || format!("cannot write {}", path.display());
    let written = match Destination::of(path).with_context(context)? {
        Destination::Stdout => return write_stdout(write),
        Destination::Stderr => buffered(io::stderr().lock(), write),
        Destination::Stream => {
            let stream = File::options().append(true).open(path);
            buffered(stream.with_context(context)?, write)
        }
        Destination::File(target) => replace(&target, write),
    };
    written.with_context(context)
}

/// Writes beside `target` and then renames, so that a failure or a signal leaves what was there.
fn replace(target: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let signals = Deferred::new();
    let folder = target.parent().unwrap_or(target);
    // The temporary file is made like any new file, so that its permissions follow the umask.
    let file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    let writer = Interruptible {
        file: file.as_file(),
        signals: &signals,
    };
    buffered(writer, write)?;
    if let Ok(existing) = fs::metadata(target) {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(target)?;
    Ok(())
}

/// A file whose writes fail once a signal has come.
struct Interruptible<'a> {
    file: &'a File,
    signals: &'a Deferred,
}

impl Write for Interruptible<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.signals.check()?;
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
