//! The public handle to a device. It assembles the layers, and hands each call to one of them.

use crate::device::{Description, Device, DeviceInfo, GpuOptions, block_on};
use crate::exec::{DispatchLog, Executor};
use crate::memory::Memory;
use crate::queue::PassGrouping;
use crate::user::{Kernel, KernelOptions, Texture};
use crate::{Error, Profile, Result};
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// A device and its queue. Clones are handles to the same one, and may be shared between threads.
///
/// Calls only record work. It is submitted when a result is read, at [`flush`](Self::flush), or
/// when enough has gathered.
#[derive(Clone)]
pub struct Gpu {
    /// The topmost layer. Each layer holds the one below it.
    executor: Arc<Executor>,
}

impl Gpu {
    /// Opens the best adapter: a discrete GPU before an integrated one, and software last.
    pub fn new() -> Result<Self> {
        Self::with_options(&GpuOptions::new())
    }

    /// Opens the best adapter that `options` accept.
    pub fn with_options(options: &GpuOptions) -> Result<Self> {
        block_on(Self::with_options_async(options))
    }

    /// Does what [`with_options`](Self::with_options) does, as a future.
    pub async fn with_options_async(options: &GpuOptions) -> Result<Self> {
        Self::assemble(Device::open(options)?, None, Instruments::default())
    }

    /// Shares the device and queue of a wgpu application, whose error handlers stay as they are.
    /// Kernels use the features that the device has, cooperative matrices included.
    pub fn from_device(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        let device = Device::of_application(device, queue);
        let gpu = Self::assemble(device, None, Instruments::default())?;
        gpu.memory().queue().share()?;
        Ok(gpu)
    }

    /// Returns another `Gpu` on the same device and queue, with caches and batches of its own.
    pub(crate) fn sibling(
        &self,
        instruments: Instruments,
        adjust: impl FnOnce(&mut Description),
    ) -> Result<Self> {
        Self::assemble(
            self.device().sibling(adjust),
            Some(self.memory()),
            instruments,
        )
    }

    fn assemble(
        device: Device,
        sibling: Option<&Memory>,
        instruments: Instruments,
    ) -> Result<Self> {
        let memory = Memory::new(device, sibling, instruments.poisons_outputs)?;
        let executor = Executor::new(Arc::new(memory), instruments.dispatch_log);
        Ok(Self {
            executor: Arc::new(executor),
        })
    }

    pub(crate) fn executor(&self) -> &Executor {
        &self.executor
    }

    pub(crate) fn memory(&self) -> &Arc<Memory> {
        self.executor.memory()
    }

    fn device(&self) -> &Device {
        self.memory().device()
    }

    /// Returns the device's name, features and limits.
    pub fn info(&self) -> &DeviceInfo {
        self.device().info()
    }

    /// Submits the work recorded so far, without waiting for it.
    pub fn flush(&self) -> Result<()> {
        self.memory().queue().batch().flush()
    }

    /// Submits the work recorded so far, and waits until it is done. It fails unless all of it has
    /// run.
    pub fn finish(&self) -> Result<()> {
        block_on(self.finish_async())
    }

    /// Does what [`finish`](Self::finish) does, as a future.
    pub async fn finish_async(&self) -> Result<()> {
        self.memory().queue().finish().await
    }

    /// From now on, the first matrix product, convolution or window average of each shape tries
    /// several kernels on made-up data and keeps the fastest. That call blocks, for up to some
    /// seconds.
    ///
    /// Each candidate is proved, and must give the default kernel's output, before it is timed. The
    /// choices are kept in `folder` for this device, driver and version of wgsure; processes may
    /// share it, and what is damaged is tuned again. Kernels add in different orders, so a choice
    /// can change the last bits.
    pub fn autotune(&self, folder: impl AsRef<Path>) -> Result<()> {
        let trial_gpu = with_profile(self, |trial| trial.clone_from(profile(self)))?;
        self.executor
            .start_tuning(trial_gpu.memory().clone(), folder.as_ref())
    }

    /// Makes the built-in operations that `work` calls on this thread ready to run, and runs none.
    /// Their launches are proved and their pipelines built in parallel, where first calls would do
    /// that one after another. An error is one that those calls would give.
    ///
    /// The rules are those of [`record`](Self::record) with an encoder that is dropped: your tensors
    /// keep their contents, a result that `work` made cannot be read, and uploads do take place.
    ///
    /// ```
    /// # let gpu = wgsure_runtime::Gpu::new()?;
    /// # let network = || gpu.zeros::<f32>([1]);
    /// gpu.prepare(&network)?;
    /// let logits = network()?.to_vec()?;
    /// # Ok::<(), wgsure_runtime::Error>(())
    /// ```
    pub fn prepare<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<()> {
        self.executor.prepare(|| work().map(drop))
    }

    /// Reads WGSL with one compute entry point.
    pub fn kernel(&self, wgsl: &str) -> Result<Kernel> {
        self.kernel_with(wgsl, &KernelOptions::new())
    }

    /// Reads WGSL as `options` say.
    pub fn kernel_with(&self, wgsl: &str, options: &KernelOptions) -> Result<Kernel> {
        Kernel::new(self.memory(), wgsl, options)
    }

