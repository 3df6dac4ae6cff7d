//! A region that cannot be bound where it lies passes through a copy in scratch memory.

use super::allocation::Allocation;
use super::layer::Memory;
use super::region::Region;
use crate::Result;
use crate::device::BufferRange;
use crate::launch::BoundBuffer;
use crate::queue::{Command, Cost};
use wgsure_plan::WORD_BYTES;

/// A region as a binding takes it: where it lies, or else in a copy.
pub struct Staged<'a> {
    region: Region<'a>,
    /// It is boxed because it is rare, and every call moves several `Staged` about.
    copy: Option<Box<Allocation<&'a Memory>>>,
}

#[derive(Clone, Copy)]
enum Direction {
    IntoCopy,
    BackToRegion,
}

impl<'a> Staged<'a> {
    /// Stages a region that the kernel may read.
    pub fn for_reading(memory: &'a Memory, region: Region<'a>) -> Result<Self> {
        if Self::is_bindable(memory, &region) {
            return Ok(Self { region, copy: None });
        }
        Self::copied(memory, region)
    }

    /// Stages a region whose old contents the kernel does not need.
    pub fn for_overwriting(memory: &'a Memory, region: Region<'a>) -> Result<Self> {
        if Self::is_bindable(memory, &region) {
            return Ok(Self { region, copy: None });
        }
        Self::with_blank_copy(memory, region)
    }

    /// Stages a region in a copy even if it could be bound. That is needed when another binding
    /// writes its buffer, which wgpu forbids even at other offsets.
    pub fn copied(memory: &'a Memory, region: Region<'a>) -> Result<Self> {
        let staged = Self::with_blank_copy(memory, region)?;
        staged.transfer(Direction::IntoCopy)?;
        Ok(staged)
    }

    fn with_blank_copy(memory: &'a Memory, region: Region<'a>) -> Result<Self> {
        if region.bytes() == 0 {
            return Ok(Self { region, copy: None });
        }
        let copy = Allocation::uninitialized(memory, region.bytes())?;
        Ok(Self {
            region,
            copy: Some(Box::new(copy)),
        })
    }

    /// Returns whether a binding can take `region` where it lies.
    pub fn is_bindable(memory: &Memory, region: &Region<'_>) -> bool {
        let alignment = memory.device().limits().min_storage_buffer_offset_alignment;
        match region.range() {
            // Nearly every offset is 0, and the first test saves it a division.
            Some(range) => range.offset == 0 || range.offset.is_multiple_of(alignment.into()),
            None => false,
        }
    }

    pub fn is_copy(&self) -> bool {
        self.copy.is_some()
    }

    /// Returns the region to bind.
    pub fn bound(&self) -> Region<'_> {
        match &self.copy {
            Some(copy) => copy.region(),
            None => self.region,
        }
    }

    /// Records the copies that bring what a kernel wrote back to the region.
    pub fn write_back(&self) -> Result<()> {
        self.transfer(Direction::BackToRegion)
    }

    fn transfer(&self, direction: Direction) -> Result<()> {
        let Some(copy) = &self.copy else {
            return Ok(());
        };
        let memory = copy.memory;
        let storages = [self.region.storage, &copy.storage];
        let mut batch = memory.queue().batch();
        let mut offset_in_copy = 0;
        for mut in_region in self.region.buffer_ranges() {
            // An odd number of f16 takes the rest of its last word along, there and back.
            in_region.bytes = in_region.bytes.next_multiple_of(WORD_BYTES);
            let in_copy = BufferRange {
                buffer: &copy.storage.buffers[0],
                offset: offset_in_copy,
                bytes: in_region.bytes,
            };
            let command = match direction {
                Direction::IntoCopy => copy_command(in_region, in_copy),
                Direction::BackToRegion => copy_command(in_copy, in_region),
            };
            let list = memory.list_for(&mut batch, &storages, Cost::default())?;
            list.push(command);
            offset_in_copy += in_region.bytes;
        }
        Ok(())
    }
}

fn copy_command(source: BufferRange<&wgpu::Buffer>, target: BufferRange<&wgpu::Buffer>) -> Command {
    Command::Copy {
        source: source.cloned(),
        target: target.buffer.clone(),
        target_offset: target.offset,
    }
}
