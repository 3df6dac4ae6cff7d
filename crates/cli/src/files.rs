//! Reads input files, and prints.

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

pub fn read(path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
    let context = || format!("cannot read {}", path.display());
    let file = File::open(path).with_context(context)?;
    let too_large = || format!("{} is past the limit of {max_bytes} bytes", path.display());
    let length = file.metadata().with_context(context)?.len();
    ensure!(length <= max_bytes, too_large());

    // A pipe has no length, so reading is limited too.
    let mut limited = file.take(max_bytes + 1);
    let mut bytes = Vec::new();
    limited.read_to_end(&mut bytes).with_context(context)?;
    ensure!(bytes.len() as u64 <= max_bytes, too_large());
    Ok(bytes)
}

/// Reads UTF-8, or UTF-16 with a byte-order mark. Other bytes become U+FFFD.
pub fn read_text(path: &Path, max_bytes: u64) -> Result<String> {
    let bytes = read(path, max_bytes)?;
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(
        !text.contains('\0'),
        "{} is not text; save it as UTF-8",
        path.display()
    );
    Ok(text.into_owned())
}

pub fn buffered(
    sink: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut writer = BufWriter::new(sink);
    write(&mut writer)?;
    writer.flush()
}

/// Writes to standard output. It is no error if the reader stops early, as `head` does.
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

/// Tells the user of something that may make the result other than they meant.
pub fn note(text: impl Display) {
    // A closed standard error must not cost the result.
    _ = writeln!(io::stderr(), "note: {text}");
}

/// Returns a bar with no length yet. It shows only on a terminal, and dropping it clears it.
pub fn progress_bar(template: &str) -> Result<ProgressBar> {
    Ok(ProgressBar::no_length()
        .with_style(ProgressStyle::with_template(template)?)
        .with_finish(ProgressFinish::AndClear))
}

/// Returns the folder in which the autotuner's results are kept.
pub fn cache_folder() -> Result<PathBuf> {
    if let Some(folder) = std::env::var_os("WGSURE_CACHE") {
        return Ok(folder.into());
    }
    let caches = dirs::cache_dir().context("there is no cache folder; name one in WGSURE_CACHE")?;
    Ok(caches.join("wgsure"))
}
