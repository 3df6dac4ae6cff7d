//! Errors that are not known when a call returns. They follow the data, and surface when it is read.

use crate::cache::lock;
use crate::gpu::Shared;
use crate::storage::Status;
use crate::{Error, Result, read};
use std::sync::{Arc, Mutex, OnceLock, Weak};

/// When more deferred errors than this are open, they are settled at once, so that they cannot pile up.
pub const MAX_OPEN: usize = 256;

/// Something that may have spoiled the contents of a tensor.
pub struct DeferredError {
    /// Without one, the outcome is known from the start, or is set when the open batch is submitted.
    element_check: Option<ElementCheck>,
    outcome: OnceLock<Result<()>>,
}

/// A kernel that looks for bad elements.
pub struct ElementCheck {
    /// Holds the first bad position, counted from `first_position`, or `u32::MAX`.
    pub status: Status,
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

    /// The batch must [`resolve`](Self::resolve) it.
    pub fn of_open_batch() -> Arc<Self> {
        Arc::new(Self {
            element_check: None,
            outcome: OnceLock::new(),
        })
    }

    pub fn resolve(&self, outcome: Result<()>) {
        _ = self.outcome.set(outcome);
    }

    pub fn is_open(&self) -> bool {
        self.outcome.get().is_none()
    }

    pub fn has_passed(&self) -> bool {
        matches!(self.outcome.get(), Some(Ok(())))
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.outcome.get(), Some(Err(_)))
    }

    /// Waits for the outcome. No lock may be held meanwhile, since the wait runs wgpu's callbacks.
    pub async fn settle(&self, shared: &Shared) -> Result<()> {
        if self.is_open() {
            match &self.element_check {
                Some(check) => self
                    .resolve(check.outcome(read::first_word(shared, check.status.buffer()).await?)),
                None => lock(&shared.batch).flush(shared)?,
            }
        }
        self.outcome
            .get()
            .cloned()
            .expect("a submission resolves the errors of its batch")
    }
}

impl ElementCheck {
    fn outcome(&self, status: u32) -> Result<()> {
        if status == u32::MAX {
            return Ok(());
        }
        Err(Error::Element {
            position: self.first_position + status as usize,
            problem: self.problem,
        })
    }
}

/// Settles each, and leaves those that fail for a read to report.
pub fn settle_all(shared: &Shared, errors: &[Arc<DeferredError>]) {
    for error in errors {
        _ = pollster::block_on(error.settle(shared));
    }
}

/// The errors that the callers' encoders have raised. They reach their tensors in a callback, which
/// cannot wait to settle them.
#[derive(Default)]
pub struct Backlog(Mutex<Vec<Weak<DeferredError>>>);

impl Backlog {
    pub fn push(&self, error: &Arc<DeferredError>) {
        lock(&self.0).push(Arc::downgrade(error));
    }

    pub fn settle_if_long(&self, shared: &Shared) {
        let mut backlog = lock(&self.0);
        backlog.retain(|error| error.strong_count() > 0);
        if backlog.len() > MAX_OPEN {
            let errors: Vec<_> = backlog
                .drain(..)
                .filter_map(|error| error.upgrade())
                .collect();
            drop(backlog);
            settle_all(shared, &errors);
        }
    }
}
