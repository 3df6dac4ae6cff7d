//! What stands between some memory and a right result: the application's encoders that still use
//! it, and the deferred errors of its contents. All tensors in one buffer of the application's
//! share a ledger, so entries are kept by their range of bytes.

use super::deferred::{self, DeferredError, MAX_OPEN};
use crate::Result;
use crate::device::lock;
use crate::queue::{Loan, Queue};
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};
use wgsure_plan::overlap;

const WHOLE_BUFFER: Range<u64> = 0..u64::MAX;

#[derive(Default)]
pub struct Ledger {
    /// wgpu's callbacks take this lock, so nothing waits for the GPU while holding it.
    entries: Mutex<Entries>,
    /// The number of writes to an external buffer.
    pub writes: AtomicU64,
}

#[derive(Default)]
struct Entries {
    loans: Vec<LoanEntry>,
    /// The oldest comes first, since a read reports the first that fails.
    errors: Vec<ErrorEntry>,
    /// This fails if the application destroys the buffer before the open batch, which uses it, is
    /// submitted. It covers the whole buffer, and no write removes it.
    open_batch: Option<Arc<DeferredError>>,
}

struct LoanEntry {
    bytes: Range<u64>,
    loan: Loan,
}

#[derive(Clone)]
struct ErrorEntry {
    bytes: Range<u64>,
    error: Arc<DeferredError>,
    /// Whether a read of these bytes has returned the error.
    is_reported: bool,
}

impl Ledger {
    pub fn lend(&self, bytes: Range<u64>, loan: &Loan) {
        let loans = &mut lock(&self.entries).loans;
        // The entries of this loan are the last, unless another thread records at the same time.
        let mut own = loans.iter().rev().take_while(|entry| entry.loan == *loan);
        if own.any(|entry| entry.bytes == bytes) {
            return;
        }
        loans.retain(|entry| !entry.loan.is_over());
        loans.push(LoanEntry {
            bytes,
            loan: loan.clone(),
        });
    }

    pub fn is_lent(&self, bytes: &Range<u64>) -> bool {
        let loans = &lock(&self.entries).loans;
        loans
            .iter()
            .any(|entry| overlap(&entry.bytes, bytes) && !entry.loan.is_over())
    }

    /// Returns the loans whose encoders may still use the memory.
    pub fn loans(&self) -> Vec<Loan> {
        let loans = &lock(&self.entries).loans;
        let running = loans.iter().filter(|entry| !entry.loan.is_done());
        running.map(|entry| entry.loan.clone()).collect()
    }

    /// Notes that the open batch uses the application's buffer, which may not last until it is
    /// submitted.
    pub fn enter_batch(&self) {
        lock(&self.entries).open_batch = Some(DeferredError::of_open_batch());
    }

    /// Notes whether the buffer was still usable when the open batch was submitted.
    pub fn leave_batch(&self, outcome: Result<()>) {
        let mut entries = lock(&self.entries);
        if let Some(error) = entries.open_batch.take() {
            error.resolve(outcome);
            entries.add_error(WHOLE_BUFFER, error);
        }
    }

    /// Appends the errors that may have spoiled `bytes`.
    pub fn collect_errors(&self, bytes: &Range<u64>, errors: &mut Vec<Arc<DeferredError>>) {
        let entries = lock(&self.entries);
        for entry in &entries.errors {
            if overlap(&entry.bytes, bytes) && !entry.error.has_passed() {
                errors.push(entry.error.clone());
            }
        }
        errors.extend(entries.open_batch.clone());
    }

    /// Notes that `bytes` hold nothing of their old contents.
    pub fn overwrite(&self, bytes: &Range<u64>) {
        let errors = &mut lock(&self.entries).errors;
        for entry in std::mem::take(errors) {
            if !overlap(&entry.bytes, bytes) {
                errors.push(entry);
                continue;
            }
            let before = entry.bytes.start..bytes.start;
            let after = bytes.end..entry.bytes.end;
            for rest in [before, after] {
                if !rest.is_empty() {
                    errors.push(ErrorEntry {
                        bytes: rest,
                        ..entry.clone()
                    });
                }
            }
        }
    }

    pub fn add_errors(&self, bytes: &Range<u64>, errors: Vec<Arc<DeferredError>>) {
        let mut entries = lock(&self.entries);
        entries.errors.retain(|entry| !entry.error.has_passed());
        for error in errors {
            entries.add_error(bytes.clone(), error);
        }
    }

    pub fn settle_if_long(&self, queue: &Queue) {
        if lock(&self.entries).errors.len() <= MAX_OPEN {
            return;
        }
        deferred::settle_all(queue, &self.open_errors());
        // Adding the entries anew leaves out those that have passed, or lie behind a failure.
        let mut entries = lock(&self.entries);
        for entry in std::mem::take(&mut entries.errors) {
            entries.add_error(entry.bytes, entry.error);
        }
    }

    pub fn open_errors(&self) -> Vec<Arc<DeferredError>> {
        let errors = &lock(&self.entries).errors;
        errors
            .iter()
            .filter(|entry| entry.error.is_open())
            .map(|entry| entry.error.clone())
            .collect()
    }

    /// Settles `errors`, which were collected for `bytes`, and returns the first that fails.
    pub async fn report(
        &self,
        queue: &Queue,
        bytes: &Range<u64>,
        errors: &[Arc<DeferredError>],
    ) -> Result<()> {
        deferred::read_statuses(queue, errors).await?;
        for error in errors {
            if let Err(failure) = error.settle(queue).await {
                // It may be the device that failed, and then the error is still open.
                if error.has_failed() {
                    self.mark_reported(bytes);
                }
                return Err(failure);
            }
        }
        Ok(())
    }

    fn mark_reported(&self, bytes: &Range<u64>) {
        for entry in &mut lock(&self.entries).errors {
            entry.is_reported |= overlap(&entry.bytes, bytes);
        }
    }

    pub fn forget_reported(&self) {
        lock(&self.entries)
            .errors
            .retain(|entry| !entry.is_reported);
    }

    /// Returns whether a new ledger would do as well.
    pub fn is_blank(&self) -> bool {
        let entries = lock(&self.entries);
        entries.open_batch.is_none()
            && entries.loans.iter().all(|entry| entry.loan.is_over())
            && entries.errors.iter().all(|entry| entry.error.has_passed())
    }
}

impl Entries {
    fn add_error(&mut self, bytes: Range<u64>, error: Arc<DeferredError>) {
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
        self.errors.push(ErrorEntry {
            bytes,
            error,
            is_reported: false,
        });
    }
}
