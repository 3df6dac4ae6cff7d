//! A device with everything that is kept for it.

use crate::adapter::Opened;
use crate::batch::Batch;
use crate::bind_groups::BindGroups;
use crate::cache::{Cache, lock};
use crate::callers::CallerBuffers;
use crate::cooperative::Cooperative;
use crate::lifecycle::OpenDevice;
use crate::loan::Sequencer;
use crate::pipeline::Compiled;
use crate::plan::{Plan, PlanKey, Variant};
use crate::pool::Pool;
use crate::subgroup_size::SizeSource;
use crate::tuner::Tuner;
use crate::waiter::Waiter;
use crate::witness::Witness;
use crate::{Backend, DeviceInfo, Error, GpuOptions, Profile, Result, adapter, read};
use std::fmt;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

/// A device and its queue. Clones are handles to the same one, and may be shared between threads.
///
/// Calls only record work. It is submitted when a result is read, at [`flush`](Self::flush), or
/// when enough has gathered.
#[derive(Clone)]
pub struct Gpu {
    pub(crate) shared: Arc<Shared>,
}

pub(crate) struct Shared {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub info: DeviceInfo,
    pub limits: wgpu::Limits,
    pub cooperative: Cooperative,
    pub profile: Profile,
    pub batch: Mutex<Batch>,
    /// How many recordings the batch holds, so that a warm call need not lock it to find none.
    pub recording_threads: AtomicUsize,
    pub sequencer: Arc<Sequencer>,
    pub callers: CallerBuffers,
    pub pool: Mutex<Pool>,
    pub variants: Cache<Variant, Arc<Compiled>>,
    pub plans: Cache<PlanKey, Arc<Plan>>,
    /// Static tables, by their address and size.
    pub constants: Cache<(usize, u64), wgpu::Buffer>,
    /// The buffer of the last download, if it was small.
    pub staging: Mutex<Option<wgpu::Buffer>>,
    pub bind_groups: BindGroups,
    /// It is set before the `Gpu` is handed out.
    witness: OnceLock<Witness>,
    pub tuner: OnceLock<Tuner>,
    pub tally: Tally,
    /// How many of the next pipelines a test has asked to run out of memory.
    pub starved_pipelines: AtomicU64,
    /// It comes last, since it closes the device once every other field is dropped.
    pub waiter: Waiter,
}

#[derive(Default)]
pub(crate) struct Tally {
    pub checks: AtomicU64,
    pub pipelines: AtomicU64,
    pub allocations: AtomicU64,
    pub submissions: AtomicU64,
    pub buffers: AtomicU64,
    pub most_buffers: AtomicU64,
    /// Of the tensors that are alive.
    pub bytes: AtomicU64,
}

/// How often a device has done each of the things that its caches save.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counters {
    /// Launches that the checker was run on.
    pub checks: u64,
    /// Pipelines built.
    pub pipelines: u64,
    /// Tensor buffers created.
    pub allocations: u64,
    /// Batches submitted.
    pub submissions: u64,
    /// The most buffers that tensors held at one time.
    pub most_buffers: u64,
}

impl Gpu {
    /// Opens the best adapter: a discrete GPU before an integrated one, and software last.
    pub fn new() -> Result<Self> {
        Self::with_options(&GpuOptions::new())
    }

    /// Opens the best adapter that `options` accept.
    pub fn with_options(options: &GpuOptions) -> Result<Self> {
        pollster::block_on(Self::with_options_async(options))
    }

    /// [`with_options`](Self::with_options) as a future.
    pub async fn with_options_async(options: &GpuOptions) -> Result<Self> {
        let Opened {
            device,
            cooperative,
        } = adapter::open(options)?;
        let gpu = Self::assemble(Arc::new(device), cooperative, |_, _| {})?.with_new_witness()?;
        let failure = gpu.shared.waiter.failure.clone();
        gpu.shared
            .device
            .set_device_lost_callback(move |_, reason| {
                _ = failure.set(Error::Device(format!("it was lost: {reason}")))
            });
        Ok(gpu)
    }

