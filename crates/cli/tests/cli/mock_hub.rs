//! A model hub on loopback, which can be made to misbehave.

use crate::Scratch;
use sha1::Sha1;
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// The way in which serving the weights goes wrong. Configs are always served whole.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fault {
    #[default]
    None,
    /// The connection closes before the stated length.
    Cut,
    /// The last byte is wrong, which leaves the format whole.
    Flipped,
    /// A proxy's page comes in place of the file.
    Page,
    /// Half is sent, and then nothing.
    Stalled,
}

#[derive(Default)]
pub struct State {
    pub files: HashMap<String, Vec<u8>>,
    pub fault: Fault,
    /// A plain file server sends no checksum and no commit.
    pub is_plain: bool,
    pub token: Option<&'static str>,
    /// The first line of each request.
    pub requests: Vec<String>,
}

pub struct MockHub {
    address: String,
    state: Arc<Mutex<State>>,
    pub scratch: Scratch,
}

pub fn sha256(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

fn git_sha1(bytes: &[u8]) -> String {
    let header = format!("blob {}\0", bytes.len());
    hex(&Sha1::new_with_prefix(header).chain_update(bytes).finalize())
}

fn hex(digest: &[u8]) -> String {
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl MockHub {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let hub = Self {
            address,
            state: Arc::default(),
            scratch: Scratch::new(),
        };
        let state = hub.state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = state.clone();
                // A client may hang up at any time.
                std::thread::spawn(move || _ = answer(stream, &state));
            }
        });
        hub
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn publish(&self, model: &str, file: &str, bytes: impl Into<Vec<u8>>) {
        let path = format!("/{model}/resolve/main/{file}");
        self.state().files.insert(path, bytes.into());
    }

    /// Returns the requests since the last call.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state().requests)
    }

    /// Returns `wgsure classify` with this hub, an empty `HF_HOME` in `home`, and none of the
    /// user's settings.
    pub fn classify(&self, words: &str, paths: &[&Path]) -> Command {
        let mut command = crate::command(&format!("classify {words}"), paths);
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            if text.starts_with("HF_") || text.starts_with("HUGGINGFACE_") {
                command.env_remove(&name);
            }
        }
        command
            .env("HF_ENDPOINT", &self.address)
            .env("NO_PROXY", "127.0.0.1")
            .env("HF_HOME", self.scratch.path("home"))
            .env("WGSURE_CACHE", self.scratch.path("cache"));
        command
    }
}

fn answer(mut stream: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let request = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let Some(path) = request.first().and_then(|line| line.split(' ').nth(1)) else {
        return Ok(());
    };
    // The lock is released before sending, which may stall.
    let response = state.lock().unwrap().respond(&request, path);
    response.send_head(&mut stream)?;
    if request[0].starts_with("HEAD") {
        return Ok(());
    }
    response.send_body(&mut stream)
}

impl State {
    fn respond(&mut self, request: &[String], path: &str) -> Response {
        self.requests.push(request[0].clone());
        if let Some(token) = self.token {
            let credentials = format!(": Bearer {token}");
            if !request.iter().any(|line| line.ends_with(&credentials)) {
                return Response::empty("401 Unauthorized");
            }
        }
        let Some(file) = self.files.get(path) else {
            return Response::empty("404 Not Found");
        };

        let is_config = path.ends_with(".json");
        let mut response = Response::empty("200 OK");
        response.body.clone_from(file);
        if !self.is_plain {
            let etag = if is_config {
                git_sha1(file)
            } else {
                sha256(file)
            };
            response.headers = format!("ETag: \"{etag}\"\r\nX-Repo-Commit: {COMMIT}\r\n");
        }
        if !is_config {
            response.fault = self.fault;
        }
        match response.fault {
            Fault::Flipped => *response.body.last_mut().unwrap() ^= 1,
            Fault::Page => response.body = b"<html>Please sign in</html>".into(),
            _ => {}
        }
        response
    }
}

#[derive(Default)]
struct Response {
    status: &'static str,
    /// Any further headers, each with its line break.
    headers: String,
    body: Vec<u8>,
    fault: Fault,
}

impl Response {
    fn empty(status: &'static str) -> Self {
        Self {
            status,
            ..Self::default()
        }
    }

    fn send_head(&self, stream: &mut TcpStream) -> io::Result<()> {
        let Self {
            status, headers, ..
        } = self;
        let length = self.body.len();
        write!(
            stream,
            "HTTP/1.1 {status}\r\nConnection: close\r\n{headers}Content-Length: {length}\r\n\r\n"
        )
    }

    fn send_body(&self, stream: &mut TcpStream) -> io::Result<()> {
        let length = match self.fault {
            Fault::Cut | Fault::Stalled => self.body.len() / 2,
            _ => self.body.len(),
        };
        stream.write_all(&self.body[..length])?;
        if self.fault == Fault::Stalled {
            // This waits until the client hangs up.
            stream.read_to_end(&mut Vec::new())?;
        }
        Ok(())
    }
}
