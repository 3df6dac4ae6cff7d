//! Work that is recorded but not yet submitted. This file alone submits.

use crate::Result;
use crate::callers::{self, Use};
use crate::commands::{self, Command, Commands, Run};
use crate::deferred::DeferredError;
use crate::gpu::{Shared, count, scoped};
use crate::marks::{MARK_BYTES, Marks, Proof};
use crate::read::{self, Download};
use crate::receipt::BLANK;
use crate::recording::Recording;
use crate::storage::Storage;
use crate::timing::Timestamps;
use crate::watchdog::Watchdog;
use std::collections::VecDeque;
use std::thread;

pub const MAX_COMMANDS: usize = 256;
/// wgpu holds a staging copy of each upload until it is submitted.
const MAX_UPLOAD_BYTES: usize = 64 << 20;
/// Beyond this many submissions in flight the host waits, so that memory stays flat.
const MAX_IN_FLIGHT: usize = 16;
/// The marks that can be out before a read has proved them.
const MARK_SLOTS: u64 = 4_096;
/// What a download needs behind its data.
pub const MAX_PROOF_BYTES: u64 = MARK_SLOTS * MARK_BYTES;
/// Room for this many is kept: a submission takes one for each command at most, and a few more.
const SPARE_MARKS: u64 = 2 * MAX_COMMANDS as u64;

pub struct Batch {
    /// Counts from 1; 0 stands for no batch.
    pub id: u64,
    open: Commands,
    work: u64,
    uploaded_bytes: usize,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
    /// The threads that are recording for an encoder of their own.
    pub recordings: Vec<Recording>,
    pub timestamps: Option<Timestamps>,
    pub marks: Marks,
    /// The download of marks that stands in for a read, when none has come for long.
    audit: Option<Audit>,
    has_unmarked_uploads: bool,
    /// Whether others submit to the queue. Their submissions take our uploads along, so each needs its own mark.
    is_queue_shared: bool,
    pub watchdog: Watchdog,
}

/// Work that is on its way.
pub struct Submitted {
    pub index: wgpu::SubmissionIndex,
    /// What must lie behind the data of its download, if it has one.
    pub proof: Proof,
}

/// Marks on their way back, with no data before them.
struct Audit {
    staging: wgpu::Buffer,
    submitted: Submitted,
}

impl Batch {
    pub fn new(device: &wgpu::Device) -> Result<Self> {
        Ok(Self {
            id: 1,
            open: Commands::new(device, false)?,
            work: 0,
            uploaded_bytes: 0,
            in_flight: VecDeque::new(),
            recordings: Vec::new(),
            timestamps: None,
            marks: Marks::new(device, MARK_SLOTS)?,
            audit: None,
            has_unmarked_uploads: false,
            is_queue_shared: false,
            watchdog: Watchdog::default(),
        })
    }

    /// Call this before anyone else submits to the queue.
    pub fn share_queue(&mut self, shared: &Shared) -> Result<()> {
        self.is_queue_shared = true;
        if self.has_unmarked_uploads {
            self.mark_uploads(shared)
        } else {
            Ok(())
        }
    }

    /// Where among `recordings` that of this thread is, if it has one.
    pub fn place_of_this_threads_recording(&self) -> Option<usize> {
        self.recordings
            .iter()
            .position(|recording| recording.thread == thread::current().id())
    }

    pub fn recording_of_this_thread(&mut self) -> Option<&mut Recording> {
        self.place_of_this_threads_recording()
            .map(|at| &mut self.recordings[at])
    }

