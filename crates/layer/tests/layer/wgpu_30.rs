//! The suite on wgpu 30, and what differs there.

#[path = "suite/mod.rs"]
#[allow(clippy::duplicate_mod)]
mod suite;

use std::sync::LazyLock;
use wgpu30 as wgpu;

pub fn instance() -> wgpu::Instance {
    // It is never dropped, since that could meet another test in the driver.
    static INSTANCE: LazyLock<wgpu::Instance> = LazyLock::new(|| {
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env())
    });
    INSTANCE.clone()
}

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
