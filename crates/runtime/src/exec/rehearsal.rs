//! Calls that are only rehearsed, so that their launches can be proved and built all at once.

use super::call_key::CallKey;
use crate::Result;
use crate::device::{ThreadId, current_thread, lock};
use std::sync::Mutex;
use wgsure_plan::Schedule;

/// A call for which no schedule was cached.
pub struct NewCall {
    pub key: CallKey,
    pub schedule: Schedule,
}

struct Rehearsal {
    thread: ThreadId,
    calls: Vec<NewCall>,
}

/// The rehearsals in progress. A thread has at most one.
#[derive(Default)]
pub struct Rehearsals {
    in_progress: Mutex<Vec<Rehearsal>>,
}

impl Rehearsals {
    /// Runs `work`, and returns the new calls that it made on this thread, which must not be
    /// rehearsing yet.
    pub fn collect(&self, work: impl FnOnce() -> Result<()>) -> Result<Vec<NewCall>> {
        /// It ends the rehearsal however the work ends.
        struct Scope<'a>(&'a Rehearsals);
        impl Drop for Scope<'_> {
            fn drop(&mut self) {
                self.0.end();
            }
        }
        let rehearsal = Rehearsal {
            thread: current_thread(),
            calls: Vec::new(),
        };
        lock(&self.in_progress).push(rehearsal);
        let _scope = Scope(self);
        work()?;
        Ok(self.end().unwrap_or_default())
    }

    fn end(&self) -> Option<Vec<NewCall>> {
        let mut in_progress = lock(&self.in_progress);
        let index = position_of_this_thread(&in_progress)?;
        Some(in_progress.swap_remove(index).calls)
    }

    /// Keeps `call` if this thread is rehearsing, and otherwise hands it back.
    pub fn offer(&self, call: NewCall) -> Option<NewCall> {
        let mut in_progress = lock(&self.in_progress);
        let Some(index) = position_of_this_thread(&in_progress) else {
            return Some(call);
        };
        let calls = &mut in_progress[index].calls;
        if calls.iter().all(|known| known.key != call.key) {
            calls.push(call);
        }
        None
    }
}

fn position_of_this_thread(rehearsals: &[Rehearsal]) -> Option<usize> {
    rehearsals
        .iter()
        .position(|rehearsal| rehearsal.thread == current_thread())
}
