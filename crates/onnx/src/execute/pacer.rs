//! Decides when a run submits what it has recorded so far.
//!
//! The library submits when a result is read, so the GPU would wait until the host had recorded the
//! whole model. A submission costs the host as much as a dozen dispatches, though. So one is made
//! once the GPU has enough to do, and later ones come less often.

use crate::compile::Program;
use crate::ir::{Id, Op};

/// A fast GPU takes about 100 µs for this many multiply-adds.
const FIRST_SHARE: u64 = 1_500_000_000;
/// However small a product or a convolution is, it takes about as long as this many.
const LAUNCH: u64 = 60_000_000;

#[derive(Default)]
pub struct Pacer {
    /// The work that has been recorded, in multiply-adds, and the part of it that is submitted.
    recorded: u64,
    submitted: u64,
}

impl Pacer {
    /// Notes that the instruction `id` has been recorded, and tells whether to submit now.
    pub fn is_due_after(&mut self, program: &Program, id: Id) -> bool {
        let kernel = &program.instructions[program.fusion.anchors[id].unwrap_or(id)];
        let operand = |number: usize| &program.instructions[kernel.operands[number]];
        let terms = match kernel.op {
            Op::Matmul => operand(0).shape.last().copied().unwrap_or(1),
            Op::Conv(_) => operand(1).shape[1..].iter().product(),
            _ => return false,
        };
        self.recorded = self
            .recorded
            .saturating_add(LAUNCH + kernel.len() as u64 * terms as u64);
        // Near the end, the submission of the read that follows comes soon enough.
        let is_near_end = id > program.instructions.len() * 15 / 16;
        let is_due =
            !is_near_end && self.recorded - self.submitted >= (self.submitted / 4).max(FIRST_SHARE);
        if is_due {
            self.submitted = self.recorded;
        }
        is_due
    }
}