    /// Returns a handle with which your own kernels can bind a texture of yours. Keep it between frames.
    ///
    /// Outside [`record`](Self::record), a dispatch that binds one is submitted at once, so that it
    /// keeps its place among your own uploads and submissions.
    pub fn texture_in(&self, texture: &wgpu::Texture) -> Texture {
        Texture::new(self.memory(), texture)
    }

    /// Records the operations that `work` calls on this thread into your encoder, in place of
    /// submitting them. They pass the checker as ever. If `work` fails, the encoder is left as it
    /// was.
    ///
    /// Until you submit or drop the encoder, the tensors that it uses can only go into further
    /// recordings; to read or write one, or to use it in other work, is an error.
    ///
    /// If the work never runs, the tensors that you gave it keep their contents. To read a result
    /// that it made, or anything computed from one, is an error.
    ///
    /// Metal limits how much may wait to be submitted. Past some 400 recordings, or 680 passes in
    /// one, this is [`Error::TooLarge`] there.
    pub fn record<T>(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.memory().queue().record(encoder, work)
    }

    /// Runs `work`, waits for it, and returns the GPU time of its dispatches, by timestamps.
    /// Transfers do not count; dispatches that other threads record meanwhile do.
    pub fn time<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
        let timed = self
            .memory()
            .queue()
            .time_passes(PassGrouping::Shared, work)?;
        let total = timed.passes.iter().map(|pass| pass.time).sum();
        Ok((timed.value, total))
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Gpu({})", self.info())
    }
}

/// Aids with which `wgsure verify` finds and explains a wrong result. They change no plan.
#[derive(Clone, Default)]
pub struct Instruments {
    /// Whether outputs are filled with NaN first, so that an element that nothing wrote shows.
    pub poisons_outputs: bool,
    /// Where each variant that runs is noted, so that a wrong result can name it.
    pub dispatch_log: Option<DispatchLog>,
}

/// How often a device has done each of the things that its caches save.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counters {
    /// The number of launches that the checker was run on.
    pub checks: u64,
    /// The number of those that no general proof covered.
    pub checks_alone: u64,
    /// The number of pipelines that were built.
    pub pipelines: u64,
    /// The number of buffers that were created for tensors.
    pub allocations: u64,
    /// The number of batches that were submitted.
    pub submissions: u64,
    /// The most buffers that tensors held at one time.
    pub most_buffers: u64,
    /// The most bytes that they did.
    pub most_bytes: u64,
    /// The most bytes that they and the idle buffers of the pool held together.
    pub most_held_bytes: u64,
}

/// Returns what `gpu` has done so far.
pub fn counters(gpu: &Gpu) -> Counters {
    let memory = gpu.memory();
    Counters {
        checks: memory.launcher().checks(),
        checks_alone: memory.launcher().checks_alone(),
        pipelines: memory.launcher().pipelines_built(),
        allocations: memory.buffers_created(),
        submissions: memory.queue().submissions(),
        most_buffers: memory.peak_buffers_in_use(),
        most_bytes: memory.peak_bytes_in_use(),
        most_held_bytes: memory.peak_bytes_held(),
    }
}

/// Returns an error unless both are handles to one `Gpu`.
pub fn require_same(first: &Gpu, second: &Gpu) -> Result<()> {
    if Arc::ptr_eq(&first.executor, &second.executor) {
        Ok(())
    } else {
        Err(Error::MixedDevices)
    }
}

/// Returns what planning knows of `gpu`.
pub fn profile(gpu: &Gpu) -> &Profile {
    gpu.device().profile()
}

/// Returns all the limits that wgpu holds the device to.
pub fn device_limits(gpu: &Gpu) -> &wgpu::Limits {
    gpu.device().limits()
}

/// Returns a new `Gpu` on the device of `gpu`, whose plans see an adjusted profile.
pub fn with_profile(gpu: &Gpu, adjust: impl FnOnce(&mut Profile)) -> Result<Gpu> {
    with_instruments(gpu, Instruments::default(), adjust)
}

/// Does what [`with_profile`] does, and gives the new `Gpu` these instruments.
pub fn with_instruments(
    gpu: &Gpu,
    instruments: Instruments,
    adjust: impl FnOnce(&mut Profile),
) -> Result<Gpu> {
    gpu.sibling(instruments, |description| adjust(&mut description.profile))
}

/// Returns the shader and the GPU time of each dispatch of `work`. A time includes the start of a
/// pass.
pub fn time_each_dispatch(
    gpu: &Gpu,
    work: impl FnOnce() -> Result<()>,
) -> Result<Vec<(String, Duration)>> {
    let timed = gpu
        .memory()
        .queue()
        .time_passes(PassGrouping::OnePerDispatch, work)?;
    Ok(timed
        .passes
        .into_iter()
        .map(|pass| (pass.shader, pass.time))
        .collect())
}

/// Makes the next `builds` attempts to build a pipeline run out of memory.
#[cfg(feature = "fault-injection")]
pub fn starve_pipelines(gpu: &Gpu, builds: u64) {
    gpu.memory().launcher().starve_builds(builds);
}
