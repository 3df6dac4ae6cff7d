//! Finding an adapter and opening a device on it.

use super::cooperative::CooperativeMatrices;
use super::info::{Backend, DeviceInfo, KERNEL_FEATURES};
use super::lifecycle::{OpenDevice, one_at_a_time};
use super::pipeline_cache::{self, PipelineCache};
use super::threads::block_on;
use crate::{Error, Result};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use wgpu::{Backends, DeviceType, Features};

/// Which adapter [`Gpu::with_options`](crate::Gpu::with_options) opens, and how.
#[derive(Clone, Debug, Default)]
pub struct GpuOptions {
    name: Option<String>,
    backend: Option<Backend>,
    core_only: bool,
    cooperative_matrices: bool,
    pipeline_cache: CacheFolder,
}

#[derive(Clone, Debug, Default)]
enum CacheFolder {
    #[default]
    Default,
    Named(PathBuf),
    None,
}

impl GpuOptions {
    /// Accepts any adapter, and asks for all that it offers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Accepts only adapters whose name contains `part`, in any letter case.
    #[must_use]
    pub fn name(mut self, part: &str) -> Self {
        self.name = Some(part.to_lowercase());
        self
    }

    /// Accepts only adapters of this back end.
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
    /// products and convolutions of f16, those whose `Precision` allows them, and kernels of your
    /// own, which then run only if they are proved.
    #[must_use]
    pub fn cooperative_matrices(mut self, is_wanted: bool) -> Self {
        self.cooperative_matrices = is_wanted;
        self
    }

    /// Keeps compiled pipelines in `folder` for later processes, or with `None` nowhere.
    ///
    /// The default is the folder that `WGSURE_PIPELINE_CACHE` names in the environment, none if
    /// that is `off`, and otherwise `wgsure/pipelines` among the user's caches. Only Vulkan has
    /// such a cache. It holds machine code, so choose a folder that others cannot write to.
    #[must_use]
    pub fn pipeline_cache(mut self, folder: Option<&Path>) -> Self {
        self.pipeline_cache = match folder {
            Some(folder) => CacheFolder::Named(folder.into()),
            None => CacheFolder::None,
        };
        self
    }

    fn pipeline_cache_folder(&self) -> Option<PathBuf> {
        match &self.pipeline_cache {
            CacheFolder::Default => pipeline_cache::default_folder(),
            CacheFolder::Named(folder) => Some(folder.clone()),
            CacheFolder::None => None,
        }
    }

    fn accepts(&self, info: &DeviceInfo) -> bool {
        let name = info.name.to_lowercase();
        let has_name = self.name.as_ref().is_none_or(|part| name.contains(part));
        let has_backend = self.backend.is_none_or(|backend| backend == info.backend);
        has_name && has_backend
    }

    fn is_core_only(&self) -> bool {
        self.core_only || std::env::var_os("WGSURE_CORE_ONLY").is_some_and(|value| value == "1")
    }

    /// Returns the features that the device gets if its adapter has them.
    fn wanted_features(&self) -> Features {
        let mut wanted = Features::COMPUTE_PIPELINE_SUBGROUP_SIZE
            | Features::TIMESTAMP_QUERY
            | Features::PIPELINE_CACHE;
        if self.is_core_only() {
            return wanted;
        }
        for feature in KERNEL_FEATURES {
            wanted |= feature.flag;
        }
        wanted.set(
            Features::EXPERIMENTAL_COOPERATIVE_MATRIX,
            self.cooperative_matrices,
        );
        wanted
    }
}

/// Returns every adapter of this machine, best first.
pub fn devices() -> Vec<DeviceInfo> {
    one_at_a_time(|| {
        let adapters = block_on(adapters());
        adapters.into_iter().map(|adapter| adapter.info).collect()
    })
}

/// Opens a device on the best adapter that `options` accept.
pub(super) fn open(options: &GpuOptions) -> Result<OpenDevice> {
    // On a native back end, these futures of wgpu's are ready at once.
    one_at_a_time(|| {
        let adapters = block_on(adapters());
        match adapters
            .iter()
            .find(|adapter| options.accepts(&adapter.info))
        {
            Some(adapter) => block_on(adapter.open(options)),
            None => Err(no_adapter(&adapters)),
        }
    })
}

