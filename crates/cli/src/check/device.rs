//! The device that `wgsure check` judges a launch against.

use crate::devices::Choice;
use anyhow::Result;
use std::ops::RangeInclusive;
use wgsure::internal::{Profile, device_limits, profile};
use wgsure::{Gpu, wgpu};
use wgsure_check::Limits;

pub struct Target {
    pub limits: Limits,
    pub subgroup_sizes: RangeInclusive<u32>,
}

impl Target {
    /// Returns `None` if no flag names a device. `--core-only` alone means WebGPU's defaults, and
    /// needs no GPU.
    pub fn of(choice: &Choice) -> Result<Option<Self>> {
        if choice.names_an_adapter() {
            let gpu = Gpu::with_options(&choice.options())?;
            return Ok(Some(Self::new(profile(&gpu), device_limits(&gpu))));
        }
        if choice.is_core_only() {
            return Ok(Some(Self::new(&Profile::core(), &wgpu::Limits::defaults())));
        }
        Ok(None)
    }

    fn new(profile: &Profile, device: &wgpu::Limits) -> Self {
        let mut limits = profile.limits;
        limits.loop_iterations = profile.max_loop_iterations;
        limits.storage_binding_bytes = Some(device.max_storage_buffer_binding_size);
        limits.uniform_binding_bytes = Some(device.max_uniform_buffer_binding_size);
        limits.storage_buffers = Some(device.max_storage_buffers_per_shader_stage);
        limits.uniform_buffers = Some(device.max_uniform_buffers_per_shader_stage);
        limits.bind_groups = Some(device.max_bind_groups);
        Self {
            limits,
            subgroup_sizes: profile.subgroup_sizes.clone(),
        }
    }
}
