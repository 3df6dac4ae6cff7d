//! The ports of real kernels in `tests/faults/`. Comments at the top of each file give the flags of
//! its launch and the findings that it must get.

use crate::shell::root;
use crate::wgsure::Wgsure;
use anyhow::{Result, ensure};
use serde_json::Value;
use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

const FOLDER: &str = "tests/faults";

pub struct Port {
    path: String,
    text: String,
}

impl Port {
    pub fn read(name: &str) -> Result<Self> {
        let path = format!("{FOLDER}/{name}");
        let text = fs::read_to_string(root().join(&path))?;
        Ok(Self { path, text })
    }

    /// Returns `wgsure check` on this file, with the flags of its launch.
    pub fn check_command(&self, wgsure: &Wgsure) -> Command {
        let mut command = wgsure.command(&["check", &self.path]);
        command.args(self.header("// args:").split_whitespace());
        command
    }

    fn header(&self, key: &str) -> &str {
        let value = self.text.lines().find_map(|line| line.strip_prefix(key));
        value.unwrap_or_default().trim()
    }
}

/// Checks every port, prints a table, and fails unless each gets the findings that it expects.
pub fn check_all(wgsure: &Wgsure) -> Result<()> {
    println!(
        "\n{:<42} {:<9} {:<32} result",
        "port", "verdict", "findings"
    );
    let mut misses = 0;
    for name in file_names()? {
        let port = Port::read(&name)?;
        let output = port.check_command(wgsure).arg("--format=json").output()?;
        let report: Value = serde_json::from_slice(&output.stdout)?;
        let verdict = report["verdict"].as_str().unwrap_or_default();
        let found = kinds_found(&report);
        let result = if found == port.header("// expect:") && verdict != "undecided" {
            "ok"
        } else {
            misses += 1;
            "MISS"
        };
        println!("{name:<42} {verdict:<9} {found:<32} {result}");
    }
    println!();
    ensure!(misses == 0, "{misses} did not get the expected verdict");
    Ok(())
}

fn file_names() -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for entry in root().join(FOLDER).read_dir()? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name.ends_with(".wgsl") {
            names.insert(name);
        }
    }
    Ok(names)
}

/// Returns the kinds of the report's findings, as an `expect` comment spells them.
fn kinds_found(report: &Value) -> String {
    let mut kinds = BTreeSet::new();
    if let Some(findings) = report["findings"].as_array() {
        kinds.extend(findings.iter().filter_map(|found| found["kind"].as_str()));
    }
    if kinds.is_empty() {
        return "safe".into();
    }
    Vec::from_iter(kinds).join(", ")
}
