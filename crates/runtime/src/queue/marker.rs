//! The dispatch that stores the mark of a pass. A copy could not do that, since wgpu would put it
//! in another command buffer.
//!
//! It writes no buffer that the rest of its pass uses, so wgpu puts no barrier before it.

use super::commands::{Command, store_number};
use super::segments::Segment;
use crate::Result;
use crate::device::BufferRange;
use crate::launch::{BoundBuffer, Launcher, PipelineSet, UniformBuffers, admit};
use std::sync::Arc;
use wgsure_check::Shader;
use wgsure_plan::admission::{Bound, Extent};
use wgsure_plan::admission::{Policy, Program};

pub const MARK_BYTES: u64 = size_of::<u64>() as u64;
/// The shader binds this many slots of the queue's ring, so that one verdict serves every pass.
pub const BOUND_SLOTS: u64 = 256;
/// For an application's encoder it binds all the slots of the receipts, which are this many.
pub const RECEIPT_SLOTS: u64 = 1 << 16;

const LABEL: &str = "marker.wgsl";
const ONE_WORKGROUP: [u32; 3] = [1; 3];

/// A number that is never used again, and the slot of a buffer in which the GPU must store it.
pub struct Mark<'a> {
    pub number: u64,
    pub slots: &'a wgpu::Buffer,
    /// It equals the number modulo `bound_slots`.
    pub slot: u64,
    /// How many slots the shader binds.
    pub bound_slots: u64,
}

impl Mark<'_> {
    /// Returns where its slot lies in the buffer.
    pub fn offset(&self) -> u64 {
        self.slot * MARK_BYTES
    }

    fn arguments(&self) -> [Bound<BoundSlots<'_>>; 2] {
        // The number is withheld from the checker, so that the verdict holds for every mark.
        let number = Bound::Values {
            words: smallvec::smallvec![self.number as u32, (self.number >> 32) as u32],
            withheld: smallvec::smallvec![0, 1],
        };
        let first_slot = self.slot - self.slot % self.bound_slots;
        let slots = BoundSlots(BufferRange {
            buffer: self.slots,
            offset: first_slot * MARK_BYTES,
            bytes: self.bound_slots * MARK_BYTES,
        });
        [number, Bound::Buffer(slots)]
    }
}

/// The kernel that stores a mark.
#[derive(Clone)]
pub struct Marker {
    pipelines: Arc<PipelineSet>,
}

impl Marker {
    /// Checks and builds the kernel at once. Later the batch is locked, and a failure would cost
    /// the work in it. `slots` is any buffer of marks.
    pub fn new(launcher: &Launcher, slots: &wgpu::Buffer) -> Result<Self> {
        let kernel = Shader::parse(LABEL, include_str!("marker.wgsl"))?.kernel(None, &[])?;
        let policy = Policy {
            is_strict: true,
            is_built_in: true,
            ..Policy::default()
        };
        let program = Program::new(kernel, policy, launcher.device().profile());
        let pipelines = Arc::new(PipelineSet::new(launcher, LABEL, program)?);
        for bound_slots in [BOUND_SLOTS, RECEIPT_SLOTS] {
            let any_mark = Mark {
                number: 0,
                slots,
                slot: 0,
                bound_slots,
            };
            admit(launcher, &pipelines, ONE_WORKGROUP, &any_mark.arguments())?.compile()?;
        }
        Ok(Self { pipelines })
    }

    /// Ends `segment` with the command that stores `mark`. The number joins `uniforms`.
    pub fn end(
        &self,
        segment: &mut Segment,
        mark: &Mark<'_>,
        launcher: &Launcher,
        uniforms: &mut UniformBuffers,
    ) -> Result<()> {
        let device = launcher.device();
        if !segment.is_pass {
            let store = store_number(device, uniforms, mark.number, mark.slots, mark.offset())?;
            segment.commands.push(store);
            return Ok(());
        }
        let arguments = mark.arguments();
        let launch = admit(launcher, &self.pipelines, ONE_WORKGROUP, &arguments)?;
        uniforms.make_room_for(device, launch.uniform_bytes())?;
        segment.commands.push(Command::Dispatch {
            dispatch: launch
                .compile()?
                .bind(launch.whole_grid(), None, &[], uniforms)?,
            external_buffers: Vec::new(),
        });
        Ok(())
    }
}

/// The part of a buffer of marks that one dispatch binds.
struct BoundSlots<'a>(BufferRange<&'a wgpu::Buffer>);

impl Extent for BoundSlots<'_> {
    fn bytes(&self) -> u64 {
        self.0.bytes
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl BoundBuffer for BoundSlots<'_> {
    fn is_pooled(&self) -> bool {
        false
    }

    fn range(&self) -> Option<BufferRange<&wgpu::Buffer>> {
        Some(self.0)
    }
}
