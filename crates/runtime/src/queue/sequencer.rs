//! Finds out whether an application's encoders have run, and in which order.
//!
//! wgpu's callback tells neither. It comes for an encoder that wgpu has rejected too, and on
//! whichever thread polls, so one callback can overtake another. The GPU tells both. It keeps the
//! number of the last recording that it ran, and each recording copies that to its receipt before
//! it puts its own there.

use super::commands::store_number;
use super::loan::{Loan, LoanGuard};
use super::marks::LOST_WORK;
use super::receipt::{Outcome, Receipt};
use super::segments::{self, Segment};
use crate::Result;
use crate::device::{Device, Failure, lock};
use crate::launch::UniformBuffers;
use rustc_hash::FxHashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use wgpu::BufferUsages;

/// What the host must note once a recording is seen to have run.
pub trait Effect: Send {
    /// Is called from one of wgpu's callbacks, so it must not wait for the GPU.
    fn apply(self: Box<Self>);
}

/// Applies the effects of recordings in the order in which they ran.
pub struct Sequencer {
    /// It holds the number of the last recording that the GPU ran.
    last_run: wgpu::Buffer,
    is_last_run_zeroed: AtomicBool,
    loans_made: AtomicU64,
    /// The loans that have a receipt, and were not over when the list was last looked at.
    enrolled: Mutex<Vec<Loan>>,
    progress: Mutex<Progress>,
    /// A recording that ran only in part fails the device.
    failure: Failure,
}

#[derive(Default)]
struct Progress {
    last_applied: u64,
    /// The key is the number of the recording that ran before the value.
    waiting: FxHashMap<u64, Finished>,
}

struct Finished {
    effects: Vec<Box<dyn Effect>>,
    loan_guard: LoanGuard,
}

impl Sequencer {
    pub fn new(device: &Device) -> Result<Self> {
        let usage = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let bytes = size_of::<u64>() as u64;
        Ok(Self {
            last_run: device.create_buffer("wgsure last recording", bytes, usage)?,
            is_last_run_zeroed: AtomicBool::new(false),
            loans_made: AtomicU64::new(0),
            enrolled: Mutex::default(),
            progress: Mutex::default(),
            failure: device.failure(),
        })
    }

    /// Returns the buffer of the last number on the first call, and the caller must zero it. wgpu
    /// would do that in the first submission that uses it, which may be rejected. The batch must be
    /// locked.
    pub fn take_buffer_to_zero(&self) -> Option<&wgpu::Buffer> {
        let was_zeroed = self.is_last_run_zeroed.swap(true, Ordering::Relaxed);
        if was_zeroed {
            None
        } else {
            Some(&self.last_run)
        }
    }

    pub fn new_loan(&self) -> LoanGuard {
        LoanGuard::new(self.loans_made.fetch_add(1, Ordering::Relaxed) + 1)
    }

    /// Gives `loan` its receipt, and ends `segments` with the commands that fill it in.
    pub fn enrol<'a>(
        &self,
        device: &Device,
        loan: &'a Loan,
        receipt: Receipt,
        uniforms: &mut UniformBuffers,
        segments: &mut Vec<Segment>,
    ) -> Result<&'a Receipt> {
        let receipt = loan.attach(receipt);
        segments::append(segments, receipt.note_predecessor(&self.last_run));
        let note_number = store_number(device, uniforms, loan.number(), &self.last_run, 0)?;
        segments::append(segments, note_number);
        receipt.end(segments);

        let mut enrolled = lock(&self.enrolled);
        enrolled.retain(|loan| !loan.is_over());
        enrolled.push(loan.clone());
        Ok(receipt)
    }

    /// Fails the device if an encoder that is done ran only in part. Its callback would too, but
    /// that may still be to come on another thread.
    pub fn look_for_lost_work(&self) {
        let mut enrolled = lock(&self.enrolled);
        enrolled.retain(|loan| !loan.is_over());
        for loan in enrolled.iter() {
            if let Some(Outcome::RanInPart) = loan.outcome() {
                self.failure.set(LOST_WORK);
            }
        }
    }

    /// Takes over a recording when wgpu says that its encoder is done. Its effects are applied, and
    /// its loan ends, once that has happened for every recording that ran before it.
    pub fn complete(&self, loan_guard: LoanGuard, effects: Vec<Box<dyn Effect>>) {
        let predecessor = match loan_guard.loan().outcome() {
            Some(Outcome::Ran { predecessor }) => predecessor,
            Some(Outcome::RanInPart) => {
                // The loan ends only after this, so no read of its tensors can precede the failure.
                self.failure.set(LOST_WORK);
                return;
            }
            Some(Outcome::NeverRan) | None => return,
        };
        let Progress {
            last_applied,
            waiting,
        } = &mut *lock(&self.progress);
        waiting.insert(
            predecessor,
            Finished {
                effects,
                loan_guard,
            },
        );
        while let Some(Finished {
            effects,
            loan_guard,
        }) = waiting.remove(last_applied)
        {
            for effect in effects {
                effect.apply();
            }
            *last_applied = loan_guard.loan().number();
            // Other work may use the tensors from here on, so the effects must come first.
            drop(loan_guard);
        }
    }
}
