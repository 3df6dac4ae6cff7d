//! Buffers, and what the application writes to them through a mapping.

use super::wgpu;
use crate::contents::{Contents, Purpose};
use crate::postponing::when_unlocked;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use wgpu::custom::*;
use wgpu::{BufferUsages, WriteOnly};
use wgsure_plan::lock;

pub struct Buffer {
    pub real: wgpu::Buffer,
    pub contents: Arc<Contents>,
    /// Whether its last mapping was for writing. wgpu does not tell a back end which kind of view it
    /// asks for.
    is_mapped_for_writing: AtomicBool,
}

wraps!(Buffer: wgpu::Buffer, DispatchBuffer);

impl Buffer {
    pub fn create(
        device: &wgpu::Device,
        descriptor: &wgpu::BufferDescriptor<'_>,
    ) -> DispatchBuffer {
        let usage = descriptor.usage;
        let reaches_a_dispatch =
            BufferUsages::STORAGE | BufferUsages::INDIRECT | BufferUsages::COPY_SRC;
        let purpose =
            if usage.contains(BufferUsages::UNIFORM) && !usage.contains(BufferUsages::STORAGE) {
                Purpose::Uniforms
            } else if usage.intersects(reaches_a_dispatch) {
                Purpose::Mixed
            } else {
                Purpose::Drawing
            };
        DispatchBuffer::custom(Self {
            real: device.create_buffer(descriptor),
            contents: Arc::new(Contents::zeroed(descriptor.size, purpose)),
            is_mapped_for_writing: descriptor.mapped_at_creation.into(),
        })
    }

    pub fn contents_of(buffer: &wgpu::Buffer) -> Arc<Contents> {
        match buffer.as_custom::<Self>() {
            Some(wrapper) => wrapper.contents.clone(),
            None => Arc::new(Contents::unseen(buffer.size())),
        }
    }
}

impl BufferInterface for Buffer {
    fn map_async(&self, mode: wgpu::MapMode, range: Range<u64>, callback: BufferMapCallback) {
        self.is_mapped_for_writing
            .store(mode == wgpu::MapMode::Write, Ordering::Relaxed);
        self.real.map_async(mode, range, |result| {
            when_unlocked(move || callback(result))
        });
    }

    fn get_mapped_range(
        &self,
        range: Range<u64>,
    ) -> Result<DispatchBufferMappedRange, wgpu::MapRangeError> {
        if !self.is_mapped_for_writing.load(Ordering::Relaxed) {
            let real = self.real.get_mapped_range(range)?;
            return Ok(DispatchBufferMappedRange::custom(ReadView {
                real,
                scratch: None,
            }));
        }
        Ok(DispatchBufferMappedRange::custom(WriteView {
            real: Mutex::new(self.real.get_mapped_range_mut(range.clone())?),
            contents: self.contents.clone(),
            range,
            is_written: false,
            snapshot: OnceLock::new(),
        }))
    }

    forward! {
        fn unmap(&self);
        fn destroy(&self);
    }

    since_31! {
        forward! {
            fn size(&self) -> u64;
            fn usage(&self) -> BufferUsages;
        }
    }
}

// wgpu 30 lets the application write to a mapping for reading, and read one for writing. Each of the
// two views makes a copy for that.

struct ReadView {
    real: wgpu::BufferView,
    scratch: Option<Vec<u8>>,
}

debug_as_real!(ReadView);

impl BufferMappedRangeInterface for ReadView {
    unsafe fn read_slice(&self) -> &[u8] {
        &self.real
    }

    unsafe fn write_slice(&mut self) -> WriteOnly<'_, [u8]> {
        WriteOnly::from_mut(
            self.scratch
                .get_or_insert_with(|| self.real.to_vec())
                .as_mut_slice(),
        )
    }

    before_31! {
        fn len(&self) -> usize {
            self.real.len()
        }
    }
}

struct WriteView {
    real: Mutex<wgpu::BufferViewMut>,
    contents: Arc<Contents>,
    range: Range<u64>,
    is_written: bool,
    snapshot: OnceLock<Vec<u8>>,
}

debug_as_real!(WriteView);

impl WriteView {
    /// Returns its first `bytes`. Such memory is slow to read, which is why wgpu offers no way to.
    fn read_back(&self, bytes: u64) -> Vec<u8> {
        let mut view = lock(&self.real);
        let memory = view.slice(..bytes as usize).as_raw_ptr();
        // SAFETY: the memory stays mapped while the view lives, and the lock keeps all others off it.
        // wgpu has initialised it, since it zeroes what it maps for the first time.
        unsafe { memory.as_ref() }.to_vec()
    }
}

impl BufferMappedRangeInterface for WriteView {
    unsafe fn read_slice(&self) -> &[u8] {
        self.snapshot
            .get_or_init(|| self.read_back(self.range.end - self.range.start))
    }

    unsafe fn write_slice(&mut self) -> WriteOnly<'_, [u8]> {
        self.is_written = true;
        let view = self
            .real
            .get_mut()
            .unwrap_or_else(|poisoned| poisoned.into_inner());
        view.slice(..)
    }

    before_31! {
        fn len(&self) -> usize {
            (self.range.end - self.range.start) as usize
        }
    }
}

impl Drop for WriteView {
    /// No submission can use a buffer while it is mapped, so the write can be noted at once.
    fn drop(&mut self) {
        if self.is_written {
            let kept = self.contents.kept_of(self.range.end - self.range.start);
            self.contents
                .write(self.range.clone(), &self.read_back(kept));
        }
    }
}
