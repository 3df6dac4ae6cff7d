//! What a term may depend on: a dependence (taint) analysis, as a set of bits.
//!
//! A node has the bits of all its operands, so a node without a bit cannot change with what the
//! bit stands for. A bit too many costs precision, never soundness.

use std::ops::{BitOr, BitOrAssign};

/// A set of the things that a value may vary with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deps(u128);

/// The bit of the outermost summarised loop.
const FIRST_ITERATION_BIT: usize = 16;
/// The bit of the first loop-carried value.
const FIRST_CARRIED_BIT: usize = 64;

impl Deps {
    /// The number of id axes: three local ids, three workgroup ids, the subgroup id and the id
    /// within the subgroup, in that order.
    pub const ID_COUNT: usize = 8;
    /// The greatest depth to which summarised loops may nest.
    pub const MAX_LOOPS: usize = 32;
    /// The number of loop-carried values that get a bit of their own.
    pub const MAX_CARRIED: usize = 64;

    pub const NONE: Self = Self(0);
    /// The ids that differ within one workgroup.
    pub const LANE: Self = Self(0b1100_0111);
    /// The three workgroup ids.
    pub const GROUP: Self = Self(0b0011_1000);
    /// Every id of an invocation.
    pub const IDS: Self = Self(0xff);
    /// The contents of memory.
    pub const DATA: Self = Self(1 << 8);
    /// A uniform, length or count that the launch leaves open.
    pub const PARAM: Self = Self(1 << 9);
    /// A size that the launch gives as a range.
    pub const SIZE: Self = Self(1 << 10);
    /// The iteration of any summarised loop.
    pub const ITERATIONS: Self = Self(0xffff_ffff << FIRST_ITERATION_BIT);

    /// Returns the bit of one of the [`Deps::ID_COUNT`] ids.
    pub const fn id(axis: usize) -> Self {
        Self(1 << axis)
    }

    /// Returns the bit of the iteration of the summarised loop at this depth.
    pub const fn iteration(depth: usize) -> Self {
        Self(1 << (FIRST_ITERATION_BIT + depth))
    }

    /// Returns the bit of a loop-carried value, which is in use while its loop is being analysed.
    pub const fn carried(number: usize) -> Self {
        Self(1 << (FIRST_CARRIED_BIT + number % Self::MAX_CARRIED))
    }

    /// Returns whether the two sets have a member in common.
    pub const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Returns whether a value that has these is the same throughout a launch.
    pub const fn is_fixed(self) -> bool {
        self.without(Self::PARAM).without(Self::SIZE).0 == 0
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
