//! Errors that are not known when a call returns. They follow the data, and surface when it is
//! read.

use super::buffer_pool::{BufferPool, PooledBuffer};
use crate::device::{BufferRange, block_on};
use crate::queue::Queue;
use crate::{Error, Result};
use std::sync::{Arc, OnceLock, Weak};

/// When more deferred errors than this are open, they are settled at once, so that they cannot pile
/// up.
pub const MAX_OPEN: usize = 256;

/// Something that may have spoiled the contents of a tensor. It is open until its outcome is known.
pub struct DeferredError {
    /// Without one, the outcome is known from the start, or is set when the open batch is
    /// submitted.
    element_check: Option<ElementCheck>,
    outcome: OnceLock<Result<()>>,
}

/// A kernel's search for elements that it cannot take.
pub struct ElementCheck {
    /// It holds the first bad position, counted from `first_position`, or `u32::MAX`.
    pub status: StatusWord,
    pub first_position: usize,
    pub problem: &'static str,
}

impl DeferredError {
    pub fn known(error: Error) -> Arc<Self> {
        Arc::new(Self {
            element_check: None,
            outcome: OnceLock::from(Err(error)),
        })
    }

    pub fn of_elements(check: ElementCheck) -> Arc<Self> {
        Arc::new(Self {
            element_check: Some(check),
            outcome: OnceLock::new(),
        })
    }

    /// Returns an error that must be [resolved](Self::resolve) when the open batch is submitted.
    pub(super) fn of_open_batch() -> Arc<Self> {
        Arc::new(Self {
            element_check: None,
            outcome: OnceLock::new(),
        })
    }

    pub(super) fn resolve(&self, outcome: Result<()>) {
        _ = self.outcome.set(outcome);
    }

    /// Returns the buffer in whose first word a kernel tells the outcome, if one does.
    pub(super) fn status_buffer(&self) -> Option<&wgpu::Buffer> {
        Some(&self.element_check.as_ref()?.status.buffer)
    }

    /// Takes the outcome from that word.
    pub(super) fn resolve_by_status(&self, status: u32) {
        if let Some(check) = &self.element_check {
            self.resolve(check.outcome(status));
        }
    }

    pub(super) fn log_failure(&self) {
        if let Some(Err(error)) = self.outcome.get() {
            log::warn!("in recorded work: {error}");
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.outcome.get().is_none()
    }

    pub(super) fn has_passed(&self) -> bool {
        matches!(self.outcome.get(), Some(Ok(())))
    }

    pub(super) fn has_failed(&self) -> bool {
        matches!(self.outcome.get(), Some(Err(_)))
    }

    /// Waits for the outcome. No lock may be held meanwhile, since the wait runs wgpu's callbacks.
    pub(super) async fn settle(&self, queue: &Queue) -> Result<()> {
        if self.is_open() {
            match &self.element_check {
                Some(check) => self.resolve_by_status(check.status.read(queue).await?),
                None => queue.batch().flush()?,
            }
        }
        let outcome = self.outcome.get().cloned();
        outcome.expect("a submission resolves the errors of its batch")
    }
}

impl ElementCheck {
    fn outcome(&self, status: u32) -> Result<()> {
        if status == u32::MAX {
            return Ok(());
        }
        Err(Error::element(
            self.first_position + status as usize,
            self.problem,
        ))
    }
}

/// The word in which a kernel reports a bad element. The layers and wgpu's callbacks hold some of
/// these, so unlike an allocation it does not keep the device open.
pub struct StatusWord {
    pub(super) pool: Weak<BufferPool>,
    pub(super) buffer: wgpu::Buffer,
    pub(super) last_batch: u64,
}

impl StatusWord {
    fn range(&self) -> BufferRange {
        BufferRange {
            buffer: self.buffer.clone(),
            offset: 0,
            bytes: size_of::<u32>() as u64,
        }
    }

    async fn read(&self, queue: &Queue) -> Result<u32> {
        let mut bytes = [0; size_of::<u32>()];
        queue.download(vec![self.range()], &mut bytes).await?;
        Ok(u32::from_ne_bytes(bytes))
    }
}

impl Drop for StatusWord {
    /// Returns the buffer to the pool. It needs no loan, since an encoder's effects hold it for as
    /// long as that encoder can run.
    fn drop(&mut self) {
        if let Some(pool) = self.pool.upgrade() {
            let pooled = PooledBuffer {
                buffer: self.buffer.clone(),
                last_batch: self.last_batch,
            };
            pool.release(pooled, Vec::new());
        }
    }
}

/// Settles with one download all those of `errors` that wait for a kernel's status word.
pub(super) async fn read_statuses(queue: &Queue, errors: &[Arc<DeferredError>]) -> Result<()> {
    let open = errors.iter().filter(|error| error.is_open());
    let waiting =
        Vec::from_iter(open.filter_map(|error| Some((error, error.element_check.as_ref()?))));
    if waiting.is_empty() {
        return Ok(());
    }
    let sources = Vec::from_iter(waiting.iter().map(|(_, check)| check.status.range()));
    let mut statuses = vec![0u32; sources.len()];
    queue
        .download(sources, bytemuck::cast_slice_mut(&mut statuses))
        .await?;
    for ((error, _), status) in waiting.into_iter().zip(statuses) {
        error.resolve_by_status(status);
    }
    Ok(())
}

/// Settles each error, and leaves those that fail for a read to report.
pub fn settle_all(queue: &Queue, errors: &[Arc<DeferredError>]) {
    _ = block_on(read_statuses(queue, errors));
    for error in errors {
        _ = block_on(error.settle(queue));
    }
}
