//! What the GPU tells of a recording. The host cannot know which marks to expect of an
//! application's encoder, which may never run, so each recording brings back its own.
//!
//! A receipt is a buffer that holds a [`Header`] and then the marks.

use super::commands::{Command, store_number};
use super::marker::Marker;
use super::marks::{ExpectedMarks, MarkRing};
use super::segments::{self, Segment};
use crate::Result;
use crate::device::BufferRange;
use crate::launch::{Launcher, UniformBuffers};
use bytemuck::{Pod, Zeroable};
use std::mem::offset_of;
use wgpu::BufferUsages;

#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    /// The number of the recording that ran before this one.
    predecessor: u64,
    /// The first command sets this to 1. That tells a recording that was killed from one that wgpu
    /// rejected.
    has_started: u64,
}

/// What the host writes to a receipt before its recording can run.
pub const BLANK_HEADER: Header = Header {
    predecessor: u64::MAX,
    has_started: 0,
};
const HEADER_BYTES: u64 = size_of::<Header>() as u64;

pub struct Receipt {
    buffer: wgpu::Buffer,
    marks: ExpectedMarks,
    mark_ranges: Vec<BufferRange>,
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
    /// Puts the command that notes their start before `segments`, and ends each with a mark.
    pub fn begin(
        launcher: &Launcher,
        marker: &Marker,
        uniforms: &mut UniformBuffers,
        segments: &mut Vec<Segment>,
    ) -> Result<Self> {
        let device = launcher.device();
        // Even a recording of no work has a segment, so that there is always a mark to miss.
        if segments.first().is_none_or(|first| first.is_pass) {
            let copies = Segment {
                is_pass: false,
                commands: Vec::new(),
            };
            segments.insert(0, copies);
        }
        let mut ring = MarkRing::new(device, segments.len() as u64)?;
        ring.mark_each(launcher, marker, uniforms, segments)?;
        let marks = ring.expected();

        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let buffer = device.create_buffer("wgsure receipt", HEADER_BYTES + marks.bytes(), usage)?;
        let flag_offset = offset_of!(Header, has_started) as u64;
        let note_start = store_number(device, uniforms, 1, &buffer, flag_offset)?;
        segments[0].commands.insert(0, note_start);
        Ok(Self {
            buffer,
            mark_ranges: ring.ranges_of(&marks),
            marks,
        })
    }

    pub fn buffer(&self) -> &wgpu::Buffer {
        &self.buffer
    }

    /// Returns the command that copies the number in `last_run` to the header.
    pub fn note_predecessor(&self, last_run: &wgpu::Buffer) -> Command {
        Command::Copy {
            source: BufferRange {
                buffer: last_run.clone(),
                offset: 0,
                bytes: size_of::<u64>() as u64,
            },
            target: self.buffer.clone(),
            target_offset: offset_of!(Header, predecessor) as u64,
        }
    }

    /// Appends the copy of the marks, which must be the last command of the recording.
    pub fn end(&self, segments: &mut Vec<Segment>) {
        segments::append_gather(
            segments,
            self.mark_ranges.clone(),
            &self.buffer,
            HEADER_BYTES,
        );
    }

    /// Returns `None` until the encoder has been submitted and is done.
    pub fn outcome(&self) -> Option<Outcome> {
        let view = self.buffer.get_mapped_range(..).ok()?;
        let (header, found_marks) = view.split_at(HEADER_BYTES as usize);
        let header: Header = bytemuck::pod_read_unaligned(header);
        Some(if header == BLANK_HEADER {
            Outcome::NeverRan
        } else if self.marks.confirm(found_marks) {
            Outcome::Ran {
                predecessor: header.predecessor,
            }
        } else {
            Outcome::RanInPart
        })
    }
}
