//! Tests of the `wgsure` binary, run as a user runs it.

mod bench;
mod check;
mod classify;
#[cfg(feature = "hub")]
mod hub;
mod inputs;
mod jobs;
#[cfg(feature = "hub")]
mod mock_hub;
mod outputs;
mod pictures;
mod regression;
mod run;
mod spectra;
mod tiny_resnet;
mod verify;

use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

/// Returns the command with these arguments. Each `{}` among the words stands for the next of
/// `paths`.
fn command(words: &str, paths: &[&Path]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wgsure"));
    let mut paths = paths.iter();
    for word in words.split_whitespace() {
        if word == "{}" {
            command.arg(paths.next().unwrap());
        } else {
            command.arg(word);
        }
    }
    command.current_dir(root());
    command
}

fn wgsure(words: &str, paths: &[&Path]) -> Run {
    Run::of(&mut command(words, paths))
}

impl Run {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    fn success(self) -> String {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Returns the notes of a run that succeeded. A driver may print lines of its own.
    #[track_caller]
    fn notes(&self) -> Vec<&str> {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
        self.stderr
            .lines()
            .filter_map(|line| line.strip_prefix("note: "))
            .collect()
    }

    #[track_caller]
    fn notes_only(&self, words: &str) {
        let notes = self.notes();
        assert!(
            notes.len() == 1 && notes[0].contains(words),
            "not one note with `{words}`: {notes:?}"
        );
    }

    #[track_caller]
    fn json(&self, status: i32) -> Value {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    fn refuses_with(self, words: &str) {
        assert!(
            self.status == 2 && self.stderr.contains(words),
            "status {}, without `{words}`:\n{}",
            self.status,
            self.stderr
        );
    }
}

/// A folder that lasts as long as the test.
struct Scratch {
    folder: tempfile::TempDir,
}

impl Scratch {
    fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    /// Returns every file and link under a folder, at any depth. A folder that does not exist has
    /// none.
    #[cfg(any(unix, feature = "hub"))]
    fn files_under(&self, name: &str) -> Vec<PathBuf> {
        let mut files = Vec::new();
        let mut folders = vec![self.path(name)];
        while let Some(folder) = folders.pop() {
            let Ok(entries) = folder.read_dir() else {
                continue;
            };
            for entry in entries.flatten() {
                if entry.path().is_dir() {
                    folders.push(entry.path())
                } else {
                    files.push(entry.path())
                }
            }
        }
        files
    }
}

/// Starts the command, sends it a signal once `is_ready`, and waits for it.
#[cfg(unix)]
fn interrupt(
    command: &mut Command,
    signal: &str,
    is_ready: impl Fn() -> bool,
) -> std::process::ExitStatus {
    let mut child = command
        .stdout(std::process::Stdio::null())
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    while !is_ready() {
        assert_eq!(
            child.try_wait().unwrap(),
            None,
            "it ended before the signal"
        );
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    let script = format!("kill -s {signal} {}", child.id());
    let kill = Command::new("sh").args(["-c", &script]).status().unwrap();
    assert!(kill.success());
    child.wait().unwrap()
}

fn data(name: &str) -> String {
    std::fs::read_to_string(root().join("tests/data").join(name)).unwrap()
}

/// A row of the output of `wgsure spectrum`.
struct Point {
    wavenumber: f64,
    cross_section: f64,
}

fn points(csv: &str) -> Vec<Point> {
    let rows = csv.strip_prefix("wavenumber,cross_section\n").unwrap();
    let mut points = Vec::new();
    for row in rows.lines() {
        let (wavenumber, cross_section) = row.split_once(',').unwrap();
        points.push(Point {
            wavenumber: wavenumber.parse().unwrap(),
            cross_section: cross_section.parse().unwrap(),
        });
    }
    points
}

#[test]
fn devices_are_listed_and_chosen() {
    let listing = wgsure("devices", &[]).success();
    assert!(listing.contains("workgroup memory"));
    wgsure("collatz --from 1 --to 2 --device no-such-card", &[]).refuses_with("choose among");
    wgsure("verify no-such-kernel", &[]).refuses_with("conv2d_clip");
}

#[test]
fn with_no_adapter_the_error_names_the_fix() {
    // No build of wgsure has this back end.
    Run::of(command("collatz --from 1 --to 2", &[]).env("WGPU_BACKEND", "webgpu"))
        .refuses_with("mesa-vulkan-drivers");
}
