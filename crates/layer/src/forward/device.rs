//! The device, which creates every other wrapper.

use super::binding::{BindGroup, BindGroupLayout, PipelineLayout};
use super::buffer::Buffer;
use super::bundle::RenderBundleEncoder;
use super::encoder::{CommandEncoder, QuerySet};
use super::errors::Errors;
use super::pipeline::{ComputePipeline, PipelineCache, ShaderModule};
use super::queue::{Queue, Submissions};
use super::ray_tracing::{Blas, Tlas};
use super::render::RenderPipeline;
use super::texture::{ExternalTexture, Sampler, Texture};
use super::{Real, wgpu};
use crate::postponing::when_unlocked;
use crate::watcher::Watcher;
use std::cell::Cell;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use wgpu::custom::*;
use wgsure_plan::saved::SavedDevice;
use wgsure_plan::{AdapterKind, Profile, lock};

/// What a device and its queue share.
pub struct Shared {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub errors: Errors,
    /// It is locked during each write and each submission, so that the layer notes them in the order
    /// in which the queue takes them.
    pub order: Mutex<()>,
    pub submissions: Mutex<Submissions>,
    /// What the checker is told of the device.
    pub described: SavedDevice,
    pub watcher: Arc<Watcher>,
}

pub struct Device {
    real: wgpu::Device,
    pub shared: Arc<Shared>,
    pub queue: DispatchQueue,
}

wraps!(Device: wgpu::Device, DispatchDevice);

impl Device {
    pub fn new(real: wgpu::Device, queue: wgpu::Queue, watcher: Arc<Watcher>) -> Self {
        let shared = Arc::new(Shared {
            device: real.clone(),
            queue,
            errors: Errors::default(),
            order: Mutex::default(),
            submissions: Mutex::default(),
            described: describe(&real),
            watcher,
        });
        Self {
            real,
            queue: DispatchQueue::custom(Queue::new(shared.clone())),
            shared,
        }
    }
}

fn describe(device: &wgpu::Device) -> SavedDevice {
    let limits = device.limits();
    let info = device.adapter_info();
    let told = info.subgroup_min_size..=info.subgroup_max_size;
    let subgroup_sizes =
        Profile::credible_subgroup_sizes(told, info.backend == wgpu::Backend::Dx12);
    SavedDevice {
        workgroup_size: [
            limits.max_compute_workgroup_size_x,
            limits.max_compute_workgroup_size_y,
            limits.max_compute_workgroup_size_z,
        ],
        workgroup_invocations: limits.max_compute_invocations_per_workgroup,
        workgroup_bytes: limits.max_compute_workgroup_storage_size,
        workgroups: limits.max_compute_workgroups_per_dimension,
        loop_iterations: Profile::of_adapter(&info.name, AdapterKind::Other).max_loop_iterations,
        subgroup_sizes: [*subgroup_sizes.start(), *subgroup_sizes.end()],
    }
}

impl DeviceInterface for Device {
    forward! {
        fn features(&self) -> wgpu::Features;
        fn limits(&self) -> wgpu::Limits;
        fn adapter_info(&self) -> wgpu::AdapterInfo;
        fn get_internal_counters(&self) -> wgpu::InternalCounters;
        fn generate_allocator_report(&self) -> Option<wgpu::AllocatorReport>;
        fn destroy(&self);
    }

    since_31! {
        forward! {
            fn is_surface_supported(&self, surface: &DispatchSurface as real) -> bool;
        }

        fn queue(&self) -> DispatchQueue {
            self.queue.clone()
        }

        fn create_ray_tracing_pipeline(
            &self,
            descriptor: &wgpu::RayTracingPipelineDescriptor<'_>,
        ) -> DispatchRayTracingPipeline {
            super::ray_tracing::RayTracingPipeline::create(&self.real, descriptor)
        }
    }

    fn create_shader_module(
        &self,
        descriptor: wgpu::ShaderModuleDescriptor<'_>,
        checks: wgpu::ShaderRuntimeChecks,
    ) -> DispatchShaderModule {
        ShaderModule::create(&self.real, descriptor, checks)
    }

    unsafe fn create_shader_module_passthrough(
        &self,
        descriptor: &wgpu::ShaderModuleDescriptorPassthrough<'_>,
    ) -> DispatchShaderModule {
        let real = unsafe {
            self.real
                .create_shader_module_passthrough(descriptor.clone())
        };
        ShaderModule::passed_through(real, descriptor.label)
    }

    fn create_bind_group_layout(
        &self,
        descriptor: &wgpu::BindGroupLayoutDescriptor<'_>,
    ) -> DispatchBindGroupLayout {
        BindGroupLayout::create(&self.real, descriptor)
    }

    fn create_bind_group(&self, descriptor: &wgpu::BindGroupDescriptor<'_>) -> DispatchBindGroup {
        BindGroup::create(
            &self.real,
            descriptor,
            self.shared.watcher.options.speeds_up,
        )
    }

    fn create_pipeline_layout(
        &self,
        descriptor: &wgpu::PipelineLayoutDescriptor<'_>,
    ) -> DispatchPipelineLayout {
        PipelineLayout::create(&self.real, descriptor)
    }

