//! Runs other people's ONNX tests and models through `wgsure-onnx`, where pip has put them.

use crate::install;
use crate::shell::{root, run, target_folder};
use crate::wgsure::{Executables, Wgsure};
use anyhow::{Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const WHEEL: &str = "onnx==1.22.0";
const NODE_TESTS: &str = "onnx/backend/test/data/node";
const TABLE: &str = "docs/onnx-operators.md";
const EXPORTERS: [&str; 6] = [
    WHEEL,
    "onnxruntime",
    "onnxscript==0.7.2",
    "torch==2.11.0",
    "torchvision==0.26.0",
    "transformers==5.17.0",
];
const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

#[derive(clap::Subcommand)]
pub enum Task {
    /// Run ONNX's node tests, and write the table of operators
    Nodes {
        /// Fail if the table would change, and leave it as it is
        #[arg(long)]
        check: bool,
    },
    /// Export real networks with PyTorch, and compare with ONNX Runtime. This installs both
    Models {
        /// Only these, such as resnet18 or minilm
        names: Vec<String>,
    },
}

pub fn run_task(task: &Task) -> Result<()> {
    match task {
        Task::Nodes { check } => node_tests(*check),
        Task::Models { names } => real_models(names),
    }
}

/// Returns the command of `crates/onnx-tool`, with an adapter.
fn tool() -> Result<Command> {
    let wgsure = Wgsure::build()?;
    // These are the flags of `Wgsure::build`, so that the two share what is compiled.
    let executables = Executables::build(&["--workspace", "--example=edges", "--bin=onnx-tool"])?;
    Ok(wgsure.with_adapter(Command::new(executables.path("onnx-tool")?)))
}

/// Returns a folder under `target/` into which pip has installed `packages`.
fn from_pypi(name: &str, flags: &[&str], packages: &[&str]) -> Result<PathBuf> {
    install::once(name, &packages.join(", "), |folder| {
        let mut pip = Command::new(PYTHON);
        pip.args([
            "-m",
            "pip",
            "install",
            "--quiet",
            "--no-compile",
            "--only-binary=:all:",
        ]);
        run(pip.arg("--target").arg(folder).args(flags).args(packages))
    })
}

fn node_tests(only_checks: bool) -> Result<()> {
    let tests = from_pypi("onnx/wheel", &["--no-deps"], &[WHEEL])?.join(NODE_TESTS);
    let table = root().join(TABLE);
    let written = if only_checks {
        target_folder().join("onnx/operators.md")
    } else {
        table.clone()
    };
    run(tool()?.arg("nodes").arg(tests).arg("--table").arg(&written))?;
    ensure!(
        fs::read(written)? == fs::read(table)?,
        "{TABLE} is out of date; run `cargo xtask onnx nodes`"
    );
    Ok(())
}

fn real_models(names: &[String]) -> Result<()> {
    let packages = from_pypi("onnx/exporters", &[], &EXPORTERS)?;
    let models = install::once("onnx/models", &format!("the models {names:?}"), |folder| {
        let export = |flags: &[&str]| {
            let mut python = Command::new(PYTHON);
            python
                .env("PYTHONPATH", &packages)
                .arg(root().join("benches/onnx_models.py"));
            run(python.arg(folder).args(names).args(flags))
        };
        export(&[])?;
        // In this opset, the older exporter writes out the norms and GELU.
        export(&["--opset=14"])
    })?;
    run(tool()?.arg("models").args(subfolders(&models)?))
}

fn subfolders(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in folder.read_dir()? {
        paths.push(entry?.path());
    }
    paths.retain(|path| path.is_dir());
    paths.sort();
    Ok(paths)
}
