//! Finding an adapter and opening a device on it.

use crate::cooperative::Cooperative;
use crate::lifecycle::{OpenDevice, one_at_a_time};
use crate::{Error, Result};
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::LazyLock;
use wgpu::{Backends, DeviceType, Features};

/// The features that kernels can use. A device gets those that its adapter has.
const FEATURES: [(Features, &str); 7] = [
    (Features::SUBGROUP, "subgroups"),
    (Features::SHADER_F16, "f16"),
    (Features::SHADER_F64, "f64"),
    (Features::SHADER_INT64, "int64"),
    (Features::IMMEDIATES, "immediates"),
    (Features::TIMESTAMP_QUERY, "timestamps"),
    (
        Features::EXPERIMENTAL_COOPERATIVE_MATRIX,
        "cooperative-matrices",
    ),
];

/// The largest subgroup that WGSL and DX12 allow.
pub(crate) const MAX_SUBGROUP_SIZE: u32 = 128;

/// wgpu does not say which compiler it has loaded for DX12, but it offers these only with DXC.
const FEATURES_OF_DXC: Features = Features::SUBGROUP
    .union(Features::SHADER_INT64)
    .union(Features::SHADER_F16);

/// A graphics API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// Linux, Windows and Android.
    Vulkan,
    /// Apple's systems.
    Metal,
    /// Windows.
    Dx12,
    /// OpenGL, with the feature `gl`.
    Gl,
    /// Any other that wgpu was built with.
    Other,
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["vulkan", "metal", "dx12", "gl", "other"][*self as usize])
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
    /// Those of `subgroups`, `f16`, `f64`, `int64`, `immediates`, `timestamps` and `cooperative-matrices` that it has.
    pub features: Vec<&'static str>,
    /// The subgroup sizes that it may choose.
    pub subgroup_sizes: RangeInclusive<u32>,
    /// The most that one binding holds. Built-in operations cut larger tensors into pieces.
    pub max_binding_bytes: u64,
    /// What a launch must stay within.
    pub limits: wgsure_check::Limits,
    /// On DX12, `DXC` or `FXC`. With FXC there are no subgroups, f16 or 64-bit integers, and a kernel's first call
    /// takes longer. It is `None` elsewhere, and for an application's device whose features do not show which it is.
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
            features: FEATURES
                .iter()
                .filter(|(feature, _)| features.contains(*feature))
                .map(|&(_, name)| name)
                .collect(),
            subgroup_sizes: subgroup_sizes(info),
            // Below 2^32, a byte offset fits in the u32 that shaders index with.
            max_binding_bytes: limits
                .max_buffer_size
                .min(limits.max_storage_buffer_binding_size)
                .min(u32::MAX.into())
                & !255,
            limits: launch_limits(limits),
            shader_compiler: (is_dx12 && features.intersects(FEATURES_OF_DXC)).then_some("DXC"),
            is_discrete: info.device_type == DeviceType::DiscreteGpu,
        }
    }

    /// `features` are all that the adapter has, so those that it lacks tell something too.
    fn of_adapter(info: &wgpu::AdapterInfo, features: Features, limits: &wgpu::Limits) -> Self {
        let mut described = Self::new(info, features, limits);
        if described.backend == Backend::Dx12 {
            described.shader_compiler.get_or_insert("FXC");
        }
        described
    }
}

fn subgroup_sizes(info: &wgpu::AdapterInfo) -> RangeInclusive<u32> {
    let smallest = info.subgroup_min_size;
    // On DX12 wgpu passes on `WaveLaneCountMax`, which Microsoft calls reserved, so no driver is held to it.
    let largest = if info.backend == wgpu::Backend::Dx12 {
        MAX_SUBGROUP_SIZE
    } else {
        info.subgroup_max_size
    };
    let is_credible =
        smallest.is_power_of_two() && largest.is_power_of_two() && smallest <= largest;
    if is_credible && largest <= MAX_SUBGROUP_SIZE {
        smallest..=largest
    } else {
        4..=MAX_SUBGROUP_SIZE
    }
}

pub(crate) fn launch_limits(device: &wgpu::Limits) -> wgsure_check::Limits {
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
        write!(
            f,
            "{} ({}, {}{})",
            self.name,
            self.backend,
            self.driver,
            if self.is_software {
                ", in software"
            } else {
                ""
            }
        )
    }
}

/// Which adapter [`Gpu::with_options`](crate::Gpu::with_options) opens, and how.
#[derive(Clone, Debug, Default)]
pub struct GpuOptions {
    name: Option<String>,
    backend: Option<Backend>,
    core_only: bool,
    cooperative_matrices: bool,
}

impl GpuOptions {
    /// The best adapter, with all that it offers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only adapters whose name contains `part`, in any letter case.
    #[must_use]
    pub fn name(mut self, part: &str) -> Self {
        self.name = Some(part.to_lowercase());
        self
    }

    /// Only adapters of this back end.
    #[must_use]
    pub fn backend(mut self, backend: Backend) -> Self {
        self.backend = Some(backend);
        self
    }

    /// Cuts the device down to WebGPU's default limits and core WGSL. `WGSURE_CORE_ONLY=1` in the
    /// environment does so for every device.
    #[must_use]
    pub fn core_only(mut self, core_only: bool) -> Self {
        self.core_only = core_only;
        self
    }

