//! Command encoders, and the events that they leave for a submission to play.

use super::buffer::Buffer;
use super::compute::{Command, ComputePass, PassOptions};
use super::render::RenderPass;
use super::texture::real_texels;
use super::{Real, Wrapped, ray_tracing, wgpu};
use crate::bound::{Group, Span};
use std::sync::{Arc, Mutex, MutexGuard};
use wgpu::custom::*;
use wgsure_plan::lock;

/// A command that changes a buffer, or that must be checked.
pub enum Event {
    Copy {
        source: Span,
        target: Span,
    },
    Clear(Span),
    /// The GPU writes something that the host cannot know.
    Write(Span),
    /// A pass that is not checked may write through this group.
    WriteThrough(Arc<Group>),
    ComputePass {
        commands: Vec<Command>,
        held: Option<Box<HeldPass>>,
    },
}

/// A compute pass that is encoded only when it is submitted. The application's encoder is cut after
/// it, and goes on in a new real one.
pub struct HeldPass {
    /// It holds all that came between the cut before and this pass.
    pub encoder: wgpu::CommandEncoder,
    pub options: PassOptions,
    /// The debug groups that were open at the cut, and must be closed after the pass.
    pub open_groups: usize,
}

/// What an encoder shares with its passes.
pub struct Recording {
    /// It has none once it is finished.
    real: Option<wgpu::CommandEncoder>,
    pub events: Vec<Event>,
    cuts: Option<Cuts>,
}

/// What it takes to go on in a new real encoder.
struct Cuts {
    device: wgpu::Device,
    label: Option<String>,
    debug_groups: Vec<String>,
}

impl Recording {
    fn real(&mut self) -> &mut wgpu::CommandEncoder {
        self.real
            .as_mut()
            .expect("finishing an encoder consumes it")
    }

    /// Cuts the encoder where a pass with these `options` belongs, unless it has been finished.
    pub fn hold(&mut self, options: PassOptions) -> Option<Box<HeldPass>> {
        let cuts = self.cuts.as_ref()?;
        let real = self.real.as_mut()?;
        let label = cuts.label.as_deref();
        let mut next = cuts
            .device
            .create_command_encoder(&wgpu::CommandEncoderDescriptor { label });
        for group in &cuts.debug_groups {
            next.push_debug_group(group);
        }
        Some(Box::new(HeldPass {
            encoder: std::mem::replace(real, next),
            options,
            open_groups: cuts.debug_groups.len(),
        }))
    }
}

/// The groups through which the draws or rays of a pass or a bundle may write.
#[derive(Clone, Default)]
pub struct WritingGroups(Vec<Arc<Group>>);

impl WritingGroups {
    pub fn add(&mut self, group: Option<&DispatchBindGroup>) {
        if let Some(group) = group.map(|group| &group.wrapper().contents)
            && !group.writable.is_empty()
            && !self.0.last().is_some_and(|last| Arc::ptr_eq(last, group))
        {
            self.0.push(group.clone());
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }

    /// Leaves them with the encoder of a pass that ends.
    pub fn hand_to(&mut self, recording: &Mutex<Recording>) {
        lock(recording)
            .events
            .extend(self.0.drain(..).map(Event::WriteThrough));
    }
}

pub struct CommandEncoder {
    recording: Arc<Mutex<Recording>>,
}

impl std::fmt::Debug for CommandEncoder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.recording().real.fmt(f)
    }
}

impl CommandEncoder {
    pub fn create(
        device: &wgpu::Device,
        descriptor: &wgpu::CommandEncoderDescriptor<'_>,
        holds_passes: bool,
    ) -> DispatchCommandEncoder {
        let recording = Recording {
            real: Some(device.create_command_encoder(descriptor)),
            events: Vec::new(),
            cuts: holds_passes.then(|| Cuts {
                device: device.clone(),
                label: descriptor.label.map(String::from),
                debug_groups: Vec::new(),
            }),
        };
        DispatchCommandEncoder::custom(Self {
            recording: Arc::new(Mutex::new(recording)),
        })
    }

    fn recording(&self) -> MutexGuard<'_, Recording> {
        lock(&self.recording)
    }

    /// Notes `event`, and returns the recording for the real command.
    fn noting(&self, event: Event) -> MutexGuard<'_, Recording> {
        let mut recording = self.recording();
        recording.events.push(event);
        recording
    }
}

