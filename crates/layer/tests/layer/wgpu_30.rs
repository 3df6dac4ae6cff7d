//! The suite on wgpu 30, and what differs there.

#[path = "suite/mod.rs"]
#[allow(clippy::duplicate_mod)]
mod suite;

use wgpu30 as wgpu;

fn texture_descriptor() -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: Default::default(),
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::R32Uint,
        usage: wgpu::TextureUsages::empty(),
        view_formats: &[],
    }
}
