//! Runs wgsure on an application's own device, buffer and encoder.

use wgsure::wgpu::{self, BufferUsages};

const SHARP_ROW: [f32; 5] = [0.0, 0.0, 8.0, 0.0, 0.0];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The application has these already.
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
    let create_buffer = |label| {
        device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(label),
            size: size_of_val(&SHARP_ROW) as u64,
            usage,
            mapped_at_creation: false,
        })
    };
    let sharp = create_buffer("sharp");
    let blurred = create_buffer("blurred");

    // This part runs once. The tensors are views of the application's buffers, from offset 0.
    let gpu = wgsure::Gpu::from_device(&device, &queue)?;
    let shape = [1, SHARP_ROW.len()];
    let input = gpu.tensor_in(&sharp, 0, shape)?;
    let mut output = gpu.tensor_in(&blurred, 0, shape)?;
    let window = gpu.tensor(&[0.25, 0.5, 0.25], [1, 3])?;

    // This part runs in every frame, among the application's own passes.
    queue.write_buffer(&sharp, 0, bytemuck::cast_slice(&SHARP_ROW));
    let mut encoder = device.create_command_encoder(&Default::default());
    gpu.record(&mut encoder, || {
        wgsure::contrast::average_into(&input, &window, &mut output)
    })?;
    queue.submit([encoder.finish()]);

    println!("blurred: {:?}", output.to_vec()?);
    Ok(())
}
