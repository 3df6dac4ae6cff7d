//! Work that is recorded but not yet submitted, and the rules for when it is submitted.

use super::commands::{Command, CommandList, MAX_COMMANDS};
use super::contents::Contents;
use super::download::{Download, PIECE_BYTES, StagingBuffer};
use super::marks::QUEUE_SLOTS;
use super::recording::Recordings;
use super::submitter::{Submitted, Submitter};
use super::timestamps::Timestamps;
use crate::Result;
use crate::launch::{Launcher, UniformBuffers};
use std::collections::VecDeque;
use std::sync::Arc;
use wgpu::SubmissionIndex;

const UNIFORM_BYTES: usize = 1 << 20;
/// Beyond this many submissions in flight the host waits, so that memory stays flat.
const MAX_IN_FLIGHT: usize = 16;
/// This many slots for marks are kept free. A submission takes at most one for each command, and a
/// few more.
const SPARE_MARK_SLOTS: u64 = 2 * MAX_COMMANDS as u64;

/// What a command takes of a batch.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub uniform_bytes: usize,
    /// The loop iterations of all its invocations.
    pub work: u64,
}

/// The layer above, which keeps the errors of the application's buffers.
pub trait BatchObserver: Send + Sync {
    /// Is called before every submission, with the batch locked, and told of each buffer of the
    /// application's that the batch uses.
    fn before_submit(&self, probed: Vec<ProbedBuffer>);
}

pub struct ProbedBuffer {
    pub buffer: wgpu::Buffer,
    /// If this is an error, the commands that use the buffer were left out of the submission.
    pub outcome: Result<()>,
}

/// The open batch. A submission empties it and gives it the next id.
pub struct Batch {
    /// Ids count from 1, so 0 can stand for no batch.
    id: u64,
    list: CommandList,
    work: u64,
    uploaded_bytes: usize,
    in_flight: VecDeque<SubmissionIndex>,
    /// The commands that threads are recording for an application's encoders, in place of the
    /// batch.
    pub recordings: Recordings,
    audit: Option<Audit>,
    pub(super) submitter: Submitter,
    observer: Arc<dyn BatchObserver>,
    /// It comes last, so that no wgpu object outlives the device.
    launcher: Arc<Launcher>,
}

/// A download of marks alone. It stands in for a read when none has come for long.
struct Audit {
    staging: StagingBuffer,
    submitted: Submitted,
}

impl Batch {
    pub(super) fn new(
        launcher: Arc<Launcher>,
        submitter: Submitter,
        observer: Arc<dyn BatchObserver>,
    ) -> Result<Self> {
        Ok(Self {
            id: 1,
            list: CommandList::new(UniformBuffers::new(launcher.device(), UNIFORM_BYTES)?),
            work: 0,
            uploaded_bytes: 0,
            in_flight: VecDeque::new(),
            recordings: Recordings::default(),
            audit: None,
            submitter,
            observer,
            launcher,
        })
    }

    pub fn id(&self) -> u64 {
        self.id
    }

    /// Makes room for a command, and submits the batch first if it is full. The command must then
    /// be pushed onto [`list`](Self::list).
    pub fn reserve(&mut self, cost: Cost) -> Result<()> {
        let max_work = self.launcher.device().profile().max_work;
        let would_run_too_long = self.work > 0 && self.work.saturating_add(cost.work) > max_work;
        if would_run_too_long
            || self.list.commands.len() >= MAX_COMMANDS
            || !self.list.uniforms.has_room_for(cost.uniform_bytes)
        {
            self.flush()?;
        }
        self.work = self.work.saturating_add(cost.work);
        Ok(())
    }

    pub fn list(&mut self) -> &mut CommandList {
        &mut self.list
    }

    /// Adds a command that uses no tensor. It never goes into a recording.
    pub(super) fn push(&mut self, command: Command) -> Result<()> {
        self.reserve(Cost::default())?;
        self.list.push(command);
        Ok(())
    }

    /// Uploads `contents` to `offset` in `buffer`. An upload runs before all the commands of its
    /// batch, so the batch must hold none that use these bytes.
    ///
    /// Each piece is submitted before the next is staged. So the GPU copies one while the host
    /// writes another, and wgpu's allocator hands the same staging memory out again.
    pub fn upload(
        &mut self,
        buffer: &wgpu::Buffer,
        mut offset: u64,
        mut contents: Contents<'_>,
    ) -> Result<()> {
        while contents.bytes() > 0 {
            let part = contents.take_front(PIECE_BYTES);
            if self.uploaded_bytes + part.bytes() > PIECE_BYTES
                || self.submitter.free_mark_slots() < SPARE_MARK_SLOTS
            {
                self.flush()?;
            }
            self.uploaded_bytes += part.bytes();
            self.submitter
                .upload(self.launcher.device(), buffer, offset, part)?;
            offset += part.bytes() as u64;
        }
        Ok(())
    }

