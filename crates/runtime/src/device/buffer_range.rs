//! Consecutive bytes of one buffer.

/// Consecutive bytes of one buffer. `B` is a [`wgpu::Buffer`] or a reference to one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BufferRange<B = wgpu::Buffer> {
    pub buffer: B,
    pub offset: u64,
    pub bytes: u64,
}

impl BufferRange<&wgpu::Buffer> {
    /// Returns the same range with a handle of its own to the buffer.
    pub fn cloned(self) -> BufferRange {
        BufferRange {
            buffer: self.buffer.clone(),
            offset: self.offset,
            bytes: self.bytes,
        }
    }
}

impl BufferRange {
    pub fn borrowed(&self) -> BufferRange<&wgpu::Buffer> {
        BufferRange {
            buffer: &self.buffer,
            offset: self.offset,
            bytes: self.bytes,
        }
    }
}
