//! Runs a Windows build of `wgsure verify`, on wgpu's DX12 back end.

use super::mingw::Mingw;
use super::wine::Wine;
use super::{microsoft, windows_build};
use crate::shell::{run, stdout};
use anyhow::{Context, Result, ensure};
use std::path::Path;

pub fn on_dx12(wine: &Wine, mingw: &Mingw, libraries: &Path) -> Result<()> {
    let binary = windows_build::wgsure(mingw)?;
    // Wine's Direct3D 12 has shader model 5.1, so this is the stock Windows that has FXC alone.
    std::fs::copy(
        libraries.join(microsoft::FXC),
        binary.with_file_name(microsoft::FXC),
    )?;
    let direct3d = wine.direct3d()?;
    let wgsure = |arguments: &[&str]| {
        let mut command = direct3d.command(&binary);
        command
            .args(arguments)
            .env("WGPU_BACKEND", "dx12")
            .env("WGPU_DX12_COMPILER", "fxc");
        // This variable would turn the tuned path into a second core one.
        command.env_remove("WGSURE_CORE_ONLY");
        command
    };

    let devices = stdout(&mut wgsure(&["devices"]))
        .context("wine has no adapter; set WINEDEBUG=err+all to see why")?;
    println!("\n{devices}");
    ensure!(
        devices.contains("(dx12, "),
        "wine's adapter is not one of DX12"
    );
    ensure!(
        devices.contains("FXC"),
        "`wgsure devices` does not name FXC"
    );
    // This run takes the tuned path and then core WGSL.
    let own_plans = run(&mut wgsure(&["verify", "--backend=dx12"]));
    println!("\nWith a GPU's tiles and unrolled loops:");
    let gpu_plans = run(&mut wgsure(&["verify", "--backend=dx12", "--class=nvidia"]));
    own_plans.and(gpu_plans)
}
