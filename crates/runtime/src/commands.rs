//! Commands, and how they go into an encoder.

use crate::Result;
use crate::callers::Use;
use crate::dispatch::Checked;
use crate::gpu::{Shared, create_buffer};
use crate::timing::Timestamps;

const BATCH_UNIFORM_BYTES: usize = 1 << 20;
const LEAST_UNIFORM_BYTES: usize = 16 << 10;

pub enum Command {
    Dispatch(Checked),
    Clear(wgpu::Buffer),
    Copy {
        from: (wgpu::Buffer, u64),
        to: (wgpu::Buffer, u64),
        bytes: u64,
    },
    Resolve {
        queries: wgpu::QuerySet,
        count: u32,
        to: wgpu::Buffer,
    },
}

/// Bytes that lie together in one buffer.
#[derive(Clone)]
pub struct Stretch {
    pub buffer: wgpu::Buffer,
    pub offset: u64,
    pub bytes: u64,
}

impl Command {
    pub fn uses_callers(&self, buffer: &wgpu::Buffer) -> bool {
        match self {
            Self::Dispatch(checked) => checked.uses_callers(buffer),
            Self::Clear(cleared) => cleared == buffer,
            Self::Copy { from, to, .. } => from.0 == *buffer || to.0 == *buffer,
            Self::Resolve { .. } => false,
        }
    }
}

pub struct Commands {
    pub list: Vec<Command>,
    /// The caller's buffers that the list uses.
    pub callers: Vec<Use>,
    /// Buffers, and what each must hold when the commands run. New uniforms go into the last.
    pub uniforms: Vec<(wgpu::Buffer, Vec<u8>)>,
    pub is_for_callers_encoder: bool,
}

impl Commands {
    pub fn new(device: &wgpu::Device, is_for_callers_encoder: bool) -> Result<Self> {
        let mut commands = Self {
            list: Vec::new(),
            callers: Vec::new(),
            uniforms: Vec::new(),
            is_for_callers_encoder,
        };
        commands
            .make_room_for(
                device,
                if is_for_callers_encoder {
                    0
                } else {
                    BATCH_UNIFORM_BYTES
                },
            )
            .map(|()| commands)
    }

    pub fn has_room_for(&self, uniform_bytes: usize) -> bool {
        self.uniforms
            .last()
            .is_some_and(|(buffer, used)| (used.len() + uniform_bytes) as u64 <= buffer.size())
    }

    /// Adds a buffer for uniforms, unless the last has room for `bytes` more.
    pub fn make_room_for(&mut self, device: &wgpu::Device, bytes: usize) -> Result<()> {
        if self.has_room_for(bytes) {
            return Ok(());
        }
        let usage = wgpu::BufferUsages::UNIFORM
            | wgpu::BufferUsages::COPY_SRC
            | wgpu::BufferUsages::COPY_DST;
        let bytes = bytes.max(LEAST_UNIFORM_BYTES).next_multiple_of(4) as u64;
        create_buffer(device, "wgsure uniforms", bytes, usage)
            .map(|buffer| self.uniforms.push((buffer, Vec::new())))
    }

    /// The buffer for new uniforms, and what it holds so far.
    pub fn open_uniforms(&mut self) -> (&wgpu::Buffer, &mut Vec<u8>) {
        let (buffer, values) = self
            .uniforms
            .last_mut()
            .expect("there is one from the start");
        (buffer, values)
    }

    /// The command that stores `number` at `offset` in `buffer`. The number joins the uniforms.
    pub fn storing(
        &mut self,
        shared: &Shared,
        number: u64,
        buffer: &wgpu::Buffer,
        offset: u64,
    ) -> Result<Command> {
        let alignment = shared.limits.min_uniform_buffer_offset_alignment as usize;
        self.make_room_for(&shared.device, alignment)?;
        let (uniforms, values) = self.open_uniforms();
        let from = (
            uniforms.clone(),
            append_uniform(values, &number.to_ne_bytes(), alignment),
        );
        Ok(Command::Copy {
            from,
            to: (buffer.clone(), offset),
            bytes: size_of::<u64>() as u64,
        })
    }

