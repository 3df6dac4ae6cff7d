//! An application's texture, as a kernel of the caller's can bind it.

use crate::launch::{Object, binding_type};
use crate::memory::Memory;
use crate::{Error, Result};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use wgpu::{
    BindingType, TextureAspect, TextureDimension, TextureSampleType, TextureUsages,
    TextureViewDimension,
};
use wgsure_check::internal::{Binding, Handle};
use wgsure_plan::admission::TextureSize;
use wgsure_plan::{Cache, overlap};

const MAX_CACHED_VIEWS: usize = 256;

/// Some mip levels and layers of a texture of yours, from [`Gpu::texture_in`](crate::Gpu::texture_in).
///
/// wgpu does not tell which part of a texture a view shows, and the checker must know its size. So
/// wgsure makes the views itself, and this keeps them.
#[derive(Clone)]
pub struct Texture {
    whole: Arc<Whole>,
    levels: Range<u32>,
    layers: Range<u32>,
}

struct Whole {
    texture: wgpu::Texture,
    views: Cache<ViewKey, wgpu::TextureView>,
    /// It comes last, so that no view outlives the device.
    memory: Arc<Memory>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct ViewKey {
    levels: Range<u32>,
    layers: Range<u32>,
    dimension: TextureViewDimension,
    aspect: TextureAspect,
    usage: TextureUsages,
}

impl Drop for Whole {
    fn drop(&mut self) {
        self.memory.launcher().forget_texture(&self.texture);
    }
}

/// Returns the one level or layer at `index` among `all`.
fn pick(all: &Range<u32>, index: u32, what: &str) -> Result<Range<u32>> {
    let count = all.end - all.start;
    if index >= count {
        return Err(Error::Argument(format!(
            "there is no {what} {index} in a texture that has {count}"
        )));
    }
    Ok(all.start + index..all.start + index + 1)
}

fn is_storage(binding: &Binding) -> bool {
    matches!(binding.handle, Some(Handle::Texture { class, .. }) if matches!(class, wgpu::naga::ImageClass::Storage { .. }))
}

impl Texture {
    pub(crate) fn new(memory: &Arc<Memory>, texture: &wgpu::Texture) -> Self {
        let layers = match texture.dimension() {
            TextureDimension::D2 => texture.depth_or_array_layers(),
            TextureDimension::D1 | TextureDimension::D3 => 1,
        };
        Self {
            levels: 0..texture.mip_level_count(),
            layers: 0..layers,
            whole: Arc::new(Whole {
                texture: texture.clone(),
                views: Cache::new(MAX_CACHED_VIEWS),
                memory: memory.clone(),
            }),
        }
    }

    /// Returns one of its mip levels, which a kernel sees as level 0. A storage texture is otherwise
    /// given the first.
    pub fn level(&self, level: u32) -> Result<Self> {
        Ok(Self {
            levels: pick(&self.levels, level, "level")?,
            ..self.clone()
        })
    }

    /// Returns one of its layers.
    pub fn layer(&self, layer: u32) -> Result<Self> {
        Ok(Self {
            layers: pick(&self.layers, layer, "layer")?,
            ..self.clone()
        })
    }

    pub(super) fn forget_bind_groups(&self) {
        self.whole
            .memory
            .launcher()
            .forget_texture(&self.whole.texture);
    }

    fn levels_for(&self, is_storage: bool) -> Range<u32> {
        let end = if is_storage {
            self.levels.start + 1
        } else {
            self.levels.end
        };
        self.levels.start..end
    }

    /// Tells whether wgpu would refuse this at `binding` together with `other` at its own.
    pub(super) fn conflicts(
        &self,
        binding: &Binding,
        other: &Self,
        other_binding: &Binding,
    ) -> bool {
        let levels = self.levels_for(is_storage(binding));
        let other_levels = other.levels_for(is_storage(other_binding));
        (is_storage(binding) || is_storage(other_binding))
            && self.whole.texture == other.whole.texture
            && overlap(&levels, &other_levels)
            && overlap(&self.layers, &other.layers)
    }

    /// Returns the view for a variable that the shader uses as `handle` tells. An error is the rest of
    /// a sentence that starts with the variable's name.
    pub(super) fn view_for<'a>(&self, handle: Handle) -> Result<Object<'a>, String> {
        let key = self.key_for(binding_type(handle))?;
        let Whole {
            texture,
            views,
            memory,
        } = &*self.whole;
        let view = views.get_or_make(&key, || {
            let descriptor = wgpu::TextureViewDescriptor {
                dimension: Some(key.dimension),
                usage: Some(key.usage),
                aspect: key.aspect,
                base_mip_level: key.levels.start,
                mip_level_count: Some(key.levels.len() as u32),
                base_array_layer: key.layers.start,
                array_layer_count: Some(key.layers.len() as u32),
                ..Default::default()
            };
            let view = memory
                .device()
                .catching_errors(|| texture.create_view(&descriptor));
            view.map_err(|error| format!("cannot take {self:?}: {error}"))
        })?;
        let first_level = texture
            .size()
            .mip_level_size(key.levels.start, texture.dimension());
        let depth = match texture.dimension() {
            TextureDimension::D3 => first_level.depth_or_array_layers,
            _ => key.layers.len() as u32,
        };
        let size = TextureSize {
            sides: [first_level.width, first_level.height, depth],
            levels: key.levels.len() as u32,
            samples: texture.sample_count(),
        };
        Ok(Object::Texture { view, size })
    }

    fn key_for(&self, declared: BindingType) -> Result<ViewKey, String> {
        let texture = &self.whole.texture;
        let held = texture.format();
        let mut aspect = TextureAspect::All;
        let (dimension, usage) = match declared {
            BindingType::StorageTexture { format, .. } if format != held => {
                return Err(format!("holds {format:?}, but its texture holds {held:?}"));
            }
            BindingType::StorageTexture {
                view_dimension,
                access,
                ..
            } => {
                let mut usage = TextureUsages::STORAGE_BINDING;
                usage.set(
                    TextureUsages::STORAGE_ATOMIC,
                    access == wgpu::StorageTextureAccess::Atomic,
                );
                (view_dimension, usage)
            }
            BindingType::Texture {
                view_dimension,
                sample_type,
                ..
            } => {
                if held.is_combined_depth_stencil_format() {
                    let is_stencil = sample_type == TextureSampleType::Uint;
                    aspect = if is_stencil {
                        TextureAspect::StencilOnly
                    } else {
                        TextureAspect::DepthOnly
                    };
                }
                (view_dimension, TextureUsages::TEXTURE_BINDING)
            }
            _ => return Err("is an external texture, which cannot be bound".into()),
        };
        if !texture.usage().contains(usage) {
            return Err(format!(
                "needs a texture with the usage {usage:?}, not {:?}",
                texture.usage()
            ));
        }
        if dimension == TextureViewDimension::D2 && self.layers.len() > 1 {
            return Err(format!(
                "is no array, but its texture has {} layers; choose one with `layer`",
                self.layers.len()
            ));
        }
        Ok(ViewKey {
            levels: self.levels_for(usage.contains(TextureUsages::STORAGE_BINDING)),
            layers: self.layers.clone(),
            dimension,
            aspect,
            usage,
        })
    }
}

impl fmt::Debug for Texture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let texture = &self.whole.texture;
        write!(
            f,
            "Texture({:?}, {}x{}, levels {:?}, layers {:?})",
            texture.format(),
            texture.width(),
            texture.height(),
            self.levels,
            self.layers
        )
    }
}
