//! Commands that are recorded but not yet encoded.

use crate::Result;
use crate::device::{BufferRange, Device};
use crate::launch::{Dispatch, UniformBuffers};

/// The most commands that one submission takes from the open batch.
pub const MAX_COMMANDS: usize = 256;

pub enum Command {
    Dispatch {
        dispatch: Dispatch,
        /// The application's buffers among those that it binds.
        external_buffers: Vec<wgpu::Buffer>,
    },
    Clear(wgpu::Buffer),
    Copy {
        source: BufferRange,
        target: wgpu::Buffer,
        target_offset: u64,
    },
    ResolveQueries {
        queries: wgpu::QuerySet,
        count: u32,
        target: wgpu::Buffer,
    },
}

impl Command {
    pub(super) fn is_dispatch(&self) -> bool {
        matches!(self, Self::Dispatch { .. })
    }

    pub(super) fn uses_external(&self, buffer: &wgpu::Buffer) -> bool {
        match self {
            Self::Dispatch {
                external_buffers, ..
            } => external_buffers.contains(buffer),
            Self::Clear(cleared) => cleared == buffer,
            Self::Copy { source, target, .. } => source.buffer == *buffer || target == buffer,
            Self::ResolveQueries { .. } => false,
        }
    }
}

/// Commands in order, with the uniform values that they read.
pub struct CommandList {
    pub(super) commands: Vec<Command>,
    /// The application's buffers that the commands use.
    pub(super) external_buffers: Vec<wgpu::Buffer>,
    pub(super) uniforms: UniformBuffers,
}

impl CommandList {
    pub(super) fn new(uniforms: UniformBuffers) -> Self {
        Self {
            commands: Vec::new(),
            external_buffers: Vec::new(),
            uniforms,
        }
    }

    pub fn push(&mut self, command: Command) {
        self.commands.push(command);
    }

    pub fn uniforms(&mut self) -> &mut UniformBuffers {
        &mut self.uniforms
    }

    /// Tells whether a command uses the application's `buffer`.
    pub fn uses(&self, buffer: &wgpu::Buffer) -> bool {
        self.external_buffers.contains(buffer)
    }

    /// Notes that a command will use the application's `buffer`, which is then probed before the
    /// commands are encoded.
    pub fn add_external_buffer(&mut self, buffer: &wgpu::Buffer) {
        if !self.uses(buffer) {
            self.external_buffers.push(buffer.clone());
        }
    }

    /// Empties the list for the next batch or recording.
    pub(super) fn clear(&mut self) {
        self.commands.clear();
        self.external_buffers.clear();
        self.uniforms.clear();
    }
}

/// Returns the command that stores `number` at `target_offset` in `target`. The number joins
/// `uniforms`.
pub fn store_number(
    device: &Device,
    uniforms: &mut UniformBuffers,
    number: u64,
    target: &wgpu::Buffer,
    target_offset: u64,
) -> Result<Command> {
    uniforms.make_room_for(device, uniforms.alignment())?;
    Ok(Command::Copy {
        source: uniforms.appender().append(&number.to_ne_bytes()).cloned(),
        target: target.clone(),
        target_offset,
    })
}
