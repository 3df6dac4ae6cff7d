//! Memory that a recording uses is on loan to the application's encoder. Until the loan is over,
//! other work of ours must keep off that memory, since it could overtake the encoder.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A handle to the work in an application's encoder. The loan is over once it is known whether that
/// work ran, and its effects have been applied.
#[derive(Clone, Default)]
pub struct Loan {
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    is_done: AtomicBool,
    is_over: AtomicBool,
}

impl Loan {
    pub fn is_over(&self) -> bool {
        self.state.is_over.load(Ordering::Acquire)
    }

    /// Returns whether the GPU will not touch the memory any more, so that new tensors may have it.
    pub fn is_done(&self) -> bool {
        self.state.is_done.load(Ordering::Acquire)
    }

    pub(super) fn note_done(&self) {
        self.state.is_done.store(true, Ordering::Release);
    }
}

impl PartialEq for Loan {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.state, &other.state)
    }
}

/// A guard that ends a loan when it is dropped.
#[derive(Default)]
pub struct LoanGuard {
    loan: Loan,
}

impl LoanGuard {
    pub fn loan(&self) -> &Loan {
        &self.loan
    }
}

impl Drop for LoanGuard {
    fn drop(&mut self) {
        self.loan.note_done();
        self.loan.state.is_over.store(true, Ordering::Release);
    }
}
