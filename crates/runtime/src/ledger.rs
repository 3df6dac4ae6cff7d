//! What stands between some memory and a right result: the callers' encoders that still use it, and the
//! deferred errors of its contents. All tensors in one buffer of the caller's share a ledger, so entries
//! are kept by their range of bytes.

use crate::Error;
use crate::cache::lock;
use crate::deferred::{self, DeferredError, MAX_OPEN};
use crate::gpu::Shared;
use crate::loan::Loan;
use std::ops::Range;
use std::sync::{Arc, Mutex};

/// wgpu's callbacks take this lock, so nothing waits for the GPU while holding it.
#[derive(Default)]
pub struct Ledger(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    loans: Vec<(Range<u64>, Loan)>,
    /// Oldest first, since a read reports the first that fails.
    errors: Vec<Entry>,
    /// Fails if the caller destroys the buffer before the open batch, which uses it, is submitted.
    /// It covers the whole buffer, and no write removes it.
    open_batch: Option<Arc<DeferredError>>,
}

#[derive(Clone)]
struct Entry {
    bytes: Range<u64>,
    error: Arc<DeferredError>,
    /// Whether a read of these bytes has returned it.
    is_reported: bool,
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

impl Ledger {
    pub fn lend(&self, bytes: Range<u64>, loan: &Loan) {
        let loans = &mut lock(&self.0).loans;
        loans.retain(|(lent, held)| !held.is_over() && (lent, held) != (&bytes, loan));
        loans.push((bytes, loan.clone()));
    }

    pub fn is_lent(&self, bytes: &Range<u64>) -> bool {
        lock(&self.0)
            .loans
            .iter()
            .any(|(lent, loan)| overlap(lent, bytes) && !loan.is_over())
    }

    /// Whether each encoder that uses `bytes` is done, though the callback of one may still be to come.
    pub fn are_loans_done(&self, bytes: &Range<u64>) -> bool {
        lock(&self.0)
            .loans
            .iter()
            .all(|(lent, loan)| !overlap(lent, bytes) || loan.is_done())
    }

    pub fn loans(&self) -> Vec<Loan> {
        lock(&self.0)
            .loans
            .iter()
            .map(|(_, loan)| loan.clone())
            .collect()
    }

    pub fn enter_batch(&self, outcome: &Arc<DeferredError>) {
        lock(&self.0).open_batch = Some(outcome.clone());
    }

    pub fn leave_batch(&self) {
        let mut entries = lock(&self.0);
        if let Some(outcome) = entries.open_batch.take() {
            entries.add(0..u64::MAX, outcome);
        }
    }

    /// Appends the errors that may have spoiled `bytes`.
    pub fn collect(&self, bytes: &Range<u64>, errors: &mut Vec<Arc<DeferredError>>) {
        let entries = lock(&self.0);
        for entry in &entries.errors {
            if overlap(&entry.bytes, bytes) && !entry.error.has_passed() {
                errors.push(entry.error.clone());
            }
        }
        errors.extend(entries.open_batch.clone());
    }

    /// Notes that `bytes` hold nothing of their old contents.
    pub fn overwrite(&self, bytes: &Range<u64>) {
        let errors = &mut lock(&self.0).errors;
        for entry in std::mem::take(errors) {
            if !overlap(&entry.bytes, bytes) {
                errors.push(entry);
                continue;
            }
            for rest in [entry.bytes.start..bytes.start, bytes.end..entry.bytes.end] {
                if !rest.is_empty() {
                    errors.push(Entry {
                        bytes: rest,
                        ..entry.clone()
                    });
                }
            }
        }
    }

    pub fn add(&self, bytes: &Range<u64>, errors: Vec<Arc<DeferredError>>) {
        let mut entries = lock(&self.0);
        entries.errors.retain(|entry| !entry.error.has_passed());
        for error in errors {
            entries.add(bytes.clone(), error);
        }
    }

    pub fn settle_if_long(&self, shared: &Shared) {
        if lock(&self.0).errors.len() <= MAX_OPEN {
            return;
        }
        deferred::settle_all(shared, &self.open_errors());
        let mut entries = lock(&self.0);
        for entry in std::mem::take(&mut entries.errors) {
            entries.add(entry.bytes, entry.error);
        }
    }

    pub fn open_errors(&self) -> Vec<Arc<DeferredError>> {
        lock(&self.0)
            .errors
            .iter()
            .filter(|entry| entry.error.is_open())
            .map(|entry| entry.error.clone())
            .collect()
    }

    /// Gives the first of `errors`, which were collected for `bytes`, that fails.
    pub async fn report(
        &self,
        shared: &Shared,
        bytes: &Range<u64>,
        errors: &[Arc<DeferredError>],
    ) -> Option<Error> {
        for error in errors {
            if let Err(failure) = error.settle(shared).await {
                for entry in &mut lock(&self.0).errors {
                    entry.is_reported |= error.has_failed() && overlap(&entry.bytes, bytes);
                }
                return Some(failure);
            }
        }
        None
    }

    pub fn forget_reported(&self) {
        lock(&self.0).errors.retain(|entry| !entry.is_reported);
    }

    /// Whether a new ledger would do as well.
    pub fn is_blank(&self) -> bool {
        let entries = lock(&self.0);
        entries.open_batch.is_none()
            && entries.loans.iter().all(|(_, loan)| loan.is_over())
            && entries.errors.iter().all(|entry| entry.error.has_passed())
    }
}

impl Entries {
    fn add(&mut self, bytes: Range<u64>, error: Arc<DeferredError>) {
        if bytes.is_empty() || error.has_passed() {
            return;
        }
        // A read reports one failure, so nothing is needed behind one that covers the same bytes.
        for entry in &mut self.errors {
            let covers = entry.bytes.start <= bytes.start && bytes.end <= entry.bytes.end;
            if covers && (entry.error.has_failed() || Arc::ptr_eq(&entry.error, &error)) {
                entry.is_reported = false;
                return;
            }
        }
        self.errors.push(Entry {
            bytes,
            error,
            is_reported: false,
        });
    }
}
