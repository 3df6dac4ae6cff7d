//! The checks that wgpu adds to a shader, and which of them a proof makes needless.

use wgsure_check::{Report, Verdict};

bitflags::bitflags! {
    /// The guards that a pipeline keeps.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Guards: u8 {
        /// Each loop counts its iterations, so that a compiler cannot assume that it ends.
        const LOOPS = 1;
        /// Each index is clamped.
        const INDICES = 2;
        /// Each integer division is kept from dividing by zero and from overflowing.
        const DIVISIONS = 4;
        /// Workgroup memory is zeroed.
        const WORKGROUP_MEMORY = 8;
    }
}

impl Guards {
    /// Returns each guard that `report` holds no fact to make needless.
    #[inline]
    pub fn needed_by(report: &Report) -> Self {
        if report.verdict != Verdict::Proved {
            return Self::all();
        }
        let facts = &report.facts;
        let mut needed = Self::empty();
        needed.set(Self::LOOPS, facts.max_loop_turns.is_none());
        needed.set(Self::INDICES, !facts.indices_in_range);
        needed.set(Self::DIVISIONS, !facts.divisions_safe);
        needed.set(Self::WORKGROUP_MEMORY, !facts.workgroup_memory_written);
        needed
    }
}
