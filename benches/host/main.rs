//! What a call costs the host: `cargo bench --bench host -- [warm] [frames] [shapes]`

mod frames;
mod new_shapes;
mod warm;

use wgsure::wgpu;

fn application() -> (wgpu::Device, wgpu::Queue) {
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter =
        pollster::block_on(instance.request_adapter(&Default::default())).expect("an adapter");
    let descriptor = wgpu::DeviceDescriptor {
        required_limits: adapter.limits(),
        ..Default::default()
    };
    pollster::block_on(adapter.request_device(&descriptor)).expect("a device")
}

/// Builds the only entry point of `wgsl` in bare wgpu.
fn bare_pipeline(device: &wgpu::Device, wgsl: &str) -> wgpu::ComputePipeline {
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(wgsl.into()),
    });
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    })
}

fn main() -> wgsure::Result<()> {
    let names = Vec::from_iter(
        std::env::args()
            .skip(1)
            .filter(|name| !name.starts_with('-')),
    );
    let is_wanted = |table: &str| names.is_empty() || names.iter().any(|name| name == table);
    let (device, queue) = application();
    if is_wanted("warm") {
        warm::print_table(&device, &queue)?;
        println!();
    }
    if is_wanted("frames") {
        frames::print_table(&device, &queue)?;
        println!();
    }
    if is_wanted("shapes") {
        new_shapes::print_table(&wgsure::Gpu::new()?)?;
    }
    Ok(())
}