/// Returns the cooperative matrices of an application's device. Only an adapter tells their shapes,
/// and a device does not lead to its adapter, so the same one is looked up among ours.
pub(super) fn cooperative_matrices_of(device: &wgpu::Device) -> CooperativeMatrices {
    if !(device.features()).contains(Features::EXPERIMENTAL_COOPERATIVE_MATRIX) {
        return CooperativeMatrices::default();
    }
    let info = device.adapter_info();
    one_at_a_time(|| {
        let adapters = block_on(INSTANCE.enumerate_adapters(info.backend.into()));
        match adapters.iter().find(|adapter| adapter.get_info() == info) {
            Some(adapter) => adapter.cooperative_matrix_properties().as_slice().into(),
            None => CooperativeMatrices::default(),
        }
    })
}

/// The process has one instance, because NVIDIA's Linux driver fails to load again after some
/// thirty unloadings. No GL adapter comes from it, but it keeps the EGL display open between the
/// instances that GL adapters come from.
static INSTANCE: LazyLock<wgpu::Instance> = LazyLock::new(|| instance(Backends::all()));

/// Creates an instance for those of `backends` that the environment allows.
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

struct Adapter {
    handle: wgpu::Adapter,
    info: DeviceInfo,
}

/// Lists the adapters, best first.
async fn adapters() -> Vec<Adapter> {
    let mut handles = INSTANCE.enumerate_adapters(!Backends::GL).await;
    // The GL adapters of one instance share its context but not a lock, and abort when two threads
    // meet there. So each listing has an instance of its own.
    handles.extend(
        instance(Backends::GL)
            .enumerate_adapters(Backends::GL)
            .await,
    );
    handles.sort_by_key(|handle| rank(handle.get_info().device_type));
    handles.into_iter().map(Adapter::new).collect()
}

/// Returns a number that is lower for a better kind of adapter.
fn rank(device_type: DeviceType) -> u32 {
    match device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu => 2,
        DeviceType::Other => 3,
        DeviceType::Cpu => 4,
    }
}

fn no_adapter(found: &[Adapter]) -> Error {
    if found.is_empty() {
        let problem = "no GPU adapter was found; install your GPU's driver, or on Linux Mesa's software one \
                       (the package mesa-vulkan-drivers on Debian, Ubuntu and Fedora)";
        return Error::NoAdapter(problem.into());
    }
    let names: Vec<_> = found
        .iter()
        .map(|adapter| adapter.info.to_string())
        .collect();
    Error::NoAdapter(format!(
        "no adapter has that name and back end; choose among: {}",
        names.join("; ")
    ))
}

impl Adapter {
    fn new(handle: wgpu::Adapter) -> Self {
        let info = DeviceInfo::of_adapter(&handle.get_info(), handle.features(), &handle.limits());
        Self { handle, info }
    }

    async fn open(&self, options: &GpuOptions) -> Result<OpenDevice> {
        let required_features = options.wanted_features() & self.handle.features();
        let required_limits = if options.is_core_only() {
            wgpu::Limits::defaults().or_worse_values_from(&self.handle.limits())
        } else {
            self.handle.limits()
        };
        let mut matrices = CooperativeMatrices::default();
        let mut experimental_features = wgpu::ExperimentalFeatures::default();
        if required_features.contains(Features::EXPERIMENTAL_COOPERATIVE_MATRIX) {
            matrices = self
                .handle
                .cooperative_matrix_properties()
                .as_slice()
                .into();
            // SAFETY: the token only says that we know the feature may have bugs. The caller asked
            // for it, and a kernel that uses it is built only for the adapter's own shapes, and
            // runs only if it is proved.
            #[allow(unsafe_code)]
            let token = unsafe { wgpu::ExperimentalFeatures::enabled() };
            experimental_features = token;
        }
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("wgsure"),
            required_features,
            required_limits,
            experimental_features,
            ..Default::default()
        };
        match self.handle.request_device(&descriptor).await {
            Ok((device, queue)) => {
                let folder = options.pipeline_cache_folder();
                let cache = folder.and_then(|folder| PipelineCache::open(&device, &folder));
                let compiler = self.info.shader_compiler;
                Ok(OpenDevice::ours(device, queue, cache, compiler, matrices))
            }
            Err(error) => Err(Error::Device(format!(
                "{} did not open: {error}",
                self.info
            ))),
        }
    }
}
