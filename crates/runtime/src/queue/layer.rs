//! The queue as the layers above see it.

use super::batch::{Batch, BatchObserver};
use super::download::{Download, PIECE_BYTES, StagingBuffer, copy_in_parallel};
use super::frames::Frames;
use super::marker::Marker;
use super::marks::MarkRing;
use super::receipts::Collection;
use super::submitter::{Submitted, Submitter};
use crate::Result;
use crate::device::{BufferRange, Device, lock};
use crate::launch::Launcher;
use futures_channel::oneshot;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

/// This many staging buffers are kept, since creating one takes longer than a copy through it. Two
/// take turns in a long download.
const MAX_SPARE_STAGING: usize = 2;

/// A download that has been submitted.
pub struct PendingDownload {
    staging: StagingBuffer,
    bytes: u64,
    /// The receipts that lie behind those bytes.
    collection: Option<Collection>,
    submitted: Submitted,
    mapped: oneshot::Receiver<Result<(), wgpu::BufferAsyncError>>,
}

/// The open batch of a device, and what is needed to get its results back.
pub struct Queue {
    batch: Mutex<Batch>,
    /// The number of recordings in the batch, so that a warm call need not lock it to find none.
    pub(super) recording_threads: AtomicUsize,
    /// Its lock is taken after the batch's, and in wgpu's callbacks.
    pub(super) frames: OnceLock<Arc<Mutex<Frames>>>,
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
        let marks = MarkRing::new(device)?;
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
            frames: OnceLock::new(),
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
        self.has_recordings() && self.batch().recordings.include_this_thread()
    }

    /// Returns whether those of any thread do.
    pub fn has_recordings(&self) -> bool {
        self.recording_threads.load(Ordering::Relaxed) > 0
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
        self.submit_download(&mut self.batch(), sources)
    }

    fn submit_download(
        &self,
        batch: &mut Batch,
        mut sources: Vec<BufferRange>,
    ) -> Result<PendingDownload> {
        self.device().require_healthy()?;
        let bytes = sources.iter().map(|source| source.bytes).sum();
        let frames = self.frames.get();
        let collection = frames.and_then(|frames| lock(frames).receipts.collection());
        let staging =
            self.staging_buffer(bytes, collection.as_ref().map_or(0, Collection::bytes))?;
        if let Some(collection) = &collection {
            sources.extend_from_slice(&collection.sources);
        }
        let (on_mapped, mapped) = oneshot::channel();
        let download = Download {
            sources,
            staging: staging.clone(),
            on_mapped: Some(on_mapped),
        };
        let submitted = batch.submit_with(Some(download))?;
        Ok(PendingDownload {
            staging,
            bytes,
            collection,
            submitted,
            mapped,
        })
    }

    /// Waits for a download, and fills `target` from its start. The device fails unless all the
    /// work before it has run.
    pub async fn finish_download(
        &self,
        mut pending: PendingDownload,
        target: &mut [u8],
    ) -> Result<()> {
        let device = self.device();
        device.until_done(pending.submitted.index.clone()).await?;
        // Another thread's poll may be the one that runs the callback.
        match (&mut pending.mapped).await {
            Ok(Ok(())) => self.receive(pending, target),
            Ok(Err(error)) => Err(device.fail(error)),
            Err(_) => Err(device.fail("a download was dropped")),
        }
    }

    /// Submits `batch`, and blocks until it is known of each encoder so far whether it ran.
    pub fn collect_receipts(&self, batch: &mut Batch) -> Result<()> {
        let pending = self.submit_download(batch, Vec::new())?;
        // No callback is awaited, since one that runs before ours may be waiting for the batch.
        self.device().wait_for(pending.submitted.index.clone())?;
        self.receive(pending, &mut [])
    }

    /// Takes the contents of a download that has been mapped.
    fn receive(&self, pending: PendingDownload, target: &mut [u8]) -> Result<()> {
        let PendingDownload {
            staging,
            bytes,
            collection,
            submitted,
            ..
        } = pending;
        let device = self.device();
        device.require_healthy()?;
        let all_bytes = bytes + collection.as_ref().map_or(0, Collection::bytes);
        staging.read(device, all_bytes, &submitted.marks, |data| {
            if let Some((frames, collection)) = self.frames.get().zip(collection) {
                lock(frames)
                    .receipts
                    .settle(&collection, &data[bytes as usize..]);
            }
            copy_in_parallel(data, target);
        })?;
        if bytes <= PIECE_BYTES as u64 {
            let mut spares = lock(&self.spare_staging);
            if spares.len() == MAX_SPARE_STAGING {
                spares.remove(0);
            }
            spares.push(staging);
        }
        device.require_healthy()
    }

    fn staging_buffer(&self, data_bytes: u64, receipt_bytes: u64) -> Result<StagingBuffer> {
        let mut spares = lock(&self.spare_staging);
        let has_room = |spare: &StagingBuffer| spare.has_room_for(data_bytes + receipt_bytes);
        match spares.iter().rposition(has_room) {
            Some(index) => Ok(spares.remove(index)),
            // Results that grow from call to call then seldom need a new one.
            None => StagingBuffer::new(
                self.device(),
                data_bytes.next_power_of_two() + 2 * receipt_bytes,
            ),
        }
    }

    /// Loses some of the work that is encoded next.
    #[cfg(test)]
    pub fn kill_work(&self, kill: super::watchdog::Kill) {
        self.batch().submitter.watchdog().arm(kill);
    }
}
