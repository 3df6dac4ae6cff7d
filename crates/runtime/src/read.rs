//! From the GPU back to the host.

use crate::Result;
use crate::cache::lock;
use crate::gpu::{Shared, create_buffer};
use crate::storage::Storage;
use bytemuck::Pod;
use std::sync::mpsc;

pub fn download<T: Pod>(storage: &Storage, bytes: u64) -> Result<Vec<T>> {
    fetch(&storage.gpu.shared, bytes, |encoder, staging| {
        encoder.copy_buffer_to_buffer(&storage.buffer, 0, staging, 0, bytes)
    })
}

/// Submits the open batch, then what `fill` records to fill a buffer of `bytes`, and reads that.
pub fn fetch<T: Pod>(
    shared: &Shared,
    bytes: u64,
    fill: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
) -> Result<Vec<T>> {
    shared.health()?;
    if bytes == 0 {
        return Ok(Vec::new());
    }
    let staging = create_buffer(
        &shared.device,
        "wgsure download",
        bytes,
        wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
    )?;
    let (sender, mapped) = mpsc::channel();
    let submission = lock(&shared.batch).submit(shared, |encoder| {
        fill(encoder, &staging);
        encoder.map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., move |result| _ = sender.send(result));
    })?;
    shared.wait(submission)?;
    // Another thread's poll may be the one that runs the callback.
    mapped.recv().map_err(|_| shared.fail("a download was dropped"))?.map_err(|error| shared.fail(error))?;
    let view = staging.get_mapped_range(..).map_err(|error| shared.fail(error))?;
    Ok(bytemuck::pod_collect_to_vec(&view))
}
