//! The uniform values of a list of commands, gathered on the host and uploaded together.

use crate::Result;
use crate::device::{BufferRange, Device};
use wgpu::BufferUsages;

const MIN_BUFFER_BYTES: usize = 16 << 10;

/// Buffers of uniform values. A value cannot be changed once it is appended.
pub struct UniformBuffers {
    /// There is always one, and new values go into the last.
    chunks: Vec<Chunk>,
    alignment: usize,
    /// Whether later lists of commands use the same buffer, so that its bind groups are worth
    /// caching.
    is_reused: bool,
}

struct Chunk {
    buffer: wgpu::Buffer,
    /// What the buffer must hold when the commands run.
    contents: Vec<u8>,
}

impl UniformBuffers {
    /// Creates a buffer of `bytes` that serves one list of commands after another.
    pub fn reused(device: &Device, bytes: usize) -> Result<Self> {
        Ok(Self {
            chunks: vec![Chunk::new(device, bytes)?],
            alignment: device.limits().min_uniform_buffer_offset_alignment as usize,
            is_reused: true,
        })
    }

    /// Creates a small buffer for one list of commands.
    pub fn single_use(device: &Device) -> Result<Self> {
        Ok(Self {
            is_reused: false,
            ..Self::reused(device, MIN_BUFFER_BYTES)?
        })
    }

    pub(super) fn is_reused(&self) -> bool {
        self.is_reused
    }

    /// Returns the multiple of bytes to which each value is padded.
    pub fn alignment(&self) -> usize {
        self.alignment
    }

    fn open_chunk(&self) -> &Chunk {
        self.chunks.last().expect("there is one from the start")
    }

    pub fn has_room_for(&self, bytes: usize) -> bool {
        let chunk = self.open_chunk();
        (chunk.contents.len() + bytes) as u64 <= chunk.buffer.size()
    }

    /// Adds a buffer, unless the last has room for `bytes` more.
    pub fn make_room_for(&mut self, device: &Device, bytes: usize) -> Result<()> {
        if !self.has_room_for(bytes) {
            self.chunks.push(Chunk::new(device, bytes)?);
        }
        Ok(())
    }

    /// Returns the end of the last buffer, which must have room for all that is appended to it.
    pub fn appender(&mut self) -> UniformAppender<'_> {
        let chunk = self.chunks.last_mut().expect("there is one from the start");
        UniformAppender {
            buffer: &chunk.buffer,
            contents: &mut chunk.contents,
            alignment: self.alignment,
        }
    }

    /// Calls `write` with each buffer that is in use and the bytes that it must start with.
    pub fn upload(&self, mut write: impl FnMut(&wgpu::Buffer, &[u8]) -> Result<()>) -> Result<()> {
        for chunk in &self.chunks {
            if !chunk.contents.is_empty() {
                write(&chunk.buffer, &chunk.contents)?;
            }
        }
        Ok(())
    }

    /// Forgets all values, and keeps the first buffer for the next ones.
    pub fn clear(&mut self) {
        self.chunks.truncate(1);
        self.chunks[0].contents.clear();
    }
}

impl Chunk {
    fn new(device: &Device, min_bytes: usize) -> Result<Self> {
        let usage = BufferUsages::UNIFORM | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let bytes = min_bytes.max(MIN_BUFFER_BYTES).next_multiple_of(4);
        Ok(Self {
            buffer: device.create_buffer("wgsure uniforms", bytes as u64, usage)?,
            contents: Vec::new(),
        })
    }
}

/// The end of a buffer of uniform values.
pub struct UniformAppender<'a> {
    buffer: &'a wgpu::Buffer,
    contents: &'a mut Vec<u8>,
    alignment: usize,
}

impl<'a> UniformAppender<'a> {
    /// Appends `value`, and returns where it will lie on the device.
    pub fn append(&mut self, value: &[u8]) -> BufferRange<&'a wgpu::Buffer> {
        let offset = self.contents.len();
        self.contents.extend_from_slice(value);
        // wgpu's alignments are powers of two, so a mask does the work of a division.
        let padded_end = (self.contents.len() + self.alignment - 1) & !(self.alignment - 1);
        self.contents.resize(padded_end, 0);
        BufferRange {
            buffer: self.buffer,
            offset: offset as u64,
            bytes: value.len() as u64,
        }
    }
}
