//! `wgsure lsp`: a language server that shows the checker's findings as a shader is typed.
//!
//! Each change checks the open shaders again, with their unsaved text and that of what they import.
//! Changes that arrive during a check are all applied before the next, so a slow shader never builds
//! up a queue.

use crate::failure::Failure;
use crate::flags::Flags;
use crate::format::sarif::uri_of;
use crate::format::{INVALID, description};
use crate::inputs::{Reader, identity};
use crate::run::{Outcome, Run};
use anyhow::Result;
use lsp_server::{Connection, ErrorCode, Message, Notification, Response};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use wgsure_check::internal::Mark;
use wgsure_check::{Location, Severity};

/// The protocol's numbers for the severities of diagnostics, and for sending whole documents.
const ERROR: u8 = 1;
const WARNING: u8 = 2;
const WHOLE_TEXT: u8 = 1;

/// The arguments of `wgsure lsp`.
#[derive(clap::Args)]
pub struct ServerOptions {
    /// Use standard input and output, as it does anyway; many editors pass this
    #[arg(long)]
    stdio: bool,
}

struct Document {
    path: PathBuf,
    text: String,
    version: Value,
    /// The files that its last check read.
    reads: Vec<PathBuf>,
    is_stale: bool,
}

struct Server {
    connection: Connection,
    /// The open documents, by their URIs.
    documents: BTreeMap<String, Document>,
}

/// Serves one editor, until it asks the server to end.
pub fn serve(_options: &ServerOptions) -> Result<()> {
    let (connection, threads) = Connection::stdio();
    let (id, _) = connection.initialize_start()?;
    let reply = json!({
        "capabilities": {
            "textDocumentSync": { "openClose": true, "change": WHOLE_TEXT, "save": true },
        },
        "serverInfo": { "name": "wgsure", "version": env!("CARGO_PKG_VERSION") },
    });
    connection.initialize_finish(id, reply)?;
    let documents = BTreeMap::new();
    Server {
        connection,
        documents,
    }
    .run()?;
    Ok(threads.join()?)
}

impl Server {
    fn run(mut self) -> Result<()> {
        while let Ok(message) = self.connection.receiver.recv() {
            match message {
                Message::Request(request) => {
                    // A client that has sent a change and asks to end still gets the findings.
                    self.publish_stale()?;
                    if self.connection.handle_shutdown(&request)? {
                        break;
                    }
                    let reason = format!("wgsure does not answer {}", request.method);
                    let refusal =
                        Response::new_err(request.id, ErrorCode::MethodNotFound as i32, reason);
                    self.connection.sender.send(refusal.into())?;
                }
                Message::Notification(notification) if notification.method == "exit" => break,
                Message::Notification(notification) => self.apply(&notification)?,
                Message::Response(_) => {}
            }
            if self.connection.receiver.is_empty() {
                self.publish_stale()?;
            }
        }
        Ok(())
    }

    fn apply(&mut self, notification: &Notification) -> Result<()> {
        let described = &notification.params["textDocument"];
        let uri = described["uri"].as_str().unwrap_or_default();
        let changes = notification.params["contentChanges"].as_array();
        let changed = changes
            .and_then(|changes| changes.last())
            .unwrap_or(described);
        match (notification.method.as_str(), changed["text"].as_str()) {
            ("textDocument/didOpen" | "textDocument/didChange", Some(text)) => {
                let document = Document {
                    path: path_of(uri),
                    text: text.into(),
                    version: described["version"].clone(),
                    reads: Vec::new(),
                    is_stale: true,
                };
                self.documents.insert(uri.into(), document);
            }
            ("textDocument/didClose", _) => {
                self.documents.remove(uri);
                self.publish(json!({ "uri": uri, "diagnostics": [] }))?;
            }
            // Any file may have changed on disk, such as `wgsure.toml`.
            ("textDocument/didSave" | "workspace/didChangeWatchedFiles", _) => {
                self.documents
                    .values_mut()
                    .for_each(|document| document.is_stale = true);
            }
            _ => return Ok(()),
        }
        let path = identity(&path_of(uri));
        for document in self.documents.values_mut() {
            document.is_stale |= document.reads.contains(&path);
        }
        Ok(())
    }

    fn publish(&self, params: Value) -> Result<()> {
        let method = "textDocument/publishDiagnostics".into();
        Ok(self
            .connection
            .sender
            .send(Notification::new(method, params).into())?)
    }