    /// Where a command that uses `storages` goes, with room for its uniforms and its work.
    pub fn room_for<'a>(
        &mut self,
        shared: &Shared,
        storages: impl Iterator<Item = &'a Storage> + Clone,
        uniform_bytes: usize,
        work: u64,
    ) -> Result<&mut Commands> {
        shared.health()?;
        let Some(at) = self.place_of_this_threads_recording() else {
            return self.room_in_open(shared, storages, uniform_bytes, work);
        };
        let Recording { loan, commands, .. } = &mut self.recordings[at];
        commands.make_room_for(&shared.device, uniform_bytes)?;
        for storage in storages {
            note_use(shared, commands, storage)?;
            storage.lend(loan);
        }
        Ok(commands)
    }

    fn room_in_open<'a>(
        &mut self,
        shared: &Shared,
        storages: impl Iterator<Item = &'a Storage> + Clone,
        uniform_bytes: usize,
        work: u64,
    ) -> Result<&mut Commands> {
        storages.clone().try_for_each(Storage::take_back)?;
        let is_too_long = self.work > 0 && self.work.saturating_add(work) > shared.profile.max_work;
        if is_too_long
            || self.open.list.len() >= MAX_COMMANDS
            || !self.open.has_room_for(uniform_bytes)
        {
            self.flush(shared)?;
        }
        self.work = self.work.saturating_add(work);
        for storage in storages {
            note_use(shared, &mut self.open, storage)?;
            storage.mark_used(self.id);
        }
        Ok(&mut self.open)
    }

    /// Clears a new storage. That never goes into a recording, so it happens even if the encoder is dropped.
    pub fn clear(&mut self, shared: &Shared, storage: &Storage) -> Result<()> {
        shared.health()?;
        self.room_in_open(shared, [storage].into_iter(), 0, 0)?
            .list
            .extend(storage.buffers.iter().cloned().map(Command::Clear));
        Ok(())
    }

    pub fn copy(
        &mut self,
        shared: &Shared,
        storages: [&Storage; 2],
        from: (&wgpu::Buffer, u64),
        to: (&wgpu::Buffer, u64),
        bytes: u64,
    ) -> Result<()> {
        let command = Command::Copy {
            from: (from.0.clone(), from.1),
            to: (to.0.clone(), to.1),
            bytes,
        };
        self.room_for(shared, storages.into_iter(), 0, 0)?
            .list
            .push(command);
        Ok(())
    }

    pub fn upload(
        &mut self,
        shared: &Shared,
        storage: &Storage,
        mut contents: &[u8],
    ) -> Result<()> {
        storage.take_back()?;
        storage.require_ready()?;
        // An upload runs before the commands of its batch, and must not overtake them. Those may
        // reach a caller's buffer through another tensor.
        if storage.last_batch() == self.id || storage.callers_buffer().is_some() {
            self.flush(shared)?;
        }
        for (buffer, offset, bytes) in storage.stretches(0..contents.len() as u64) {
            let stretch = contents.split_off(..bytes as usize).unwrap_or_default();
            for (offset, part) in (offset..)
                .step_by(MAX_UPLOAD_BYTES)
                .zip(stretch.chunks(MAX_UPLOAD_BYTES))
            {
                if self.uploaded_bytes + part.len() > MAX_UPLOAD_BYTES
                    || self.marks.room() < SPARE_MARKS
                {
                    self.flush(shared)?;
                }
                self.uploaded_bytes += part.len();
                self.write(shared, buffer, offset, part)?;
                if self.is_queue_shared {
                    self.mark_uploads(shared)?;
                }
            }
        }
        shared.health()
    }

    fn write(
        &mut self,
        shared: &Shared,
        buffer: &wgpu::Buffer,
        offset: u64,
        bytes: &[u8],
    ) -> Result<()> {
        self.has_unmarked_uploads = true;
        write(shared, &mut self.watchdog, buffer, offset, bytes)
    }

    /// Stores a mark behind the uploads so far, in their command buffer.
    fn mark_uploads(&mut self, shared: &Shared) -> Result<()> {
        self.has_unmarked_uploads = false;
        let mark = self.marks.take();
        write(
            shared,
            &mut self.watchdog,
            self.marks.slots(),
            mark.offset(),
            &mark.number.to_ne_bytes(),
        )
    }

    /// Submits the batch, and waits only if the GPU has fallen far behind.
    pub fn flush(&mut self, shared: &Shared) -> Result<()> {
        let submission = self.submit(shared)?;
        self.in_flight.push_back(submission);
        if self.in_flight.len() > MAX_IN_FLIGHT {
            shared.waiter.block(self.in_flight.pop_front())
        } else {
            Ok(())
        }
    }

    pub fn submit(&mut self, shared: &Shared) -> Result<wgpu::SubmissionIndex> {
        self.submit_with(shared, None)
            .map(|submitted| submitted.index)
    }

    /// Submits the batch, followed by `download`. An error is the device's, since the batch is lost with it.
    pub fn submit_with(
        &mut self,
        shared: &Shared,
        download: Option<Download>,
    ) -> Result<Submitted> {
        let submitted = self.submit_and_reopen(shared, download)?;
        self.keep_room_for_marks(shared)?;
        if self.timestamps.as_ref().is_some_and(Timestamps::is_full) {
            self.save_timestamps(shared, submitted.index.clone())?;
        }
        Ok(submitted)
    }

    /// An application may never read, and then nothing else frees the slots of its marks. An audit starts when half
    /// are taken, so that it is long done when they are needed, and no frame waits for it.
    fn keep_room_for_marks(&mut self, shared: &Shared) -> Result<()> {
        self.audit.take_if(|audit| audit.submitted.proof.was_met());
        while self.marks.room() < MARK_SLOTS / 2 {
            let audit = self
                .audit
                .take()
                .map_or_else(|| self.start_audit(shared), Ok)?;
            if self.marks.room() >= SPARE_MARKS {
                self.audit = Some(audit);
                break;
            }
            shared.waiter.block(Some(audit.submitted.index))?;
            read::unload::<u8>(
                shared,
                &audit.staging,
                0,
                &audit.submitted.proof,
                &mut Vec::new(),
            )?;
        }
        Ok(())
    }

    fn start_audit(&mut self, shared: &Shared) -> Result<Audit> {
        // With no room for more marks, no more work could be proved.
        let staging =
            read::create_staging(&shared.device, 0).map_err(|error| shared.fail(error))?;
        // No callback is awaited, since one that runs before ours may be waiting for the batch.
        let download = Download {
            sources: Vec::new(),
            staging: staging.clone(),
            on_mapped: None,
        };
        Ok(Audit {
            staging,
            submitted: self.submit_and_reopen(shared, Some(download))?,
        })
    }

    /// Empties the query set once `last`, the submission of its last pass, is done.
    fn save_timestamps(&mut self, shared: &Shared, last: wgpu::SubmissionIndex) -> Result<()> {
        shared.waiter.block(Some(last))?;
        if let Some(timestamps) = &mut self.timestamps {
            // With no room for them, the next passes could not be encoded.
            self.open.list.extend(
                timestamps
                    .resolve(&shared.device)
                    .map_err(|error| shared.fail(error))?,
            );
        }
        self.submit(shared).map(drop)
    }

    /// Adds a command that uses no tensor. It never goes into a recording.
    pub fn push(&mut self, shared: &Shared, command: Command) -> Result<()> {
        self.room_in_open(shared, std::iter::empty(), 0, 0)?
            .list
            .push(command);
        Ok(())
    }

    fn submit_and_reopen(
        &mut self,
        shared: &Shared,
        download: Option<Download>,
    ) -> Result<Submitted> {
        self.drop_what_wgpu_would_reject(shared);
        let submitted = shared
            .health()
            .and_then(|()| self.encode_and_submit(shared, download));
        self.open.reset();
        self.id += 1;
        self.work = 0;
        self.uploaded_bytes = 0;
        self.has_unmarked_uploads = false;
        self.watchdog.end_submission();
        count(&shared.tally.submissions);
        submitted.map_err(|error| shared.fail(error))
    }

    fn encode_and_submit(
        &mut self,
        shared: &Shared,
        download: Option<Download>,
    ) -> Result<Submitted> {
        let mut runs = self.take_marked_runs(shared)?;
        // A download needs a new mark even if there is no work, or its staging buffer might hold them all already.
        if runs.is_empty() && (self.has_unmarked_uploads || download.is_some()) {
            self.mark_uploads(shared)?;
        }
        let (proof, marks) = self.marks.proof();
        let descriptor = wgpu::CommandEncoderDescriptor {
            label: Some("wgsure batch"),
        };
        let submit = || {
            let mut encoder = shared.device.create_command_encoder(&descriptor);
            if let Some(download) = download {
                download.append_to(&mut runs, marks, &mut encoder);
            }
            self.watchdog.cut(&mut runs);
            commands::encode(&runs, &mut encoder, self.timestamps.as_mut());
            shared.queue.submit([encoder.finish()])
        };
        let index = scoped(&shared.device, submit).map_err(|error| shared.fail(error))?;
        Ok(Submitted {
            index: index.ok_or_else(|| shared.fail("it was lost"))?,
            proof,
        })
    }

    /// The open commands as runs that end in their marks, with their uniforms uploaded.
    fn take_marked_runs(&mut self, shared: &Shared) -> Result<Vec<Run>> {
        let mut runs = self.open.take_runs(
            self.timestamps
                .as_ref()
                .is_some_and(|stamps| stamps.are_apart),
        );
        self.marks.end_each(shared, &mut self.open, &mut runs)?;
        upload_uniforms(shared, &mut self.watchdog, &self.open)?;
        Ok(runs)
    }

    /// One destroyed buffer would cost the whole submission, so the commands that use it are left out.
    /// What they write has inherited the buffer's outcome, and so fails when it is read.
    fn drop_what_wgpu_would_reject(&mut self, shared: &Shared) {
        for Use {
            buffer,
            ledger,
            outcome,
        } in self.open.callers.drain(..)
        {
            outcome.resolve(callers::require_ready(shared, &buffer));
            if outcome.has_failed() {
                self.open
                    .list
                    .retain(|command| !command.uses_callers(&buffer));
            }
            ledger.leave_batch();
        }
        shared.callers.sweep();
    }

    /// Uploads the uniforms of a recording, marks its receipt, and submits all that must run before it.
    pub fn prepare(
        &mut self,
        shared: &Shared,
        recorded: &Commands,
        receipt: &wgpu::Buffer,
    ) -> Result<()> {
        upload_uniforms(shared, &mut self.watchdog, recorded)?;
        if let Some(last_run) = shared.sequencer.start() {
            self.write(shared, last_run, 0, &0u64.to_ne_bytes())?;
        }
        self.write(shared, receipt, 0, bytemuck::bytes_of(&BLANK))?;
        self.submit(shared).map(drop)
    }
}

