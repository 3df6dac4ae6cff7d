//! The dispatch that leaves the mark of a pass. A copy could not, since wgpu would put it in another
//! command buffer.
//!
//! It writes no buffer that the rest of its pass uses, so wgpu puts no barrier before it.

use crate::Result;
use crate::commands::Commands;
use crate::dispatch::{Bound, Checked, Extent, Placed, admit};
use crate::gpu::Shared;
use crate::marks::MARK_BYTES;
use crate::pipeline::Compiled;
use crate::program::{Policy, Program};
use std::sync::Arc;
use wgsure_check::Shader;

/// It always binds this many slots, so that one verdict and one pipeline serve every pass.
pub const BOUND_SLOTS: u64 = 256;

#[derive(Clone)]
pub struct Witness(Arc<Compiled>);

impl Witness {
    /// Checks and builds it now. Later the batch is locked, and a failure would cost the work in it.
    pub fn new(shared: &Shared, slots: &wgpu::Buffer) -> Result<Self> {
        const LABEL: &str = "witness.wgsl";
        let kernel = Shader::parse(LABEL, include_str!("witness.wgsl"))?.kernel(None, &[])?;
        let policy = Policy {
            is_strict: true,
            is_built_in: true,
            ..Policy::default()
        };
        let compiled = Arc::new(Compiled::new(
            shared,
            LABEL,
            Program::new(kernel, policy, &shared.profile),
        )?);
        admit(shared, &compiled, [1; 3], &arguments(0, slots, 0))?.pipeline(&[])?;
        Ok(Self(compiled))
    }

    /// The dispatch that stores `mark` in `slot` of `slots`. The two must be equal modulo [`BOUND_SLOTS`].
    pub fn storing(
        &self,
        shared: &Shared,
        commands: &mut Commands,
        mark: u64,
        slots: &wgpu::Buffer,
        slot: u64,
    ) -> Result<Checked> {
        admit(shared, &self.0, [1; 3], &arguments(mark, slots, slot))?.bind_for(commands)
    }
}

fn arguments(mark: u64, buffer: &wgpu::Buffer, slot: u64) -> [Bound<Slots<'_>>; 2] {
    let words = smallvec::smallvec![mark as u32, (mark >> 32) as u32];
    let offset = (slot - slot % BOUND_SLOTS) * MARK_BYTES;
    // The mark is withheld from the checker, so that the verdict holds for every one.
    [
        Bound::Values {
            words,
            withheld: u64::MAX,
        },
        Bound::Buffer(Slots { buffer, offset }),
    ]
}

/// [`BOUND_SLOTS`] slots of a buffer of marks.
struct Slots<'a> {
    buffer: &'a wgpu::Buffer,
    offset: u64,
}

impl Extent for Slots<'_> {
    fn bytes(&self) -> u64 {
        BOUND_SLOTS * MARK_BYTES
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.buffer == other.buffer && self.offset == other.offset
    }
}

impl Placed for Slots<'_> {
    fn place(&self) -> Option<(&wgpu::Buffer, u64)> {
        Some((self.buffer, self.offset))
    }
}
