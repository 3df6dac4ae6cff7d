//! What a call costs the host: `cargo bench --bench host`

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

fn main() -> wgsure::Result<()> {
    let (device, queue) = application();
    warm::print_table(&device, &queue)?;
    println!();
    frames::print_table(&device, &queue)?;
    println!();
    new_shapes::print_table(&wgsure::Gpu::new()?)
}
