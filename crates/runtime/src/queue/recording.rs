//! The commands that threads have recorded so far for an application's encoders.

use super::commands::CommandList;
use super::loan::Loan;
use super::receipts::Effect;
use crate::device::{ThreadId, current_thread};

/// What one thread has recorded so far.
pub struct Recording {
    thread: ThreadId,
    pub loan: Loan,
    pub list: CommandList,
    /// They are applied if the encoder is seen to have run.
    pub effects: Vec<Box<dyn Effect>>,
    /// Whether it is known that it will never run.
    pub is_discarded: bool,
}

/// The recordings in progress. A thread has at most one.
#[derive(Default)]
pub struct Recordings {
    in_progress: Vec<Recording>,
}

impl Recordings {
    fn index_of_this_thread(&self) -> Option<usize> {
        self.in_progress
            .iter()
            .position(|recording| recording.thread == current_thread())
    }

    pub fn include_this_thread(&self) -> bool {
        self.index_of_this_thread().is_some()
    }

    pub fn of_this_thread(&mut self) -> Option<&mut Recording> {
        let index = self.index_of_this_thread()?;
        Some(&mut self.in_progress[index])
    }

    pub(super) fn start_on_this_thread(&mut self, loan: Loan, list: CommandList) {
        self.in_progress.push(Recording {
            thread: current_thread(),
            loan,
            list,
            effects: Vec::new(),
            is_discarded: false,
        });
    }

    pub(super) fn end_on_this_thread(&mut self) -> Option<Recording> {
        let index = self.index_of_this_thread()?;
        Some(self.in_progress.swap_remove(index))
    }
}
