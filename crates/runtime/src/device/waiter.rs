//! Waiting for the GPU. wgpu finishes nothing unless someone polls it, so a thread does that for
//! the futures of an application's executor.

use super::errors::Failure;
use super::lifecycle::OpenDevice;
use super::threads::is_blocked;
use crate::{Error, Result};
use futures_channel::oneshot;
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use wgpu::SubmissionIndex;

/// A wait polls for this long before it sleeps. A thread that has slept takes a fifth of a
/// millisecond more to wake and to run warm again, which is a third of a small network's time.
const POLLING_TIME: Duration = Duration::from_millis(2);

pub struct Waiter {
    /// The thread starts when it is first needed, and ends when the waiter is dropped.
    polling_thread: OnceLock<std::io::Result<PollingThread>>,
    failure: Failure,
    /// Whether a wait starts by polling. That would take a core from a device in software.
    polls: bool,
    device: Arc<OpenDevice>,
}

struct PollingThread {
    requests: mpsc::Sender<Request>,
    handle: JoinHandle<()>,
}

struct Request {
    submission: SubmissionIndex,
    reply: oneshot::Sender<Result<()>>,
}

impl Waiter {
    pub fn new(device: Arc<OpenDevice>, failure: Failure, polls: bool) -> Self {
        Self {
            polling_thread: OnceLock::new(),
            failure,
            polls,
            device,
        }
    }

    /// Blocks until a submission is done. `None` stands for all that anyone has submitted.
    pub fn block(&self, submission: Option<SubmissionIndex>) -> Result<()> {
        if let Err(cause) = self.wait(submission) {
            self.failure.set(cause);
        }
        self.failure.check()
    }

    fn wait(&self, submission: Option<SubmissionIndex>) -> Result<(), String> {
        let start = Instant::now();
        while self.polls && start.elapsed() < POLLING_TIME {
            if self
                .device
                .wait_for_at_most(submission.clone(), Some(Duration::ZERO))?
            {
                return Ok(());
            }
        }
        self.device.wait(submission)
    }

    pub async fn until_done(&self, submission: SubmissionIndex) -> Result<()> {
        // To wake the other thread, and to be woken by it, takes as long as a small download.
        if is_blocked() {
            return self.block(Some(submission));
        }
        let polling_thread = match self.polling_thread.get_or_init(|| self.start_thread()) {
            Ok(polling_thread) => polling_thread,
            Err(error) => return Err(Error::Device(format!("no thread can wait for it: {error}"))),
        };
        let (reply, outcome) = oneshot::channel();
        _ = polling_thread.requests.send(Request { submission, reply });
        match outcome.await {
            Ok(outcome) => outcome,
            Err(_) => Err(Error::Device(
                "the thread that waits for it has ended".into(),
            )),
        }
    }

    fn start_thread(&self) -> std::io::Result<PollingThread> {
        let waiter = Self::new(self.device.clone(), self.failure.clone(), self.polls);
        let (requests, inbox) = mpsc::channel();
        let serve = move || {
            for Request { submission, reply } in inbox {
                _ = reply.send(waiter.block(Some(submission)));
            }
        };
        let handle = thread::Builder::new()
            .name("wgsure-wait".into())
            .spawn(serve)?;
        Ok(PollingThread { requests, handle })
    }
}

impl Drop for Waiter {
    /// Joins the thread. Left alone, it could be freeing the device while the process unloads the
    /// driver.
    fn drop(&mut self) {
        if let Some(Ok(PollingThread { requests, handle })) = self.polling_thread.take() {
            drop(requests);
            if handle.thread().id() != thread::current().id() {
                _ = handle.join();
            }
        }
    }
}