fn span(buffer: &DispatchBuffer, offset: u64, bytes: Option<u64>) -> Span {
    Span::new(&buffer.wrapper().contents, offset, bytes)
}

fn real_buffer(buffer: wgpu::TexelCopyBufferInfo<'_>) -> wgpu::TexelCopyBufferInfo<'_> {
    wgpu::TexelCopyBufferInfo {
        buffer: buffer.buffer.real(),
        ..buffer
    }
}

impl CommandEncoderInterface for CommandEncoder {
    fn copy_buffer_to_buffer(
        &self,
        source: &DispatchBuffer,
        source_offset: u64,
        target: &DispatchBuffer,
        target_offset: u64,
        bytes: Option<u64>,
    ) {
        let from = span(source, source_offset, bytes);
        let event = Event::Copy {
            target: span(
                target,
                target_offset,
                Some(from.bytes.end - from.bytes.start),
            ),
            source: from,
        };
        self.noting(event).real().copy_buffer_to_buffer(
            source.real(),
            source_offset,
            target.real(),
            target_offset,
            bytes,
        );
    }

    fn copy_buffer_to_texture(
        &self,
        source: wgpu::TexelCopyBufferInfo<'_>,
        target: wgpu::TexelCopyTextureInfo<'_>,
        size: wgpu::Extent3d,
    ) {
        self.recording().real().copy_buffer_to_texture(
            real_buffer(source),
            real_texels(target),
            size,
        );
    }

    fn copy_texture_to_buffer(
        &self,
        source: wgpu::TexelCopyTextureInfo<'_>,
        target: wgpu::TexelCopyBufferInfo<'_>,
        size: wgpu::Extent3d,
    ) {
        let rest = Span::new(
            &Buffer::contents_of(target.buffer),
            target.layout.offset,
            None,
        );
        self.noting(Event::Write(rest))
            .real()
            .copy_texture_to_buffer(real_texels(source), real_buffer(target), size);
    }

    fn copy_texture_to_texture(
        &self,
        source: wgpu::TexelCopyTextureInfo<'_>,
        target: wgpu::TexelCopyTextureInfo<'_>,
        size: wgpu::Extent3d,
    ) {
        self.recording().real().copy_texture_to_texture(
            real_texels(source),
            real_texels(target),
            size,
        );
    }

    fn begin_compute_pass(
        &self,
        descriptor: &wgpu::ComputePassDescriptor<'_>,
    ) -> DispatchComputePass {
        let mut recording = self.recording();
        let options = PassOptions::of(descriptor);
        let is_held = recording.cuts.is_some();
        // An empty pass takes the place of one that is held, so that wgpu still objects to commands on
        // an encoder whose pass is open.
        let real = if is_held {
            PassOptions::default().begin(recording.real())
        } else {
            options.begin(recording.real())
        };
        ComputePass::wrap(real, self.recording.clone(), is_held.then_some(options))
    }

    fn begin_render_pass(&self, descriptor: &wgpu::RenderPassDescriptor<'_>) -> DispatchRenderPass {
        RenderPass::begin(self.recording().real(), descriptor, self.recording.clone())
    }

    since_31! {
        fn begin_ray_tracing_pass(
            &self,
            descriptor: &wgpu::RayTracingPassDescriptor<'_>,
        ) -> DispatchRayTracingPass {
            let real = self.recording().real().begin_ray_tracing_pass(descriptor).forget_lifetime();
            ray_tracing::RayTracingPass::wrap(real, self.recording.clone())
        }
    }

    fn finish(&mut self) -> DispatchCommandBuffer {
        let mut recording = self.recording();
        let real = recording
            .real
            .take()
            .expect("finishing an encoder consumes it");
        let events = std::mem::take(&mut recording.events);
        drop(recording);
        let real = real.finish();
        DispatchCommandBuffer::custom(CommandBuffer(Mutex::new(Some(Finished { real, events }))))
    }

    fn clear_texture(&self, texture: &DispatchTexture, range: &wgpu::ImageSubresourceRange) {
        self.recording().real().clear_texture(texture.real(), range);
    }

    fn clear_buffer(&self, buffer: &DispatchBuffer, offset: u64, bytes: Option<u64>) {
        self.noting(Event::Clear(span(buffer, offset, bytes)))
            .real()
            .clear_buffer(buffer.real(), offset, bytes);
    }

    fn insert_debug_marker(&self, label: &str) {
        self.recording().real().insert_debug_marker(label);
    }

    fn push_debug_group(&self, label: &str) {
        let mut recording = self.recording();
        recording.real().push_debug_group(label);
        if let Some(cuts) = &mut recording.cuts {
            cuts.debug_groups.push(label.into());
        }
    }

    fn pop_debug_group(&self) {
        let mut recording = self.recording();
        recording.real().pop_debug_group();
        if let Some(cuts) = &mut recording.cuts {
            cuts.debug_groups.pop();
        }
    }

    fn write_timestamp(&self, queries: &DispatchQuerySet, index: u32) {
        self.recording()
            .real()
            .write_timestamp(queries.real(), index);
    }

    fn resolve_query_set(
        &self,
        queries: &DispatchQuerySet,
        first: u32,
        count: u32,
        target: &DispatchBuffer,
        offset: u64,
    ) {
        self.noting(Event::Write(span(target, offset, None)))
            .real()
            .resolve_query_set(queries.real(), first..first + count, target.real(), offset);
    }

    fn mark_acceleration_structures_built<'a>(
        &self,
        blas: &mut dyn Iterator<Item = &'a wgpu::Blas>,
        tlas: &mut dyn Iterator<Item = &'a wgpu::Tlas>,
    ) {
        let tlas = Vec::from_iter(tlas.map(ray_tracing::with_real_instances));
        let blas = Vec::from_iter(blas.map(Real::real));
        // SAFETY: wgpu calls this only from its own unsafe method of the same name.
        unsafe {
            self.recording()
                .real()
                .mark_acceleration_structures_built(blas, &tlas)
        }
    }

    fn build_acceleration_structures<'a>(
        &self,
        blas: &mut dyn Iterator<Item = &'a wgpu::BlasBuildEntry<'a>>,
        tlas: &mut dyn Iterator<Item = &'a wgpu::Tlas>,
    ) {
        let blas = Vec::from_iter(blas.map(ray_tracing::real_build));
        let tlas = Vec::from_iter(tlas.map(ray_tracing::with_real_instances));
        self.recording()
            .real()
            .build_acceleration_structures(&blas, &tlas);
    }

    fn transition_resources<'a>(
        &mut self,
        buffers: &mut dyn Iterator<Item = wgpu::BufferTransition<&'a DispatchBuffer>>,
        textures: &mut dyn Iterator<Item = wgpu::TextureTransition<&'a DispatchTexture>>,
    ) {
        let buffers = buffers.map(|transition| wgpu::BufferTransition {
            buffer: transition.buffer.real(),
            state: transition.state,
        });
        let textures = textures.map(|transition| wgpu::TextureTransition {
            texture: transition.texture.real(),
            selector: transition.selector,
            state: transition.state,
        });
        self.recording()
            .real()
            .transition_resources(buffers, textures);
    }
}

/// The last real command buffer of an encoder, and all its events.
pub struct Finished {
    pub real: wgpu::CommandBuffer,
    pub events: Vec<Event>,
}

pub struct CommandBuffer(Mutex<Option<Finished>>);

impl std::fmt::Debug for CommandBuffer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        lock(&self.0).as_ref().map(|finished| &finished.real).fmt(f)
    }
}

impl CommandBufferInterface for CommandBuffer {}

impl CommandBuffer {
    pub fn take(buffer: DispatchCommandBuffer) -> Finished {
        let wrapper = buffer.as_custom::<Self>();
        let finished = wrapper.and_then(|wrapper| lock(&wrapper.0).take());
        finished.expect(
            "a queue that wgsure's layer has wrapped takes only commands from its wrapped device",
        )
    }
}

plain_wrapper!(QuerySet, DispatchQuerySet);

impl QuerySetInterface for QuerySet {
    forward! {
        fn destroy(&self);
    }

    since_31! {
        forward! {
            fn ty(&self) -> wgpu::QueryType;
            fn count(&self) -> u32;
        }
    }
}
