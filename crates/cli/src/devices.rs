//! `wgsure devices`, and the flags that choose one.

use crate::files::{cache_folder, print};
use anyhow::Result;
use std::path::PathBuf;
use wgsure::{Backend, Gpu, GpuOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "Device")]
pub struct Choice {
    /// Use the best adapter whose name contains this
    #[arg(long, global = true, value_name = "NAME")]
    device: Option<String>,
    /// Use only this back end: vulkan, metal, dx12 or gl
    #[arg(long, global = true)]
    backend: Option<Backend>,
    /// Use only core WGSL, within WebGPU's default limits
    #[arg(long, global = true)]
    core_only: bool,
    /// Time several kernels for each new shape, and keep the fastest [default: in the user's cache]
    #[arg(long, global = true, value_name = "FOLDER", num_args = 0..=1, require_equals = true)]
    autotune: Option<Option<PathBuf>>,
}

impl Choice {
    pub fn options(&self) -> GpuOptions {
        let options = GpuOptions::new()
            .core_only(self.core_only)
            .name(self.device.as_deref().unwrap_or_default());
        self.backend.into_iter().fold(options, GpuOptions::backend)
    }

    pub fn names_an_adapter(&self) -> bool {
        self.device.is_some() || self.backend.is_some()
    }

    pub fn is_core_only(&self) -> bool {
        self.core_only
    }

    pub fn open(&self) -> Result<Gpu> {
        self.tuned(Gpu::with_options(&self.options())?)
    }

    pub fn tunes(&self) -> bool {
        self.autotune.is_some()
    }

    /// `gpu`, tuning if that was asked for.
    pub fn tuned(&self, gpu: Gpu) -> Result<Gpu> {
        if let Some(folder) = self.autotune.clone() {
            gpu.autotune(folder.map_or_else(cache_folder, Ok)?)?;
        }
        Ok(gpu)
    }
}

const COST_OF_FXC: &str = ", which has no subgroups, f16 or 64-bit integers, and takes up to seconds over a \
                           kernel's first call. For DXC, put dxcompiler.dll beside this program, or install it with \
                           `--features static-dxc`";

pub fn list() -> Result<()> {
    let devices = wgsure::devices();
    if devices.is_empty() {
        // Its error names the fix.
        Gpu::new()?;
    }
    for info in devices {
        let (limits, features) = (
            info.limits,
            if info.features.is_empty() {
                "none".into()
            } else {
                info.features.join(", ")
            },
        );
        let (smallest, largest) = info.subgroup_sizes.clone().into_inner();
        print(format_args!(
            "{info}\n  features:          {features}\n  subgroup size:     {smallest} to {largest}"
        ))?;
        print(format_args!(
            "  workgroup size:    {} invocations, at most {:?}",
            limits.workgroup_invocations, limits.workgroup_size
        ))?;
        print(format_args!(
            "  workgroup memory:  {} bytes\n  workgroups:        {} along each axis",
            limits.workgroup_bytes, limits.workgroups
        ))?;
        print(format_args!(
            "  largest binding:   {} bytes",
            info.max_binding_bytes
        ))?;
        if let Some(compiler) = info.shader_compiler {
            let cost = if compiler == "FXC" { COST_OF_FXC } else { "" };
            print(format_args!("  shader compiler:   {compiler}{cost}"))?;
        }
    }
    Ok(())
}
