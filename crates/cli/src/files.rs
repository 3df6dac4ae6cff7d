//! Reading input, and writing output whole or not at all.

use anyhow::{Context, Result, ensure};
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

pub fn read(path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
    let context = || format!("cannot read {}", path.display());
    let (file, mut bytes) = (File::open(path).with_context(context)?, Vec::new());
    // A pipe has no length, so reading is limited too.
    if file.metadata().with_context(context)?.len() <= max_bytes {
        file.take(max_bytes + 1).read_to_end(&mut bytes).with_context(context)?;
        if bytes.len() as u64 <= max_bytes {
            return Ok(bytes);
        }
    }
    anyhow::bail!("{} is past the limit of {max_bytes} bytes", path.display())
}

/// UTF-8, or UTF-16 with a byte-order mark. Other bytes become U+FFFD.
pub fn read_text(path: &Path, max_bytes: u64) -> Result<String> {
    let text = encoding_rs::UTF_8.decode(&read(path, max_bytes)?).0.into_owned();
    ensure!(!text.contains('\0'), "{} is not text; save it as UTF-8", path.display());
    Ok(text)
}

/// Writes beside `path` and then renames, so that a failure leaves what was there.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let attempt = || -> io::Result<()> {
        let existing = fs::metadata(path).ok();
        // A device or a pipe cannot be replaced.
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return buffered(File::create(path)?, write);
        }
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        // Made like any new file, so that its permissions follow the umask.
        let mut file =
            tempfile::Builder::new().make_in(target.parent().unwrap_or(&target), |path| File::create_new(path))?;
        buffered(&mut file, write)?;
        existing.map_or(Ok(()), |metadata| file.as_file().set_permissions(metadata.permissions()))?;
        file.as_file().sync_all()?;
        file.persist(target).map(drop).map_err(|error| error.error)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

fn buffered(sink: impl Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut writer = BufWriter::new(sink);
    write(&mut writer)?;
    writer.flush()
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn write_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    match buffered(io::stdout().lock(), write) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(error).context("cannot write to standard output")
        }
        _ => Ok(()),
    }
}

pub fn print(line: impl Display) -> Result<()> {
    write_stdout(|out| writeln!(out, "{line}"))
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value)?)
}

/// Where downloads and tunings are kept.
pub fn cache_folder() -> Result<PathBuf> {
    let folder =
        std::env::var_os("WGSURE_CACHE").map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("wgsure")));
    folder.context("there is no cache folder; name one in WGSURE_CACHE")
}
