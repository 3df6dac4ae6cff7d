//! For tests: loses work as Metal's watchdog does, with no word to wgpu.

use crate::Gpu;
use crate::cache::lock;
use crate::commands::Run;

/// A kind of command buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Victim {
    /// All that is uploaded between two submissions.
    Uploads,
    /// Dispatches that follow each other.
    Pass,
    /// Copies and clears that follow each other, those of a read included.
    Copies,
    /// Every command buffer up to the end of the next submission.
    Submission,
}

/// Which command buffer is to be killed, and when.
#[derive(Clone, Copy, Debug)]
pub struct Kill {
    /// Its kind.
    pub victim: Victim,
    /// How many passes, or runs of copies, go unharmed before it.
    pub spared: usize,
    /// How many of its commands run before it ends.
    pub commands_run: usize,
}

/// Makes `gpu` lose some of the work that it encodes next.
pub fn kill_work(gpu: &Gpu, kill: Kill) {
    lock(&gpu.shared.batch).watchdog = Watchdog(Some(kill));
}

#[derive(Default)]
pub struct Watchdog(Option<Kill>);

impl Watchdog {
    pub fn lets_upload_run(&mut self) -> bool {
        let Some(Kill {
            victim: Victim::Uploads | Victim::Submission,
            commands_run,
            ..
        }) = &mut self.0
        else {
            return true;
        };
        let runs = *commands_run > 0;
        *commands_run = commands_run.saturating_sub(1);
        runs
    }

    pub fn cut(&mut self, runs: &mut [Run]) {
        for run in runs {
            let Some(kill) = &mut self.0 else { return };
            let kind = if run.is_pass {
                Victim::Pass
            } else {
                Victim::Copies
            };
            if kill.victim == Victim::Submission {
                run.commands.clear();
            } else if kill.victim == kind && kill.spared > 0 {
                kill.spared -= 1;
            } else if kill.victim == kind {
                run.commands.truncate(kill.commands_run);
                self.0 = None;
            }
        }
    }

    pub fn end_submission(&mut self) {
        self.0
            .take_if(|kill| matches!(kill.victim, Victim::Uploads | Victim::Submission));
    }
}
