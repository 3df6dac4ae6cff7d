//! Downloads one file with `hf-hub`. The client runs on a thread of its own, so that a silent hub
//! or Ctrl-C can end the wait.

use super::{Download, Entry, MAX_BYTES};
use crate::files::progress_bar;
use crate::files::read;
use crate::interrupt::Deferred;
use anyhow::{Context, Result, bail, ensure};
use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClient, HFError, HFResult};
use indicatif::ProgressBar;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{env, fs, io};

/// The time for which the hub may send nothing, unless `HF_HUB_DOWNLOAD_TIMEOUT` says otherwise.
const DEFAULT_TIMEOUT_SECONDS: u64 = 30;
const SIGNAL_POLL: Duration = Duration::from_millis(50);
const RETRIES: usize = 2;

enum Message {
    Progress(DownloadEvent),
    Finished(HFResult<Place>),
}

/// The path at which `hf-hub` has put the file.
enum Place {
    /// The path is in the layout of a cache, whose names tell the commit and the ETag.
    Snapshot(PathBuf),
    Plain(PathBuf),
}

#[derive(Clone)]
struct Reporter {
    sender: Sender<Message>,
}

impl ProgressHandler for Reporter {
    fn on_progress(&self, event: &ProgressEvent) {
        if let ProgressEvent::Download(event) = event {
            // The receiver is gone once it has given up.
            _ = self.sender.send(Message::Progress(event.clone()));
        }
    }
}

/// Downloads the entry into `staging`, which is an empty folder.
pub fn into(staging: &Path, entry: &Entry, signals: &Deferred) -> Result<Download> {
    let (sender, receiver) = mpsc::channel();
    let folder = staging.to_path_buf();
    let model = entry.model.to_string();
    let file = entry.file;
    let token = token_from_environment()?;
    std::thread::spawn(move || {
        let reporter = Reporter {
            sender: sender.clone(),
        };
        let result = transfer(&folder, &model, file, token, reporter);
        _ = sender.send(Message::Finished(result));
    });
    match wait(&receiver, signals)? {
        Place::Plain(path) => Ok(Download {
            bytes: read(&path, MAX_BYTES)?,
            path,
            etag: None,
            commit: None,
        }),
        Place::Snapshot(link) => read_snapshot(&link),
    }
}

/// Reads `MODEL/snapshots/COMMIT/FILE`. The only file in `MODEL/blobs` is named by its ETag.
fn read_snapshot(link: &Path) -> Result<Download> {
    let model_folder = link.ancestors().nth(3).context("it has no folder")?;
    let mut blobs = fs::read_dir(model_folder.join("blobs"))?;
    let blob = blobs.next().context("it has no blob")??;
    let path = fs::canonicalize(link)?;
    Ok(Download {
        bytes: read(&path, MAX_BYTES)?,
        path,
        etag: name_of(&blob.path()),
        commit: link.parent().and_then(name_of),
    })
}

fn name_of(path: &Path) -> Option<String> {
    Some(path.file_name()?.to_str()?.into())
}

/// Returns `HF_TOKEN`, with no white space around it.
///
/// A token that was read from a file often ends in a line break. `hf-hub` would then send none,
/// without a word.
fn token_from_environment() -> Result<Option<String>> {
    let is_disabled =
        env::var_os("HF_HUB_DISABLE_IMPLICIT_TOKEN").is_some_and(|value| !value.is_empty());
    let value = env::var_os("HF_TOKEN").unwrap_or_default();
    let token = value.to_string_lossy().trim().to_string();
    if is_disabled || token.is_empty() {
        return Ok(None);
    }
    ensure!(
        token.bytes().all(|byte| byte.is_ascii_graphic()),
        "HF_TOKEN holds a space, a line break or another character that no token has; set it to the token alone"
    );
    Ok(Some(token))
}

