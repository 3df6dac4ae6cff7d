//! The application's own buffers, which are called external here. Several tensors may lie in one,
//! and the application may destroy it at any time.

use super::deferred;
use super::ledger::Ledger;
use crate::device::lock;
use crate::queue::{BatchObserver, ProbedBuffer, Queue};
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex};

/// An open error keeps a buffer alive that the application may have dropped, so only this many wait
/// for a read.
const MAX_OPEN_ERRORS: usize = 16;

/// The ledger of each external buffer.
#[derive(Default)]
pub struct ExternalBuffers {
    registry: Mutex<Registry>,
}

#[derive(Default)]
struct Registry {
    in_use: FxHashMap<wgpu::Buffer, InUse>,
    /// The buffers that hold no tensor, but whose ledger a later tensor must find.
    vacant: FxHashMap<wgpu::Buffer, Arc<Ledger>>,
}

struct InUse {
    ledger: Arc<Ledger>,
    storages: usize,
}

impl ExternalBuffers {
    /// Returns the ledger for a new storage in `buffer`. A call of [`leave`](Self::leave) must
    /// follow when that storage is dropped.
    pub fn enter(&self, buffer: &wgpu::Buffer) -> Arc<Ledger> {
        let Registry { in_use, vacant } = &mut *lock(&self.registry);
        let entry = in_use.entry(buffer.clone()).or_insert_with(|| InUse {
            ledger: vacant.remove(buffer).unwrap_or_default(),
            storages: 0,
        });
        entry.storages += 1;
        entry.ledger.clone()
    }

    pub fn leave(&self, buffer: &wgpu::Buffer) {
        let Registry { in_use, vacant } = &mut *lock(&self.registry);
        let Some(entry) = in_use.get_mut(buffer) else {
            return;
        };
        entry.storages -= 1;
        if entry.storages > 0 {
            return;
        }
        // We cannot see the application refill the buffer, so an error that it knows of ends here.
        entry.ledger.forget_reported();
        if !entry.ledger.is_blank() {
            vacant.insert(buffer.clone(), entry.ledger.clone());
        }
        in_use.remove(buffer);
    }

    pub fn settle_vacant_if_many(&self, queue: &Queue) {
        let open_errors: Vec<_> = lock(&self.registry)
            .vacant
            .values()
            .flat_map(|ledger| ledger.open_errors())
            .collect();
        if open_errors.len() > MAX_OPEN_ERRORS {
            deferred::settle_all(queue, &open_errors);
        }
        lock(&self.registry).drop_blank_ledgers();
    }
}

impl BatchObserver for ExternalBuffers {
    /// Resolves the error that all results of the batch have inherited from each buffer.
    fn before_submit(&self, probed: Vec<ProbedBuffer>) {
        let mut registry = lock(&self.registry);
        for ProbedBuffer { buffer, outcome } in probed {
            // A ledger that has entered the batch is not blank, so it is still in the registry.
            if let Some(ledger) = registry.ledger_of(&buffer) {
                ledger.leave_batch(outcome);
            }
        }
        registry.drop_blank_ledgers();
    }
}

impl Registry {
    fn ledger_of(&self, buffer: &wgpu::Buffer) -> Option<&Arc<Ledger>> {
        match self.in_use.get(buffer) {
            Some(entry) => Some(&entry.ledger),
            None => self.vacant.get(buffer),
        }
    }

    /// Lets go of the vacant buffers that have nothing left to tell.
    fn drop_blank_ledgers(&mut self) {
        self.vacant.retain(|_, ledger| !ledger.is_blank());
    }
}