    /// Shares the device and queue of a wgpu application, whose error handlers stay as they are.
    pub fn from_device(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        let device = Arc::new(OpenDevice::of_application(device, queue));
        let gpu = Self::assemble(device, Cooperative::default(), |_, _| {})?;
        gpu.share_queue()?;
        gpu.with_new_witness()
    }

    /// Another `Gpu` on the same device and queue.
    fn sibling(
        &self,
        cooperative: Cooperative,
        adjust: impl FnOnce(&mut DeviceInfo, &mut Profile),
    ) -> Result<Self> {
        let sibling = Self::assemble(self.shared.waiter.device.clone(), cooperative, adjust)?;
        sibling
            .shared
            .witness
            .get_or_init(|| self.shared.witness().clone());
        self.share_queue()?;
        sibling.share_queue()?;
        Ok(sibling)
    }

    fn share_queue(&self) -> Result<()> {
        lock(&self.shared.batch).share_queue(&self.shared)
    }

    fn with_new_witness(self) -> Result<Self> {
        let shared = &self.shared;
        let slots = lock(&shared.batch).marks.slots().clone();
        let witness = Witness::new(shared, &slots)?;
        shared.witness.get_or_init(|| witness);
        // The counters tell of the caller's work alone.
        shared.tally.checks.store(0, Ordering::Relaxed);
        shared.tally.pipelines.store(0, Ordering::Relaxed);
        Ok(self)
    }

    fn assemble(
        open: Arc<OpenDevice>,
        cooperative: Cooperative,
        adjust: impl FnOnce(&mut DeviceInfo, &mut Profile),
    ) -> Result<Self> {
        let device = open.device().clone();
        let queue = open.queue().clone();
        let limits = device.limits();
        let mut info = DeviceInfo::new(&device.adapter_info(), device.features(), &limits);
        info.shader_compiler = open.shader_compiler.or(info.shader_compiler);
        let mut profile = Profile::of(&info);
        profile.cooperative_side = cooperative.side_for_halves(&info);
        profile.size_source = SizeSource::of(&device);
        adjust(&mut info, &mut profile);
        let batch = Mutex::new(Batch::new(&device)?);
        let waiter = Waiter::new(open.clone());
        let sequencer = Arc::new(Sequencer::new(&device, waiter.failure.clone())?);
        Ok(Self {
            shared: Arc::new(Shared {
                device,
                queue,
                info,
                limits,
                cooperative,
                profile,
                batch,
                recording_threads: AtomicUsize::new(0),
                sequencer,
                callers: CallerBuffers::default(),
                pool: Mutex::default(),
                variants: Cache::new(256),
                plans: Cache::new(256),
                constants: Cache::new(8),
                staging: Mutex::default(),
                bind_groups: BindGroups::default(),
                waiter,
                witness: OnceLock::new(),
                tuner: OnceLock::new(),
                tally: Tally::default(),
                starved_pipelines: AtomicU64::new(0),
            }),
        })
    }

    /// The device's name, features and limits.
    pub fn info(&self) -> &DeviceInfo {
        &self.shared.info
    }

    /// Submits the work recorded so far, without waiting for it.
    pub fn flush(&self) -> Result<()> {
        lock(&self.shared.batch).flush(&self.shared)
    }

    /// Submits the work recorded so far, and waits until it is done. It fails unless all of it has run.
    pub fn finish(&self) -> Result<()> {
        pollster::block_on(self.finish_async())
    }

    /// [`finish`](Self::finish) as a future.
    pub async fn finish_async(&self) -> Result<()> {
        read::fetch::<u8>(&self.shared, Vec::new(), &mut Vec::new()).await
    }
}

/// An error unless both are handles to one device.
pub fn require_same(a: &Gpu, b: &Gpu) -> Result<()> {
    if Arc::ptr_eq(&a.shared, &b.shared) {
        Ok(())
    } else {
        Err(Error::MixedDevices)
    }
}

impl Shared {
    pub fn witness(&self) -> &Witness {
        self.witness
            .get()
            .expect("it is set before the `Gpu` is handed out")
    }

