//! The `wgsure-lint` command: the parts of `wgsure` that need no GPU.

use clap::Parser;
use std::process::ExitCode;
use wgsure_lint::internal::{Options, ServerOptions, Target, run, serve};

/// The exit status for bad flags and for bad input.
const USAGE: u8 = 2;

/// Proves WGSL compute shaders free of bad indices, races and divergent barriers.
#[derive(Parser)]
#[command(name = "wgsure-lint", version)]
enum Command {
    /// Check files, folders or the whole project
    Check {
        #[command(flatten)]
        options: Box<Options>,
        /// The same as --limits webgpu
        #[arg(long)]
        core_only: bool,
    },
    /// Run a language server on standard input and output
    Lsp(ServerOptions),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Check { options, core_only } => run(&options, core_only.then(Target::webgpu)),
        Command::Lsp(options) => serve(&options).map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        USAGE.into()
    })
}
