//! What an adapter or a device tells of itself.

use crate::{Error, Result};
use std::fmt;
use std::ops::RangeInclusive;
use wgpu::{DeviceType, Features};
use wgsure_plan::Profile;

/// A feature that kernels can use.
pub(super) struct KernelFeature {
    pub flag: Features,
    /// Its name in [`DeviceInfo::features`].
    name: &'static str,
}

/// The features that kernels can use. A device gets those that its adapter has.
pub(super) const KERNEL_FEATURES: [KernelFeature; 7] = [
    KernelFeature {
        flag: Features::SUBGROUP,
        name: "subgroups",
    },
    KernelFeature {
        flag: Features::SHADER_F16,
        name: "f16",
    },
    KernelFeature {
        flag: Features::SHADER_F64,
        name: "f64",
    },
    KernelFeature {
        flag: Features::SHADER_INT64,
        name: "int64",
    },
    KernelFeature {
        flag: Features::IMMEDIATES,
        name: "immediates",
    },
    KernelFeature {
        flag: Features::TIMESTAMP_QUERY,
        name: "timestamps",
    },
    KernelFeature {
        flag: Features::EXPERIMENTAL_COOPERATIVE_MATRIX,
        name: "cooperative-matrices",
    },
];

/// wgpu does not say which compiler it has loaded for DX12, but it offers these only with DXC.
const FEATURES_OF_DXC: Features = Features::SUBGROUP
    .union(Features::SHADER_INT64)
    .union(Features::SHADER_F16);

/// A graphics API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// Vulkan, on Linux, Windows and Android.
    Vulkan,
    /// Metal, on Apple's systems.
    Metal,
    /// Direct3D 12, on Windows.
    Dx12,
    /// OpenGL, with the feature `gl`.
    Gl,
    /// Any other API that wgpu was built with.
    Other,
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Vulkan => "vulkan",
            Self::Metal => "metal",
            Self::Dx12 => "dx12",
            Self::Gl => "gl",
            Self::Other => "other",
        })
    }
}

impl std::str::FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = [Self::Vulkan, Self::Metal, Self::Dx12, Self::Gl]
            .into_iter()
            .find(|backend| name.eq_ignore_ascii_case(&backend.to_string()));
        found.ok_or_else(|| {
            Error::Argument(format!(
                "there is no back end `{name}`; choose vulkan, metal, dx12 or gl"
            ))
        })
    }
}

/// An adapter, or the device that was opened on one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The adapter's name.
    pub name: String,
    /// The API that reaches it.
    pub backend: Backend,
    /// The driver and its version.
    pub driver: String,
    /// Whether it runs on the CPU.
    pub is_software: bool,
    /// The features that it has, out of `subgroups`, `f16`, `f64`, `int64`, `immediates`,
    /// `timestamps` and `cooperative-matrices`.
    pub features: Vec<&'static str>,
    /// The subgroup sizes that it may choose.
    pub subgroup_sizes: RangeInclusive<u32>,
    /// The most bytes that one binding holds. Built-in operations cut larger tensors into pieces.
    pub max_binding_bytes: u64,
    /// The limits that a launch must stay within.
    pub limits: wgsure_check::Limits,
    /// The storage buffers that one kernel may bind.
    pub(crate) max_storage_buffers: u32,
    /// The shader compiler on DX12, `DXC` or `FXC`. With FXC there are no subgroups, f16 or 64-bit
    /// integers, and a kernel's first call takes longer. It is `None` elsewhere, and for an
    /// application's device whose features do not show which it is.
    pub shader_compiler: Option<&'static str>,
    pub(crate) is_discrete: bool,
}

impl DeviceInfo {
    pub(crate) fn new(info: &wgpu::AdapterInfo, features: Features, limits: &wgpu::Limits) -> Self {
        let is_dx12 = info.backend == wgpu::Backend::Dx12;
        Self {
            name: info.name.clone(),
            backend: match info.backend {
                wgpu::Backend::Vulkan => Backend::Vulkan,
                wgpu::Backend::Metal => Backend::Metal,
                wgpu::Backend::Dx12 => Backend::Dx12,
                wgpu::Backend::Gl => Backend::Gl,
                _ => Backend::Other,
            },
            driver: format!("{} {}", info.driver, info.driver_info)
                .trim()
                .into(),
            is_software: info.device_type == DeviceType::Cpu,
            features: feature_names(features),
            subgroup_sizes: subgroup_sizes(info),
            max_binding_bytes: max_binding_bytes(limits),
            limits: launch_limits(limits),
            max_storage_buffers: limits.max_storage_buffers_per_shader_stage,
            shader_compiler: (is_dx12 && features.intersects(FEATURES_OF_DXC)).then_some("DXC"),
            is_discrete: info.device_type == DeviceType::DiscreteGpu,
        }
    }

