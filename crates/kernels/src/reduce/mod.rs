//! The parts that every kernel which sums has in common: what happens to a sum before it is stored,
//! how a long sum is split, and how its loops are kept within a driver's limit.

mod column_sums;
mod epilogue;
pub mod iterations;

pub use column_sums::ColumnSums;
pub use epilogue::{Bias, Clip, Epilogue, NO_CHAIN, OldOutput, element_on};

/// The bounds on the parts of a sum that is split.
pub struct SplitBounds {
    /// The number of parts that would fill the device.
    pub wanted_parts: usize,
    /// The length of a part is a multiple of this.
    pub unit: usize,
    /// A shorter part would not pay for its partial sum.
    pub shortest: usize,
    /// A longer part would be wrong, so this outranks `shortest`.
    pub longest: usize,
}

impl SplitBounds {
    /// Returns the length of each part of a sum of `terms`.
    pub fn part_length(&self, terms: usize) -> usize {
        let even_share = terms.div_ceil(self.wanted_parts.max(1));
        let wanted = even_share.max(self.shortest).min(terms).max(1);
        let longest = (self.longest / self.unit).max(1) * self.unit;
        wanted.next_multiple_of(self.unit).min(longest)
    }
}
