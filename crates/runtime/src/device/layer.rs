//! The device as the layers above see it.

use super::adapter::{self, GpuOptions};
use super::cooperative::CooperativeMatrices;
use super::errors::{self, Failure};
use super::info::DeviceInfo;
use super::lifecycle::OpenDevice;
use super::probe::{self, BufferProbe};
use super::profile::profile_of;
use super::waiter::Waiter;
use crate::{Error, Profile, Result};
use std::fmt;
use std::sync::Arc;
use wgpu::SubmissionIndex;

/// An open device, what is known of it, and whether it has failed.
pub struct Device {
    description: Description,
    limits: wgpu::Limits,
    probe: BufferProbe,
    failure: Failure,
    waiter: Waiter,
    /// It comes last, since it closes the device once every other field is dropped.
    open: Arc<OpenDevice>,
}

/// What the library takes a device to be.
pub struct Description {
    pub info: DeviceInfo,
    pub profile: Profile,
    pub cooperative_matrices: CooperativeMatrices,
}

impl Description {
    fn of(open: &OpenDevice) -> Self {
        let device = open.device();
        let mut info = DeviceInfo::new(&device.adapter_info(), device.features(), &device.limits());
        info.shader_compiler = open.shader_compiler.or(info.shader_compiler);
        let cooperative_matrices = open.cooperative_matrices.clone();
        let mut profile = profile_of(&info);
        profile.cooperative_side = cooperative_matrices.side_for_gemm(&info);
        Self {
            info,
            profile,
            cooperative_matrices,
        }
    }
}

impl Device {
    /// Opens a device on the best adapter that `options` accept.
    pub fn open(options: &GpuOptions) -> Result<Self> {
        let device = Self::new(Arc::new(adapter::open(options)?));
        let failure = device.failure.clone();
        device.wgpu().set_device_lost_callback(move |_, reason| {
            failure.set(format!("it was lost: {reason}"));
        });
        Ok(device)
    }

    /// Shares the device of an application, whose error handlers stay as they are.
    pub fn of_application(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let matrices = adapter::cooperative_matrices_of(device);
        Self::new(Arc::new(OpenDevice::of_application(
            device, queue, matrices,
        )))
    }

    /// Returns another `Device` on the same wgpu device. `adjust` is given its true description.
    pub fn sibling(&self, adjust: impl FnOnce(&mut Description)) -> Self {
        let mut sibling = Self::new(self.open.clone());
        adjust(&mut sibling.description);
        sibling
    }

    fn new(open: Arc<OpenDevice>) -> Self {
        let failure = Failure::default();
        let description = Description::of(&open);
        let polls = !description.info.is_software;
        Self {
            description,
            limits: open.device().limits(),
            probe: BufferProbe::default(),
            waiter: Waiter::new(open.clone(), failure.clone(), polls),
            failure,
            open,
        }
    }

    pub fn wgpu(&self) -> &wgpu::Device {
        self.open.device()
    }

    pub fn wgpu_queue(&self) -> &wgpu::Queue {
        self.open.queue()
    }

    pub fn pipeline_cache(&self) -> Option<&wgpu::PipelineCache> {
        self.open.pipeline_cache()
    }

    /// Keeps the pipelines that were built so far on disk, as closing the device does.
    pub fn save_pipeline_cache(&self) {
        self.open.save_pipeline_cache();
    }

    pub fn info(&self) -> &DeviceInfo {
        &self.description.info
    }

    pub fn profile(&self) -> &Profile {
        &self.description.profile
    }

    pub fn cooperative_matrices(&self) -> &CooperativeMatrices {
        &self.description.cooperative_matrices
    }

    pub fn limits(&self) -> &wgpu::Limits {
        &self.limits
    }

    /// Returns an error if the device has failed.
    pub fn require_healthy(&self) -> Result<()> {
        self.failure.check()
    }

    /// Fails the device for good, and returns its first failure.
    pub fn fail(&self, cause: impl fmt::Display) -> Error {
        self.failure.set(cause)
    }

    /// Returns a handle with which a callback can fail the device without keeping it open.
    pub fn failure(&self) -> Failure {
        self.failure.clone()
    }

    /// Runs `work`, and returns the error that wgpu would have sent to the device's handler.
    pub fn catching_errors<T>(&self, work: impl FnOnce() -> T) -> Result<T, wgpu::Error> {
        errors::catching_errors(self.wgpu(), work)
    }

    /// Runs `work`, and fails the device if wgpu reports an error.
    pub fn failing_on_error<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        self.catching_errors(work).map_err(|error| self.fail(error))
    }

    pub fn create_buffer(
        &self,
        label: &str,
        size: u64,
        usage: wgpu::BufferUsages,
    ) -> Result<wgpu::Buffer> {
        let descriptor = wgpu::BufferDescriptor {
            label: Some(label),
            size,
            usage,
            mapped_at_creation: false,
        };
        match self.catching_errors(|| self.wgpu().create_buffer(&descriptor)) {
            Ok(buffer) => Ok(buffer),
            Err(wgpu::Error::OutOfMemory { .. }) => Err(Error::out_of_memory(size)),
            Err(other) => Err(Error::Device(other.to_string())),
        }
    }

    /// Returns an error if the application has destroyed `buffer`, or it is of another device.
    pub fn require_alive(&self, buffer: &wgpu::Buffer) -> Result<()> {
        self.probe.require_alive(self.wgpu(), buffer)
    }

    /// Does what [`require_alive`](Self::require_alive) does, and far sooner, for a buffer that has
    /// passed that before.
    pub fn require_still_alive(&self, buffer: &wgpu::Buffer) -> Result<()> {
        if self.probe.is_merely_unmapped(self.wgpu(), buffer) {
            return Ok(());
        }
        self.require_alive(buffer)
    }

    /// Returns an error unless the queue takes work on the application's `buffer` at this moment.
    pub fn require_ready(&self, buffer: &wgpu::Buffer) -> Result<()> {
        self.require_alive(buffer)?;
        probe::require_unmapped(self.wgpu(), self.wgpu_queue(), buffer)
    }

    /// Blocks until `submission` is done.
    pub fn wait_for(&self, submission: SubmissionIndex) -> Result<()> {
        self.waiter.block(Some(submission))
    }

    /// Blocks until all that anyone has submitted is done.
    pub fn wait_until_idle(&self) -> Result<()> {
        self.waiter.block(None)
    }

    /// Completes when `submission` is done.
    pub async fn until_done(&self, submission: SubmissionIndex) -> Result<()> {
        self.waiter.until_done(submission).await
    }
}
