//! Bind groups are cached, since creating one costs more than all the rest of a call. Uniforms are
//! bound at dynamic offsets, so a group serves whatever their values.

use crate::device::{BufferRange, Device, lock};
use crate::{Error, Result};
use quick_cache::unsync::{Cache, DefaultLifecycle};
use quick_cache::{Equivalent, UnitWeighter};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use std::num::NonZeroU64;
use std::sync::Mutex;

const MAX_GROUPS: usize = 1_024;

/// What a group binds. It borrows its handles, so that a look-up clones none.
#[derive(Hash)]
pub struct Contents<'a> {
    pub layout: &'a wgpu::BindGroupLayout,
    pub entries: SmallVec<[Entry<&'a wgpu::Buffer>; 12]>,
}

/// The owned form of [`Contents`]. The two have the same fields, so they hash alike.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    layout: wgpu::BindGroupLayout,
    entries: Vec<Entry<wgpu::Buffer>>,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Entry<B> {
    pub binding: u32,
    pub range: BufferRange<B>,
}

impl Equivalent<Key> for Contents<'_> {
    fn equivalent(&self, key: &Key) -> bool {
        let mut pairs = self.entries.iter().zip(&key.entries);
        *self.layout == key.layout
            && self.entries.len() == key.entries.len()
            && pairs.all(|(wanted, cached)| {
                wanted.binding == cached.binding && wanted.range == cached.range.borrowed()
            })
    }
}

impl Contents<'_> {
    pub fn create(&self, device: &Device, label: &str) -> Result<wgpu::BindGroup> {
        let entries: Vec<_> = self.entries.iter().map(Entry::to_wgpu).collect();
        let descriptor = wgpu::BindGroupDescriptor {
            label: Some(label),
            layout: self.layout,
            entries: &entries,
        };
        match device.catching_errors(|| device.wgpu().create_bind_group(&descriptor)) {
            Ok(group) => Ok(group),
            Err(wgpu::Error::OutOfMemory { .. }) => Err(Error::out_of_memory(0)),
            Err(error) => Err(Error::Binding(format!(
                "the buffers of {label} cannot be bound: {error}"
            ))),
        }
    }

    fn to_key(&self) -> Key {
        let entries = self.entries.iter().map(|entry| Entry {
            binding: entry.binding,
            range: entry.range.cloned(),
        });
        Key {
            layout: self.layout.clone(),
            entries: entries.collect(),
        }
    }
}

impl Entry<&wgpu::Buffer> {
    fn to_wgpu(&self) -> wgpu::BindGroupEntry<'_> {
        wgpu::BindGroupEntry {
            binding: self.binding,
            resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer: self.range.buffer,
                offset: self.range.offset,
                size: NonZeroU64::new(self.range.bytes),
            }),
        }
    }
}

/// A cache of bind groups. When it is full, a new group evicts one that is little used.
pub struct BindGroups {
    cache: Mutex<Cache<Key, wgpu::BindGroup, UnitWeighter, FxBuildHasher>>,
}

impl Default for BindGroups {
    fn default() -> Self {
        let cache = Cache::with(
            MAX_GROUPS as u64,
            UnitWeighter,
            FxBuildHasher,
            DefaultLifecycle::default(),
        );
        Self {
            cache: Mutex::new(cache),
        }
    }
}

impl BindGroups {
    pub fn get_or_create(
        &self,
        contents: &Contents<'_>,
        device: &Device,
        label: &str,
    ) -> Result<wgpu::BindGroup> {
        let mut cache = lock(&self.cache);
        if let Some(group) = cache.get(contents) {
            return Ok(group.clone());
        }
        let group = contents.create(device, label)?;
        cache.insert(contents.to_key(), group.clone());
        Ok(group)
    }

    #[cfg(test)]
    pub fn count(&self) -> usize {
        lock(&self.cache).len()
    }

    /// Drops the groups that bind `buffer`, since they would keep it alive.
    pub fn forget(&self, buffer: &wgpu::Buffer) {
        let is_unaffected = |key: &Key| {
            key.entries
                .iter()
                .all(|entry| entry.range.buffer != *buffer)
        };
        lock(&self.cache).retain(|key, _| is_unaffected(key));
    }
}
