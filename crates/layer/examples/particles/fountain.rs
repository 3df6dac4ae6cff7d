//! A fountain of particles in plain wgpu: a compute pass moves them, and a render pass draws them.
//! Nothing here knows of wgsure.

use wgpu::BufferUsages;
use wgpu31 as wgpu;

const PARTICLES: u32 = 1_000;
const PARTICLE_BYTES: u64 = 16;
const WORKGROUP_SIZE: u32 = 64;
/// A row of this many one-byte pixels meets wgpu's alignment for copies.
const SIDE: u32 = 256;
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::R8Unorm;

pub struct Fountain {
    pub device: wgpu::Device,
    queue: wgpu::Queue,
    step: wgpu::Buffer,
    particles: wgpu::Buffer,
    group: wgpu::BindGroup,
    advance: wgpu::ComputePipeline,
    draw: wgpu::RenderPipeline,
    screen: wgpu::TextureView,
}

fn buffer(device: &wgpu::Device, size: u64, usage: BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    })
}

fn render_pipeline(device: &wgpu::Device, module: &wgpu::ShaderModule) -> wgpu::RenderPipeline {
    let vertices = wgpu::VertexBufferLayout {
        array_stride: PARTICLE_BYTES,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![0 => Float32x2],
    };
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some("draw particles"),
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[Some(vertices)],
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(FORMAT.into())],
        }),
        primitive: wgpu::PrimitiveState {
            topology: wgpu::PrimitiveTopology::PointList,
            ..Default::default()
        },
        depth_stencil: None,
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}

fn screen(device: &wgpu::Device) -> wgpu::TextureView {
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: Some("screen"),
        size: wgpu::Extent3d {
            width: SIDE,
            height: SIDE,
            depth_or_array_layers: 1,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: FORMAT,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    texture.create_view(&Default::default())
}

impl Fountain {
    pub fn new(instance: &wgpu::Instance) -> Result<Self, Box<dyn std::error::Error>> {
        let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
        let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
        let module = device.create_shader_module(wgpu::include_wgsl!("particles.wgsl"));
        let advance = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("advance particles"),
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let step = buffer(&device, 12, BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        let bytes = u64::from(PARTICLES) * PARTICLE_BYTES;
        let particles = buffer(&device, bytes, BufferUsages::STORAGE | BufferUsages::VERTEX);
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &advance.get_bind_group_layout(0),
            entries: &[
                wgpu::BindGroupEntry {
                    binding: 0,
                    resource: step.as_entire_binding(),
                },
                wgpu::BindGroupEntry {
                    binding: 1,
                    resource: particles.as_entire_binding(),
                },
            ],
        });
        Ok(Self {
            draw: render_pipeline(&device, &module),
            screen: screen(&device),
            device,
            queue,
            step,
            particles,
            group,
            advance,
        })
    }

    /// Moves the particles `steps` times, and draws them. With `is_faulty` the count is rounded up to
    /// whole workgroups, a slip that wgpu passes over in silence.
    pub fn frame(&self, number: u32, steps: u32, is_faulty: bool) {
        let workgroups = PARTICLES.div_ceil(WORKGROUP_SIZE);
        let count = if is_faulty {
            workgroups * WORKGROUP_SIZE
        } else {
            PARTICLES
        };
        let step = [count, number, 0.02f32.to_bits()];
        self.queue
            .write_buffer(&self.step, 0, bytemuck::cast_slice(&step));

        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for _ in 0..steps {
            pass.set_pipeline(&self.advance);
            pass.set_bind_group(0, &self.group, &[]);
            pass.dispatch_workgroups(workgroups, 1, 1);
        }
        drop(pass);

        let attachment = wgpu::RenderPassColorAttachment {
            view: &self.screen,
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(attachment)],
            ..Default::default()
        });
        pass.set_pipeline(&self.draw);
        pass.set_vertex_buffer(0, self.particles.slice(..));
        pass.draw(0..PARTICLES, 0..1);
        drop(pass);
        self.queue.submit([encoder.finish()]);
    }

    /// Waits for the last frame, and returns its pixels.
    pub fn pixels(&self) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
        let copy = buffer(
            &self.device,
            (SIDE * SIDE).into(),
            BufferUsages::MAP_READ | BufferUsages::COPY_DST,
        );
        let layout = wgpu::TexelCopyBufferLayout {
            bytes_per_row: Some(SIDE),
            ..Default::default()
        };
        let texture = self.screen.texture();
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_texture_to_buffer(
            texture.as_image_copy(),
            wgpu::TexelCopyBufferInfo {
                buffer: &copy,
                layout,
            },
            texture.size(),
        );
        encoder.map_buffer_on_submit(&copy, wgpu::MapMode::Read, .., |_| {});
        self.queue.submit([encoder.finish()]);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(copy.get_mapped_range(..)?.to_vec())
    }
}
