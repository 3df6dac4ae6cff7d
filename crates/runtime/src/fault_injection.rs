//! Failures and devices that tests cannot get otherwise. Only a dev-dependency turns this feature on.

use crate::Result;
use crate::device::Backend;
use crate::gpu::{Gpu, Instruments};
use crate::queue::Kill;

/// Returns a new `Gpu` on the device of `gpu`, which admits only what it would admit on OpenGL.
pub fn as_if_on_opengl(gpu: &Gpu) -> Result<Gpu> {
    as_if_on(gpu, Backend::Gl)
}

/// Returns a new `Gpu` on the device of `gpu`, which keeps to Metal's limits.
pub fn as_if_on_metal(gpu: &Gpu) -> Result<Gpu> {
    as_if_on(gpu, Backend::Metal)
}

fn as_if_on(gpu: &Gpu, backend: Backend) -> Result<Gpu> {
    gpu.sibling(Instruments::default(), |description| {
        description.info.backend = backend;
        description.cooperative_matrices = Default::default();
        description.profile.cooperative_side = None;
    })
}

/// Returns a new `Gpu` on the device of `gpu`, which judges launches as if it had subgroups of 32 and
/// 8x8 matrices of f32. Unless the device has the feature, wgpu builds none of them.
pub fn as_if_with_cooperative_matrices(gpu: &Gpu) -> Result<Gpu> {
    let shape = wgpu::CooperativeMatrixProperties {
        m_size: 8,
        n_size: 8,
        k_size: 8,
        ab_type: wgpu::CooperativeScalarType::F32,
        cr_type: wgpu::CooperativeScalarType::F32,
        saturating_accumulation: false,
    };
    gpu.sibling(Instruments::default(), |description| {
        description.cooperative_matrices = [shape].as_slice().into();
        description.profile.cooperative_side = None;
        description.profile.subgroup_sizes = 32..=32;
    })
}

/// Makes the next `builds` attempts to build a pipeline run out of memory.
pub fn starve_pipelines(gpu: &Gpu, builds: u64) {
    gpu.memory().launcher().starve_builds(builds);
}

/// Makes `gpu` lose some of the work that it encodes next.
pub fn kill_work(gpu: &Gpu, kill: Kill) {
    gpu.memory().queue().kill_work(kill);
}
