//! Ranges of bytes, mip levels or layers.

use std::ops::Range;

/// Tells whether two ranges have an element in common.
pub fn overlap<T: Ord + Copy>(first: &Range<T>, second: &Range<T>) -> bool {
    first.start.max(second.start) < first.end.min(second.end)
}
