//! The `wgsure` command.

mod bench;
mod check;
mod classify;
mod collatz;
mod contrast;
mod csv_table;
mod devices;
mod files;
mod interrupt;
mod lstsq;
mod npy;
mod output;
mod pictures;
mod run;
mod spectrum;
mod verify;

use clap::{Parser, Subcommand, ValueEnum};
use std::process::ExitCode;
use wgsure_lint::internal as lint;

/// Checks WGSL compute shaders, and runs GPU kernels that are proved safe before every dispatch.
#[derive(Parser)]
#[command(name = "wgsure", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    device: devices::Choice,
}

#[derive(Subcommand)]
enum Command {
    /// Prove WGSL free of bad indices, races and divergent barriers; needs no GPU
    Check(Box<lint::Options>),
    /// Run a language server that checks shaders as they are typed
    Lsp(lint::ServerOptions),
    /// List the adapters, with their features and limits
    Devices,
    /// Run every kernel on this device against its reference
    Verify(verify::Options),
    /// Time the kernels on this device
    Bench(bench::Options),
    /// Compute an absorption spectrum from HITRAN line lists
    Spectrum(spectrum::Options),
    /// Fit a linear model to a CSV file by least squares
    Lstsq(lstsq::Options),
    /// Find the longest Collatz trajectory of a range
    Collatz(collatz::Options),
    /// Bring out the local contrast of an image
    Contrast(contrast::Options),
    /// Name what photographs show, with ResNet or MobileNetV2
    Classify(classify::Options),
    /// Run an ONNX model on NumPy arrays
    Run(run::Options),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    #[default]
    Human,
    Json,
}

/// The exit status for bad flags and for bad input.
const USAGE: u8 = 2;

fn main() -> ExitCode {
    let Cli { command, device } = Cli::parse();
    env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("off"))
        .format_target(false)
        .init();
    let success = |()| ExitCode::SUCCESS;
    let outcome = match command {
        Command::Check(options) => check::run(&options, &device),
        Command::Lsp(options) => lint::serve(&options).map(success),
        Command::Devices => devices::list().map(success),
        Command::Verify(options) => verify::run(&options, &device),
        Command::Bench(options) => bench::run(&options, &device).map(success),
        Command::Spectrum(options) => spectrum::run(&options, &device).map(success),
        Command::Lstsq(options) => lstsq::run(&options, &device).map(success),
        Command::Collatz(options) => collatz::run(&options, &device).map(success),
        Command::Classify(options) => classify::run(&options, &device).map(success),
        Command::Run(options) => run::run(&options, &device).map(success),
        Command::Contrast(options) => contrast::run(&options, &device).map(success),
    };
    match outcome {
        Ok(status) => status,
        Err(error) => {
            eprintln!("error: {error:#}");
            USAGE.into()
        }
    }
}
