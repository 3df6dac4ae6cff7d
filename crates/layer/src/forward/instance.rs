//! Instances and adapters, and the two ways into the layer.

use super::device::Device;
use super::surface::Surface;
use super::{Real, wgpu};
use crate::watcher::Watcher;
use crate::{Layer, Options, sealed};
use std::pin::Pin;
use std::sync::Arc;
use wgpu::custom::*;

impl sealed::Sealed for wgpu::Instance {
    fn wrapped(self, layer: &Layer) -> Self {
        Self::from_custom(Instance {
            real: self,
            watcher: layer.watcher.clone(),
        })
    }
}

impl sealed::Sealed for (wgpu::Device, wgpu::Queue) {
    fn wrapped(self, layer: &Layer) -> Self {
        let device = Device::new(self.0, self.1, layer.watcher.clone());
        before_31! {
            let queue = wgpu::Queue::from_custom(super::queue::Queue::new(device.shared.clone()));
        }
        let device = wgpu::Device::from_custom(device);
        since_31! {
            let queue = device.queue();
        }
        (device, queue)
    }
}

struct Instance {
    real: wgpu::Instance,
    watcher: Arc<Watcher>,
}

debug_as_real!(Instance);

impl InstanceInterface for Instance {
    fn new(descriptor: wgpu::InstanceDescriptor) -> Self {
        Self {
            real: wgpu::Instance::new(descriptor),
            watcher: Arc::new(Watcher::new(Options::from_env())),
        }
    }

    unsafe fn create_surface(
        &self,
        target: wgpu::SurfaceTargetUnsafe,
    ) -> Result<DispatchSurface, wgpu::CreateSurfaceError> {
        let real = unsafe { self.real.create_surface_unsafe(target) }?;
        Ok(DispatchSurface::custom(Surface { real }))
    }

    fn request_adapter(
        &self,
        options: &wgpu::RequestAdapterOptions<'_, '_>,
    ) -> Pin<Box<dyn RequestAdapterFuture>> {
        let mut options = options.clone();
        options.compatible_surface = options.compatible_surface.map(Surface::real_of);
        let request = self.real.request_adapter(&options);
        let watcher = self.watcher.clone();
        Box::pin(async move { Ok(Adapter::wrap(request.await?, &watcher)) })
    }

    fn enumerate_adapters(&self, backends: wgpu::Backends) -> Pin<Box<dyn EnumerateAdapterFuture>> {
        let request = self.real.enumerate_adapters(backends);
        let watcher = self.watcher.clone();
        Box::pin(async move {
            let adapters = request.await.into_iter();
            adapters.map(|real| Adapter::wrap(real, &watcher)).collect()
        })
    }

    fn poll_all_devices(&self, force_wait: bool) -> bool {
        self.real.poll_all(force_wait)
    }

    forward! {
        fn wgsl_language_features(&self) -> wgpu::WgslLanguageFeatures;
    }
}

pub struct Adapter {
    real: wgpu::Adapter,
    watcher: Arc<Watcher>,
}

wraps!(Adapter: wgpu::Adapter, DispatchAdapter);

impl Adapter {
    fn wrap(real: wgpu::Adapter, watcher: &Arc<Watcher>) -> DispatchAdapter {
        let watcher = watcher.clone();
        DispatchAdapter::custom(Self { real, watcher })
    }
}

impl AdapterInterface for Adapter {
    fn request_device(
        &self,
        descriptor: &wgpu::DeviceDescriptor<'_>,
    ) -> Pin<Box<dyn RequestDeviceFuture>> {
        let request = self.real.request_device(descriptor);
        let watcher = self.watcher.clone();
        Box::pin(async move {
            let (device, queue) = request.await?;
            let device = Device::new(device, queue, watcher);
            let queue = device.queue.clone();
            Ok((DispatchDevice::custom(device), queue))
        })
    }

    fn downlevel_capabilities(&self) -> wgpu::DownlevelCapabilities {
        self.real.get_downlevel_capabilities()
    }

    forward! {
        fn is_surface_supported(&self, surface: &DispatchSurface as real) -> bool;
        fn features(&self) -> wgpu::Features;
        fn limits(&self) -> wgpu::Limits;
        fn get_info(&self) -> wgpu::AdapterInfo;
        fn get_texture_format_features(&self, format: wgpu::TextureFormat) -> wgpu::TextureFormatFeatures;
        fn get_presentation_timestamp(&self) -> wgpu::PresentationTimestamp;
        fn cooperative_matrix_properties(&self) -> Vec<wgpu::CooperativeMatrixProperties>;
    }

    since_31! {
        forward! {
            fn ray_tracing_invocation_reorder_mode(&self) -> wgpu::RayTracingInvocationReorderMode;
        }
    }
}
