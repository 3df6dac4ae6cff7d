//! A small application, and the tests that run it.

mod actions;
mod contents;
mod launches;

use super::{texture_descriptor, wgpu};
use std::sync::LazyLock;
use wgpu::BufferUsages;
use wgpu::util::DeviceExt;
use wgsure_layer::{Layer, Options, PipelineSummary, Verdict};

/// It sets the first `n` elements to 7, so it is a fault if `n` is past the length.
const FILL: &str = "
    @group(0) @binding(0) var<uniform> n: u32;
    @group(0) @binding(1) var<storage, read_write> dst: array<u32>;
    @compute @workgroup_size(8) fn main(@builtin(global_invocation_id) id: vec3u) {
        if id.x < n { dst[id.x] = 7u; }
    }";
/// The length of `dst`, and values of `n` within it and past it.
const LENGTH: usize = 4;
const SAFE: u32 = 3;
const FAULTY: u32 = 5;

pub fn instance() -> wgpu::Instance {
    // It is never dropped, since that could meet another test in the driver.
    static INSTANCE: LazyLock<wgpu::Instance> = LazyLock::new(|| {
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env())
    });
    INSTANCE.clone()
}

struct App {
    layer: Layer,
    device: wgpu::Device,
    queue: wgpu::Queue,
}

/// The pipeline of [`FILL`] with its buffers.
struct Fill {
    pipeline: wgpu::ComputePipeline,
    group: wgpu::BindGroup,
    n: wgpu::Buffer,
    dst: wgpu::Buffer,
}

impl Drop for App {
    /// Some drivers hang if one thread closes a device while another opens one.
    fn drop(&mut self) {
        std::mem::forget(self.device.clone());
    }
}

impl App {
    fn new(options: Options) -> Self {
        crate::logged::start();
        let layer = Layer::new(options);
        let (device, queue) = wgsure::internal::one_at_a_time(|| {
            let request = layer.wrap(instance()).request_adapter(&Default::default());
            let adapter =
                pollster::block_on(request).expect("`cargo xtask verify` has a software adapter");
            let descriptor = wgpu::DeviceDescriptor {
                required_features: wgpu::Features::IMMEDIATES,
                required_limits: wgpu::Limits {
                    max_immediate_size: 16,
                    ..Default::default()
                },
                ..Default::default()
            };
            pollster::block_on(adapter.request_device(&descriptor)).unwrap()
        });
        Self {
            layer,
            device,
            queue,
        }
    }

    fn module(&self, wgsl: &str) -> wgpu::ShaderModule {
        self.device
            .create_shader_module(wgpu::ShaderModuleDescriptor {
                label: Some("shaders/test.wgsl"),
                source: wgpu::ShaderSource::Wgsl(wgsl.into()),
            })
    }

    fn pipeline_with(
        &self,
        label: &str,
        module: &wgpu::ShaderModule,
        layout: Option<&wgpu::PipelineLayout>,
        constants: &[(&str, f64)],
    ) -> wgpu::ComputePipeline {
        self.device
            .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(label),
                layout,
                module,
                entry_point: None,
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants,
                    ..Default::default()
                },
                cache: None,
            })
    }

    fn pipeline(&self, label: &str, wgsl: &str) -> wgpu::ComputePipeline {
        self.pipeline_with(label, &self.module(wgsl), None, &[])
    }

    /// Creates a buffer for any use, which is filled while it is mapped at creation.
    fn buffer(&self, words: &[u32]) -> wgpu::Buffer {
        let to_shaders = BufferUsages::UNIFORM | BufferUsages::STORAGE | BufferUsages::INDIRECT;
        self.device
            .create_buffer_init(&wgpu::util::BufferInitDescriptor {
                label: None,
                contents: bytemuck::cast_slice(words),
                usage: to_shaders | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
            })
    }

    fn group(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: &[wgpu::BindingResource<'_>],
    ) -> wgpu::BindGroup {
        let entries = (0..).zip(resources.iter().cloned());
        let entries = Vec::from_iter(
            entries.map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }),
        );
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries,
        })
    }

    fn group_of(
        &self,
        pipeline: &wgpu::ComputePipeline,
        buffers: &[&wgpu::Buffer],
    ) -> wgpu::BindGroup {
        let resources = Vec::from_iter(buffers.iter().map(|buffer| buffer.as_entire_binding()));
        self.group(&pipeline.get_bind_group_layout(0), &resources)
    }

    fn fill(&self, label: &str, n: u32) -> Fill {
        let pipeline = self.pipeline(label, FILL);
        let n = self.buffer(&[n]);
        let dst = self.buffer(&[0; LENGTH]);
        Fill {
            group: self.group_of(&pipeline, &[&n, &dst]),
            pipeline,
            n,
            dst,
        }
    }

    fn encode(&self, commands: impl FnOnce(&mut wgpu::CommandEncoder)) -> wgpu::CommandBuffer {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        commands(&mut encoder);
        encoder.finish()
    }

    fn run(&self, commands: impl FnOnce(&mut wgpu::CommandEncoder)) {
        self.queue.submit([self.encode(commands)]);
    }

    fn write(&self, buffer: &wgpu::Buffer, words: &[u32]) {
        self.queue
            .write_buffer(buffer, 0, bytemuck::cast_slice(words));
    }

    fn read(&self, buffer: &wgpu::Buffer) -> Vec<u32> {
        let copy = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: buffer.size(),
            usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let commands =
            self.encode(|encoder| encoder.copy_buffer_to_buffer(buffer, 0, &copy, 0, None));
        // Only one of the two versions of wgpu returns an `Option`.
        #[allow(clippy::useless_conversion)]
        let submission_index = Option::from(self.queue.submit([commands]));
        copy.map_async(wgpu::MapMode::Read, .., Result::unwrap);
        self.device
            .poll(wgpu::PollType::Wait {
                submission_index,
                timeout: None,
            })
            .unwrap();
        bytemuck::pod_collect_to_vec(&copy.get_mapped_range(..).unwrap())
    }

    fn summary(&self, label: &str) -> PipelineSummary {
        let mut pipelines = self.layer.summary().pipelines.into_iter();
        pipelines
            .find(|pipeline| pipeline.label == label)
            .expect(label)
    }

    #[track_caller]
    fn assert_verdict(&self, label: &str, verdict: Verdict) {
        let summary = self.summary(label);
        assert_eq!(summary.verdict, verdict, "{summary}");
    }
}

fn dispatch(
    encoder: &mut wgpu::CommandEncoder,
    pipeline: &wgpu::ComputePipeline,
    group: &wgpu::BindGroup,
    workgroups: u32,
) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(pipeline);
    pass.set_bind_group(0, group, &[]);
    pass.dispatch_workgroups(workgroups, 1, 1);
}

impl Fill {
    fn dispatch(&self, encoder: &mut wgpu::CommandEncoder) {
        dispatch(encoder, &self.pipeline, &self.group, 1);
    }
}
