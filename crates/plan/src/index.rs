//! How a caller names axes and slices. A negative number counts from the end, as in NumPy.

use crate::{Error, Result, TensorDesc};
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

mod sealed {
    pub trait Index {
        fn signed(self) -> i128;
    }

    pub trait Axes {
        /// Returns the axes as they were given.
        fn listed(&self, rank: usize) -> Vec<i128>;

        fn are_kept(&self) -> bool {
            false
        }
    }
}

/// An axis, or an index along one: a `usize`, or an `i32` or `isize` where -1 is the last.
pub trait Index: sealed::Index + Copy {}

macro_rules! indices {
    ($($type:ty),*) => {$(
        impl Index for $type {}
        impl sealed::Index for $type {
            fn signed(self) -> i128 {
                self as i128
            }
        }
    )*};
}

indices!(usize, isize, i32);

/// Returns `index` counted from the start of `size` places.
fn from_start(index: i128, size: usize) -> i128 {
    if index < 0 {
        index + size as i128
    } else {
        index
    }
}

fn axis_among(axis: i128, rank: usize, shape: &[usize]) -> Result<usize> {
    match usize::try_from(from_start(axis, rank)) {
        Ok(number) if number < rank => Ok(number),
        _ => Err(Error::Shape(format!(
            "a tensor of shape {shape:?} has no axis {axis}; axes count from 0, or from -1 for the last"
        ))),
    }
}

/// Returns the number of `axis` in a tensor of `shape`.
pub fn axis_of(shape: &[usize], axis: impl Index) -> Result<usize> {
    axis_among(axis.signed(), shape.len(), shape)
}

/// Returns the number of an `axis` that is to be added to a tensor of `shape`.
pub fn new_axis_of(shape: &[usize], axis: impl Index) -> Result<usize> {
    axis_among(axis.signed(), shape.len() + 1, shape)
}

/// Some axes of a tensor: one [`Index`], an array or a slice of them, or `..` for all.
pub trait Axes: sealed::Axes {}

impl<A: sealed::Axes> Axes for A {}

/// The axes of a reduction, which stay in its result with a size of 1, as with NumPy's `keepdims`.
#[derive(Clone, Copy, Debug)]
pub struct Keep<A>(pub A);

impl<I: Index> sealed::Axes for I {
    fn listed(&self, _: usize) -> Vec<i128> {
        vec![self.signed()]
    }
}

impl<I: Index> sealed::Axes for &[I] {
    fn listed(&self, _: usize) -> Vec<i128> {
        self.iter().map(|axis| axis.signed()).collect()
    }
}

impl<I: Index, const N: usize> sealed::Axes for [I; N] {
    fn listed(&self, rank: usize) -> Vec<i128> {
        self.as_slice().listed(rank)
    }
}

impl<I: Index> sealed::Axes for &Vec<I> {
    fn listed(&self, rank: usize) -> Vec<i128> {
        self.as_slice().listed(rank)
    }
}

impl sealed::Axes for RangeFull {
    fn listed(&self, rank: usize) -> Vec<i128> {
        (0..rank as i128).collect()
    }
}

impl<A: Axes> sealed::Axes for Keep<A> {
    fn listed(&self, rank: usize) -> Vec<i128> {
        self.0.listed(rank)
    }

    fn are_kept(&self) -> bool {
        true
    }
}

/// Returns the numbers of `axes` in a tensor of `shape`, in the order given.
pub fn axes_of(shape: &[usize], axes: &impl Axes) -> Result<Vec<usize>> {
    let mut numbers = Vec::new();
    for axis in axes.listed(shape.len()) {
        let number = axis_among(axis, shape.len(), shape)?;
        if numbers.contains(&number) {
            return Err(Error::Shape(format!(
                "axis {number} of a tensor of shape {shape:?} is given twice"
            )));
        }
        numbers.push(number);
    }
    Ok(numbers)
}

/// Tells whether `axes` are wrapped in [`Keep`].
pub fn are_kept(axes: &impl Axes) -> bool {
    axes.are_kept()
}

/// What a slice takes along one axis: an [`Index`], which drops the axis, or a range with a step.
/// [`s!`](crate::s) makes a list of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice {
    start: i128,
    end: End,
    step: i128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum End {
    /// The slice is one index.
    Start,
    Before(i128),
    After(i128),
    Open,
}