    /// Describes an adapter. `features` are all that it has, so those that it lacks tell something
    /// too.
    pub(super) fn of_adapter(
        info: &wgpu::AdapterInfo,
        features: Features,
        limits: &wgpu::Limits,
    ) -> Self {
        let mut described = Self::new(info, features, limits);
        if described.backend == Backend::Dx12 {
            described.shader_compiler.get_or_insert("FXC");
        }
        described
    }
}

fn feature_names(features: Features) -> Vec<&'static str> {
    KERNEL_FEATURES
        .iter()
        .filter(|feature| features.contains(feature.flag))
        .map(|feature| feature.name)
        .collect()
}

fn max_binding_bytes(limits: &wgpu::Limits) -> u64 {
    // Larger tensors are cut into buffers of this size, and the cuts keep any offset aligned.
    const ALIGNMENT: u64 = 256;
    // Below 2^32, a byte offset fits in the u32 that shaders index with.
    let bytes = limits
        .max_buffer_size
        .min(limits.max_storage_buffer_binding_size)
        .min(u32::MAX.into());
    bytes - bytes % ALIGNMENT
}

fn subgroup_sizes(info: &wgpu::AdapterInfo) -> RangeInclusive<u32> {
    let told = info.subgroup_min_size..=info.subgroup_max_size;
    Profile::credible_subgroup_sizes(told, info.backend == wgpu::Backend::Dx12)
}

pub(super) fn launch_limits(device: &wgpu::Limits) -> wgsure_check::Limits {
    let mut limits = wgsure_check::Limits::default();
    limits.workgroup_size = [
        device.max_compute_workgroup_size_x,
        device.max_compute_workgroup_size_y,
        device.max_compute_workgroup_size_z,
    ];
    limits.workgroup_invocations = device.max_compute_invocations_per_workgroup;
    limits.workgroup_bytes = device.max_compute_workgroup_storage_size;
    limits.workgroups = device.max_compute_workgroups_per_dimension;
    limits
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let software = if self.is_software {
            ", in software"
        } else {
            ""
        };
        write!(
            f,
            "{} ({}, {}{software})",
            self.name, self.backend, self.driver
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn adapter(backend: wgpu::Backend) -> wgpu::AdapterInfo {
        let plain = wgpu::AdapterInfo::new(DeviceType::DiscreteGpu, backend);
        wgpu::AdapterInfo {
            subgroup_min_size: 32,
            subgroup_max_size: 32,
            ..plain
        }
    }

    #[test]
    fn the_largest_subgroup_that_dx12_reports_is_not_trusted() {
        assert_eq!(subgroup_sizes(&adapter(wgpu::Backend::Vulkan)), 32..=32);
        assert_eq!(subgroup_sizes(&adapter(wgpu::Backend::Dx12)), 32..=128);
        assert_eq!(
            subgroup_sizes(&wgpu::AdapterInfo {
                subgroup_min_size: 0,
                ..adapter(wgpu::Backend::Dx12)
            }),
            4..=128
        );
    }

    #[test]
    fn the_features_show_the_compiler_of_dx12() {
        let limits = wgpu::Limits::defaults();
        let dx12 = adapter(wgpu::Backend::Dx12);
        assert_eq!(
            DeviceInfo::of_adapter(&dx12, Features::SUBGROUP, &limits).shader_compiler,
            Some("DXC")
        );
        assert_eq!(
            DeviceInfo::of_adapter(&dx12, Features::SHADER_F64, &limits).shader_compiler,
            Some("FXC")
        );
        // An application may simply not have asked for them.
        assert_eq!(
            DeviceInfo::new(&dx12, Features::empty(), &limits).shader_compiler,
            None
        );
        let vulkan = adapter(wgpu::Backend::Vulkan);
        assert_eq!(
            DeviceInfo::of_adapter(&vulkan, Features::SUBGROUP, &limits).shader_compiler,
            None
        );
    }
}