/// A caller's buffer is probed at its first use in `commands`, and again before they are encoded.
fn note_use(shared: &Shared, commands: &mut Commands, storage: &Storage) -> Result<()> {
    let Some(buffer) = storage.callers_buffer() else {
        return Ok(());
    };
    if commands.callers.iter().any(|used| used.buffer == *buffer) {
        return Ok(());
    }
    callers::require_alive(shared, buffer)?;
    let used = Use {
        buffer: buffer.clone(),
        ledger: storage.ledger().clone(),
        outcome: DeferredError::of_open_batch(),
    };
    if !commands.is_for_callers_encoder {
        used.ledger.enter_batch(&used.outcome);
    }
    commands.callers.push(used);
    Ok(())
}

fn upload_uniforms(shared: &Shared, watchdog: &mut Watchdog, commands: &Commands) -> Result<()> {
    for (buffer, used) in commands
        .uniforms
        .iter()
        .filter(|(_, used)| !used.is_empty())
    {
        write(shared, watchdog, buffer, 0, used)?;
    }
    Ok(())
}

fn write(
    shared: &Shared,
    watchdog: &mut Watchdog,
    buffer: &wgpu::Buffer,
    offset: u64,
    bytes: &[u8],
) -> Result<()> {
    if !watchdog.lets_upload_run() {
        return Ok(());
    }
    scoped(&shared.device, || {
        shared.queue.write_buffer(buffer, offset, bytes)
    })
    .map_err(|error| shared.fail(error))
}