fn transfer(
    folder: &Path,
    model: &str,
    file: &str,
    token: Option<String>,
    reporter: Reporter,
) -> HFResult<Place> {
    let mut builder = HFClient::builder()
        .cache_dir(folder)
        .retry_max_attempts(RETRIES);
    if let Some(token) = token {
        builder = builder.token(token);
    }
    let client = builder.build_sync()?;
    let (owner, name) = hf_hub::split_id(model);
    let repository = client.model(owner, name);
    let request = || {
        repository
            .download_file()
            .filename(file)
            .progress(reporter.clone())
    };
    match request().send() {
        // HF_ENDPOINT may be a plain file server, which sends none of the hub's headers.
        Err(HFError::MalformedResponse { .. }) => {
            request().local_dir(folder).send().map(Place::Plain)
        }
        result => result.map(Place::Snapshot),
    }
}

fn timeout_seconds() -> u64 {
    let setting = env::var("HF_HUB_DOWNLOAD_TIMEOUT").unwrap_or_default();
    setting.parse().unwrap_or(DEFAULT_TIMEOUT_SECONDS)
}

/// Shows the progress until the download ends, falls silent, grows too large or is interrupted.
fn wait(receiver: &Receiver<Message>, signals: &Deferred) -> Result<Place> {
    let timeout = timeout_seconds();
    let bar = progress_bar("downloading {wide_bar} {bytes} of {total_bytes}")?;
    let mut last_heard = Instant::now();
    loop {
        signals.check()?;
        match receiver.recv_timeout(SIGNAL_POLL) {
            Ok(Message::Finished(result)) => return result.map_err(with_advice),
            Ok(Message::Progress(event)) => {
                last_heard = Instant::now();
                show(&event, &bar);
                let size = bar.position().max(bar.length().unwrap_or(0));
                ensure!(
                    size <= MAX_BYTES,
                    "it is past the limit of {MAX_BYTES} bytes"
                );
            }
            Err(RecvTimeoutError::Timeout) if last_heard.elapsed().as_secs() < timeout => {}
            Err(RecvTimeoutError::Timeout) => {
                let text = format!(
                    "the hub has sent nothing for {timeout} s; try again, or raise HF_HUB_DOWNLOAD_TIMEOUT"
                );
                return Err(io::Error::new(io::ErrorKind::TimedOut, text).into());
            }
            Err(RecvTimeoutError::Disconnected) => bail!("the hub's client has failed"),
        }
    }
}

fn show(event: &DownloadEvent, bar: &ProgressBar) {
    match event {
        DownloadEvent::Start { total_bytes, .. } => bar.set_length(*total_bytes),
        DownloadEvent::AggregateProgress {
            bytes_completed, ..
        } => bar.set_position(*bytes_completed),
        DownloadEvent::Progress { files } => {
            for file in files {
                bar.set_position(file.bytes_completed);
            }
        }
        DownloadEvent::Complete => {}
    }
}

fn with_advice(error: HFError) -> anyhow::Error {
    let advice = match error {
        HFError::EntryNotFound { .. } | HFError::RepoNotFound { .. } => {
            "the hub has no such file (404); check the name"
        }
        HFError::AuthRequired { .. } | HFError::Forbidden { .. } => {
            "the hub refuses it; check the name, and for a private or gated model HF_TOKEN"
        }
        HFError::Url(_) => "HF_ENDPOINT is no URL",
        _ => "check the connection and HF_ENDPOINT, and try again",
    };
    anyhow::Error::new(error).context(advice)
}

/// Returns whether the connection failed or fell silent, or the server is down.
pub fn is_unanswered(error: &anyhow::Error) -> bool {
    if let Some(error) = error.downcast_ref::<io::Error>() {
        return error.kind() == io::ErrorKind::TimedOut;
    }
    match error.downcast_ref() {
        Some(HFError::Request { .. }) => true,
        Some(HFError::Http { context }) => context.status.is_server_error(),
        _ => false,
    }
}

/// Returns whether the hub answered that it has no such file.
pub fn is_absent(error: &anyhow::Error) -> bool {
    matches!(
        error.downcast_ref(),
        Some(HFError::EntryNotFound { .. } | HFError::RepoNotFound { .. })
    )
}
