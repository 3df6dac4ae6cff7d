//! The library's integration tests: one binary, so that wgpu is linked once.

mod arrays;
mod autotune;
mod bad_input;
mod embedding;
mod empty;
mod executor;
mod f16;
mod failures;
mod first_calls;
mod frame_kernels;
mod frames;
mod hitran;
mod layouts;
mod lifecycle;
mod model;
mod own_kernels;
mod pieces;
mod precision;
mod preconditions;
mod released_api;
mod runtime;
mod shader_declarations;
mod textures;
mod transfers;
mod uniforms;

/// Opens a device. Each test has its own, so that their counters and failures stay apart.
fn gpu() -> wgsure::Gpu {
    wgsure::Gpu::new().unwrap_or_else(|error| {
        panic!("{error}\n`cargo xtask verify` runs the tests on a software adapter")
    })
}

/// Opens a device and a queue, as a wgpu application has them.
fn application() -> (wgsure::wgpu::Device, wgsure::wgpu::Queue) {
    application_with(|_| Default::default())
}

/// Does as [`application`], for the device that `describe` asks of the adapter.
fn application_with(
    describe: impl FnOnce(&wgsure::wgpu::Adapter) -> wgsure::wgpu::DeviceDescriptor<'static>,
) -> (wgsure::wgpu::Device, wgsure::wgpu::Queue) {
    use wgsure::wgpu::{Instance, InstanceDescriptor};
    // The instance is never dropped, since that could meet another test in the driver.
    static INSTANCE: std::sync::LazyLock<Instance> = std::sync::LazyLock::new(|| {
        Instance::new(InstanceDescriptor::new_without_display_handle_from_env())
    });
    wgsure::internal::one_at_a_time(|| {
        let adapter = pollster::block_on(INSTANCE.request_adapter(&Default::default())).unwrap();
        pollster::block_on(adapter.request_device(&describe(&adapter))).unwrap()
    })
}

/// Returns a tensor of small whole numbers, whose sums are the same in any order.
fn whole(gpu: &wgsure::Gpu, shape: &[usize]) -> wgsure::Tensor {
    let seed: usize = shape.iter().sum();
    let mut rng = fastrand::Rng::with_seed(seed as u64);
    let count: usize = shape.iter().product();
    let values = Vec::from_iter((0..count).map(|_| f32::from(rng.i8(-3..=3))));
    gpu.tensor(&values, shape).unwrap()
}

/// Asserts that `outcome` is an error of this variant, whose message holds `words`.
macro_rules! assert_error {
    ($outcome:expr, $variant:pat, $words:expr) => {{
        let error = $outcome
            .map(drop)
            .expect_err("this should have been an error");
        assert!(
            matches!(error, $variant) && error.to_string().contains($words),
            "expected `{}`, but got {error:?}",
            $words
        );
    }};
}
use assert_error;
