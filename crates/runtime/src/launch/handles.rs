//! Textures and samplers as the arguments of a launch.

use super::bind_groups::{Borrowed, Resource};
use wgpu::TextureViewDimension as Dimension;
use wgpu::naga::{ImageClass, ImageDimension, ScalarKind, StorageAccess};
use wgpu::{BindingType, SamplerBindingType, StorageTextureAccess, TextureSampleType};
use wgsure_check::internal::Handle;
use wgsure_plan::admission::TextureSize;

/// What is bound to a variable that is no buffer.
pub struct BoundHandle<'a> {
    /// The variable's index among the program's bindings.
    pub index: usize,
    pub object: Object<'a>,
}

pub enum Object<'a> {
    /// wgpu does not tell the size of a view, so whoever made the view gives it.
    Texture {
        view: wgpu::TextureView,
        size: TextureSize,
    },
    Sampler(&'a wgpu::Sampler),
}

impl Object<'_> {
    pub(super) fn resource(&self) -> Borrowed<'_> {
        match self {
            Self::Texture { view, .. } => Resource::View(view),
            Self::Sampler(sampler) => Resource::Sampler(sampler),
        }
    }
}

/// Returns what a layout says of a variable that the shader uses as `handle` tells.
pub fn binding_type(handle: Handle) -> BindingType {
    match handle {
        Handle::Sampler { compares: true, .. } => {
            BindingType::Sampler(SamplerBindingType::Comparison)
        }
        Handle::Sampler {
            may_filter: true, ..
        } => BindingType::Sampler(SamplerBindingType::Filtering),
        Handle::Sampler { .. } => BindingType::Sampler(SamplerBindingType::NonFiltering),
        Handle::Texture {
            dimension,
            is_array,
            class,
            is_sampled,
        } => texture_type(view_dimension(dimension, is_array), class, is_sampled),
    }
}

fn view_dimension(dimension: ImageDimension, is_array: bool) -> Dimension {
    match (dimension, is_array) {
        (ImageDimension::D1, _) => Dimension::D1,
        (ImageDimension::D2, false) => Dimension::D2,
        (ImageDimension::D2, true) => Dimension::D2Array,
        (ImageDimension::D3, _) => Dimension::D3,
        (ImageDimension::Cube, false) => Dimension::Cube,
        (ImageDimension::Cube, true) => Dimension::CubeArray,
    }
}

fn texture_type(view_dimension: Dimension, class: ImageClass, is_sampled: bool) -> BindingType {
    let sample_type = match class {
        ImageClass::Storage { format, access } => {
            return BindingType::StorageTexture {
                access: storage_access(access),
                format: wgpu_naga_bridge::map_storage_format_from_naga(format),
                view_dimension,
            };
        }
        ImageClass::External => return BindingType::ExternalTexture,
        ImageClass::Depth { .. } => TextureSampleType::Depth,
        ImageClass::Sampled { kind, .. } => match kind {
            ScalarKind::Sint => TextureSampleType::Sint,
            ScalarKind::Uint => TextureSampleType::Uint,
            // A texture that is only loaded from may have a format that cannot be filtered.
            _ => TextureSampleType::Float {
                filterable: is_sampled,
            },
        },
    };
    BindingType::Texture {
        sample_type,
        view_dimension,
        multisampled: class.is_multisampled(),
    }
}

fn storage_access(access: StorageAccess) -> StorageTextureAccess {
    if access.contains(StorageAccess::ATOMIC) {
        StorageTextureAccess::Atomic
    } else if access.contains(StorageAccess::LOAD | StorageAccess::STORE) {
        StorageTextureAccess::ReadWrite
    } else if access.contains(StorageAccess::STORE) {
        StorageTextureAccess::WriteOnly
    } else {
        StorageTextureAccess::ReadOnly
    }
}
