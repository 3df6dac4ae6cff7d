//! Finds out whether an application has destroyed or mapped a buffer of its own.
//!
//! wgpu tells either only when the buffer is used, and then rejects the whole submission. So the
//! buffer is first put to the cheapest use that fails in the same way.

use super::errors::catching_errors;
use crate::{Error, Result};
use std::sync::OnceLock;

const LABEL: Option<&str> = Some("wgsure probe");
const WORD_BYTES: u64 = 4;

#[derive(Default)]
pub struct BufferProbe {
    layout: OnceLock<wgpu::BindGroupLayout>,
    /// What wgpu says when it is asked for a view of a sound buffer that is not mapped.
    unmapped: OnceLock<Option<String>>,
}

impl BufferProbe {
    pub fn require_alive(&self, device: &wgpu::Device, buffer: &wgpu::Buffer) -> Result<()> {
        if buffer.size() < WORD_BYTES {
            return Ok(());
        }
        match catching_errors(device, || self.bind_first_word(device, buffer)) {
            Ok(()) => Ok(()),
            Err(wgpu::Error::OutOfMemory { .. }) => Err(Error::out_of_memory(0)),
            Err(error) => Err(Error::Argument(format!(
                "the buffer of a tensor is destroyed, or of another device; call `Gpu::flush` before you destroy a \
                 buffer, and use its tensors no more: {error}"
            ))),
        }
    }

    /// Tells whether wgpu refuses a view of `buffer` as it does of a new one. For one that is destroyed
    /// it has other words.
    pub fn is_merely_unmapped(&self, device: &wgpu::Device, buffer: &wgpu::Buffer) -> bool {
        let refusal = |buffer: &wgpu::Buffer| Some(buffer.get_mapped_range(..0).err()?.to_string());
        let of_new_buffer = || {
            let descriptor = wgpu::BufferDescriptor {
                label: LABEL,
                size: WORD_BYTES,
                usage: wgpu::BufferUsages::COPY_DST,
                mapped_at_creation: false,
            };
            refusal(&catching_errors(device, || device.create_buffer(&descriptor)).ok()?)
        };
        let unmapped = self.unmapped.get_or_init(of_new_buffer);
        unmapped.is_some() && refusal(buffer) == *unmapped
    }

    fn bind_first_word(&self, device: &wgpu::Device, buffer: &wgpu::Buffer) {
        let first_word = wgpu::BufferBinding {
            buffer,
            offset: 0,
            size: wgpu::BufferSize::new(WORD_BYTES),
        };
        let entry = wgpu::BindGroupEntry {
            binding: 0,
            resource: wgpu::BindingResource::Buffer(first_word),
        };
        _ = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: LABEL,
            layout: self.layout.get_or_init(|| create_layout(device)),
            entries: &[entry],
        });
    }
}

fn create_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let entry = wgpu::BindGroupLayoutEntry {
        binding: 0,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Storage { read_only: true },
            has_dynamic_offset: false,
            min_binding_size: None,
        },
        count: None,
    };
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: LABEL,
        entries: &[entry],
    })
}

pub fn require_unmapped(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    buffer: &wgpu::Buffer,
) -> Result<()> {
    // wgpu validates an empty write, and queues nothing for it.
    catching_errors(device, || queue.write_buffer(buffer, 0, &[])).map_err(|error| {
        Error::Argument(format!(
            "the buffer of a tensor is mapped; unmap it first: {error}"
        ))
    })
}
