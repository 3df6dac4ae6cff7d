//! Runs and times models that lie in the layout of ONNX's own tests. `cargo xtask onnx` calls it.

mod case;
mod node_tests;
mod real_models;
mod timing;

use anyhow::Result;
use clap::{Parser, Subcommand};
use std::path::PathBuf;
use wgsure::{Gpu, GpuOptions};

#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    task: Task,
    /// Use only core WGSL, within WebGPU's default limits
    #[arg(long, global = true)]
    core_only: bool,
}

#[derive(Subcommand)]
enum Task {
    /// Run ONNX's node tests. Each must pass, or be refused at load
    Nodes(node_tests::Options),
    /// Compare each model with its saved outputs, to 1e-4 of the largest
    Models { folders: Vec<PathBuf> },
    /// Time a model, from inputs on the host to outputs there, and print JSON
    Time(timing::Options),
    /// Time the host's share of each token that a language model decodes
    Decode(timing::DecodeOptions),
}

fn main() -> Result<()> {
    let Arguments { task, core_only } = Arguments::parse();
    let options = GpuOptions::new().core_only(core_only);
    let gpu = Gpu::with_options(&options.cooperative_matrices(matches!(task, Task::Time(_))))?;
    eprintln!("{}", gpu.info());
    match task {
        Task::Nodes(options) => node_tests::run(&gpu, &options),
        Task::Models { folders } => real_models::run(&gpu, &folders),
        Task::Time(options) => timing::run(&gpu, &options),
        Task::Decode(options) => timing::decode(&gpu, &options),
    }
}
