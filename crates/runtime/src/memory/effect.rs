//! How deferred errors follow the data from what an operation reads to what it writes.
//!
//! Work of our own batch runs in the order of its calls, so its effect is noted at once. An
//! application's encoder may be submitted late or never, so its effects are kept until it is seen
//! to have run.

use super::deferred::DeferredError;
use super::layer::Memory;
use super::ledger::Ledger;
use super::region::Region;
use crate::Error;
use crate::queue::Effect;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;

/// What recorded commands do to one region.
pub struct Write<'a> {
    pub target: Region<'a>,
    /// Whether nothing is left of what the target held.
    pub overwrites: bool,
    /// The error that the commands themselves may find.
    pub raised: Option<Arc<DeferredError>>,
}

impl Memory {
    /// Notes a write whose commands have just been recorded. `sources` are all that they read.
    pub fn note_write<'a>(&self, write: Write<'_>, sources: impl IntoIterator<Item = Region<'a>>) {
        if self.queue().has_recordings()
            && let Some(recording) = self.queue().batch().recordings.of_this_thread()
        {
            if !recording.is_discarded {
                write.target.storage.note_write();
            }
            recording
                .effects
                .push(PostponedWrite::boxed(write, sources));
            return;
        }
        write.target.storage.note_write();
        self.apply_write(write, sources);
    }

    /// Notes a new result. If this thread is recording, the result holds what the last user of its
    /// memory left until the encoder has run.
    pub fn note_new_output(&self, output: Region<'_>) {
        if !self.queue().is_recording() {
            return;
        }
        let problem = "a tensor comes from recorded work that had not run: it was only prepared, \
                       its `record` failed, or its encoder was dropped, rejected by wgpu, or \
                       submitted after one that needs it; compute the tensor again";
        let unwritten = DeferredError::known(Error::Argument(problem.into()));
        output
            .storage
            .ledger()
            .add_errors(&output.hull(), vec![unwritten]);
        let write = Write {
            target: output,
            overwrites: true,
            raised: None,
        };
        if let Some(recording) = self.queue().batch().recordings.of_this_thread() {
            output.storage.lend(&recording.loan);
            recording.effects.push(PostponedWrite::boxed(write, []));
        }
    }

    /// Notes an operation that failed after it had written some of `target`.
    pub fn note_half_written(&self, target: Region<'_>, cause: &Error) {
        let problem = format!(
            "a tensor was left half written by an operation that failed ({cause}); compute it again"
        );
        let write = Write {
            target,
            overwrites: false,
            raised: Some(DeferredError::known(Error::Argument(problem))),
        };
        self.note_write(write, []);
    }

    /// Moves the errors at once. It creates no ledger unless there is an error to keep.
    fn apply_write<'a>(&self, write: Write<'_>, sources: impl IntoIterator<Item = Region<'a>>) {
        let mut errors = Vec::new();
        for source in sources {
            if let Some(ledger) = source.storage.ledger_if_any() {
                ledger.collect_errors(&source.hull(), &mut errors);
            }
        }
        errors.extend(write.raised);
        let target = write.target;
        if write.overwrites
            && let Some(ledger) = target.storage.ledger_if_any()
        {
            ledger.overwrite(&target.hull());
        }
        if !errors.is_empty() {
            let ledger = target.storage.ledger();
            ledger.add_errors(&target.hull(), errors);
            ledger.settle_if_long(self.queue());
        }
    }
}

/// A [`Write`] in an application's encoder. It holds no tensor, since that would keep the device
/// open.
struct PostponedWrite {
    target: LedgerRange,
    sources: SmallVec<[LedgerRange; 4]>,
    overwrites: bool,
    raised: Option<Arc<DeferredError>>,
}

struct LedgerRange {
    ledger: Arc<Ledger>,
    bytes: Range<u64>,
}

impl PostponedWrite {
    fn boxed<'a>(write: Write<'_>, sources: impl IntoIterator<Item = Region<'a>>) -> Box<Self> {
        let mut effect = Box::new(Self {
            target: LedgerRange::of(write.target),
            sources: SmallVec::new(),
            overwrites: write.overwrites,
            raised: write.raised,
        });
        for source in sources {
            effect.sources.push(LedgerRange::of(source));
        }
        effect
    }
}

impl LedgerRange {
    fn of(region: Region<'_>) -> Self {
        Self {
            ledger: region.storage.ledger().clone(),
            bytes: region.hull(),
        }
    }
}

impl Effect for PostponedWrite {
    fn status_buffer(&self) -> Option<&wgpu::Buffer> {
        self.raised.as_ref()?.status_buffer()
    }

    fn apply(self: Box<Self>, status: Option<u32>) {
        let mut errors = Vec::new();
        for source in &self.sources {
            source.ledger.collect_errors(&source.bytes, &mut errors);
        }
        if let Some(error) = self.raised {
            if let Some(status) = status {
                error.resolve_by_status(status);
                // A frame loop may never read the tensor that carries the error.
                error.log_failure();
            }
            errors.push(error);
        }
        if self.overwrites {
            self.target.ledger.overwrite(&self.target.bytes);
        }
        if !errors.is_empty() {
            self.target.ledger.add_errors(&self.target.bytes, errors);
        }
    }
}
