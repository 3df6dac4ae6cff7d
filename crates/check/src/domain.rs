//! The sizes of a launch, and the ranges in which a [general proof](crate::general) leaves them.

use crate::inputs::Inputs;
use crate::term::Range;
use crate::texture::Extent;

/// An open size may grow to this many times the greatest value that it has had. Wider ranges would
/// let more of a kernel's arithmetic wrap, which hides its form from the proof.
const ROOM_TO_GROW: i128 = 16;
/// An open size may always reach this.
const LEAST_LIMIT: i128 = 1 << 10;
/// The same for the length of an array, which grows with the product of several sizes.
const LEAST_LENGTH_LIMIT: i128 = 1 << 30;

/// One of the numbers that a launch gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Size {
    /// The number of workgroups along this axis.
    Workgroups(usize),
    /// The length of this global's runtime-sized array.
    Length(usize),
    /// The bits of a word, by its global and its byte offset.
    Word(usize, u64),
    /// A size of this global, which is a texture or a binding array. No domain has one.
    Extent(usize, Extent),
}

/// A range for each size, in the order of the sizes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Domain {
    pub ranges: Vec<(Size, Range)>,
}

impl Domain {
    /// Returns the domain that holds just this launch.
    pub fn of(inputs: &Inputs) -> Self {
        let counts = inputs.workgroups.iter().flatten().enumerate();
        let mut values =
            Vec::from_iter(counts.map(|(axis, &count)| (Size::Workgroups(axis), count)));
        for (global, length) in inputs.lengths.iter().enumerate() {
            values.extend(length.map(|length| (Size::Length(global), length)));
        }
        for (&(global, offset), &bits) in &inputs.words {
            values.push((Size::Word(global, offset), bits));
        }
        values.sort_unstable();
        let as_range = |(size, value): (Size, u32)| (size, Range::new(value.into(), value.into()));
        Self {
            ranges: values.into_iter().map(as_range).collect(),
        }
    }

    /// Returns whether the two have the same sizes, and this one's ranges hold the other's.
    pub fn contains(&self, other: &Self) -> bool {
        let mut pairs = self.ranges.iter().zip(&other.ranges);
        self.has_sizes_of(other) && pairs.all(|((_, outer), (_, inner))| inner.within(*outer))
    }

    fn has_sizes_of(&self, other: &Self) -> bool {
        let size = |&(size, _): &(Size, Range)| size;
        self.ranges
            .iter()
            .map(size)
            .eq(other.ranges.iter().map(size))
    }

    /// Grows to contain `other`, or becomes it if that has other sizes.
    pub fn include(&mut self, other: &Self) {
        if !self.has_sizes_of(other) {
            return self.clone_from(other);
        }
        for ((_, range), (_, more)) in self.ranges.iter_mut().zip(&other.ranges) {
            *range = range.hull(*more);
        }
    }

    /// Returns the domain of one launch with room to vary for some of its sizes. `opens` picks them
    /// by their value and by their range in `seen`, which contains the launch. No size gains the
    /// value 0, since it may be a divisor.
    pub fn widened(&self, seen: &Self, opens: impl Fn(i128, Range) -> bool) -> Self {
        let mut widened = self.clone();
        for ((size, range), &(_, seen)) in widened.ranges.iter_mut().zip(&seen.ranges) {
            let limit = match size {
                Size::Length(_) => LEAST_LENGTH_LIMIT.max(2 * seen.hi),
                _ => LEAST_LIMIT.max(ROOM_TO_GROW * seen.hi),
            };
            if opens(range.lo, seen) {
                *range = Range::new(seen.lo.min(1), limit.min(Range::U32.hi));
            }
        }
        widened
    }

    /// Returns the greatest number of workgroups along each axis, unless the launch is a lint.
    pub fn most_workgroups(&self) -> Option<[u32; 3]> {
        let [x, y, z] = [0, 1, 2].map(|axis| {
            let (size, range) = self.ranges.get(axis)?;
            (*size == Size::Workgroups(axis)).then_some(range.hi as u32)
        });
        Some([x?, y?, z?])
    }
}
