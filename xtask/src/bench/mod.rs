//! Our times beside the peers', in one run on one GPU.

mod chart;
mod table;

use crate::shell::{Wgsure, cargo, root, stdout, target_folder};
use anyhow::{Context, Result};
use serde_json::Value;
use std::path::PathBuf;
use std::process::Command;
use table::Table;

#[derive(clap::Args)]
pub struct Options {
    /// Only the rows whose id starts with one of these
    rows: Vec<String>,
    /// A `wgsure` binary to use, in place of building one
    #[arg(long)]
    binary: Option<PathBuf>,
    /// The Python that has PyTorch and CuPy
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// Also time Burn in both its modes: built here, which takes long, or from these two binaries
    #[arg(long, num_args = 0..=2, value_names = ["WGSL", "SPIR-V"])]
    burn: Option<Vec<PathBuf>>,
    /// Where the times of each program and the chart go [default: target/bench]
    #[arg(long, value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// Take the times that are in that folder already, and measure only the rest
    #[arg(long)]
    resume: bool,
}

impl Options {
    fn folder(&self) -> PathBuf {
        self.output.clone().unwrap_or(target_folder().join("bench"))
    }

    fn times(&self, name: &str, measure: impl FnOnce() -> Result<String>) -> Result<Value> {
        let file = self.folder().join(name).with_extension("json");
        if !(self.resume && file.exists()) {
            // An old file must not pass for this run's if it fails.
            _ = std::fs::remove_file(&file);
            std::fs::write(&file, measure()?)?;
        }
        serde_json::from_slice(&std::fs::read(&file)?)
            .with_context(|| format!("{} is damaged", file.display()))
    }
}

pub fn run(options: &Options) -> Result<()> {
    std::fs::create_dir_all(options.folder())?;
    let ours = options.times("wgsure", || {
        let wgsure = options
            .binary
            .clone()
            .map_or_else(|| Wgsure::build_with(&["--release"]), Wgsure::at)?;
        stdout(
            wgsure
                .command(&["bench", "--format", "json"])
                .args(&options.rows),
        )
    })?;
    let ids = Vec::from_iter(
        ours["rows"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|row| row["id"].as_str()),
    );

    let mut python = Command::new(&options.python);
    python.arg(root().join("benches/peers.py"));
    let mut commands = vec![("python", python)];
    if let Some(binaries) = &options.burn {
        for (at, (name, features)) in [("burn-wgsl", ""), ("burn-spirv", "spirv")]
            .into_iter()
            .enumerate()
        {
            let build = || {
                cargo(&[
                    "run",
                    "--release",
                    "--manifest-path",
                    "benches/burn/Cargo.toml",
                    "--features",
                    features,
                    "--",
                ])
            };
            commands.push((name, binaries.get(at).map_or_else(build, Command::new)));
        }
    }
    let peers = commands.into_iter().filter_map(|(name, mut command)| {
        let times = options.times(name, || stdout(command.args(&ids)));
        times
            .inspect_err(|error| eprintln!("The peers of {name} are left out: {error:#}"))
            .ok()
    });

    let table = Table::new(&ours, &Vec::from_iter(peers));
    print!("{table}");
    let chart = options.folder().join("performance.svg");
    std::fs::write(&chart, chart::ratios(&table.rows)?)?;
    eprintln!("The chart is in {}.", chart.display());
    Ok(())
}
