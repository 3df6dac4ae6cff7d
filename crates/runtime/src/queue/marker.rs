//! The dispatch that stores the mark of a pass. A copy could not do that, since wgpu would put it
//! in another command buffer.
//!
//! It writes no buffer that the rest of its pass uses, so wgpu puts no barrier before it.

use super::commands::Command;
use crate::Result;
use crate::device::BufferRange;
use crate::launch::{BoundBuffer, Launcher, PipelineSet, UniformBuffers, admit};
use std::sync::Arc;
use wgsure_check::Shader;
use wgsure_plan::admission::{Bound, Extent};
use wgsure_plan::admission::{Policy, Program};

pub const MARK_BYTES: u64 = size_of::<u64>() as u64;
/// The shader always binds this many slots, so that one verdict and one pipeline serve every pass.
pub const BOUND_SLOTS: u64 = 256;

const LABEL: &str = "marker.wgsl";
const ONE_WORKGROUP: [u32; 3] = [1; 3];

/// A number that is never used again, and the slot of a buffer in which the GPU must store it.
pub struct Mark<'a> {
    pub number: u64,
    pub slots: &'a wgpu::Buffer,
    /// It equals the number modulo [`BOUND_SLOTS`].
    pub slot: u64,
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
        let first_slot = self.slot - self.slot % BOUND_SLOTS;
        let slots = BoundSlots(BufferRange {
            buffer: self.slots,
            offset: first_slot * MARK_BYTES,
            bytes: BOUND_SLOTS * MARK_BYTES,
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
        let any_mark = Mark {
            number: 0,
            slots,
            slot: 0,
        };
        admit(launcher, &pipelines, ONE_WORKGROUP, &any_mark.arguments())?.compile()?;
        Ok(Self { pipelines })
    }

    /// Returns the dispatch that stores `mark`. The number joins `uniforms`.
    pub fn store(
        &self,
        launcher: &Launcher,
        uniforms: &mut UniformBuffers,
        mark: &Mark<'_>,
    ) -> Result<Command> {
        let arguments = mark.arguments();
        let launch = admit(launcher, &self.pipelines, ONE_WORKGROUP, &arguments)?;
        uniforms.make_room_for(launcher.device(), launch.uniform_bytes())?;
        Ok(Command::Dispatch {
            dispatch: launch.compile()?.bind(&[], uniforms)?,
            external_buffers: Vec::new(),
        })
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
    fn range(&self) -> Option<BufferRange<&wgpu::Buffer>> {
        Some(self.0)
    }
}
