//! Textures, their views and samplers.

use super::{Real, wgpu};
use crate::bound::View;
use std::sync::atomic::{AtomicU64, Ordering};
use wgpu::custom::*;
use wgpu::{TextureAspect, TextureDimension, TextureViewDimension};
use wgsure_plan::admission::TextureSize;

static NEXT_ID: AtomicU64 = AtomicU64::new(0);

pub struct Texture {
    real: wgpu::Texture,
    id: u64,
}

wraps!(Texture: wgpu::Texture, DispatchTexture);

impl Texture {
    pub fn wrap(real: wgpu::Texture) -> DispatchTexture {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        DispatchTexture::custom(Self { real, id })
    }

    /// Returns what a view shows, by WebGPU's rules for what its descriptor leaves out. Returns `None`
    /// for a view that is invalid, or of one plane, which may be smaller than the texture.
    fn part(&self, descriptor: &wgpu::TextureViewDescriptor<'_>) -> Option<View> {
        let texture = &self.real;
        if matches!(
            descriptor.aspect,
            TextureAspect::Plane0 | TextureAspect::Plane1 | TextureAspect::Plane2
        ) {
            return None;
        }
        let first_level = descriptor.base_mip_level;
        let first_layer = descriptor.base_array_layer;
        let levels_left = texture
            .mip_level_count()
            .min(u32::BITS)
            .checked_sub(first_level)
            .filter(|&left| left > 0)?;
        let levels = descriptor.mip_level_count.unwrap_or(levels_left);
        let layers = match (texture.dimension(), descriptor.dimension) {
            (TextureDimension::D1 | TextureDimension::D3, _)
            | (_, Some(TextureViewDimension::D2)) => 1,
            (_, Some(TextureViewDimension::Cube)) => 6,
            _ => texture.depth_or_array_layers().checked_sub(first_layer)?,
        };
        let layers = descriptor.array_layer_count.unwrap_or(layers);
        let size = texture
            .size()
            .mip_level_size(first_level, texture.dimension());
        let depth = match texture.dimension() {
            TextureDimension::D3 => size.depth_or_array_layers,
            _ => layers,
        };
        Some(View {
            texture: self.id,
            levels: first_level..first_level.checked_add(levels)?,
            layers: first_layer..first_layer.checked_add(layers)?,
            size: TextureSize {
                sides: [size.width, size.height, depth],
                levels,
                samples: texture.sample_count(),
            },
        })
    }
}

impl TextureInterface for Texture {
    fn create_view(&self, descriptor: &wgpu::TextureViewDescriptor<'_>) -> DispatchTextureView {
        DispatchTextureView::custom(TextureView {
            real: self.real.create_view(descriptor),
            part: self.part(descriptor),
        })
    }

    forward! {
        fn destroy(&self);
    }

    since_31! {
        forward! {
            fn size(&self) -> wgpu::Extent3d;
            fn mip_level_count(&self) -> u32;
            fn sample_count(&self) -> u32;
            fn dimension(&self) -> TextureDimension;
            fn format(&self) -> wgpu::TextureFormat;
            fn usage(&self) -> wgpu::TextureUsages;
            fn texture_binding_view_dimension(&self) -> Option<TextureViewDimension>;
        }

        unsafe fn mark_externally_initialized(&self) {
            unsafe { self.real.mark_externally_initialized() }
        }
    }
}

pub fn real_texels(texels: wgpu::TexelCopyTextureInfo<'_>) -> wgpu::TexelCopyTextureInfo<'_> {
    wgpu::TexelCopyTextureInfo {
        texture: texels.texture.real(),
        ..texels
    }
}

pub struct TextureView {
    real: wgpu::TextureView,
    pub part: Option<View>,
}

wraps!(TextureView: wgpu::TextureView, DispatchTextureView);

impl TextureViewInterface for TextureView {}

plain_wrapper!(Sampler, DispatchSampler);

impl SamplerInterface for Sampler {}

plain_wrapper!(ExternalTexture, DispatchExternalTexture);

impl ExternalTextureInterface for ExternalTexture {
    forward! {
        fn destroy(&self);
    }
}
