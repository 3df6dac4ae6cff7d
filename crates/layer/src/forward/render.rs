//! Render pipelines and passes. They pass through, but for the buffers that a draw may write.

use super::binding::StatedGroups;
use super::encoder::{Recording, WritingGroups};
use super::{Real, Wrapped, wgpu};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use wgpu::custom::*;

since_31! {
    /// The size of a slice of vertices or indices.
    pub type SliceSize = u64;
}

before_31! {
    /// The size of a slice of vertices or indices.
    pub type SliceSize = wgpu::BufferSize;
}

pub fn real_slice(
    buffer: &DispatchBuffer,
    offset: u64,
    size: Option<impl Into<u64>>,
) -> wgpu::BufferSlice<'_> {
    match size {
        Some(size) => buffer.real().slice(offset..offset + size.into()),
        None => buffer.real().slice(offset..),
    }
}

pub struct RenderPipeline {
    real: wgpu::RenderPipeline,
    groups: StatedGroups,
}

wraps!(RenderPipeline: wgpu::RenderPipeline, DispatchRenderPipeline);

impl RenderPipeline {
    pub fn wrap(
        real: wgpu::RenderPipeline,
        layout: Option<&wgpu::PipelineLayout>,
    ) -> DispatchRenderPipeline {
        let groups = StatedGroups::of(layout);
        DispatchRenderPipeline::custom(Self { real, groups })
    }
}

impl RenderPipelineInterface for RenderPipeline {
    fn get_bind_group_layout(&self, index: u32) -> DispatchBindGroupLayout {
        self.groups
            .wrap(index, self.real.get_bind_group_layout(index))
    }
}

pub struct RenderPass {
    real: wgpu::RenderPass<'static>,
    recording: Arc<Mutex<Recording>>,
    writing: WritingGroups,
}

debug_as_real!(RenderPass);

impl RenderPass {
    pub fn begin(
        encoder: &mut wgpu::CommandEncoder,
        descriptor: &wgpu::RenderPassDescriptor<'_>,
        recording: Arc<Mutex<Recording>>,
    ) -> DispatchRenderPass {
        let mut colours = descriptor.color_attachments.to_vec();
        for attachment in colours.iter_mut().flatten() {
            attachment.view = attachment.view.real();
            attachment.resolve_target = attachment.resolve_target.map(Real::real);
        }
        let mut real = descriptor.clone();
        real.color_attachments = &colours;
        real.occlusion_query_set = real.occlusion_query_set.map(Real::real);
        if let Some(attachment) = &mut real.depth_stencil_attachment {
            attachment.view = attachment.view.real();
        }
        if let Some(writes) = &mut real.timestamp_writes {
            writes.query_set = writes.query_set.real();
        }
        DispatchRenderPass::custom(Self {
            real: encoder.begin_render_pass(&real).forget_lifetime(),
            recording,
            writing: WritingGroups::default(),
        })
    }
}

impl Drop for RenderPass {
    fn drop(&mut self) {
        self.writing.hand_to(&self.recording);
    }
}

impl RenderPassInterface for RenderPass {
    fn set_bind_group(&mut self, index: u32, group: Option<&DispatchBindGroup>, offsets: &[u32]) {
        self.writing.add(group);
        self.real
            .set_bind_group(index, group.map(Real::real), offsets);
    }

    fn set_index_buffer(
        &mut self,
        buffer: &DispatchBuffer,
        format: wgpu::IndexFormat,
        offset: u64,
        size: Option<SliceSize>,
    ) {
        self.real
            .set_index_buffer(real_slice(buffer, offset, size), format);
    }

    fn set_vertex_buffer(
        &mut self,
        slot: u32,
        buffer: Option<&DispatchBuffer>,
        offset: u64,
        size: Option<SliceSize>,
    ) {
        self.real
            .set_vertex_buffer(slot, buffer.map(|buffer| real_slice(buffer, offset, size)));
    }

    fn execute_bundles(&mut self, bundles: &mut dyn Iterator<Item = &DispatchRenderBundle>) {
        self.real.execute_bundles(bundles.map(|bundle| {
            self.writing.add_all(&bundle.wrapper().writing);
            bundle.real()
        }));
    }

    forward! {
        fn set_pipeline(&mut self, pipeline: &DispatchRenderPipeline as real);
        fn set_immediates(&mut self, offset: u32, data: &[u8]);
        fn set_blend_constant(&mut self, colour: wgpu::Color);
        fn set_scissor_rect(&mut self, x: u32, y: u32, width: u32, height: u32);
        fn set_viewport(&mut self, x: f32, y: f32, width: f32, height: f32, near: f32, far: f32);
        fn set_stencil_reference(&mut self, reference: u32);
        fn draw(&mut self, vertices: Range<u32>, instances: Range<u32>);
        fn draw_indexed(&mut self, indices: Range<u32>, base_vertex: i32, instances: Range<u32>);
        fn draw_mesh_tasks(&mut self, x: u32, y: u32, z: u32);
        fn draw_indirect(&mut self, buffer: &DispatchBuffer as real, offset: u64);
        fn draw_indexed_indirect(&mut self, buffer: &DispatchBuffer as real, offset: u64);
        fn draw_mesh_tasks_indirect(&mut self, buffer: &DispatchBuffer as real, offset: u64);
        fn multi_draw_indirect(&mut self, buffer: &DispatchBuffer as real, offset: u64, count: u32);
        fn multi_draw_indexed_indirect(
            &mut self, buffer: &DispatchBuffer as real, offset: u64, count: u32
        );
        fn multi_draw_mesh_tasks_indirect(
            &mut self, buffer: &DispatchBuffer as real, offset: u64, count: u32
        );
        fn multi_draw_indirect_count(
            &mut self, buffer: &DispatchBuffer as real, offset: u64,
            counts: &DispatchBuffer as real, count_offset: u64, most: u32
        );
        fn multi_draw_indexed_indirect_count(
            &mut self, buffer: &DispatchBuffer as real, offset: u64,
            counts: &DispatchBuffer as real, count_offset: u64, most: u32
        );
        fn multi_draw_mesh_tasks_indirect_count(
            &mut self, buffer: &DispatchBuffer as real, offset: u64,
            counts: &DispatchBuffer as real, count_offset: u64, most: u32
        );
        fn insert_debug_marker(&mut self, label: &str);
        fn push_debug_group(&mut self, label: &str);
        fn pop_debug_group(&mut self);
        fn write_timestamp(&mut self, queries: &DispatchQuerySet as real, index: u32);
        fn begin_occlusion_query(&mut self, index: u32);
        fn end_occlusion_query(&mut self);
        fn begin_pipeline_statistics_query(&mut self, queries: &DispatchQuerySet as real, index: u32);
        fn end_pipeline_statistics_query(&mut self);
    }
}
