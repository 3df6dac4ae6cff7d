//! Decides when a run submits what it has recorded so far.
//!
//! The library submits when a result is read, so the GPU would wait until the host had recorded the
//! whole model. A submission costs the host as much as a dozen dispatches, though, and the GPU a
//! little too. So one is made only while the GPU might run out of work.
//!
//! All times here are counted in the multiply-adds that a fast GPU could do in them.

use crate::compile::Program;
use crate::ir::{Id, Op};

/// No submission has less work than this, which is about 100 µs.
const LEAST_SHARE: u64 = 1_500_000_000;
/// However small a product or a convolution is, it takes this long.
const LAUNCH: u64 = 60_000_000;
/// Each of its results takes this long to store and to load again.
const TRAFFIC: u64 = 40;
/// The host takes this long to record an instruction.
const RECORDING: u64 = 60_000_000;

#[derive(Default)]
pub struct Pacer {
    /// The work that has been recorded, and the part of it that is submitted.
    recorded: u64,
    submitted: u64,
}

impl Pacer {
    /// Notes that the instruction `id` has been recorded, and tells whether to submit now.
    pub fn is_due_after(&mut self, program: &Program, id: Id) -> bool {
        let kernel = &program.instructions[program.fusion.kernel_of(id)];
        let operand = |number: usize| &program.instructions[kernel.operands[number]];
        let terms = match kernel.op {
            Op::Matmul => operand(0).shape.last().copied().unwrap_or(1),
            Op::Conv(_) => operand(1).shape[1..].iter().product(),
            _ => return false,
        };
        let work = LAUNCH + kernel.len() as u64 * (terms as u64 + TRAFFIC);
        self.recorded = self.recorded.saturating_add(work);

        let length = program.instructions.len();
        let outlasts_recording = self.submitted >= RECORDING * length as u64;
        // Near the end, the submission of the read that follows comes soon enough.
        let is_near_end = id > length * 15 / 16;
        let is_enough = self.recorded - self.submitted >= LEAST_SHARE.max(self.submitted / 4);
        let is_due = is_enough && !outlasts_recording && !is_near_end;
        if is_due {
            self.submitted = self.recorded;
        }
        is_due
    }
}
