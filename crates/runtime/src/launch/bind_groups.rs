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
    pub entries: SmallVec<[Entry<Borrowed<'a>>; 12]>,
}

/// The owned form of [`Contents`]. The two have the same fields, so they hash alike.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    layout: wgpu::BindGroupLayout,
    entries: Vec<Entry<Owned>>,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Entry<R> {
    pub binding: u32,
    pub resource: R,
}

#[derive(PartialEq, Eq, Hash)]
pub enum Resource<B, V, S> {
    Buffer(BufferRange<B>),
    View(V),
    Sampler(S),
}

pub type Borrowed<'a> = Resource<&'a wgpu::Buffer, &'a wgpu::TextureView, &'a wgpu::Sampler>;
type Owned = Resource<wgpu::Buffer, wgpu::TextureView, wgpu::Sampler>;

impl Owned {
    fn borrowed(&self) -> Borrowed<'_> {
        match self {
            Self::Buffer(range) => Resource::Buffer(range.borrowed()),
            Self::View(view) => Resource::View(view),
            Self::Sampler(sampler) => Resource::Sampler(sampler),
        }
    }
}

impl Borrowed<'_> {
    fn owned(&self) -> Owned {
        match *self {
            Self::Buffer(range) => Resource::Buffer(range.cloned()),
            Self::View(view) => Resource::View(view.clone()),
            Self::Sampler(sampler) => Resource::Sampler(sampler.clone()),
        }
    }
}

impl Equivalent<Key> for Contents<'_> {
    fn equivalent(&self, key: &Key) -> bool {
        let mut pairs = self.entries.iter().zip(&key.entries);
        *self.layout == key.layout
            && self.entries.len() == key.entries.len()
            && pairs.all(|(wanted, cached)| {
                wanted.binding == cached.binding && wanted.resource == cached.resource.borrowed()
            })
    }
}

impl Contents<'_> {
    fn create(&self, device: &Device, label: &str) -> Result<wgpu::BindGroup> {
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
                "the resources of {label} cannot be bound: {error}"
            ))),
        }
    }

    fn to_key(&self) -> Key {
        let entries = self.entries.iter().map(|entry| Entry {
            binding: entry.binding,
            resource: entry.resource.owned(),
        });
        Key {
            layout: self.layout.clone(),
            entries: entries.collect(),
        }
    }
}

impl Entry<Borrowed<'_>> {
    fn to_wgpu(&self) -> wgpu::BindGroupEntry<'_> {
        let resource = match self.resource {
            Resource::Buffer(range) => wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer: range.buffer,
                offset: range.offset,
                size: NonZeroU64::new(range.bytes),
            }),
            Resource::View(view) => wgpu::BindingResource::TextureView(view),
            Resource::Sampler(sampler) => wgpu::BindingResource::Sampler(sampler),
        };
        wgpu::BindGroupEntry {
            binding: self.binding,
            resource,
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

    /// Drops the groups that bind a resource which `is_gone`, since they would keep it alive.
    pub fn forget(&self, is_gone: impl Fn(Borrowed<'_>) -> bool) {
        let is_affected = |key: &Key| {
            key.entries
                .iter()
                .any(|entry| is_gone(entry.resource.borrowed()))
        };
        lock(&self.cache).retain(|key, _| !is_affected(key));
    }
}
