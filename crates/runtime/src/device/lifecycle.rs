//! Devices open and close one at a time. NVIDIA's Linux driver can hang when threads do so at once.

use super::cooperative::CooperativeMatrices;
use super::pipeline_cache::PipelineCache;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::time::Duration;
use wgsure_plan::lock;

static DRIVERS: Mutex<()> = Mutex::new(());

thread_local! {
    static HOLDS_LOCK: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` while no other thread opens or closes a device or an instance of ours.
pub fn one_at_a_time<T>(work: impl FnOnce() -> T) -> T {
    struct Release;
    impl Drop for Release {
        fn drop(&mut self) {
            HOLDS_LOCK.set(false);
        }
    }
    // A queue that closes runs its last callbacks, and an application's may drop another `Gpu`.
    if HOLDS_LOCK.replace(true) {
        return work();
    }
    let _release = Release;
    let _drivers = lock(&DRIVERS);
    work()
}

/// Keeps a device open. Every wgpu object does, so this must be dropped after all the others.
pub struct OpenDevice {
    /// Only `drop` takes them.
    handles: Option<Handles>,
    /// An application's device may be busy with work that is not ours to wait for.
    is_ours: bool,
    /// The shader compiler of the adapter. An application's device does not tell it.
    pub shader_compiler: Option<&'static str>,
    pub cooperative_matrices: CooperativeMatrices,
}

struct Handles {
    pipeline_cache: Option<PipelineCache>,
    queue: wgpu::Queue,
    device: wgpu::Device,
}

impl OpenDevice {
    pub fn ours(
        device: wgpu::Device,
        queue: wgpu::Queue,
        pipeline_cache: Option<PipelineCache>,
        shader_compiler: Option<&'static str>,
        cooperative_matrices: CooperativeMatrices,
    ) -> Self {
        Self {
            handles: Some(Handles {
                pipeline_cache,
                queue,
                device,
            }),
            is_ours: true,
            shader_compiler,
            cooperative_matrices,
        }
    }

    pub fn of_application(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        cooperative_matrices: CooperativeMatrices,
    ) -> Self {
        Self {
            handles: Some(Handles {
                pipeline_cache: None,
                queue: queue.clone(),
                device: device.clone(),
            }),
            is_ours: false,
            shader_compiler: None,
            cooperative_matrices,
        }
    }

    fn handles(&self) -> &Handles {
        self.handles.as_ref().expect("only `drop` takes them")
    }

    pub fn queue(&self) -> &wgpu::Queue {
        &self.handles().queue
    }

    pub fn device(&self) -> &wgpu::Device {
        &self.handles().device
    }

    pub fn pipeline_cache(&self) -> Option<&wgpu::PipelineCache> {
        Some(self.handles().pipeline_cache.as_ref()?.wgpu())
    }

    pub fn save_pipeline_cache(&self) {
        if let Some(cache) = &self.handles().pipeline_cache {
            cache.save();
        }
    }

    /// Blocks until a submission is done. `None` stands for all that anyone has submitted.
    /// The error is the cause of the device's failure.
    pub fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<(), String> {
        self.wait_for_at_most(submission_index, None).map(drop)
    }

    /// Does as [`wait`](Self::wait) for no longer than `timeout`, and tells whether the work is done.
    pub fn wait_for_at_most(
        &self,
        submission_index: Option<wgpu::SubmissionIndex>,
        timeout: Option<Duration>,
    ) -> Result<bool, String> {
        let wait = wgpu::PollType::Wait {
            submission_index,
            timeout,
        };
        // wgpu panics here if the device is lost.
        match catch_unwind(AssertUnwindSafe(|| self.device().poll(wait))) {
            Ok(Ok(_)) => Ok(true),
            Ok(Err(wgpu::PollError::Timeout)) if timeout.is_some() => Ok(false),
            Ok(Err(error)) => Err(error.to_string()),
            Err(_) => Err("it was lost".into()),
        }
    }
}

impl Drop for OpenDevice {
    fn drop(&mut self) {
        // wgpu waits for the work of a queue that it closes, and other threads should not wait with
        // it.
        if self.is_ours && self.wait(None).is_ok() {
            self.save_pipeline_cache();
        }
        one_at_a_time(|| self.handles = None);
    }
}
