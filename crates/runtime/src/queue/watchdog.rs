//! Loses work as Metal's watchdog does, with no word to wgpu. Only tests build this.

use super::segments::Segment;

/// A kind of command buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Victim {
    /// The command buffer of all that is uploaded between two submissions.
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
    /// The kind of the command buffer.
    pub victim: Victim,
    /// How many passes, or runs of copies, go unharmed before it.
    pub spared: usize,
    /// How many of its commands run before it ends.
    pub commands_run: usize,
}

#[derive(Default)]
pub struct Watchdog {
    kill: Option<Kill>,
}

impl Watchdog {
    pub fn arm(&mut self, kill: Kill) {
        self.kill = Some(kill);
    }

    pub fn lets_upload_run(&mut self) -> bool {
        let Some(kill) = &mut self.kill else {
            return true;
        };
        if !kill.hits_uploads() {
            return true;
        }
        if kill.commands_run == 0 {
            return false;
        }
        kill.commands_run -= 1;
        true
    }

    /// Removes the commands that the kill keeps from running.
    pub fn cut(&mut self, segments: &mut [Segment]) {
        for segment in segments {
            let Some(kill) = &mut self.kill else { return };
            let kind = if segment.is_pass {
                Victim::Pass
            } else {
                Victim::Copies
            };
            if kill.victim == Victim::Submission {
                segment.commands.clear();
            } else if kill.victim == kind && kill.spared > 0 {
                kill.spared -= 1;
            } else if kill.victim == kind {
                segment.commands.truncate(kill.commands_run);
                self.kill = None;
            }
        }
    }

    /// Cuts the segments of a submission, with which a kill that hits uploads ends.
    pub fn cut_submission(&mut self, segments: &mut [Segment]) {
        self.cut(segments);
        self.kill.take_if(|kill| kill.hits_uploads());
    }
}

impl Kill {
    fn hits_uploads(&self) -> bool {
        matches!(self.victim, Victim::Uploads | Victim::Submission)
    }
}
