//! Compilers and validators from outside, which judge what naga emits where they are installed.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::process::{Command, Output};

/// This is what `spirv-val` says of cooperative matrices if it is older than they are.
const TOO_OLD: &str = "Invalid capability operand: 6022";
/// naga gives every array a stride, which a newer rule of Vulkan's forbids in any shader's
/// workgroup memory. Such a module is judged by the rules of SPIR-V alone.
const STRIDE_IN_WORKGROUP_MEMORY: &str = "VUID-StandaloneSpirv-None-10684";
const MISSING: &str = "it is not installed";

/// One tool, and what it has and has not seen.
pub struct Validator {
    tool: &'static str,
    file_name: &'static str,
    folder: tempfile::TempDir,
    accepted: usize,
    /// How many variants it did not judge, by the reason.
    skipped: BTreeMap<&'static str, usize>,
}

impl Validator {
    pub fn new(tool: &'static str, file_name: &'static str) -> Self {
        Self {
            tool,
            file_name,
            folder: tempfile::tempdir().unwrap(),
            accepted: 0,
            skipped: BTreeMap::new(),
        }
    }

    pub fn skip(&mut self, reason: &'static str) {
        *self.skipped.entry(reason).or_default() += 1;
    }

    /// Returns what the tool says of `contents`, or nothing if it is not installed.
    pub fn run(&self, arguments: &[&str], contents: &[u8]) -> Option<Output> {
        std::fs::write(self.folder.path().join(self.file_name), contents).unwrap();
        match Command::new(self.tool)
            .args(arguments)
            .arg(self.file_name)
            .current_dir(&self.folder)
            .output()
        {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            output => Some(output.unwrap()),
        }
    }

    /// Panics if the tool rejects `contents`.
    pub fn judge(&mut self, arguments: &[&str], contents: &[u8], variant: &str) {
        let Some(output) = self.run(arguments, contents) else {
            return self.skip(MISSING);
        };
        let message =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if output.status.success() {
            self.accepted += 1;
        } else if message.contains(STRIDE_IN_WORKGROUP_MEMORY) {
            self.judge(&["--target-env", "spv1.5"], contents, variant);
        } else if message.contains(TOO_OLD) {
            self.skip("it is older than cooperative matrices");
        } else {
            panic!("{} rejects {variant}: {message}", self.tool);
        }
    }

    /// Returns what it did, or an error if it `is_required` and judged nothing.
    fn summary(&self, is_required: bool) -> Result<String, String> {
        let mut summary = format!("{} accepted {} variants", self.tool, self.accepted);
        for (reason, count) in &self.skipped {
            summary += &format!("; skipped {count}, since {reason}");
        }
        if is_required && self.accepted == 0 {
            Err(summary)
        } else {
            Ok(summary)
        }
    }

    /// Says what was skipped. CI installs the tools on Linux, so there a missing one is a failure.
    pub fn report(&self) {
        let is_in_ci =
            std::env::var_os("CI").is_some_and(|value| !value.is_empty() && value != "false");
        match self.summary(is_in_ci && cfg!(target_os = "linux")) {
            // The test harness hides what `eprintln!` prints in a test that passes, but not this.
            Ok(summary) => std::io::stderr()
                .write_all(format!("{summary}\n").as_bytes())
                .unwrap(),
            Err(summary) => {
                panic!("{summary}. CI needs it: install spirv-tools, glslang-tools and clang")
            }
        }
    }
}

#[test]
fn a_missing_tool_is_skipped_aloud_and_fails_where_it_is_required() {
    let mut validator = Validator::new("wgsure-no-such-validator", "kernel.spv");
    validator.judge(&[], &[], "a variant");
    assert!(
        validator
            .summary(false)
            .unwrap()
            .ends_with("accepted 0 variants; skipped 1, since it is not installed")
    );
    assert!(validator.summary(true).is_err());
}