    /// Submits the batch, and waits only if the GPU has fallen far behind.
    pub fn flush(&mut self) -> Result<()> {
        let submission = self.submit()?;
        self.in_flight.push_back(submission);
        if self.in_flight.len() > MAX_IN_FLIGHT
            && let Some(oldest) = self.in_flight.pop_front()
        {
            self.launcher.device().wait_for(oldest)?;
        }
        Ok(())
    }

    /// Submits the batch if it holds a command. Uploads alone go with anyone's next submission.
    pub(super) fn submit_any_commands(&mut self) -> Result<()> {
        if !self.list.commands.is_empty() {
            self.submit()?;
        }
        Ok(())
    }

    pub(super) fn submit(&mut self) -> Result<SubmissionIndex> {
        Ok(self.submit_with(None)?.index)
    }

    /// Submits the batch, followed by `download`. An error fails the device, since the batch is
    /// lost with it.
    pub(super) fn submit_with(&mut self, download: Option<Download>) -> Result<Submitted> {
        let submitted = self.submit_and_reopen(download)?;
        self.keep_mark_slots_free()?;
        if self
            .submitter
            .timestamps
            .as_ref()
            .is_some_and(Timestamps::is_full)
        {
            self.save_timestamps(submitted.index.clone())?;
        }
        Ok(submitted)
    }

    fn submit_and_reopen(&mut self, download: Option<Download>) -> Result<Submitted> {
        self.drop_commands_on_unusable_buffers();
        let submitted = self
            .submitter
            .submit(&self.launcher, &mut self.list, download);
        self.list.clear();
        self.id += 1;
        self.work = 0;
        self.uploaded_bytes = 0;
        submitted.map_err(|error| self.launcher.device().fail(error))
    }

    /// Leaves out the commands that use a destroyed or mapped buffer, since wgpu would reject the
    /// whole submission for one. The observer sees to it that what they write fails when it is
    /// read.
    fn drop_commands_on_unusable_buffers(&mut self) {
        let mut probed = Vec::new();
        for buffer in self.list.external_buffers.drain(..) {
            let outcome = self.launcher.device().require_ready(&buffer);
            if outcome.is_err() {
                self.list
                    .commands
                    .retain(|command| !command.uses_external(&buffer));
            }
            probed.push(ProbedBuffer { buffer, outcome });
        }
        self.observer.before_submit(probed);
    }

    /// Confirms marks for an application that never reads, since nothing else would free their
    /// slots. An audit starts when half the slots are taken, so that it is long done when they are
    /// needed, and no frame waits for it.
    fn keep_mark_slots_free(&mut self) -> Result<()> {
        self.audit
            .take_if(|audit| audit.submitted.marks.are_confirmed());
        while self.submitter.free_mark_slots() < QUEUE_SLOTS / 2 {
            let audit = match self.audit.take() {
                Some(audit) => audit,
                None => self.start_audit()?,
            };
            if self.submitter.free_mark_slots() >= SPARE_MARK_SLOTS {
                self.audit = Some(audit);
                break;
            }
            let device = self.launcher.device();
            device.wait_for(audit.submitted.index)?;
            audit
                .staging
                .read(device, 0, &audit.submitted.marks, |_| {})?;
        }
        Ok(())
    }

    fn start_audit(&mut self) -> Result<Audit> {
        let device = self.launcher.device();
        // An error fails the device, since with no slots for marks no more work could be confirmed.
        let staging = StagingBuffer::new(device, 0).map_err(|error| device.fail(error))?;
        // No callback is awaited, since one that runs before ours may be waiting for the batch.
        let download = Download {
            sources: Vec::new(),
            staging: staging.clone(),
            on_mapped: None,
        };
        let submitted = self.submit_and_reopen(Some(download))?;
        Ok(Audit { staging, submitted })
    }

    /// Empties the query set once the submission of its last pass is done.
    fn save_timestamps(&mut self, last_submission: SubmissionIndex) -> Result<()> {
        let device = self.launcher.device();
        device.wait_for(last_submission)?;
        if let Some(timestamps) = &mut self.submitter.timestamps {
            // An error fails the device, since with a full set the next passes could not be
            // encoded.
            let resolve = timestamps
                .resolve(device)
                .map_err(|error| device.fail(error))?;
            self.list.commands.extend(resolve);
        }
        self.submit()?;
        Ok(())
    }
}
