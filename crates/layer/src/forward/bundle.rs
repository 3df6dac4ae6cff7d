//! Render bundles. In wgpu 30 a bundle's encoder borrows all that it is given, so the commands are
//! kept here and encoded at the end.

use super::encoder::WritingGroups;
use super::render::{SliceSize, real_slice};
use super::{Real, wgpu};
use std::ops::Range;
use wgpu::custom::*;

pub struct RenderBundle {
    real: wgpu::RenderBundle,
    pub writing: WritingGroups,
}

wraps!(RenderBundle: wgpu::RenderBundle, DispatchRenderBundle);

impl RenderBundleInterface for RenderBundle {}

/// The bytes of a buffer of vertices or indices.
#[derive(Debug)]
struct Slice {
    buffer: DispatchBuffer,
    offset: u64,
    size: Option<SliceSize>,
}

impl Slice {
    fn real(&self) -> wgpu::BufferSlice<'_> {
        real_slice(&self.buffer, self.offset, self.size)
    }
}

/// Each holds the arguments of the method of its name, in their order.
enum Command {
    SetPipeline(DispatchRenderPipeline),
    SetIndexBuffer(Slice, wgpu::IndexFormat),
    SetVertexBuffer(u32, Option<Slice>),
    DrawIndirect(DispatchBuffer, u64),
    DrawIndexedIndirect(DispatchBuffer, u64),
    /// The encoder borrows nothing for it.
    Other(Box<dyn Fn(&mut wgpu::RenderBundleEncoder<'_>) + Send + Sync>),
}

pub struct RenderBundleEncoder {
    device: wgpu::Device,
    label: Option<String>,
    colour_formats: Vec<Option<wgpu::TextureFormat>>,
    /// This is the descriptor without the two fields above.
    descriptor: wgpu::RenderBundleEncoderDescriptor<'static>,
    commands: Vec<Command>,
    writing: WritingGroups,
}

impl std::fmt::Debug for RenderBundleEncoder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("RenderBundleEncoder")
            .field(&self.label)
            .finish()
    }
}

impl RenderBundleEncoder {
    pub fn create(
        device: &wgpu::Device,
        descriptor: &wgpu::RenderBundleEncoderDescriptor<'_>,
    ) -> DispatchRenderBundleEncoder {
        DispatchRenderBundleEncoder::custom(Self {
            device: device.clone(),
            label: descriptor.label.map(String::from),
            colour_formats: descriptor.color_formats.to_vec(),
            descriptor: wgpu::RenderBundleEncoderDescriptor {
                label: None,
                color_formats: &[],
                depth_stencil: descriptor.depth_stencil,
                sample_count: descriptor.sample_count,
                multiview: descriptor.multiview,
            },
            commands: Vec::new(),
            writing: WritingGroups::default(),
        })
    }

    fn add(&mut self, encode: impl Fn(&mut wgpu::RenderBundleEncoder<'_>) + Send + Sync + 'static) {
        self.commands.push(Command::Other(Box::new(encode)));
    }
}

impl RenderBundleEncoderInterface for RenderBundleEncoder {
    fn set_pipeline(&mut self, pipeline: &DispatchRenderPipeline) {
        self.commands.push(Command::SetPipeline(pipeline.clone()));
    }

    fn set_bind_group(&mut self, index: u32, group: Option<&DispatchBindGroup>, offsets: &[u32]) {
        self.writing.add(group);
        let group = group.map(|group| group.real().clone());
        let offsets = offsets.to_vec();
        self.add(move |real| real.set_bind_group(index, group.as_ref(), &offsets));
    }

    fn set_index_buffer(
        &mut self,
        buffer: &DispatchBuffer,
        format: wgpu::IndexFormat,
        offset: u64,
        size: Option<SliceSize>,
    ) {
        let buffer = buffer.clone();
        self.commands.push(Command::SetIndexBuffer(
            Slice {
                buffer,
                offset,
                size,
            },
            format,
        ));
    }

    fn set_vertex_buffer(
        &mut self,
        slot: u32,
        buffer: Option<&DispatchBuffer>,
        offset: u64,
        size: Option<SliceSize>,
    ) {
        let slice = buffer.cloned().map(|buffer| Slice {
            buffer,
            offset,
            size,
        });
        self.commands.push(Command::SetVertexBuffer(slot, slice));
    }

    fn set_immediates(&mut self, offset: u32, data: &[u8]) {
        let data = data.to_vec();
        self.add(move |real| real.set_immediates(offset, &data));
    }

    fn draw(&mut self, vertices: Range<u32>, instances: Range<u32>) {
        self.add(move |real| real.draw(vertices.clone(), instances.clone()));
    }

    fn draw_indexed(&mut self, indices: Range<u32>, base_vertex: i32, instances: Range<u32>) {
        self.add(move |real| real.draw_indexed(indices.clone(), base_vertex, instances.clone()));
    }

    fn draw_indirect(&mut self, buffer: &DispatchBuffer, offset: u64) {
        self.commands
            .push(Command::DrawIndirect(buffer.clone(), offset));
    }

    fn draw_indexed_indirect(&mut self, buffer: &DispatchBuffer, offset: u64) {
        self.commands
            .push(Command::DrawIndexedIndirect(buffer.clone(), offset));
    }

    since_31! {
        fn insert_debug_marker(&mut self, label: &str) {
            let label = label.to_owned();
            self.add(move |real| real.insert_debug_marker(&label));
        }

        fn push_debug_group(&mut self, label: &str) {
            let label = label.to_owned();
            self.add(move |real| real.push_debug_group(&label));
        }

        fn pop_debug_group(&mut self) {
            self.add(|real| real.pop_debug_group());
        }
    }

    fn finish(self, descriptor: &wgpu::RenderBundleDescriptor<'_>) -> DispatchRenderBundle {
        let mut real =
            self.device
                .create_render_bundle_encoder(&wgpu::RenderBundleEncoderDescriptor {
                    label: self.label.as_deref(),
                    color_formats: &self.colour_formats,
                    ..self.descriptor
                });
        for command in &self.commands {
            match command {
                Command::SetPipeline(pipeline) => real.set_pipeline(pipeline.real()),
                Command::SetIndexBuffer(slice, format) => {
                    real.set_index_buffer(slice.real(), *format)
                }
                Command::SetVertexBuffer(slot, slice) => {
                    real.set_vertex_buffer(*slot, slice.as_ref().map(Slice::real))
                }
                Command::DrawIndirect(buffer, offset) => real.draw_indirect(buffer.real(), *offset),
                Command::DrawIndexedIndirect(buffer, offset) => {
                    real.draw_indexed_indirect(buffer.real(), *offset)
                }
                Command::Other(encode) => encode(&mut real),
            }
        }
        DispatchRenderBundle::custom(RenderBundle {
            real: real.finish(descriptor),
            writing: self.writing,
        })
    }

    fn finish_boxed(
        self: Box<Self>,
        descriptor: &wgpu::RenderBundleDescriptor<'_>,
    ) -> DispatchRenderBundle {
        self.finish(descriptor)
    }
}
