//! The workspace's chores: `cargo xtask <task>`.

mod apt;
mod bench;
mod corpus;
mod cross;
mod demo;
mod dx12;
mod install;
mod lavapipe;
mod onnx;
mod package;
mod port;
mod semver;
mod shell;
mod tint;
mod verify;
mod wgsure;
mod workspace;

use clap::Parser;
use wgsure::Wgsure;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run every test, every kernel against its reference, and the checker on the faulty ports
    Verify,
    /// Run the five kernel families on real data
    Demo,
    /// Time the kernels beside PyTorch, CUDA and Burn, where those are installed
    Bench(bench::Options),
    /// Compare the checker with the interpreter on many random kernels
    Soundness {
        /// How many random kernels; the mutants grow with them, up to 40 of each file
        #[arg(default_value_t = 100_000)]
        kernels: u64,
    },
    /// Lint the compute shaders of published crates, such as Bevy's and vello's
    Corpus,
    /// Run ONNX's node tests, or real models, through wgsure-onnx
    #[command(subcommand)]
    Onnx(onnx::Task),
    /// Compare with Tint, the WGSL compiler in Chromium: every core variant, and the uniformity rules
    Tint {
        /// The browser to start
        #[arg(default_value = "chromium")]
        browser: std::path::PathBuf,
    },
    /// Compile every variant with DXC and FXC, then run `wgsure verify` on DX12, all under wine
    Dx12(dx12::Options),
    /// Run `cargo check` for Windows and for macOS
    Cross,
    /// Package the crates, then use and install them from outside, as packaged and from git
    Package,
    /// Compare the libraries' public API with that of the last release
    Semver,
    /// Run rustfmt, clippy and rustdoc with warnings denied
    Lint,
    /// Run a cargo command with a software adapter, if the machine has no other
    #[command(disable_help_flag = true)]
    Cargo {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Verify => verify::everything(),
        Task::Demo => demo::run_all(),
        Task::Bench(options) => bench::run(&options),
        Task::Soundness { kernels } => verify::soundness(kernels),
        Task::Corpus => corpus::lint_all(),
        Task::Onnx(task) => onnx::run_task(&task),
        Task::Tint { browser } => tint::run_in(&browser),
        Task::Dx12(options) => dx12::run(&options),
        Task::Cross => cross::check(),
        Task::Package => package::run_all(),
        Task::Semver => semver::check(),
        Task::Lint => verify::lint(),
        Task::Cargo { arguments } => {
            let wgsure = Wgsure::build()?;
            shell::run(&mut wgsure.with_adapter(shell::cargo(&arguments)))
        }
    }
}
