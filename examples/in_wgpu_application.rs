//! wgsure on an application's own device, buffer and encoder.

use wgsure::wgpu::{self, BufferUsages};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // What the application has already.
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
    let frame = |label| {
        device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(label),
            size: 4 * 5,
            usage,
            mapped_at_creation: false,
        })
    };
    let (sharp, blurred) = (frame("sharp"), frame("blurred"));

    // Once.
    let gpu = wgsure::Gpu::from_device(&device, &queue)?;
    let (input, mut output) = (
        gpu.tensor_in(&sharp, 0, [1, 5])?,
        gpu.tensor_in(&blurred, 0, [1, 5])?,
    );
    let window = gpu.tensor(&[0.25, 0.5, 0.25], [1, 3])?;

    // Every frame, among the application's own passes.
    queue.write_buffer(
        &sharp,
        0,
        bytemuck::cast_slice(&[0.0f32, 0.0, 8.0, 0.0, 0.0]),
    );
    let mut encoder = device.create_command_encoder(&Default::default());
    gpu.record(&mut encoder, || {
        wgsure::contrast::average_into(&input, &window, &mut output)
    })?;
    queue.submit([encoder.finish()]);

    println!("blurred: {:?}", output.to_vec()?);
    Ok(())
}
