//! The devices and the kernel that several tests use.

use crate::device::{block_on, one_at_a_time};
use crate::gpu::Instruments;
use crate::{Backend, Gpu, Kernel, Result, Tensor};
use std::sync::LazyLock;
use wgpu::{BufferUsages, Instance, InstanceDescriptor};

/// Opens a device for one test, so that the counters and failures of tests stay apart.
pub fn gpu() -> Gpu {
    Gpu::new().unwrap_or_else(|error| {
        panic!("{error}\n`cargo xtask verify` runs the tests on a software adapter")
    })
}

/// Returns a new `Gpu` on the device of `gpu`, which keeps to the rules and limits of `backend`.
pub fn as_if_on(gpu: &Gpu, backend: Backend) -> Gpu {
    gpu.sibling(Instruments::default(), |description| {
        description.info.backend = backend
    })
    .unwrap()
}

/// A wgpu application that shares its device with a `Gpu`.
pub struct Application {
    pub device: wgpu::Device,
    queue: wgpu::Queue,
    pub gpu: Gpu,
}

impl Application {
    pub fn new() -> Self {
        // The instance is never dropped, since that could meet another test in the driver.
        static INSTANCE: LazyLock<Instance> = LazyLock::new(|| {
            Instance::new(InstanceDescriptor::new_without_display_handle_from_env())
        });
        one_at_a_time(|| {
            let adapter = block_on(INSTANCE.request_adapter(&Default::default())).unwrap();
            let (device, queue) = block_on(adapter.request_device(&Default::default())).unwrap();
            let gpu = Gpu::from_device(&device, &queue).unwrap();
            Self { device, queue, gpu }
        })
    }

    pub fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    /// Creates a buffer of zeros in which tensors can lie.
    pub fn buffer(&self, size: u64) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage: BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        })
    }

    /// Submits `encoder`, and returns whether wgpu took it.
    pub fn submit(&self, encoder: wgpu::CommandEncoder) -> bool {
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::Validation);
        self.queue.submit([encoder.finish()]);
        block_on(scope.pop()).is_none()
    }
}

/// A kernel that doubles one number. It has no uniform, so it is safe to run when its uploads are
/// lost.
pub struct Doubler {
    kernel: Kernel,
}

impl Doubler {
    pub fn new(gpu: &Gpu) -> Self {
        const TEXT: &str = "
        @group(0) @binding(0) var<storage, read_write> x: f32;
        @compute @workgroup_size(1) fn main() { x *= 2.0; }";
        Self {
            kernel: gpu.kernel(TEXT).unwrap(),
        }
    }

    pub fn double(&self, tensor: &mut Tensor) -> Result<()> {
        self.kernel.bind("x", tensor).dispatch_workgroups([1; 3])?;
        Ok(())
    }

    pub fn double_repeatedly(&self, tensor: &mut Tensor, times: usize) -> Result<()> {
        for _ in 0..times {
            self.double(tensor)?;
        }
        Ok(())
    }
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
pub(super) use assert_error;