    pub fn health(&self) -> Result<()> {
        self.waiter.failure.get().cloned().map_or(Ok(()), Err)
    }

    pub fn fail(&self, cause: impl fmt::Display) -> Error {
        self.waiter
            .failure
            .get_or_init(|| Error::Device(cause.to_string()))
            .clone()
    }
}

/// Runs `work`, and returns the errors that wgpu would have sent to the device's handler.
pub(crate) fn scoped<T>(device: &wgpu::Device, work: impl FnOnce() -> T) -> Result<T, wgpu::Error> {
    use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
    let scopes = [Validation, Internal, OutOfMemory].map(|filter| device.push_error_scope(filter));
    let value = work();
    let errors = scopes
        .into_iter()
        .rev()
        .map(|scope| pollster::block_on(scope.pop()));
    errors.fold(None, Option::or).map_or(Ok(value), Err)
}

pub(crate) fn create_buffer(
    device: &wgpu::Device,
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
    scoped(device, || device.create_buffer(&descriptor)).map_err(|error| match error {
        wgpu::Error::OutOfMemory { .. } => Error::OutOfMemory { bytes: size },
        other => Error::Device(other.to_string()),
    })
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Gpu({})", self.shared.info)
    }
}

/// What planning knows of `gpu`.
pub fn profile(gpu: &Gpu) -> &Profile {
    &gpu.shared.profile
}

/// A new `Gpu` on the device of `gpu`, whose plans see an adjusted profile.
pub fn with_profile(gpu: &Gpu, adjust: impl FnOnce(&mut Profile)) -> Result<Gpu> {
    gpu.sibling(gpu.shared.cooperative.clone(), |_, profile| adjust(profile))
}

/// A new `Gpu` on the device of `gpu`, which admits only what it would admit on OpenGL.
pub fn as_if_on_opengl(gpu: &Gpu) -> Result<Gpu> {
    gpu.sibling(Cooperative::default(), |info, _| info.backend = Backend::Gl)
}

/// A new `Gpu` on the device of `gpu`, which keeps to Metal's limits.
pub fn as_if_on_metal(gpu: &Gpu) -> Result<Gpu> {
    gpu.sibling(Cooperative::default(), |info, _| {
        info.backend = Backend::Metal
    })
}

/// A new `Gpu` on the device of `gpu`, which judges launches as if it had subgroups of 32 and 8x8 matrices
/// of f32. Unless the device has the feature, wgpu builds none of them.
pub fn as_if_with_cooperative_matrices(gpu: &Gpu) -> Result<Gpu> {
    let float = wgpu::CooperativeScalarType::F32;
    let shape = wgpu::CooperativeMatrixProperties {
        m_size: 8,
        n_size: 8,
        k_size: 8,
        ab_type: float,
        cr_type: float,
        saturating_accumulation: false,
    };
    gpu.sibling(Cooperative(vec![shape]), |_, profile| {
        profile.subgroup_sizes = 32..=32
    })
}

/// Makes the next `builds` attempts to build a pipeline run out of memory.
pub fn starve_pipelines(gpu: &Gpu, builds: u64) {
    gpu.shared
        .starved_pipelines
        .store(builds, Ordering::Relaxed);
}

/// All that wgpu holds the device to.
pub fn device_limits(gpu: &Gpu) -> &wgpu::Limits {
    &gpu.shared.limits
}

/// What `gpu` has done so far.
pub fn counters(gpu: &Gpu) -> Counters {
    let (tally, load) = (&gpu.shared.tally, |counter: &AtomicU64| {
        counter.load(Ordering::Relaxed)
    });
    Counters {
        checks: load(&tally.checks),
        pipelines: load(&tally.pipelines),
        allocations: load(&tally.allocations),
        submissions: load(&tally.submissions),
        most_buffers: load(&tally.most_buffers),
    }
}

pub(crate) fn count(counter: &AtomicU64) {
    counter.fetch_add(1, Ordering::Relaxed);
}
