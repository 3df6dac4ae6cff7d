//! Devices open and close one at a time. NVIDIA's Linux driver can hang when threads do so at once.

use crate::cache::lock;
use std::cell::Cell;
use std::sync::Mutex;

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
    handles: Option<(wgpu::Queue, wgpu::Device)>,
    /// An application's device may be busy with work that is not ours to wait for.
    is_ours: bool,
    /// That of its adapter, which an application's device does not tell.
    pub shader_compiler: Option<&'static str>,
}

impl OpenDevice {
    pub fn ours(
        device: wgpu::Device,
        queue: wgpu::Queue,
        shader_compiler: Option<&'static str>,
    ) -> Self {
        Self {
            handles: Some((queue, device)),
            is_ours: true,
            shader_compiler,
        }
    }

    pub fn of_application(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        Self {
            handles: Some((queue.clone(), device.clone())),
            is_ours: false,
            shader_compiler: None,
        }
    }

    pub fn queue(&self) -> &wgpu::Queue {
        &self.handles.as_ref().expect("only `drop` takes them").0
    }

    pub fn device(&self) -> &wgpu::Device {
        &self.handles.as_ref().expect("only `drop` takes them").1
    }

    /// `None` stands for all that has been submitted, by anyone. The error is the cause.
    pub fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<(), String> {
        let wait = || {
            self.device().poll(wgpu::PollType::Wait {
                submission_index,
                timeout: None,
            })
        };
        // wgpu panics here if the device is lost.
        let polled = std::panic::catch_unwind(std::panic::AssertUnwindSafe(wait))
            .map_err(|_| "it was lost")?;
        polled.map(drop).map_err(|error| error.to_string())
    }
}

impl Drop for OpenDevice {
    fn drop(&mut self) {
        // wgpu waits for the work of a queue that it closes, and other threads should not wait with it.
        if self.is_ours {
            _ = self.wait(None);
        }
        one_at_a_time(|| self.handles = None);
    }
}
