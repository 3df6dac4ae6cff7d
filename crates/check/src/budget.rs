//! The work and the memory that a check may take.
//!
//! One budget covers a whole check: the parsing, and every subgroup size, retry and replay. It
//! counts work, not time, so that a verdict is the same on every machine. A unit is about a
//! nanosecond of one core.
//!
//! A check runs in stages, one at a time, each of which frees its memory when it ends. A stage gets
//! a share of the work that is left, and asks for memory before it takes it.

use std::cell::Cell;

/// The work of one check.
pub const CHECK_WORK: u64 = 1_600_000_000;
/// The work that is left for the proof, however long the shader took to parse.
const LEAST_WORK: u64 = CHECK_WORK / 4;
/// The memory that one stage may hold. naga's module, and one enumeration or question of the
/// solver, come on top.
pub const STAGE_BYTES: u64 = 320 << 20;

/// Returns the work that each check of a shader may take, once the shader has been parsed.
pub fn after_parsing(parsing_work: u64) -> u64 {
    CHECK_WORK.saturating_sub(parsing_work).max(LEAST_WORK)
}

/// The work that a check or one of its stages may do, and what it has taken so far.
#[derive(Debug)]
pub struct Budget {
    limit: u64,
    used: Cell<u64>,
    bytes_held: Cell<u64>,
}

/// The part of the remaining work that a stage gets.
#[derive(Clone, Copy)]
pub enum Share {
    Half,
    ThreeQuarters,
    All,
}

impl Budget {
    pub fn new(limit: u64) -> Self {
        Self {
            limit,
            used: Cell::new(0),
            bytes_held: Cell::new(0),
        }
    }

    /// Returns a budget for one stage. Hand it to [`Budget::settle`] when the stage ends.
    pub fn share(&self, share: Share) -> Self {
        let quarters = match share {
            Share::Half => 2,
            Share::ThreeQuarters => 3,
            Share::All => 4,
        };
        Self::new(self.left() / 4 * quarters)
    }

    /// Charges the work that a share has used.
    pub fn settle(&self, share: &Self) {
        self.charge(share.used.get());
    }

    pub fn left(&self) -> u64 {
        self.limit.saturating_sub(self.used.get())
    }

    /// Returns whether the work or the memory has run out. Once this is true it stays so, and
    /// whatever the stage computes from then on means nothing.
    pub fn is_spent(&self) -> bool {
        self.used.get() >= self.limit || self.bytes_held.get() > STAGE_BYTES
    }

    /// Counts work that is too small to be worth refusing.
    #[inline]
    pub fn charge(&self, work: u64) {
        self.used.set(self.used.get().saturating_add(work));
    }

    /// Returns whether this much more work may be done. Work that is refused is not done, so it
    /// ends the stage but takes no more than the stage had.
    #[must_use]
    pub fn spend(&self, work: u64) -> bool {
        self.charge(work.min(self.left()));
        !self.is_spent()
    }

    /// Returns whether this much more memory may be taken, until the stage ends. Filling it is work
    /// too.
    #[must_use]
    pub fn hold(&self, bytes: usize) -> bool {
        let total = self.bytes_held.get().saturating_add(bytes as u64);
        self.bytes_held.set(total);
        !self.is_spent() && self.spend(bytes as u64)
    }
}