    fn create_render_pipeline(
        &self,
        descriptor: &wgpu::RenderPipelineDescriptor<'_>,
    ) -> DispatchRenderPipeline {
        let mut real = descriptor.clone();
        real.layout = real.layout.map(Real::real);
        real.cache = real.cache.map(Real::real);
        real.vertex.module = real.vertex.module.real();
        if let Some(fragment) = &mut real.fragment {
            fragment.module = fragment.module.real();
        }
        RenderPipeline::wrap(self.real.create_render_pipeline(&real), descriptor.layout)
    }

    fn create_mesh_pipeline(
        &self,
        descriptor: &wgpu::MeshPipelineDescriptor<'_>,
    ) -> DispatchRenderPipeline {
        let mut real = descriptor.clone();
        real.layout = real.layout.map(Real::real);
        real.cache = real.cache.map(Real::real);
        real.mesh.module = real.mesh.module.real();
        if let Some(task) = &mut real.task {
            task.module = task.module.real();
        }
        if let Some(fragment) = &mut real.fragment {
            fragment.module = fragment.module.real();
        }
        RenderPipeline::wrap(self.real.create_mesh_pipeline(&real), descriptor.layout)
    }

    fn create_compute_pipeline(
        &self,
        descriptor: &wgpu::ComputePipelineDescriptor<'_>,
    ) -> DispatchComputePipeline {
        ComputePipeline::create(
            &self.real,
            descriptor,
            &self.shared.described,
            &self.shared.watcher,
        )
    }

    unsafe fn create_pipeline_cache(
        &self,
        descriptor: &wgpu::PipelineCacheDescriptor<'_>,
    ) -> DispatchPipelineCache {
        PipelineCache::wrap(unsafe { self.real.create_pipeline_cache(descriptor) })
    }

    fn create_buffer(&self, descriptor: &wgpu::BufferDescriptor<'_>) -> DispatchBuffer {
        Buffer::create(&self.real, descriptor)
    }

    fn create_texture(&self, descriptor: &wgpu::TextureDescriptor<'_>) -> DispatchTexture {
        Texture::wrap(self.real.create_texture(descriptor))
    }

    fn create_external_texture(
        &self,
        descriptor: &wgpu::ExternalTextureDescriptor<'_>,
        planes: &[&wgpu::TextureView],
    ) -> DispatchExternalTexture {
        let planes = Vec::from_iter(planes.iter().map(|plane| plane.real()));
        ExternalTexture::wrap(self.real.create_external_texture(descriptor, &planes))
    }

    fn create_blas(
        &self,
        descriptor: &wgpu::CreateBlasDescriptor<'_>,
        sizes: wgpu::BlasGeometrySizeDescriptors,
    ) -> (Option<u64>, DispatchBlas) {
        let real = self.real.create_blas(descriptor, sizes);
        (real.handle(), Blas::wrap(real))
    }

    fn create_tlas(&self, descriptor: &wgpu::CreateTlasDescriptor<'_>) -> DispatchTlas {
        Tlas::wrap(self.real.create_tlas(descriptor))
    }

    fn create_sampler(&self, descriptor: &wgpu::SamplerDescriptor<'_>) -> DispatchSampler {
        Sampler::wrap(self.real.create_sampler(descriptor))
    }

    fn create_query_set(&self, descriptor: &wgpu::QuerySetDescriptor<'_>) -> DispatchQuerySet {
        QuerySet::wrap(self.real.create_query_set(descriptor))
    }

    fn create_command_encoder(
        &self,
        descriptor: &wgpu::CommandEncoderDescriptor<'_>,
    ) -> DispatchCommandEncoder {
        CommandEncoder::create(
            &self.real,
            descriptor,
            self.shared.watcher.options.holds_passes(),
        )
    }

    fn create_render_bundle_encoder(
        &self,
        descriptor: &wgpu::RenderBundleEncoderDescriptor<'_>,
    ) -> DispatchRenderBundleEncoder {
        RenderBundleEncoder::create(&self.real, descriptor)
    }

    fn set_device_lost_callback(&self, callback: BoxDeviceLostCallback) {
        let callback = Cell::new(Some(callback));
        self.real.set_device_lost_callback(move |reason, message| {
            if let Some(callback) = callback.take() {
                when_unlocked(move || callback(reason, message));
            }
        });
    }

    fn on_uncaptured_error(&self, handler: Arc<dyn wgpu::UncapturedErrorHandler>) {
        self.shared.errors.set_handler(&self.real, handler);
    }

    fn push_error_scope(&self, filter: wgpu::ErrorFilter) -> u32 {
        self.shared.errors.push_scope(&self.real, filter)
    }

    fn pop_error_scope(&self, index: u32) -> Pin<Box<dyn PopErrorScopeFuture>> {
        self.shared.errors.pop_scope(index)
    }

    unsafe fn start_graphics_debugger_capture(&self) {
        unsafe { self.real.start_graphics_debugger_capture() }
    }

    unsafe fn stop_graphics_debugger_capture(&self) {
        unsafe { self.real.stop_graphics_debugger_capture() }
    }

    fn poll(
        &self,
        poll_type: wgpu::wgt::PollType<u64>,
    ) -> Result<wgpu::PollStatus, wgpu::PollError> {
        let poll_type = match poll_type {
            wgpu::wgt::PollType::Poll => wgpu::PollType::Poll,
            wgpu::wgt::PollType::Wait {
                submission_index,
                timeout,
            } => wgpu::PollType::Wait {
                submission_index: submission_index
                    .and_then(|index| lock(&self.shared.submissions).real(index)),
                timeout,
            },
        };
        self.real.poll(poll_type)
    }
}
