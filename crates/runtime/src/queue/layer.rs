//! The queue as the layers above see it.

use super::batch::{Batch, BatchObserver};
use super::download::{Download, PIECE_BYTES, StagingBuffer};
use super::marker::Marker;
use super::marks::{MarkRing, QUEUE_SLOTS};
use super::sequencer::Sequencer;
use super::submitter::{Submitted, Submitter};
use crate::Result;
use crate::device::{BufferRange, Device, lock};
use crate::launch::Launcher;
use futures_channel::oneshot;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

/// This many staging buffers are kept, since creating one takes longer than a copy through it. Two
/// take turns in a long download.
const MAX_SPARE_STAGING: usize = 2;

/// A download that has been submitted.
pub struct PendingDownload {
    staging: StagingBuffer,
    bytes: u64,
    submitted: Submitted,
    mapped: oneshot::Receiver<Result<(), wgpu::BufferAsyncError>>,
}

/// The open batch of a device, and what is needed to get its results back.
pub struct Queue {
    batch: Mutex<Batch>,
    /// The number of recordings in the batch, so that a warm call need not lock it to find none.
    pub(super) recording_threads: AtomicUsize,
    pub(super) sequencer: Arc<Sequencer>,
    pub(super) marker: Marker,
    /// The buffers of the last downloads, oldest first.
    spare_staging: Mutex<Vec<StagingBuffer>>,
    /// It comes last, so that no wgpu object outlives the device.
    launcher: Arc<Launcher>,
}

impl Queue {
    /// Creates the queue of a launcher. `sibling` is another queue on the same wgpu device, if
    /// there is one; each is then prepared for the submissions of the other.
    pub fn new(
        launcher: Arc<Launcher>,
        observer: Arc<dyn BatchObserver>,
        sibling: Option<&Self>,
    ) -> Result<Self> {
        let device = launcher.device();
        let marks = MarkRing::new(device, QUEUE_SLOTS)?;
        let marker = match sibling {
            Some(sibling) => sibling.marker.clone(),
            None => Marker::new(&launcher, marks.slots())?,
        };
        // The counters tell of the caller's work alone, not of the marker.
        launcher.reset_counters();
        let submitter = Submitter::new(marks, marker.clone());
        let queue = Self {
            batch: Mutex::new(Batch::new(launcher.clone(), submitter, observer)?),
            recording_threads: AtomicUsize::new(0),
            sequencer: Arc::new(Sequencer::new(device)?),
            marker,
            spare_staging: Mutex::default(),
            launcher,
        };
        if let Some(sibling) = sibling {
            sibling.share()?;
            queue.share()?;
        }
        Ok(queue)
    }

    pub fn launcher(&self) -> &Launcher {
        &self.launcher
    }

    pub fn device(&self) -> &Device {
        self.launcher.device()
    }

    /// Locks the open batch.
    pub fn batch(&self) -> MutexGuard<'_, Batch> {
        lock(&self.batch)
    }

    /// Prepares for submissions of others to the same wgpu queue. It must come before the first.
    pub fn share(&self) -> Result<()> {
        self.batch().submitter.share_queue(self.device())
    }

    /// Returns the number of batches that have been submitted.
    pub fn submissions(&self) -> u64 {
        self.batch().id() - 1
    }

    /// Returns whether the commands of this thread go into an application's encoder.
    pub fn is_recording(&self) -> bool {
        self.recording_threads.load(Ordering::Relaxed) > 0
            && self.batch().recordings.include_this_thread()
    }

    /// Submits the open batch, and blocks until wgpu has released what it used.
    pub fn submit_and_wait(&self) -> Result<()> {
        let submission = self.batch().submit()?;
        self.device().wait_for(submission)
    }

    /// Submits the open batch and waits for it. The device fails unless all work so far has run.
    pub async fn finish(&self) -> Result<()> {
        self.download(Vec::new(), &mut []).await
    }

    /// Submits the open batch, and fills `target` with what `sources` then hold. The device fails
    /// unless all work so far has run.
    pub async fn download(&self, sources: Vec<BufferRange>, target: &mut [u8]) -> Result<()> {
        let pending = self.start_download(sources)?;
        self.finish_download(pending, target).await
    }

    /// Submits the open batch, followed by the copy of `sources` to the host.
    pub fn start_download(&self, sources: Vec<BufferRange>) -> Result<PendingDownload> {
        self.device().require_healthy()?;
        let bytes = sources.iter().map(|source| source.bytes).sum();
        let staging = self.staging_buffer(bytes)?;
        let (on_mapped, mapped) = oneshot::channel();
        let download = Download {
            sources,
            staging: staging.clone(),
            on_mapped: Some(on_mapped),
        };
        let submitted = self.batch().submit_with(Some(download))?;
        Ok(PendingDownload {
            staging,
            bytes,
            submitted,
            mapped,
        })
    }

    /// Waits for a download, and fills `target` from its start. The device fails unless all the
    /// work before it has run.
    pub async fn finish_download(&self, pending: PendingDownload, target: &mut [u8]) -> Result<()> {
        let device = self.device();
        device.until_done(pending.submitted.index).await?;
        // Another thread's poll may be the one that runs the callback.
        match pending.mapped.await {
            Ok(Ok(())) => {}
            Ok(Err(error)) => return Err(device.fail(error)),
            Err(_) => return Err(device.fail("a download was dropped")),
        }
        self.sequencer.look_for_lost_work();
        device.require_healthy()?;
        let staging = pending.staging;
        staging.read(device, pending.bytes, &pending.submitted.marks, target)?;
        if pending.bytes <= PIECE_BYTES as u64 {
            let mut spares = lock(&self.spare_staging);
            if spares.len() == MAX_SPARE_STAGING {
                spares.remove(0);
            }
            spares.push(staging);
        }
        Ok(())
    }

    fn staging_buffer(&self, data_bytes: u64) -> Result<StagingBuffer> {
        let mut spares = lock(&self.spare_staging);
        let has_room = |spare: &StagingBuffer| spare.has_room_for(data_bytes);
        match spares.iter().rposition(has_room) {
            Some(index) => Ok(spares.remove(index)),
            // Results that grow from call to call then seldom need a new one.
            None => StagingBuffer::new(self.device(), data_bytes.next_power_of_two()),
        }
    }

    /// Loses some of the work that is encoded next.
    #[cfg(test)]
    pub fn kill_work(&self, kill: super::watchdog::Kill) {
        self.batch().submitter.watchdog().arm(kill);
    }
}
