//! Bind groups are kept, since making one costs more than all the rest of a call. Uniforms are bound at
//! dynamic offsets, so a group serves whatever their values.

use crate::cache::lock;
use crate::gpu::scoped;
use crate::{Error, Result};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::hash::BuildHasher;
use std::num::NonZeroU64;
use std::sync::Mutex;

const MAX_GROUPS: usize = 1_024;

/// What a group binds.
#[derive(Hash)]
pub struct Contents<'a> {
    pub layout: &'a wgpu::BindGroupLayout,
    pub entries: SmallVec<[(&'a wgpu::Buffer, Window); 12]>,
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub struct Window {
    pub binding: u32,
    pub offset: u64,
    pub bytes: u64,
}

struct Kept {
    layout: wgpu::BindGroupLayout,
    entries: Vec<(wgpu::Buffer, Window)>,
    group: wgpu::BindGroup,
}

/// By the hash of their contents, so that a search needs no handles of its own.
#[derive(Default)]
pub struct BindGroups(Mutex<FxHashMap<u64, Kept>>);

impl Contents<'_> {
    pub fn create(&self, device: &wgpu::Device, label: &str) -> Result<wgpu::BindGroup> {
        let entries = Vec::from_iter(self.entries.iter().map(
            |&(
                buffer,
                Window {
                    binding,
                    offset,
                    bytes,
                },
            )| {
                let part = wgpu::BufferBinding {
                    buffer,
                    offset,
                    size: NonZeroU64::new(bytes),
                };
                wgpu::BindGroupEntry {
                    binding,
                    resource: wgpu::BindingResource::Buffer(part),
                }
            },
        ));
        let descriptor = wgpu::BindGroupDescriptor {
            label: Some(label),
            layout: self.layout,
            entries: &entries,
        };
        scoped(device, || device.create_bind_group(&descriptor)).map_err(|error| match error {
            wgpu::Error::OutOfMemory { .. } => Error::OutOfMemory { bytes: 0 },
            _ => Error::Binding(format!("the buffers of {label} cannot be bound: {error}")),
        })
    }

    fn are_in(&self, kept: &Kept) -> bool {
        let entries = kept
            .entries
            .iter()
            .map(|(buffer, window)| (buffer, *window));
        *self.layout == kept.layout && entries.eq(self.entries.iter().copied())
    }
}

impl BindGroups {
    pub fn get_or_create(
        &self,
        contents: &Contents<'_>,
        device: &wgpu::Device,
        label: &str,
    ) -> Result<wgpu::BindGroup> {
        let (hash, mut groups) = (FxBuildHasher.hash_one(contents), lock(&self.0));
        if let Some(kept) = groups.get(&hash).filter(|kept| contents.are_in(kept)) {
            return Ok(kept.group.clone());
        }
        if groups.len() == MAX_GROUPS {
            groups.clear();
        }
        let entries = contents
            .entries
            .iter()
            .map(|&(buffer, window)| (buffer.clone(), window))
            .collect();
        let group = contents.create(device, label)?;
        groups.insert(
            hash,
            Kept {
                layout: contents.layout.clone(),
                entries,
                group: group.clone(),
            },
        );
        Ok(group)
    }

    /// A group would keep `buffer` alive.
    pub fn forget(&self, buffer: &wgpu::Buffer) {
        lock(&self.0).retain(|_, kept| kept.entries.iter().all(|(bound, _)| bound != buffer));
    }
}