    /// Empties the list into runs. `are_apart` gives each dispatch a pass of its own.
    pub fn take_runs(&mut self, are_apart: bool) -> Vec<Run> {
        let mut runs = Vec::new();
        for command in self.list.drain(..) {
            if are_apart && matches!(command, Command::Dispatch(_)) {
                runs.push(Run::of(command));
            } else {
                append(&mut runs, command);
            }
        }
        runs
    }

    /// Makes it ready for the next batch.
    pub fn reset(&mut self) {
        self.list.clear();
        self.uniforms.truncate(1);
        self.open_uniforms().1.clear();
    }
}

/// Gives the offset of `value`.
pub fn append_uniform(values: &mut Vec<u8>, value: &[u8], alignment: usize) -> u64 {
    let offset = values.len();
    values.extend_from_slice(value);
    // wgpu's alignments are powers of two.
    values.resize((values.len() + alignment - 1) & !(alignment - 1), 0);
    offset as u64
}

/// Commands that wgpu puts in one command buffer: the dispatches of a pass, or all that lies between two passes.
pub struct Run {
    pub is_pass: bool,
    pub commands: Vec<Command>,
}

impl Run {
    pub fn of(first: Command) -> Self {
        Self {
            is_pass: matches!(first, Command::Dispatch(_)),
            commands: vec![first],
        }
    }

    fn first_shader(&self) -> &str {
        if let Some(Command::Dispatch(first)) = self.commands.first() {
            first.label()
        } else {
            ""
        }
    }
}

/// Adds `command` to the last run, if that is of its kind.
pub fn append(runs: &mut Vec<Run>, command: Command) {
    match runs.last_mut() {
        Some(last) if last.is_pass == matches!(command, Command::Dispatch(_)) => {
            last.commands.push(command)
        }
        _ => runs.push(Run::of(command)),
    }
}

/// Appends the copies that lay `sources` end to end in `buffer`, from `offset` on. Gives the offset behind them.
pub fn append_gather(
    runs: &mut Vec<Run>,
    sources: Vec<Stretch>,
    buffer: &wgpu::Buffer,
    mut offset: u64,
) -> u64 {
    for source in sources {
        let from = (source.buffer, source.offset);
        append(
            runs,
            Command::Copy {
                from,
                to: (buffer.clone(), offset),
                bytes: source.bytes,
            },
        );
        offset += source.bytes;
    }
    offset
}

pub fn encode(
    runs: &[Run],
    encoder: &mut wgpu::CommandEncoder,
    mut timestamps: Option<&mut Timestamps>,
) {
    for run in runs {
        if !run.is_pass {
            run.commands
                .iter()
                .for_each(|command| encode_transfer(command, encoder));
            continue;
        }
        let timestamp_writes = timestamps
            .as_mut()
            .map(|stamps| stamps.of_next_pass(run.first_shader()));
        let descriptor = wgpu::ComputePassDescriptor {
            label: Some("wgsure"),
            timestamp_writes,
        };
        let mut pass = encoder.begin_compute_pass(&descriptor);
        for command in &run.commands {
            if let Command::Dispatch(checked) = command {
                checked.encode(&mut pass);
            }
        }
    }
}

fn encode_transfer(command: &Command, encoder: &mut wgpu::CommandEncoder) {
    match command {
        Command::Dispatch(_) => unreachable!("`append` puts every dispatch in a pass"),
        Command::Clear(buffer) => encoder.clear_buffer(buffer, 0, None),
        Command::Copy { from, to, bytes } => {
            encoder.copy_buffer_to_buffer(&from.0, from.1, &to.0, to.1, *bytes)
        }
        Command::Resolve { queries, count, to } => {
            encoder.resolve_query_set(queries, 0..*count, to, 0)
        }
    }
}
