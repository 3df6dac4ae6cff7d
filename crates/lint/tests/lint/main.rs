//! Tests of the `wgsure-lint` command and library, on projects in temporary folders.

mod formats;
mod lsp;
mod preprocessors;
mod projects;
mod replay;

use serde_json::Value;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// A kernel that is safe if `dst` has an element for each invocation.
const FILL: &str = "@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    dst[id.x] = 1u;
}
@group(0) @binding(0) var<storage, read_write> dst: array<u32>;
";

struct Project {
    folder: tempfile::TempDir,
}

struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Project {
    /// Makes a project of `(path, text)` files.
    fn of(files: &[(&str, &str)]) -> Self {
        let project = Self {
            folder: tempfile::tempdir().unwrap(),
        };
        for (name, text) in files {
            project.write(name, text.as_bytes());
        }
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, contents: &[u8]) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn run(&self, arguments: &str, input: &str) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wgsure-lint"));
        command
            .args(shlex::split(arguments).unwrap())
            .current_dir(&self.folder);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(input.as_bytes())
            .unwrap();
        let output = child.wait_with_output().unwrap();
        Run {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap().replace('\\', "/"),
        }
    }

    fn check(&self, arguments: &str) -> Run {
        self.run(&format!("check {arguments}"), "")
    }

    #[track_caller]
    fn assert_status(&self, arguments: &str, status: i32) {
        let run = self.check(arguments);
        assert_eq!(
            run.status, status,
            "{arguments}\n{}{}",
            run.stdout, run.stderr
        );
    }

    #[track_caller]
    fn assert_refused(&self, arguments: &str, words: &str) {
        let run = self.check(arguments);
        assert!(
            run.status == 2 && run.stderr.contains(words),
            "{arguments}\n{}{}",
            run.stdout,
            run.stderr
        );
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        let run = self.check(&format!("{arguments} --format json"));
        serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{}", run.stderr))
    }

    /// Returns each finding as `FILE:LINE:COLUMN VARIABLE`.
    #[track_caller]
    fn places(&self, arguments: &str) -> Vec<String> {
        let document = self.json(arguments);
        assert_eq!(document["errors"], serde_json::json!([]));
        let place = |finding: &Value| {
            let text = format!(
                "{}:{}:{} {}",
                finding["file"], finding["line"], finding["column"], finding["variable"]
            );
            text.replace('"', "").replace("\\\\", "/")
        };
        document["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(place)
            .collect()
    }
}