    fn publish_stale(&mut self) -> Result<()> {
        let mut stale = Vec::from_iter(self.documents.keys().cloned());
        stale.retain(|uri| self.documents[uri].is_stale);
        for uri in stale {
            let mut run = Run::new(Flags::default(), None);
            let texts = self
                .documents
                .values()
                .map(|open| (identity(&open.path), open.text.clone()));
            run.reader.unsaved = texts.collect();
            let Some(document) = self.documents.get_mut(&uri) else {
                continue;
            };
            let diagnostics = diagnostics(&mut run, &uri, document);
            document.reads = run.files_read().iter().map(|path| identity(path)).collect();
            document.is_stale = false;
            let params =
                json!({ "uri": uri, "version": document.version, "diagnostics": diagnostics });
            self.publish(params)?;
        }
        Ok(())
    }
}

/// Returns the file that a URI names. Any other URI gets a path that only stands for its document.
fn path_of(uri: &str) -> PathBuf {
    let Some(encoded) = uri.strip_prefix("file://") else {
        return format!("<{uri}>").into();
    };
    let path = percent_decode_str(encoded).decode_utf8_lossy();
    // On Windows, a slash comes before the drive.
    let path = if cfg!(windows) {
        path.trim_start_matches('/')
    } else {
        &path
    };
    path.into()
}

fn diagnostics(run: &mut Run, uri: &str, document: &Document) -> Vec<Value> {
    let name = document.path.display().to_string();
    let outcomes = match run.plan_file(&document.path, true) {
        Ok(jobs) => jobs.iter().flat_map(|job| job.outcomes()).collect(),
        Err(error) => vec![Outcome::Failed(Failure::of_file(
            &name,
            format!("{error:#}"),
        ))],
    };
    let mut writer = Writer {
        reader: &mut run.reader,
        uri,
        name: &name,
    };
    let mut diagnostics = Vec::new();
    for outcome in outcomes {
        match outcome {
            // A file with no entry point may take names from the files that include it.
            Outcome::Failed(failure)
                if !document.text.contains("@compute")
                    && failure.message.contains("no definition in scope") => {}
            Outcome::Failed(Failure {
                message, location, ..
            }) => {
                let mark = Mark {
                    start: location.clone(),
                    end: location,
                    text: String::new(),
                };
                diagnostics.push(writer.diagnostic(&[mark], None, ERROR, INVALID, &message));
            }
            Outcome::Checked {
                report,
                launch,
                entry,
            } => {
                for finding in &report.findings {
                    let severity = if finding.severity == Severity::Error {
                        ERROR
                    } else {
                        WARNING
                    };
                    let message = description(finding, launch.as_deref());
                    let marks = report.marks(finding);
                    diagnostics.push(writer.diagnostic(
                        &marks,
                        entry.as_ref(),
                        severity,
                        &finding.kind.to_string(),
                        &message,
                    ));
                }
            }
        }
    }
    diagnostics
}

/// Writes the diagnostics of one document.
struct Writer<'a> {
    reader: &'a mut Reader,
    uri: &'a str,
    /// The name that locations give the document.
    name: &'a str,
}

impl Writer<'_> {
    /// Returns a diagnostic at the first mark. If that is in an imported file, the diagnostic is at
    /// the `entry` point that leads there, and refers to the mark.
    fn diagnostic(
        &mut self,
        marks: &[Mark],
        entry: Option<&Location>,
        severity: u8,
        code: &str,
        message: &str,
    ) -> Value {
        let is_here = marks[0].start.file == self.name;
        let range = match entry.filter(|entry| entry.file == self.name) {
            _ if is_here => self.range(&marks[0]),
            Some(entry) => json!({ "start": self.position(entry), "end": self.position(entry) }),
            None => {
                json!({ "start": { "line": 0, "character": 0 }, "end": { "line": 0, "character": 0 } })
            }
        };
        let mut related = Vec::new();
        for mark in &marks[usize::from(is_here)..] {
            let file = &mark.start.file;
            let uri = if file == self.name {
                self.uri.into()
            } else {
                uri_of(&identity(Path::new(file)).to_string_lossy())
            };
            let text = if mark.text.is_empty() {
                "it is here"
            } else {
                &mark.text
            };
            related.push(
                json!({ "location": { "uri": uri, "range": self.range(mark) }, "message": text }),
            );
        }
        json!({
            "range": range,
            "severity": severity,
            "code": code,
            "source": "wgsure",
            "message": message,
            "relatedInformation": related,
        })
    }

    fn range(&mut self, mark: &Mark) -> Value {
        json!({ "start": self.position(&mark.start), "end": self.position(&mark.end) })
    }

    /// Returns a position as the protocol counts: from zero, and in UTF-16 code units.
    fn position(&mut self, location: &Location) -> Value {
        let line = location.line as usize - 1;
        let file = self.reader.read(Path::new(&location.file));
        let text = file.map(|file| file.text).unwrap_or_default();
        let before = text
            .lines()
            .nth(line)
            .unwrap_or_default()
            .chars()
            .take(location.column as usize - 1);
        json!({ "line": line, "character": before.map(char::len_utf16).sum::<usize>() })
    }
}
