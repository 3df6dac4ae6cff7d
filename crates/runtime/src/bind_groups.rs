//! Bind groups are kept, since making one costs more than all the rest of a call. Uniforms are bound at
//! dynamic offsets, so a group serves whatever their values.

use crate::cache::lock;
use crate::gpu::scoped;
use crate::{Error, Result};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::num::NonZeroU64;
use std::sync::Mutex;

const MAX_GROUPS: usize = 1_024;

#[derive(PartialEq, Eq, Hash)]
pub struct Entry {
    pub binding: u32,
    pub buffer: wgpu::Buffer,
    pub offset: u64,
    pub bytes: u64,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Contents {
    pub layout: wgpu::BindGroupLayout,
    pub entries: SmallVec<[Entry; 12]>,
}

#[derive(Default)]
pub struct BindGroups(Mutex<FxHashMap<Contents, wgpu::BindGroup>>);

impl Contents {
    pub fn create(&self, device: &wgpu::Device, label: &str) -> Result<wgpu::BindGroup> {
        let entries = Vec::from_iter(self.entries.iter().map(|entry| {
            let part =
                wgpu::BufferBinding { buffer: &entry.buffer, offset: entry.offset, size: NonZeroU64::new(entry.bytes) };
            wgpu::BindGroupEntry { binding: entry.binding, resource: wgpu::BindingResource::Buffer(part) }
        }));
        let descriptor = wgpu::BindGroupDescriptor { label: Some(label), layout: &self.layout, entries: &entries };
        scoped(device, || device.create_bind_group(&descriptor))
            .map_err(|error| Error::Binding(format!("the buffers of {label} cannot be bound: {error}")))
    }
}

impl BindGroups {
    pub fn get_or_create(&self, contents: Contents, device: &wgpu::Device, label: &str) -> Result<wgpu::BindGroup> {
        let mut groups = lock(&self.0);
        if let Some(group) = groups.get(&contents) {
            return Ok(group.clone());
        }
        if groups.len() == MAX_GROUPS {
            groups.clear();
        }
        let group = contents.create(device, label)?;
        groups.insert(contents, group.clone());
        Ok(group)
    }

    /// A group would keep `buffer` alive.
    pub fn forget(&self, buffer: &wgpu::Buffer) {
        lock(&self.0).retain(|contents, _| contents.entries.iter().all(|entry| entry.buffer != *buffer));
    }
}
