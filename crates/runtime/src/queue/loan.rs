//! Memory that a recording uses is on loan to the application's encoder. Until the loan is over,
//! other work of ours must keep off that memory, since it could overtake the encoder.

use super::receipt::{Outcome, Receipt};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

/// A handle to the work in an application's encoder. The loan is over once that work is done, or
/// can never run.
#[derive(Clone)]
pub struct Loan {
    state: Arc<State>,
}

struct State {
    /// Recordings are numbered from 1, so 0 can stand for no recording.
    number: u64,
    /// It is set when the recording is complete.
    receipt: OnceLock<Receipt>,
    is_over: AtomicBool,
}

impl Loan {
    pub fn is_over(&self) -> bool {
        self.state.is_over.load(Ordering::Acquire)
    }

    /// Returns whether the encoder has been submitted and is done, though its callback may not have
    /// come yet.
    pub fn is_done(&self) -> bool {
        self.is_over() || self.outcome().is_some()
    }

    pub(super) fn number(&self) -> u64 {
        self.state.number
    }

    pub(super) fn attach(&self, receipt: Receipt) -> &Receipt {
        self.state.receipt.get_or_init(|| receipt)
    }

    pub(super) fn outcome(&self) -> Option<Outcome> {
        self.state.receipt.get()?.outcome()
    }
}

impl PartialEq for Loan {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.state, &other.state)
    }
}

/// A guard that ends a loan when it is dropped. The encoder's callback owns it, and wgpu drops that
/// with the encoder.
pub struct LoanGuard {
    loan: Loan,
}

impl LoanGuard {
    pub fn new(number: u64) -> Self {
        let state = Arc::new(State {
            number,
            receipt: OnceLock::new(),
            is_over: AtomicBool::new(false),
        });
        Self {
            loan: Loan { state },
        }
    }

    pub fn loan(&self) -> &Loan {
        &self.loan
    }
}

impl Drop for LoanGuard {
    fn drop(&mut self) {
        self.loan.state.is_over.store(true, Ordering::Release);
    }
}
