use crate::RunTimeChecks;
use wgsure_check::{Report, Verdict};

/// Which of wgpu's run-time checks a pipeline keeps, a bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Switches(pub usize);

impl Switches {
    pub const COUNTS_LOOPS: usize = 1;
    pub const CLAMPS_INDICES: usize = 2;
    pub const GUARDS_DIVISIONS: usize = 4;
    pub const ZEROES_WORKGROUP_MEMORY: usize = 8;
    pub const ALL: usize = 15;
    pub const NONE: Self = Self(0);
    pub const EVERY: Self = Self(Self::ALL);

    /// These, and each check that the report holds no fact to make needless.
    pub fn and_needed_by(self, report: &Report) -> Self {
        let facts = report.facts;
        let needs = [
            (Self::ALL, report.verdict != Verdict::Proved),
            (Self::COUNTS_LOOPS, facts.max_loop_turns.is_none()),
            (Self::CLAMPS_INDICES, !facts.indices_in_range),
            (Self::GUARDS_DIVISIONS, !facts.divisions_safe),
            (
                Self::ZEROES_WORKGROUP_MEMORY,
                !facts.workgroup_memory_written,
            ),
        ];
        Self(
            needs
                .into_iter()
                .filter(|&(_, is_needed)| is_needed)
                .fold(self.0 & Self::ALL, |kept, (check, _)| kept | check),
        )
    }

    pub fn keeps(self, check: usize) -> bool {
        self.0 & check != 0
    }
}

impl From<RunTimeChecks> for Switches {
    fn from(wish: RunTimeChecks) -> Self {
        match wish {
            RunTimeChecks::Unproved => Self::NONE,
            RunTimeChecks::AllButLoopCounter => Self(Self::ALL - Self::COUNTS_LOOPS),
            RunTimeChecks::All => Self::EVERY,
        }
    }
}
