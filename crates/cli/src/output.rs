//! Output files: written whole or not at all, and never over an input.

use crate::files::{buffered, write_stdout};
use crate::interrupt::Deferred;
use anyhow::{Context, Result, bail};
use same_file::Handle;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Linux gives up on a path after this many links too.
const MAX_LINKS: usize = 40;

/// What a path leads to.
enum Destination {
    Stdout,
    Stderr,
    /// A device, a pipe, or a file that the shell has opened. It cannot be replaced.
    Stream,
    /// A regular file, or the place for a new one, with every link resolved.
    File(PathBuf),
}

impl Destination {
    /// Follows links one at a time: `/dev/stdout` leads on to whatever file the shell opened, and that file
    /// may hold earlier output.
    fn of(path: &Path) -> io::Result<Self> {
        let mut path = std::path::absolute(path)?;
        for _ in 0..MAX_LINKS {
            let Some(name) = path.file_name() else {
                return Ok(Self::Stream);
            };
            let is_folder = path
                .as_os_str()
                .to_string_lossy()
                .ends_with(std::path::is_separator);
            if is_folder {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            let folder = fs::canonicalize(path.parent().unwrap_or(&path))?;
            if folder == Path::new("/dev/fd")
                || (folder.starts_with("/proc") && folder.ends_with("fd"))
            {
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

/// What a regular file is under any of its names. Nothing else is opened, since opening a pipe may wait.
fn identity(path: &Path) -> Option<Handle> {
    if path.is_file() {
        Handle::from_path(path).ok()
    } else {
        None
    }
}

fn is_stdout(path: &Path) -> bool {
    identity(path).is_some_and(|file| Handle::stdout().is_ok_and(|stdout| stdout == file))
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    identity(a).is_some_and(|file| Some(file) == identity(b))
}

/// Refuses an output that is an input or another output, under whatever name. Standard output counts as one.
pub fn ensure_distinct(inputs: &[&Path], outputs: &[Option<&Path>]) -> Result<()> {
    let outputs = Vec::from_iter(outputs.iter().flatten());
    for input in inputs {
        if let Some(output) = outputs.iter().find(|output| is_same_file(input, output)) {
            bail!(
                "the output {} would overwrite the input {}; name another file",
                output.display(),
                input.display()
            );
        }
        if is_stdout(input) {
            bail!(
                "standard output goes to the input {}; send it to another file",
                input.display()
            );
        }
    }
    let mut files = Vec::new();
    for output in outputs {
        let destination = Destination::of(output)
            .with_context(|| format!("cannot write {}", output.display()))?;
        if let Destination::File(file) = destination {
            if files
                .iter()
                .any(|other: &PathBuf| *other == file || is_same_file(other, &file))
            {
                bail!(
                    "two outputs would both be written to {}; name another file for one",
                    output.display()
                );
            }
            files.push(file);
        }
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
        Destination::Stream => File::options()
            .append(true)
            .open(path)
            .and_then(|file| buffered(file, write)),
        Destination::File(target) => replace(&target, write),
    };
    written.with_context(context)
}

/// Writes beside `target` and then renames, so that a failure or a signal leaves what was there.
fn replace(target: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let signals = Deferred::new();
    // It is made like any new file, so that its permissions follow the umask.
    let file = tempfile::Builder::new().make_in(target.parent().unwrap_or(target), |path| {
        File::create_new(path)
    })?;
    buffered(
        Interruptible {
            file: file.as_file(),
            signals: &signals,
        },
        write,
    )?;
    if let Ok(existing) = fs::metadata(target) {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(target)?;
    Ok(())
}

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
