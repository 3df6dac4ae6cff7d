//! What the GPU tells of a recording. The host cannot know which marks to expect of a caller's encoder, which
//! may never run, so each recording brings back its own.
//!
//! A receipt holds the number of the recording that ran before, then [`STARTED`], then the marks.

use crate::Result;
use crate::commands::{self, Commands, Run, Stretch};
use crate::gpu::{Shared, create_buffer};
use crate::marks::{Marks, Proof};
use wgpu::BufferUsages;

pub const NUMBER_BYTES: u64 = size_of::<u64>() as u64;
/// What a receipt holds in place of a number until its recording has run.
const NOT_RUN: u64 = u64::MAX;
/// What a receipt holds next, once its recording has begun. That tells one that was killed from one that wgpu
/// rejected.
const STARTED: u64 = 1;
/// What the host writes to a receipt before its recording can run.
pub const BLANK: [u64; 2] = [NOT_RUN, 0];
const HEAD_BYTES: u64 = size_of_val(&BLANK) as u64;

pub struct Receipt {
    pub buffer: wgpu::Buffer,
    marks: Vec<Stretch>,
    proof: Proof,
}

pub enum Outcome {
    /// wgpu rejected the encoder.
    NeverRan,
    RanInPart,
    Ran {
        predecessor: u64,
    },
}

impl Receipt {
    /// Puts the command that notes their start before `runs`, and ends each with its mark.
    pub fn new(shared: &Shared, commands: &mut Commands, runs: &mut Vec<Run>) -> Result<Self> {
        // A run of no work is marked too, so that there is always a mark to miss.
        if runs.first().is_none_or(|first| first.is_pass) {
            runs.insert(
                0,
                Run {
                    is_pass: false,
                    commands: Vec::new(),
                },
            );
        }
        let mut ring = Marks::new(&shared.device, runs.len() as u64)?;
        ring.end_each(shared, commands, runs)?;
        let (proof, marks) = ring.proof();
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let buffer = create_buffer(
            &shared.device,
            "wgsure receipt",
            HEAD_BYTES + proof.bytes(),
            usage,
        )?;
        runs[0]
            .commands
            .insert(0, commands.storing(shared, STARTED, &buffer, NUMBER_BYTES)?);
        Ok(Self {
            buffer,
            marks,
            proof,
        })
    }

    /// Appends the copy of the marks, which must be the last command of the recording.
    pub fn close(&self, runs: &mut Vec<Run>) {
        commands::append_gather(runs, self.marks.clone(), &self.buffer, HEAD_BYTES);
    }

    /// `None` until the encoder has been submitted and is done.
    pub fn outcome(&self) -> Option<Outcome> {
        let view = self.buffer.get_mapped_range(..).ok()?;
        let (head, marks) = view.split_at(HEAD_BYTES as usize);
        Some(match bytemuck::pod_read_unaligned::<[u64; 2]>(head) {
            BLANK => Outcome::NeverRan,
            [predecessor, _] if self.proof.is_met_by(marks) => Outcome::Ran { predecessor },
            _ => Outcome::RanInPart,
        })
    }
}
