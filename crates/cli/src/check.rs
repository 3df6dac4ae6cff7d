//! `wgsure check`, which is `wgsure-lint`'s but for the flags that name a real adapter.

use crate::devices::Choice;
use anyhow::Result;
use std::process::ExitCode;
use wgsure::Gpu;
use wgsure::internal::{device_limits, profile};
use wgsure_lint::internal::{self as lint, Options, Target};

pub fn run(options: &Options, choice: &Choice) -> Result<ExitCode> {
    let mut device = choice.is_core_only().then(Target::webgpu);
    if choice.names_an_adapter() {
        let mut adapter = target_of(&Gpu::with_options(&choice.options())?);
        adapter.limits.needs_uniformity = choice.is_core_only();
        device = Some(adapter);
    }
    lint::run(options, device)
}

fn target_of(gpu: &Gpu) -> Target {
    let device = device_limits(gpu);
    let mut target = Target::of(profile(gpu));
    let limits = &mut target.limits;
    limits.storage_binding_bytes = Some(device.max_storage_buffer_binding_size);
    limits.uniform_binding_bytes = Some(device.max_uniform_buffer_binding_size);
    limits.storage_buffers = Some(device.max_storage_buffers_per_shader_stage);
    limits.uniform_buffers = Some(device.max_uniform_buffers_per_shader_stage);
    limits.bind_groups = Some(device.max_bind_groups);
    limits.sampled_textures = Some(device.max_sampled_textures_per_shader_stage);
    limits.storage_textures = Some(device.max_storage_textures_per_shader_stage);
    limits.samplers = Some(device.max_samplers_per_shader_stage);
    limits.texture_layers = Some(device.max_texture_array_layers);
    limits.texture_sides = Some([
        device.max_texture_dimension_1d,
        device.max_texture_dimension_2d,
        device.max_texture_dimension_3d,
    ]);
    target
}
