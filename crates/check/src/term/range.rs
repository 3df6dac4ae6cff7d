//! Intervals of integers, the cheapest thing that is known of every term.

use super::WORD;

/// The integers from `lo` to `hi`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub lo: i128,
    pub hi: i128,
}

impl Range {
    pub const ZERO: Self = Self::new(0, 0);
    pub const BOOL: Self = Self::new(0, 1);
    pub const U32: Self = Self::new(0, WORD - 1);
    pub const I32: Self = Self::new(-WORD / 2, WORD / 2 - 1);

    pub const fn new(lo: i128, hi: i128) -> Self {
        Self { lo, hi }
    }

    /// Returns the values of an `i32` if `signed`, and otherwise those of a `u32`.
    pub const fn of_word(signed: bool) -> Self {
        if signed { Self::I32 } else { Self::U32 }
    }

    /// Returns the smallest range that holds both.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.lo.min(other.lo), self.hi.max(other.hi))
    }

    /// Returns the integers that are in both. The result may be empty.
    pub fn intersection(self, other: Self) -> Self {
        Self::new(self.lo.max(other.lo), self.hi.min(other.hi))
    }

    pub fn is_empty(self) -> bool {
        self.lo > self.hi
    }

    pub fn within(self, outer: Self) -> bool {
        outer.lo <= self.lo && self.hi <= outer.hi
    }

    /// Returns `hi - lo`, which is one less than the number of members.
    pub fn width(self) -> i128 {
        self.hi - self.lo
    }

    /// Returns the range of `factor` times a member.
    pub fn scaled(self, factor: i128) -> Self {
        let from_lo = self.lo * factor;
        let from_hi = self.hi * factor;
        Self::new(from_lo.min(from_hi), from_lo.max(from_hi))
    }

    /// Returns the member nearest to zero, which makes the simplest witness.
    pub fn nearest_zero(self) -> i128 {
        0.clamp(self.lo, self.hi)
    }
}
