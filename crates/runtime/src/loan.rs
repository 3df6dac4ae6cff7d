//! Whether the callers' encoders have run, and in which order.
//!
//! wgpu's callback tells neither: it comes for an encoder that wgpu has rejected too, and on whichever thread
//! polls, so one callback can overtake another. The GPU tells both. It keeps the number of the last recording
//! that it ran, and each recording copies that to its receipt before it puts its own there.

use crate::cache::lock;
use crate::commands::{self, Command, Commands, Run};
use crate::deferred::Backlog;
use crate::effect::Effect;
use crate::gpu::{Shared, create_buffer};
use crate::marks::lost_work;
use crate::receipt::{NUMBER_BYTES, Outcome, Receipt};
use crate::{Error, Result};
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use wgpu::BufferUsages;

/// Stands for work in a caller's encoder. It is over once that work is done, or can no longer run.
#[derive(Clone)]
pub struct Loan(Arc<State>);

struct State {
    /// Counts from 1; 0 stands for no recording.
    number: u64,
    /// It is made when the recording is complete.
    receipt: OnceLock<Receipt>,
    is_over: AtomicBool,
}

impl Loan {
    pub fn is_over(&self) -> bool {
        self.0.is_over.load(Ordering::Acquire)
    }

    /// Whether the encoder has been submitted and is done, though its callback may not have come yet.
    pub fn is_done(&self) -> bool {
        self.is_over() || self.outcome().is_some()
    }

    fn outcome(&self) -> Option<Outcome> {
        self.0.receipt.get()?.outcome()
    }
}

impl PartialEq for Loan {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// Ends a loan when it is dropped. The encoder's callback owns it, and wgpu drops that with the encoder.
pub struct Lender(pub Loan);

impl Drop for Lender {
    fn drop(&mut self) {
        self.0.0.is_over.store(true, Ordering::Release);
    }
}

/// Applies the effects of recordings in the order in which they ran.
pub struct Sequencer {
    /// Holds the number of the last recording that the GPU ran.
    last_run: wgpu::Buffer,
    is_started: AtomicBool,
    loans_made: AtomicU64,
    /// Those that have a receipt, and were not over when this was last looked at.
    signed: Mutex<Vec<Loan>>,
    progress: Mutex<Progress>,
    pub backlog: Backlog,
    /// That of the device, for a recording that ran only in part.
    failure: Arc<OnceLock<Error>>,
}

#[derive(Default)]
struct Progress {
    last_applied: u64,
    /// By the number of the recording that ran before each.
    waiting: FxHashMap<u64, Finished>,
}

struct Finished {
    effects: Vec<Effect>,
    lender: Lender,
}

impl Sequencer {
    pub fn new(device: &wgpu::Device, failure: Arc<OnceLock<Error>>) -> Result<Self> {
        let usage = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        Ok(Self {
            last_run: create_buffer(device, "wgsure last recording", NUMBER_BYTES, usage)?,
            is_started: AtomicBool::new(false),
            loans_made: AtomicU64::new(0),
            signed: Mutex::default(),
            progress: Mutex::default(),
            backlog: Backlog::default(),
            failure,
        })
    }

    /// Before the first recording, gives the buffer of the number, which the caller must zero. Left to wgpu, that
    /// would be done in the first submission that uses it, which may be rejected. Only call this with the batch locked.
    pub fn start(&self) -> Option<&wgpu::Buffer> {
        (!self.is_started.swap(true, Ordering::Relaxed)).then_some(&self.last_run)
    }

    pub fn lend(&self) -> Lender {
        let number = self.loans_made.fetch_add(1, Ordering::Relaxed) + 1;
        Lender(Loan(Arc::new(State {
            number,
            receipt: OnceLock::new(),
            is_over: AtomicBool::new(false),
        })))
    }

    /// Adds to `runs` the commands that fill the receipt of `loan`, and gives its buffer.
    pub fn sign<'a>(
        &self,
        shared: &Shared,
        commands: &mut Commands,
        runs: &mut Vec<Run>,
        loan: &'a Loan,
    ) -> Result<&'a wgpu::Buffer> {
        let receipt = Receipt::new(shared, commands, runs)?;
        let receipt = loan.0.receipt.get_or_init(|| receipt);
        let from = (self.last_run.clone(), 0);
        commands::append(
            runs,
            Command::Copy {
                from,
                to: (receipt.buffer.clone(), 0),
                bytes: NUMBER_BYTES,
            },
        );
        commands::append(
            runs,
            commands.storing(shared, loan.0.number, &self.last_run, 0)?,
        );
        receipt.close(runs);
        let mut signed = lock(&self.signed);
        signed.retain(|loan| !loan.is_over());
        signed.push(loan.clone());
        Ok(&receipt.buffer)
    }

    /// Fails the device if an encoder that is done ran only in part. Its callback would too, but that may still be
    /// to come on another thread.
    pub fn look_for_lost_work(&self) {
        let mut signed = lock(&self.signed);
        signed.retain(|loan| !loan.is_over());
        if signed
            .iter()
            .any(|loan| matches!(loan.outcome(), Some(Outcome::RanInPart)))
        {
            self.failure.get_or_init(lost_work);
        }
    }

    /// Call this when wgpu says that a submitted encoder is done.
    pub fn complete(&self, lender: Lender, effects: Vec<Effect>) {
        let predecessor = match lender.0.outcome() {
            Some(Outcome::Ran { predecessor }) => predecessor,
            Some(Outcome::RanInPart) => {
                // The loan ends only after this, so no read of its tensors can come before the failure.
                self.failure.get_or_init(lost_work);
                return;
            }
            Some(Outcome::NeverRan) | None => return,
        };
        let Progress {
            last_applied,
            waiting,
        } = &mut *lock(&self.progress);
        waiting.insert(predecessor, Finished { effects, lender });
        while let Some(Finished { effects, lender }) = waiting.remove(last_applied) {
            for effect in effects {
                effect.apply(&self.backlog);
            }
            *last_applied = lender.0.0.number;
            // Other work may use the tensors from here on, so their ledgers must be right by now.
            drop(lender);
        }
    }
}
