//! A model hub on loopback, which can be made to misbehave.

use crate::Scratch;
use sha1::Sha1;
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};

pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// How weights are served. Configs are always served whole.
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
    /// The first line of each.
    pub requests: Vec<String>,
}

pub struct MockHub {
    address: String,
    pub state: Arc<Mutex<State>>,
    pub scratch: Scratch,
}

pub fn hex(digest: &[u8]) -> String {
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

    pub fn publish(&self, model: &str, file: &str, bytes: impl Into<Vec<u8>>) {
        self.state
            .lock()
            .unwrap()
            .files
            .insert(format!("/{model}/resolve/main/{file}"), bytes.into());
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }

    /// `wgsure classify` with this hub, an empty `HF_HOME` in `home`, and none of the user's settings.
    pub fn classify(&self, words: &str, paths: &[&Path]) -> Command {
        let mut command = crate::command(&format!("classify {words}"), paths);
        for (name, _) in std::env::vars_os() {
            if ["HF_", "HUGGINGFACE_"]
                .iter()
                .any(|prefix| name.to_string_lossy().starts_with(prefix))
            {
                command.env_remove(name);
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
    let request: Vec<String> = BufReader::new(&stream)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let Some(path) = request.first().and_then(|line| line.split(' ').nth(1)) else {
        return Ok(());
    };
    let mut state = state.lock().unwrap();
    state.requests.push(request[0].clone());
    let has_token = |token| {
        request
            .iter()
            .any(|line| line.ends_with(&format!(": Bearer {token}")))
    };
    if !state.token.is_none_or(has_token) {
        return write!(
            stream,
            "HTTP/1.1 401 Unauthorized\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
        );
    }
    let Some(mut body) = state.files.get(path).cloned() else {
        return write!(
            stream,
            "HTTP/1.1 404 Not Found\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
        );
    };
    let is_config = path.ends_with(".json");
    let etag = if is_config {
        hex(&Sha1::new_with_prefix(format!("blob {}\0", body.len()))
            .chain_update(&body)
            .finalize())
    } else {
        hex(&Sha256::digest(&body))
    };
    let headers = if state.is_plain {
        "".into()
    } else {
        format!("ETag: \"{etag}\"\r\nX-Repo-Commit: {COMMIT}\r\n")
    };
    let fault = if is_config { Fault::None } else { state.fault };
    drop(state);

    match fault {
        Fault::Flipped => *body.last_mut().unwrap() ^= 1,
        Fault::Page => body = b"<html>Please sign in</html>".into(),
        _ => {}
    }
    write!(
        stream,
        "HTTP/1.1 200 OK\r\nConnection: close\r\n{headers}Content-Length: {}\r\n\r\n",
        body.len()
    )?;
    if request[0].starts_with("HEAD") {
        return Ok(());
    }
    let sent = if matches!(fault, Fault::Cut | Fault::Stalled) {
        body.len() / 2
    } else {
        body.len()
    };
    stream.write_all(&body[..sent])?;
    if fault == Fault::Stalled {
        stream.read_to_end(&mut Vec::new())?;
    }
    Ok(())
}
