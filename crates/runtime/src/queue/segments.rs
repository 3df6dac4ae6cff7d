//! Commands as wgpu groups them into command buffers, and how they go into an encoder.

use super::commands::Command;
use super::timestamps::{PassGrouping, Timestamps};
use crate::device::BufferRange;

/// Commands that wgpu puts in one command buffer: the dispatches of a pass, or all that lies
/// between two passes.
pub struct Segment {
    pub is_pass: bool,
    pub commands: Vec<Command>,
}

impl Segment {
    fn starting_with(command: Command) -> Self {
        Self {
            is_pass: command.is_dispatch(),
            commands: vec![command],
        }
    }

    fn first_shader(&self) -> &str {
        match self.commands.first() {
            Some(Command::Dispatch { dispatch, .. }) => dispatch.label(),
            _ => "",
        }
    }
}

/// Empties `commands` into segments.
pub fn split(commands: &mut Vec<Command>, grouping: PassGrouping) -> Vec<Segment> {
    // Most lists are one pass, whose commands need not move.
    if grouping == PassGrouping::Shared
        && !commands.is_empty()
        && commands.iter().all(Command::is_dispatch)
    {
        let commands = std::mem::take(commands);
        return vec![Segment {
            is_pass: true,
            commands,
        }];
    }
    let mut segments = Vec::new();
    for command in commands.drain(..) {
        if grouping == PassGrouping::OnePerDispatch && command.is_dispatch() {
            segments.push(Segment::starting_with(command));
        } else {
            append(&mut segments, command);
        }
    }
    segments
}

/// Drops the commands of `segments`, and gives their room back to `commands`, which must be empty.
pub fn recycle(segments: Vec<Segment>, commands: &mut Vec<Command>) {
    for segment in segments {
        if segment.commands.capacity() > commands.capacity() {
            *commands = segment.commands;
        }
    }
    commands.clear();
}

/// Adds `command` to the last segment if that is of its kind, and otherwise starts a new one.
pub fn append(segments: &mut Vec<Segment>, command: Command) {
    match segments.last_mut() {
        Some(last) if last.is_pass == command.is_dispatch() => last.commands.push(command),
        _ => segments.push(Segment::starting_with(command)),
    }
}

/// Appends the copies that lay `sources` end to end in `target`, from `target_offset` on. Returns
/// the offset behind them.
pub fn append_gather(
    segments: &mut Vec<Segment>,
    sources: Vec<BufferRange>,
    target: &wgpu::Buffer,
    mut target_offset: u64,
) -> u64 {
    for source in sources {
        let bytes = source.bytes;
        let copy = Command::Copy {
            source,
            target: target.clone(),
            target_offset,
        };
        append(segments, copy);
        target_offset += bytes;
    }
    target_offset
}

pub fn encode(
    segments: &[Segment],
    encoder: &mut wgpu::CommandEncoder,
    mut timestamps: Option<&mut Timestamps>,
) {
    for segment in segments {
        if segment.is_pass {
            encode_pass(segment, encoder, timestamps.as_deref_mut());
        } else {
            for command in &segment.commands {
                encode_transfer(command, encoder);
            }
        }
    }
}

fn encode_pass(
    segment: &Segment,
    encoder: &mut wgpu::CommandEncoder,
    timestamps: Option<&mut Timestamps>,
) {
    let descriptor = wgpu::ComputePassDescriptor {
        label: Some("wgsure"),
        timestamp_writes: timestamps.map(|timestamps| timestamps.add_pass(segment.first_shader())),
    };
    let mut pass = encoder.begin_compute_pass(&descriptor);
    for command in &segment.commands {
        if let Command::Dispatch { dispatch, .. } = command {
            dispatch.encode(&mut pass);
        }
    }
}

fn encode_transfer(command: &Command, encoder: &mut wgpu::CommandEncoder) {
    match command {
        Command::Dispatch { .. } => unreachable!("`append` puts every dispatch in a pass"),
        Command::Clear(buffer) => encoder.clear_buffer(buffer, 0, None),
        Command::Copy {
            source,
            target,
            target_offset,
        } => encoder.copy_buffer_to_buffer(
            &source.buffer,
            source.offset,
            target,
            *target_offset,
            source.bytes,
        ),
        Command::ResolveQueries {
            queries,
            count,
            target,
        } => {
            encoder.resolve_query_set(queries, 0..*count, target, 0);
        }
    }
}
