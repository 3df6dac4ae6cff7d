//! `wgsure devices`, and the flags that choose one.

use crate::files::{cache_folder, print};
use anyhow::Result;
use std::path::PathBuf;
use wgsure::{Backend, DeviceInfo, Gpu, GpuOptions};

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
        let mut options = GpuOptions::new()
            .core_only(self.core_only)
            .name(self.device.as_deref().unwrap_or_default());
        if let Some(backend) = self.backend {
            options = options.backend(backend);
        }
        options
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

    /// Turns on autotuning if the flags ask for it, and returns `gpu`.
    pub fn tuned(&self, gpu: Gpu) -> Result<Gpu> {
        match &self.autotune {
            Some(Some(folder)) => gpu.autotune(folder)?,
            Some(None) => gpu.autotune(cache_folder()?)?,
            None => {}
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
        // Opening a device fails with an error that names the fix.
        Gpu::new()?;
    }
    for info in &devices {
        print(describe(info))?;
    }
    Ok(())
}

fn describe(info: &DeviceInfo) -> String {
    let limits = info.limits;
    let features = if info.features.is_empty() {
        "none".into()
    } else {
        info.features.join(", ")
    };
    let smallest = info.subgroup_sizes.start();
    let largest = info.subgroup_sizes.end();
    let mut lines = vec![
        info.to_string(),
        format!("features:          {features}"),
        format!("subgroup size:     {smallest} to {largest}"),
        format!(
            "workgroup size:    {} invocations, at most {:?}",
            limits.workgroup_invocations, limits.workgroup_size
        ),
        format!("workgroup memory:  {} bytes", limits.workgroup_bytes),
        format!("workgroups:        {} along each axis", limits.workgroups),
        format!("largest binding:   {} bytes", info.max_binding_bytes),
    ];
    if let Some(compiler) = info.shader_compiler {
        let cost = if compiler == "FXC" { COST_OF_FXC } else { "" };
        lines.push(format!("shader compiler:   {compiler}{cost}"));
    }
    lines.join("\n  ")
}
