//! Times our kernels and their peers, in one run on one GPU.

mod chart;
mod list;
mod table;

use crate::shell::{cargo, root, stdout, target_folder};
use crate::wgsure::Wgsure;
use anyhow::{Context, Result};
use list::List;
use serde_json::Value;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use table::Table;

#[derive(clap::Args)]
pub struct Options {
    /// Only the rows whose id starts with one of these
    rows: Vec<String>,
    /// Time only the shapes in this file. With no row and no file, benches/shapes.txt is timed too
    #[arg(long, value_name = "FILE")]
    shapes: Option<PathBuf>,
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

    /// Returns the report of that name. It is measured and saved, unless an earlier one is resumed.
    fn report(&self, name: &str, measure: impl FnOnce() -> Result<String>) -> Result<Value> {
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

/// A program that times peers, and takes the ids of the rows as its arguments.
struct PeerProgram {
    name: &'static str,
    command: Command,
}

struct BurnMode {
    name: &'static str,
    features: &'static str,
}

/// The modes are in the order in which `--burn` takes their binaries.
const BURN_MODES: [BurnMode; 2] = [
    BurnMode {
        name: "burn-wgsl",
        features: "",
    },
    BurnMode {
        name: "burn-spirv",
        features: "spirv",
    },
];

pub fn run(options: &Options) -> Result<()> {
    std::fs::create_dir_all(options.folder())?;
    if let Some(file) = &options.shapes {
        return time_shapes(options, file);
    }
    time_table(options)?;
    if options.rows.is_empty() {
        println!();
        time_shapes(options, &root().join("benches/shapes.txt"))?;
    }
    Ok(())
}

fn time_shapes(options: &Options, file: &Path) -> Result<()> {
    // Our command runs in the checkout, which need not be the current folder.
    let file = path::absolute(file)?;
    let ours = options.report("wgsure-shapes", || {
        stdout(our_command(options)?.arg("--shapes").arg(&file))
    })?;
    let peers = options.report("python-shapes", || {
        let mut command = python_command(options);
        stdout(command.arg("--shapes").arg(&file).args(&options.rows))
    });
    let peers = peers.unwrap_or_else(|error| {
        eprintln!("The peers of python are left out: {error:#}");
        Value::Null
    });
    print!("{}", List::new(&ours, &peers));
    Ok(())
}

fn time_table(options: &Options) -> Result<()> {
    let ours = options.report("wgsure", || stdout(&mut our_command(options)?))?;
    let rows = table::rows_of(&ours);
    let ids = Vec::from_iter(rows.iter().filter_map(|row| row["id"].as_str()));

    let mut peer_reports = Vec::new();
    for PeerProgram { name, mut command } in peer_programs(options) {
        match options.report(name, || stdout(command.args(&ids))) {
            Ok(report) => peer_reports.push(report),
            Err(error) => eprintln!("The peers of {name} are left out: {error:#}"),
        }
    }

    let table = Table::new(&ours, &peer_reports);
    print!("{table}");
    let chart = options.folder().join("performance.svg");
    std::fs::write(&chart, chart::ratios(&table.rows)?)?;
    eprintln!("The chart is in {}.", chart.display());
    Ok(())
}

fn our_command(options: &Options) -> Result<Command> {
    let wgsure = match &options.binary {
        Some(binary) => Wgsure::at(binary)?,
        None => Wgsure::build_with(&["--release"])?,
    };
    let mut command = wgsure.command(&["bench", "--format", "json"]);
    command.args(&options.rows);
    Ok(command)
}

fn python_command(options: &Options) -> Command {
    let mut command = Command::new(&options.python);
    command.arg(root().join("benches/peers.py"));
    command
}

fn peer_programs(options: &Options) -> Vec<PeerProgram> {
    let mut programs = vec![PeerProgram {
        name: "python",
        command: python_command(options),
    }];
    if let Some(binaries) = &options.burn {
        for (index, mode) in BURN_MODES.iter().enumerate() {
            let command = match binaries.get(index) {
                Some(binary) => Command::new(binary),
                None => build_and_run_burn(mode),
            };
            programs.push(PeerProgram {
                name: mode.name,
                command,
            });
        }
    }
    programs
}

fn build_and_run_burn(mode: &BurnMode) -> Command {
    let mut command = cargo(&["run", "--release"]);
    command.args(["--manifest-path", "benches/burn/Cargo.toml"]);
    command.args(["--features", mode.features, "--"]);
    command
}
