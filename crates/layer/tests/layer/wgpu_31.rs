//! The suite on wgpu 31, and what differs there.

#[path = "suite/mod.rs"]
#[allow(clippy::duplicate_mod)]
mod suite;

pub use suite::instance;
use wgpu31 as wgpu;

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
        texture_binding_view_dimension: None,
    }
}
