//! The `wgsure` binary, as a user runs it.

mod check;
mod classify;
mod jobs;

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

/// Each `{}` among the words stands for the next of `paths`.
fn command(words: &str, paths: &[&Path]) -> Command {
    let (mut command, mut paths) = (Command::new(env!("CARGO_BIN_EXE_wgsure")), paths.iter());
    command
        .args(
            words
                .split_whitespace()
                .map(|word| if word == "{}" { paths.next().unwrap().as_os_str() } else { word.as_ref() }),
        )
        .current_dir(root());
    command
}

fn wgsure(words: &str, paths: &[&Path]) -> Run {
    Run::of(&mut command(words, paths))
}

impl Run {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    fn success(self) -> String {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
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
struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }
}

fn data(name: &str) -> String {
    std::fs::read_to_string(root().join("tests/data").join(name)).unwrap()
}

#[test]
fn every_kernel_matches_its_reference() {
    assert!(wgsure("verify", &[]).success().contains("Every kernel matches"));
}

#[test]
fn devices_are_listed_and_chosen() {
    assert!(wgsure("devices", &[]).success().contains("workgroup memory"));
    wgsure("collatz --from 1 --to 2 --device no-such-card", &[]).refuses_with("choose among");
    wgsure("verify no-such-kernel", &[]).refuses_with("conv2d_clip");
}

#[test]
fn with_no_adapter_the_error_names_the_fix() {
    // No build of wgsure has this back end.
    Run::of(command("collatz --from 1 --to 2", &[]).env("WGPU_BACKEND", "webgpu")).refuses_with("mesa-vulkan-drivers");
}
