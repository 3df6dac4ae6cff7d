//! The uniform values of a list of commands, gathered on the host and uploaded together.

use crate::Result;
use crate::device::{BufferRange, Device};
use wgpu::BufferUsages;

const MIN_BUFFER_BYTES: usize = 64 << 10;

/// Buffers of uniform values. A value cannot be changed once it is appended.
pub struct UniformBuffers {
    /// There is always one. They serve one list of commands after another, so their bind groups do too.
    chunks: Vec<Chunk>,
    /// The chunk that new values go into. Those after it are empty.
    open: usize,
    alignment: usize,
}

struct Chunk {
    buffer: wgpu::Buffer,
    /// What the buffer must hold when the commands run.
    contents: Vec<u8>,
}

impl UniformBuffers {
    /// Creates a first buffer of at least `bytes`.
    pub fn new(device: &Device, bytes: usize) -> Result<Self> {
        Ok(Self {
            chunks: vec![Chunk::new(device, bytes)?],
            open: 0,
            alignment: device.limits().min_uniform_buffer_offset_alignment as usize,
        })
    }

    /// Returns the multiple of bytes to which each value is padded.
    pub fn alignment(&self) -> usize {
        self.alignment
    }

    pub fn has_room_for(&self, bytes: usize) -> bool {
        self.chunks[self.open].has_room_for(bytes)
    }

    /// Moves on to another buffer, unless the open one has room for `bytes` more.
    pub fn make_room_for(&mut self, device: &Device, bytes: usize) -> Result<()> {
        if self.has_room_for(bytes) {
            return Ok(());
        }
        let next = self.open + 1;
        if !self
            .chunks
            .get(next)
            .is_some_and(|chunk| chunk.has_room_for(bytes))
        {
            self.chunks.insert(next, Chunk::new(device, bytes)?);
        }
        self.open = next;
        Ok(())
    }

    /// Returns the end of the open buffer, which must have room for all that is appended to it.
    pub fn appender(&mut self) -> UniformAppender<'_> {
        let chunk = &mut self.chunks[self.open];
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

    /// Forgets all values, and keeps the buffers for the next ones.
    pub fn clear(&mut self) {
        self.open = 0;
        for chunk in &mut self.chunks {
            chunk.contents.clear();
        }
    }
}

impl Chunk {
    fn has_room_for(&self, bytes: usize) -> bool {
        (self.contents.len() + bytes) as u64 <= self.buffer.size()
    }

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
