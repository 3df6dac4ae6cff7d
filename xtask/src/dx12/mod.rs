//! Runs Microsoft's two shader compilers, and wgpu's DX12 back end, on Linux under wine.

mod compile;
mod microsoft;
mod mingw;
mod report;
mod verify;
mod windows_build;
mod wine;

use anyhow::{Result, ensure};
use std::process::Command;

#[derive(clap::Args)]
pub struct Options {
    /// Stop after wine, MinGW and the compilers are installed
    #[arg(long, conflicts_with = "compile_only")]
    install_only: bool,
    /// Stop after the shaders are compiled, and make no Windows build
    #[arg(long)]
    compile_only: bool,
    /// Compile only the variants whose names contain this
    #[arg(long, value_name = "TEXT", requires = "compile_only")]
    only: Option<String>,
    /// Compile one variant for each set of shader files, which takes a fraction of the time
    #[arg(long, requires = "compile_only")]
    sample: bool,
}

pub fn run(options: &Options) -> Result<()> {
    ensure_host()?;
    let compilers = microsoft::fetch()?;
    let mingw = mingw::Mingw::install()?;
    let wine = wine::Wine::install()?;
    if options.install_only {
        return Ok(());
    }
    compile::every_variant(&wine, &mingw, &compilers, options)?;
    if options.compile_only {
        Ok(())
    } else {
        verify::on_dx12(&wine, &mingw, &compilers)
    }
}

fn ensure_host() -> Result<()> {
    ensure!(
        cfg!(all(target_os = "linux", target_arch = "x86_64")),
        "this task runs wine, and needs Linux on x86-64; \
         on Windows, run `cargo xtask verify` with WGPU_BACKEND=dx12"
    );
    ensure!(
        Command::new("apt-get").arg("--version").output().is_ok(),
        "this task fetches wine and MinGW with apt-get, which is not here; \
         run it in a container of Debian or Ubuntu"
    );
    Ok(())
}