    /// Turns on wgpu's experimental cooperative matrices, where the adapter has them. They serve
    /// `Matmul::split_f16`, and kernels of your own, which then run only if they are proved.
    #[must_use]
    pub fn cooperative_matrices(mut self, is_wanted: bool) -> Self {
        self.cooperative_matrices = is_wanted;
        self
    }

    fn accepts(&self, info: &DeviceInfo) -> bool {
        self.name
            .as_ref()
            .is_none_or(|part| info.name.to_lowercase().contains(part))
            && self.backend.is_none_or(|backend| backend == info.backend)
    }
}

/// Every adapter of this machine, best first.
pub fn devices() -> Vec<DeviceInfo> {
    one_at_a_time(|| {
        pollster::block_on(adapters())
            .into_iter()
            .map(|(_, info)| info)
            .collect()
    })
}

/// One for the process: NVIDIA's Linux driver fails to load again after some thirty unloadings.
/// No GL adapter comes from it, but it keeps the EGL display open between the instances that GL adapters come from.
static INSTANCE: LazyLock<wgpu::Instance> = LazyLock::new(|| instance(Backends::all()));

/// An instance of those among `backends` that the environment allows.
fn instance(backends: Backends) -> wgpu::Instance {
    // Without this, a debug build would ask for validation layers and unoptimised shaders.
    let flags = wgpu::InstanceFlags::empty().with_env();
    let descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    wgpu::Instance::new(wgpu::InstanceDescriptor {
        flags,
        backends: backends & descriptor.backends,
        ..descriptor
    })
}

async fn adapters() -> Vec<(wgpu::Adapter, DeviceInfo)> {
    let mut adapters = INSTANCE.enumerate_adapters(!Backends::GL).await;
    // The GL adapters of one instance share its context but not a lock, and abort when two threads meet there.
    adapters.extend(
        instance(Backends::GL)
            .enumerate_adapters(Backends::GL)
            .await,
    );
    const BEST_FIRST: [DeviceType; 4] = [
        DeviceType::DiscreteGpu,
        DeviceType::IntegratedGpu,
        DeviceType::VirtualGpu,
        DeviceType::Other,
    ];
    adapters.sort_by_key(|adapter| {
        BEST_FIRST
            .iter()
            .take_while(|&&kind| kind != adapter.get_info().device_type)
            .count()
    });
    let describe = |adapter: wgpu::Adapter| {
        let info =
            DeviceInfo::of_adapter(&adapter.get_info(), adapter.features(), &adapter.limits());
        (adapter, info)
    };
    adapters.into_iter().map(describe).collect()
}

pub(crate) struct Opened {
    pub device: OpenDevice,
    pub cooperative: Cooperative,
}

pub(crate) fn open(options: &GpuOptions) -> Result<Opened> {
    // On a native back end, these futures of wgpu's are ready at once.
    one_at_a_time(|| pollster::block_on(open_best(options)))
}

async fn open_best(options: &GpuOptions) -> Result<Opened> {
    let adapters = adapters().await;
    let Some((adapter, info)) = adapters.iter().find(|(_, info)| options.accepts(info)) else {
        let found: Vec<String> = adapters.iter().map(|(_, info)| info.to_string()).collect();
        return Err(Error::NoAdapter(if found.is_empty() {
            "no GPU adapter was found; install your GPU's driver, or on Linux Mesa's software one \
             (the package mesa-vulkan-drivers on Debian, Ubuntu and Fedora)"
                .into()
        } else {
            format!(
                "no adapter has that name and back end; choose among: {}",
                found.join("; ")
            )
        }));
    };
    let core_only =
        options.core_only || std::env::var_os("WGSURE_CORE_ONLY").is_some_and(|value| value == "1");
    let wanted = FEATURES
        .iter()
        .map(|&(feature, _)| feature)
        .filter(|&feature| !core_only || feature == Features::TIMESTAMP_QUERY)
        .filter(|&feature| {
            options.cooperative_matrices || feature != Features::EXPERIMENTAL_COOPERATIVE_MATRIX
        });
    let required_features =
        wanted.fold(Features::COMPUTE_PIPELINE_SUBGROUP_SIZE, Features::union) & adapter.features();
    let mut cooperative = Cooperative::default();
    let mut experimental_features = wgpu::ExperimentalFeatures::default();
    if required_features.contains(Features::EXPERIMENTAL_COOPERATIVE_MATRIX) {
        cooperative = Cooperative(adapter.cooperative_matrix_properties());
        // SAFETY: the token only says that we know the feature may have bugs. The caller asked for it, and
        // a kernel that uses it is built only for the adapter's own shapes, and runs only if it is proved.
        #[allow(unsafe_code)]
        let token = unsafe { wgpu::ExperimentalFeatures::enabled() };
        experimental_features = token;
    }
    let descriptor = wgpu::DeviceDescriptor {
        label: Some("wgsure"),
        required_features,
        experimental_features,
        required_limits: if core_only {
            wgpu::Limits::defaults().or_worse_values_from(&adapter.limits())
        } else {
            adapter.limits()
        },
        ..Default::default()
    };
    let opened = adapter.request_device(&descriptor).await;
    let (device, queue) =
        opened.map_err(|error| Error::Device(format!("{info} did not open: {error}")))?;
    Ok(Opened {
        device: OpenDevice::ours(device, queue, info.shader_compiler),
        cooperative,
    })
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