/// Lists a [`Slice`] for each axis, as ndarray's macro does: `s![0, 1..-1, ..;2]`.
///
/// A negative step runs through the range from its last index, so `..;-1` reverses an axis.
#[macro_export]
macro_rules! s {
    ($($slice:expr $(; $step:expr)?),* $(,)?) => {{
        #[allow(clippy::reversed_empty_ranges)]
        let slices = [$($crate::Slice::from($slice)$(.step($step))?),*];
        slices
    }};
}

impl Slice {
    fn new(start: impl Index, end: End) -> Self {
        Self {
            start: start.signed(),
            end,
            step: 1,
        }
    }

    /// Takes every `step`th index of the range. A negative step starts from its last index.
    #[must_use]
    pub fn step(self, step: impl Index) -> Self {
        Self {
            step: step.signed(),
            ..self
        }
    }

    /// Returns the indices that it spans along `axis` of `shape`.
    fn range(self, shape: &[usize], axis: usize) -> Result<Range<usize>> {
        let size = shape[axis];
        let start = from_start(self.start, size);
        let end = match self.end {
            End::Start => start + 1,
            End::Before(end) => from_start(end, size),
            End::After(last) => from_start(last, size) + 1,
            End::Open => size as i128,
        };
        let within = 0..=size as i128;
        let problem = if !(within.contains(&start) && within.contains(&end)) {
            "is out of range for"
        } else if start > end {
            "must name its lower end first, even with a negative step, along"
        } else {
            return Ok(start as usize..end as usize);
        };
        let text = match self.end {
            End::Start => "".into(),
            End::Before(end) => format!("..{end}"),
            End::After(last) => format!("..={last}"),
            End::Open => "..".into(),
        };
        Err(Error::Shape(format!(
            "{}{text} {problem} axis {axis} of a tensor of shape {shape:?}",
            self.start
        )))
    }
}

impl<I: Index> From<I> for Slice {
    fn from(index: I) -> Self {
        Self::new(index, End::Start)
    }
}

impl<I: Index> From<Range<I>> for Slice {
    fn from(range: Range<I>) -> Self {
        Self::new(range.start, End::Before(range.end.signed()))
    }
}

impl<I: Index> From<RangeInclusive<I>> for Slice {
    fn from(range: RangeInclusive<I>) -> Self {
        Self::new(*range.start(), End::After(range.end().signed()))
    }
}

impl<I: Index> From<RangeFrom<I>> for Slice {
    fn from(range: RangeFrom<I>) -> Self {
        Self::new(range.start, End::Open)
    }
}

impl<I: Index> From<RangeTo<I>> for Slice {
    fn from(range: RangeTo<I>) -> Self {
        Self::new(0, End::Before(range.end.signed()))
    }
}

impl<I: Index> From<RangeToInclusive<I>> for Slice {
    fn from(range: RangeToInclusive<I>) -> Self {
        Self::new(0, End::After(range.end.signed()))
    }
}

impl From<RangeFull> for Slice {
    fn from(_: RangeFull) -> Self {
        Self::new(0, End::Open)
    }
}

impl TensorDesc {
    /// Describes what `slices` take along the first axes. The other axes stay whole.
    pub fn sliced(&self, slices: &[Slice]) -> Result<Self> {
        self.require_viewable()?;
        let shape = self.shape();
        if slices.len() > shape.len() {
            return Err(Error::Shape(format!(
                "a tensor of shape {shape:?} cannot be sliced along {} axes",
                slices.len()
            )));
        }
        let mut view = self.clone();
        for (axis, slice) in slices.iter().enumerate() {
            if slice.step == 0 {
                return Err(Error::Argument(format!(
                    "the step along axis {axis} must not be 0"
                )));
            }
            view = view.narrowed(axis, slice.range(shape, axis)?);
            if slice.step < 0 {
                view = view.flipped(axis);
            }
            view = view.stepped(
                axis,
                0..view.shape()[axis],
                slice.step.unsigned_abs() as usize,
            );
        }
        let stays = |&axis: &usize| slices.get(axis).is_none_or(|slice| slice.end != End::Start);
        Ok(view.permuted(&Vec::from_iter((0..shape.len()).filter(stays))))
    }
}
