//! The views that follow from a description without moving any element.

use super::{Sizes, TensorDesc, element_count};
use crate::{ElementType, Error, Result};
use std::ops::Range;

/// A view whose dimensions are picked, reordered or stretched has at most this many.
pub const MAX_RANK: usize = 32;

/// How a view runs along one of its dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Dimension {
    size: usize,
    stride: usize,
    is_reversed: bool,
}

impl Dimension {
    /// Returns a dimension along which every index gives the same element.
    fn stretched(size: usize) -> Self {
        Self {
            size,
            stride: 0,
            is_reversed: false,
        }
    }

    /// Tells whether this dimension takes up where `inner` leaves off, so that the two act as one.
    fn continues(self, inner: Self) -> bool {
        self.stride == inner.stride * inner.size && self.is_reversed == inner.is_reversed
    }
}

/// Returns the shape that two shapes broadcast to, by NumPy's rule.
pub fn broadcast_shapes(first: &[usize], second: &[usize]) -> Result<Vec<usize>> {
    let rank = first.len().max(second.len());
    let mut shape = vec![1; rank];
    for given in [first, second] {
        for (size, &other) in shape.iter_mut().rev().zip(given.iter().rev()) {
            if *size == 1 {
                *size = other;
            } else if other != 1 && other != *size {
                return Err(Error::Shape(format!(
                    "the shapes {first:?} and {second:?} do not broadcast: counted from the last, \
                     their sizes must be equal or 1, and {size} is not {other}"
                )));
            }
        }
    }
    element_count(&shape)?;
    Ok(shape)
}

fn require_rank(shape: &[usize]) -> Result<()> {
    if shape.len() <= MAX_RANK {
        return Ok(());
    }
    Err(Error::TooLarge(format!(
        "{} axes are past the limit of {MAX_RANK} for a view; reshape the tensor",
        shape.len()
    )))
}

impl TensorDesc {
    /// Tells whether the index along `dimension` counts from the far end.
    pub fn is_reversed(&self, dimension: usize) -> bool {
        dimension < MAX_RANK && (self.reversed >> dimension) & 1 == 1
    }

    /// Tells whether several indices give the same element, as in a broadcast.
    pub fn overlaps_itself(&self) -> bool {
        !self.is_empty()
            && self
                .dimensions()
                .any(|dimension| dimension.size > 1 && dimension.stride == 0)
    }

    /// Fails if it has too many dimensions for the views that reorder or reverse them.
    pub fn require_viewable(&self) -> Result<()> {
        require_rank(&self.shape)
    }

    fn dimension(&self, number: usize) -> Dimension {
        Dimension {
            size: self.shape[number],
            stride: self.strides[number],
            is_reversed: self.is_reversed(number),
        }
    }

    fn dimensions(&self) -> impl DoubleEndedIterator<Item = Dimension> {
        (0..self.shape.len()).map(|number| self.dimension(number))
    }

    fn with_dimensions(&self, dimensions: impl IntoIterator<Item = Dimension>) -> Self {
        let mut view = Self {
            element: self.element,
            shape: Sizes::new(),
            strides: Sizes::new(),
            offset: self.offset,
            reversed: 0,
        };
        for Dimension {
            size,
            stride,
            is_reversed,
        } in dimensions
        {
            if is_reversed && size > 1 && stride > 0 {
                view.reversed |= 1 << view.shape.len();
            }
            view.shape.push(size);
            view.strides.push(stride);
        }
        view
    }

    fn with_dimension(&self, number: usize, dimension: Dimension) -> Self {
        let mut dimensions = Vec::from_iter(self.dimensions());
        dimensions[number] = dimension;
        self.with_dimensions(dimensions)
    }

    /// Describes every `step`th of the indices in `range` along `dimension`, which must have them.
    #[must_use]
    pub fn stepped(&self, dimension: usize, range: Range<usize>, step: usize) -> Self {
        let old = self.dimension(dimension);
        let size = range.len().div_ceil(step);
        // A step that is never taken may be of any size, and must not reach the stride.
        let stride = if size > 1 {
            old.stride * step
        } else {
            old.stride
        };
        let mut view = self.with_dimension(
            dimension,
            Dimension {
                size,
                stride,
                ..old
            },
        );
        if old.is_reversed && size > 0 {
            let last = range.start + (size - 1) * step;
            view.offset += (old.size - 1 - last) * old.stride;
        } else {
            view.offset += range.start * old.stride;
        }
        view
    }

    /// Describes the elements in the opposite order along `dimension`.
    #[must_use]
    pub fn flipped(&self, dimension: usize) -> Self {
        let mut flipped = self.dimension(dimension);
        flipped.is_reversed ^= true;
        self.with_dimension(dimension, flipped)
    }

