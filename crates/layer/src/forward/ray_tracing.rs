//! Acceleration structures, and the pipelines and passes that trace rays. They pass through.

use super::{Real, wgpu};
use crate::postponing::when_unlocked;
use wgpu::BlasGeometries;
use wgpu::custom::*;

plain_wrapper!(Blas, DispatchBlas);

impl BlasInterface for Blas {
    fn prepare_compact_async(&self, callback: BlasCompactCallback) {
        self.real
            .prepare_compaction_async(|result| when_unlocked(move || callback(result)));
    }

    forward! {
        fn ready_for_compaction(&self) -> bool;
    }
}

plain_wrapper!(Tlas, DispatchTlas);

impl TlasInterface for Tlas {}

/// Returns the real structure with the instances of `tlas`, which wgpu keeps in the handle.
pub fn with_real_instances(tlas: &wgpu::Tlas) -> wgpu::Tlas {
    let mut real = tlas.real().clone();
    for (index, instance) in tlas
        .get()
        .iter()
        .enumerate()
        .take(tlas.lowest_unmodified() as usize)
    {
        real[index] = instance.clone();
        if let Some(blas) = instance
            .as_ref()
            .and_then(|instance| instance.blas_as_custom::<Blas>())
            && let Some(copy) = &mut real[index]
        {
            copy.set_blas(&blas.real);
        }
    }
    real
}

pub fn real_build<'a>(entry: &wgpu::BlasBuildEntry<'a>) -> wgpu::BlasBuildEntry<'a> {
    let real_triangles = |geometry: &wgpu::BlasTriangleGeometry<'a>| wgpu::BlasTriangleGeometry {
        vertex_buffer: geometry.vertex_buffer.real(),
        index_buffer: geometry.index_buffer.map(Real::real),
        transform_buffer: geometry.transform_buffer.map(Real::real),
        ..*geometry
    };
    let real_boxes = |geometry: &wgpu::BlasAabbGeometry<'a>| wgpu::BlasAabbGeometry {
        aabb_buffer: geometry.aabb_buffer.real(),
        ..*geometry
    };
    wgpu::BlasBuildEntry {
        blas: entry.blas.real(),
        geometry: match &entry.geometry {
            BlasGeometries::TriangleGeometries(all) => {
                BlasGeometries::TriangleGeometries(all.iter().map(real_triangles).collect())
            }
            BlasGeometries::AabbGeometries(all) => {
                BlasGeometries::AabbGeometries(all.iter().map(real_boxes).collect())
            }
        },
    }
}

since_31! {
    use super::binding::StatedGroups;
    use super::encoder::{Recording, WritingGroups};
    use std::sync::{Arc, Mutex};

    pub struct RayTracingPipeline {
        real: wgpu::RayTracingPipeline,
        groups: StatedGroups,
    }

    wraps!(RayTracingPipeline: wgpu::RayTracingPipeline, DispatchRayTracingPipeline);

    impl RayTracingPipeline {
        pub fn create(
            device: &wgpu::Device,
            descriptor: &wgpu::RayTracingPipelineDescriptor<'_>,
        ) -> DispatchRayTracingPipeline {
            let mut intersections = descriptor.intersections.to_vec();
            for intersection in &mut intersections {
                let wgpu::RayTracingIntersectionDescriptor::Triangle { closest_hit, any_hit } =
                    intersection;
                for stage in [Some(closest_hit), any_hit.as_mut()].into_iter().flatten() {
                    stage.module = stage.module.real();
                }
            }
            let mut real = descriptor.clone();
            real.intersections = &intersections;
            real.layout = real.layout.map(Real::real);
            real.cache = real.cache.map(Real::real);
            real.ray_generation.module = real.ray_generation.module.real();
            real.miss.module = real.miss.module.real();
            DispatchRayTracingPipeline::custom(Self {
                real: device.create_ray_tracing_pipeline(&real),
                groups: StatedGroups::of(descriptor.layout),
            })
        }
    }

    impl RayTracingPipelineInterface for RayTracingPipeline {
        fn get_bind_group_layout(&self, index: u32) -> DispatchBindGroupLayout {
            self.groups.wrap(index, self.real.get_bind_group_layout(index))
        }
    }

    pub struct RayTracingPass {
        real: wgpu::RayTracingPass<'static>,
        recording: Arc<Mutex<Recording>>,
        writing: WritingGroups,
    }

    debug_as_real!(RayTracingPass);

    impl RayTracingPass {
        pub fn wrap(
            real: wgpu::RayTracingPass<'static>,
            recording: Arc<Mutex<Recording>>,
        ) -> DispatchRayTracingPass {
            let writing = WritingGroups::default();
            DispatchRayTracingPass::custom(Self { real, recording, writing })
        }
    }

    impl Drop for RayTracingPass {
        fn drop(&mut self) {
            self.writing.hand_to(&self.recording);
        }
    }

    impl RayTracingPassInterface for RayTracingPass {
        fn set_bind_group(&mut self, index: u32, group: Option<&DispatchBindGroup>, offsets: &[u32]) {
            self.writing.add(group);
            self.real.set_bind_group(index, group.map(Real::real), offsets);
        }

        forward! {
            fn set_pipeline(&mut self, pipeline: &DispatchRayTracingPipeline as real);
            fn set_immediates(&mut self, offset: u32, data: &[u8]);
            fn insert_debug_marker(&mut self, label: &str);
            fn push_debug_group(&mut self, label: &str);
            fn pop_debug_group(&mut self);
            fn trace_rays(&mut self, x: u32, y: u32, z: u32);
            fn trace_rays_indirect(&mut self, buffer: &DispatchBuffer as real, offset: u64);
        }
    }
}
