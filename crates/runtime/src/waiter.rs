//! Waiting for the GPU. wgpu finishes nothing unless someone polls it, so a thread does that for futures.

use crate::lifecycle::OpenDevice;
use crate::{Error, Result};
use futures_channel::oneshot;
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::{self, JoinHandle};
use wgpu::SubmissionIndex;

type Request = (SubmissionIndex, oneshot::Sender<Result<()>>);

pub struct Waiter {
    pub device: Arc<OpenDevice>,
    /// Once work may have been dropped, no result of this device can be trusted.
    pub failure: Arc<OnceLock<Error>>,
    /// The thread starts when it is first needed, and ends when this is dropped.
    requests: OnceLock<std::io::Result<(mpsc::Sender<Request>, JoinHandle<()>)>>,
}

impl Waiter {
    pub fn new(device: Arc<OpenDevice>) -> Self {
        Self {
            device,
            failure: Arc::default(),
            requests: OnceLock::new(),
        }
    }

    /// `None` stands for all that has been submitted, by anyone.
    pub fn block(&self, submission_index: Option<SubmissionIndex>) -> Result<()> {
        if let Err(cause) = self.device.wait(submission_index) {
            _ = self.failure.set(Error::Device(cause));
        }
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    pub async fn until_done(&self, submission: SubmissionIndex) -> Result<()> {
        let start = || {
            let waiter = Self {
                device: self.device.clone(),
                failure: self.failure.clone(),
                requests: OnceLock::new(),
            };
            let (sender, requests) = mpsc::channel::<Request>();
            let serve = move || {
                requests
                    .into_iter()
                    .for_each(|(submission, done)| _ = done.send(waiter.block(Some(submission))))
            };
            thread::Builder::new()
                .name("wgsure-wait".into())
                .spawn(serve)
                .map(|thread| (sender, thread))
        };
        let (requests, _) = self
            .requests
            .get_or_init(start)
            .as_ref()
            .map_err(|error| Error::Device(format!("no thread can wait for it: {error}")))?;
        let (done, outcome) = oneshot::channel();
        _ = requests.send((submission, done));
        outcome.await.unwrap_or_else(|_| {
            Err(Error::Device(
                "the thread that waits for it has ended".into(),
            ))
        })
    }
}

impl Drop for Waiter {
    /// Left alone, the thread could be freeing the device while the process unloads the driver.
    fn drop(&mut self) {
        if let Some(Ok((requests, waiting))) = self.requests.take() {
            drop(requests);
            if waiting.thread().id() != thread::current().id() {
                _ = waiting.join();
            }
        }
    }
}