    /// Describes the view whose dimension `i` is this one's `order[i]`. One that is left out must
    /// have a size of 1.
    #[must_use]
    pub fn permuted(&self, order: &[usize]) -> Self {
        self.with_dimensions(order.iter().map(|&number| self.dimension(number)))
    }

    /// Describes the view of `shape` that repeats the elements, by NumPy's rule.
    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Self> {
        require_rank(shape)?;
        element_count(shape)?;
        let mismatch = || {
            Error::Shape(format!(
                "the shape {:?} does not broadcast to {shape:?}: counted from the last, each of \
                 its sizes must be the same or 1",
                self.shape()
            ))
        };
        let added = shape
            .len()
            .checked_sub(self.shape.len())
            .ok_or_else(mismatch)?;
        let mut dimensions = Vec::from_iter(shape.iter().copied().map(Dimension::stretched));
        for (new, old) in dimensions[added..].iter_mut().zip(self.dimensions()) {
            if old.size == new.size {
                *new = old;
            } else if old.size != 1 {
                return Err(mismatch());
            }
        }
        Ok(self.with_dimensions(dimensions))
    }

    /// Describes the same elements, in row-major order, in another shape. It returns `None` if no
    /// strides can.
    pub fn reshaped_in_place(&self, shape: &[usize]) -> Result<Option<Self>> {
        let dense = Self::dense(self.element, shape)?;
        dense.require_len(self.len())?;
        if self.is_contiguous() {
            return Ok(Some(dense.with_offset(self.offset)));
        }
        require_rank(shape)?;
        // Each run of evenly spaced elements is shared out among new dimensions, from the inside.
        let mut runs: Vec<Dimension> = Vec::new();
        for inner in self.dimensions().filter(|dimension| dimension.size > 1) {
            match runs.last_mut() {
                Some(outer) if outer.continues(inner) => {
                    *outer = Dimension {
                        size: outer.size * inner.size,
                        ..inner
                    };
                }
                _ => runs.push(inner),
            }
        }
        let mut dimensions = Vec::new();
        for &size in shape.iter().rev() {
            match runs.last_mut() {
                Some(run) if run.size.is_multiple_of(size) => {
                    dimensions.push(Dimension { size, ..*run });
                    run.size /= size;
                    run.stride *= size;
                    runs.pop_if(|run| run.size == 1);
                }
                Some(_) => return Ok(None),
                None => dimensions.push(Dimension::stretched(size)),
            }
        }
        Ok(Some(self.with_dimensions(dimensions.into_iter().rev())))
    }

    /// Describes elements of eight bytes as pairs of `u32`, along a new last dimension.
    pub fn as_word_pairs(&self) -> Result<Self> {
        let doubled = |old: Dimension| Dimension {
            stride: 2 * old.stride,
            ..old
        };
        let pair = Dimension {
            size: 2,
            stride: 1,
            is_reversed: false,
        };
        let mut words = self.with_dimensions(self.dimensions().map(doubled).chain([pair]));
        element_count(words.shape())?;
        words.element = ElementType::U32;
        words.offset *= 2;
        Ok(words)
    }

    /// Describes `views`, which have one shape, with as few dimensions as their strides allow.
    /// `groups` counts the dimensions of consecutive groups, which stay apart, and is updated.
    pub fn merged(views: &[Self], groups: &mut [usize]) -> Vec<Self> {
        let mut merged = vec![Vec::<Dimension>::new(); views.len()];
        let mut first = 0;
        for count in groups {
            let numbers = first..first + *count;
            first = numbers.end;
            *count = 0;
            for number in numbers.filter(|&number| views[0].shape[number] != 1) {
                let continues = |(view, kept): (&Self, &Vec<Dimension>)| {
                    kept[kept.len() - 1].continues(view.dimension(number))
                };
                let joins = *count > 0 && views.iter().zip(&merged).all(continues);
                *count += usize::from(!joins);
                for (view, kept) in views.iter().zip(&mut merged) {
                    let mut inner = view.dimension(number);
                    if let Some(outer) = kept.pop_if(|_| joins) {
                        inner.size *= outer.size;
                    }
                    kept.push(inner);
                }
            }
        }
        let pairs = views.iter().zip(merged);
        pairs
            .map(|(view, kept)| view.with_dimensions(kept))
            .collect()
    }

    /// Lists the dimensions that move through memory, from the longest stride to the shortest.
    pub fn dimensions_by_stride(&self) -> Vec<usize> {
        let moves = |&number: &usize| self.shape[number] > 1 && self.strides[number] > 0;
        let mut numbers = Vec::from_iter((0..self.shape.len()).filter(moves));
        numbers.sort_by_key(|&number| std::cmp::Reverse(self.strides[number]));
        numbers
    }
}
