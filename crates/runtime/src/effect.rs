//! How deferred errors follow the data from what an operation reads to what it writes.
//!
//! Work of our own batch runs in the order of its calls, so its effect is noted at once. A caller's
//! encoder may be submitted late or never, so its effects are kept until it is seen to have run.

use crate::Error;
use crate::cache::lock;
use crate::deferred::{Backlog, DeferredError};
use crate::ledger::Ledger;
use crate::region::Region;
use std::ops::Range;
use std::sync::Arc;

/// What recorded commands do to one region.
pub struct Write<'a> {
    pub target: Region<'a>,
    /// Whether nothing is left of what the target held.
    pub overwrites: bool,
    /// What the commands themselves may find.
    pub raised: Option<Arc<DeferredError>>,
}

/// A [`Write`] in a caller's encoder. It holds no tensor, since that would keep the `Gpu` alive.
pub struct Effect {
    target: Place,
    sources: Vec<Place>,
    overwrites: bool,
    raised: Option<Arc<DeferredError>>,
}

struct Place {
    ledger: Arc<Ledger>,
    bytes: Range<u64>,
}

impl Place {
    fn of(region: Region<'_>) -> Self {
        Self {
            ledger: region.storage.ledger().clone(),
            bytes: region.hull(),
        }
    }
}

impl Write<'_> {
    /// Call this after the commands are recorded, with all that they read.
    pub fn note<'a>(self, sources: impl IntoIterator<Item = Region<'a>>) {
        let Self {
            target,
            overwrites,
            raised,
        } = self;
        let gpu = &target.storage.gpu;
        if gpu.is_recording() {
            let sources = sources.into_iter().map(Place::of).collect();
            if let Some(recording) = lock(&gpu.shared.batch).recording_of_this_thread() {
                recording.effects.push(Effect {
                    target: Place::of(target),
                    sources,
                    overwrites,
                    raised,
                });
            }
            return;
        }
        let mut errors = Vec::new();
        for source in sources {
            if let Some(ledger) = source.storage.ledger_if_any() {
                ledger.collect(&source.hull(), &mut errors);
            }
        }
        errors.extend(raised);
        if overwrites && let Some(ledger) = target.storage.ledger_if_any() {
            ledger.overwrite(&target.hull());
        }
        if !errors.is_empty() {
            let ledger = target.storage.ledger();
            ledger.add(&target.hull(), errors);
            ledger.settle_if_long(&gpu.shared);
        }
    }
}

impl Effect {
    /// Call this once the encoder has run, in the order in which the encoders were submitted.
    pub fn apply(self, backlog: &Backlog) {
        let mut errors = Vec::new();
        for source in &self.sources {
            source.ledger.collect(&source.bytes, &mut errors);
        }
        if let Some(raised) = self.raised {
            backlog.push(&raised);
            errors.push(raised);
        }
        if self.overwrites {
            self.target.ledger.overwrite(&self.target.bytes);
        }
        self.target.ledger.add(&self.target.bytes, errors);
    }
}

/// Notes a result that is made while this thread records. It holds what the last user of its memory left,
/// until the encoder has run.
pub fn note_unwritten(result: Region<'_>) {
    let problem = "a tensor comes from recorded work that had not run: its `record` failed, or its encoder was \
                   dropped, rejected by wgpu, or submitted after one that needs it; compute the tensor again";
    result.storage.ledger().add(
        &result.hull(),
        vec![DeferredError::known(Error::Argument(problem.into()))],
    );
    if let Some(recording) = lock(&result.storage.gpu.shared.batch).recording_of_this_thread() {
        result.storage.lend(&recording.loan);
    }
    Write {
        target: result,
        overwrites: true,
        raised: None,
    }
    .note([]);
}

/// Notes an operation that failed after it had written some of `target`.
pub fn note_half_written(target: Region<'_>, cause: &Error) {
    let problem = format!(
        "a tensor was left half written by an operation that failed ({cause}); compute it again"
    );
    Write {
        target,
        overwrites: false,
        raised: Some(DeferredError::known(Error::Argument(problem))),
    }
    .note([]);
}
