//! What a term may depend on, as a set of bits. A bit too many costs precision, never soundness.

use std::ops::{BitOr, BitOrAssign};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deps(u128);

impl Deps {
    /// Three local ids, three workgroup ids, the subgroup id and the id within the subgroup.
    pub const ID_COUNT: usize = 8;
    /// How deep summarised loops may nest.
    pub const MAX_LOOPS: usize = 32;
    /// How many loop-carried values get a bit of their own.
    pub const MAX_CARRIED: usize = 64;

    pub const NONE: Self = Self(0);
    /// The ids that differ within one workgroup.
    pub const LANE: Self = Self(0b1100_0111);
    pub const GROUP: Self = Self(0b0011_1000);
    pub const IDS: Self = Self(0xff);
    /// The contents of memory.
    pub const DATA: Self = Self(1 << 8);
    /// A uniform, length or count that the launch leaves open.
    pub const PARAM: Self = Self(1 << 9);
    pub const ITERATIONS: Self = Self(0xffff_ffff << 16);

    pub const fn id(axis: usize) -> Self {
        Self(1 << axis)
    }

    /// The iteration of the summarised loop at this depth.
    pub const fn iteration(depth: usize) -> Self {
        Self(1 << (16 + depth))
    }

    /// A value carried round a loop that is still being studied.
    pub const fn carried(number: usize) -> Self {
        Self(1 << (64 + number % Self::MAX_CARRIED))
    }

    pub const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Deps {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Deps {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
