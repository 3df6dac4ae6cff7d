//! What planning knows of a tensor: the type of its elements and where they lie.

mod views;

pub use views::{MAX_RANK, broadcast_shapes};

use crate::{ElementType, Error, Result};
use smallvec::SmallVec;
use std::fmt;
use std::ops::Range;

type Sizes = SmallVec<[usize; 4]>;

/// A view of some memory. Element `[i, j, ..]` lies at
/// `offset + i * strides[0] + j * strides[1] + ..`, counted in elements. Along a dimension that is
/// reversed, the index counts from the far end, so `offset` is always the lowest place.
///
/// Every product of its sizes fits in a `u32`, so plans may multiply them freely.
#[derive(PartialEq, Eq, Hash)]
pub struct TensorDesc {
    element: ElementType,
    shape: Sizes,
    strides: Sizes,
    offset: usize,
    /// One bit for each dimension that is reversed, of which each has a stride and several indices.
    reversed: u32,
}

/// Returns the number of elements of `shape`. The other sizes of an empty shape are held to the
/// same limit, so that any product of sizes fits in a `u32`.
fn element_count(shape: &[usize]) -> Result<usize> {
    let mut extent: usize = 1;
    for &size in shape {
        extent = extent.saturating_mul(size.max(1));
    }
    if u32::try_from(extent).is_err() {
        return Err(Error::TooLarge(format!(
            "the shape {shape:?} is past the limit of {} elements",
            u32::MAX
        )));
    }
    Ok(shape.iter().product())
}

fn row_major_strides(shape: &[usize]) -> Sizes {
    let mut strides = Sizes::from_slice(shape);
    let mut stride = 1;
    for dimension in (0..shape.len()).rev() {
        strides[dimension] = stride;
        stride *= shape[dimension];
    }
    strides
}

impl TensorDesc {
    /// Describes a row-major tensor that starts at the beginning of its memory.
    pub fn dense(element: ElementType, shape: &[usize]) -> Result<Self> {
        element_count(shape)?;
        Ok(Self {
            element,
            shape: Sizes::from_slice(shape),
            strides: row_major_strides(shape),
            offset: 0,
            reversed: 0,
        })
    }

    /// Describes a matrix whose rows start `row_stride` elements apart.
    pub fn strided_matrix(
        element: ElementType,
        [rows, columns]: [usize; 2],
        row_stride: usize,
    ) -> Result<Self> {
        element_count(&[rows, row_stride.max(columns)])?;
        Ok(Self {
            element,
            shape: Sizes::from_slice(&[rows, columns]),
            strides: Sizes::from_slice(&[row_stride, 1]),
            offset: 0,
            reversed: 0,
        })
    }

    /// Returns the type of the elements.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// Returns the size along each dimension.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Returns how many elements apart neighbours lie along each dimension.
    pub fn strides(&self) -> &[usize] {
        &self.strides
    }

    /// Returns the lowest place of any element.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Returns the number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Tells whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// Returns the size of the elements in bytes, without any gaps.
    #[inline]
    pub fn packed_bytes(&self) -> u64 {
        self.len() as u64 * self.element.bytes()
    }

    /// Returns the number of places from the first element to the last, with the gaps between.
    pub fn span(&self) -> usize {
        if self.is_empty() {
            return 0;
        }
        let mut last = 0;
        for (size, stride) in self.shape.iter().zip(&self.strides) {
            last += (size - 1) * stride;
        }
        last + 1
    }

    /// Returns the size of the [`span`](Self::span) in bytes.
    pub fn span_bytes(&self) -> u64 {
        self.span() as u64 * self.element.bytes()
    }

    /// Tells whether the elements lie in row-major order with no gaps.
    pub fn is_contiguous(&self) -> bool {
        let packed_strides = row_major_strides(&self.shape);
        let is_in_place = |dimension: usize| {
            self.shape[dimension] == 1 || self.strides[dimension] == packed_strides[dimension]
        };
        self.is_empty() || (self.reversed == 0 && (0..self.shape.len()).all(is_in_place))
    }

    /// Describes a copy of the elements that is row-major and has no gaps.
    #[must_use]
    pub fn packed(&self) -> Self {
        Self {
            element: self.element,
            shape: self.shape.clone(),
            strides: row_major_strides(&self.shape),
            offset: 0,
            reversed: 0,
        }
    }

    /// Describes the same layout with elements of another type.
    #[must_use]
    pub fn with_element(&self, element: ElementType) -> Self {
        Self {
            element,
            ..self.clone()
        }
    }

    /// Describes the same layout at another place.
    #[must_use]
    pub fn with_offset(&self, offset: usize) -> Self {
        Self {
            offset,
            ..self.clone()
        }
    }

    /// Describes the elements whose index along `dimension` lies in `range`.
    ///
    /// # Panics
    /// It panics if the tensor has no such dimension or indices.
    #[must_use]
    pub fn narrowed(&self, dimension: usize, range: Range<usize>) -> Self {
        assert!(range.start <= range.end && range.end <= self.shape[dimension]);
        self.stepped(dimension, range, 1)
    }

    /// Describes the same elements in another shape. Their strides must allow that.
    pub fn reshaped(&self, shape: &[usize]) -> Result<Self> {
        self.reshaped_in_place(shape)?.ok_or_else(|| {
            Error::Shape(format!(
                "the view {self:?} has gaps, so it cannot take the shape {shape:?}; copy it first"
            ))
        })
    }

    /// Describes the same elements as one row. They must be evenly spaced.
    pub fn flattened(&self) -> Result<Self> {
        self.reshaped(&[self.len()])
    }

    /// Returns the sizes of a tensor that must have the dimensions `names`. The error calls the
    /// tensor `what`.
    pub fn sizes<const N: usize>(&self, what: &str, names: [&str; N]) -> Result<[usize; N]> {
        self.shape().try_into().map_err(|_| {
            Error::Shape(format!(
                "{what} must have the shape [{}], not {:?}",
                names.join(", "),
                self.shape()
            ))
        })
    }

    /// Fails unless the tensor has `count` elements.
    pub fn require_len(&self, count: usize) -> Result<()> {
        if self.len() == count {
            return Ok(());
        }
        Err(Error::Shape(format!(
            "the shape {:?} has {} elements, not {count}",
            self.shape(),
            self.len()
        )))
    }

    /// Fails unless the tensor has `shape`. The error calls the tensor `what`.
    pub fn require_shape(&self, what: &str, shape: &[usize]) -> Result<()> {
        if self.shape() == shape {
            return Ok(());
        }
        Err(Error::Shape(format!(
            "{what} must have the shape {shape:?}, not {:?}",
            self.shape()
        )))
    }
}

/// Every call clones a description for its output, and `SmallVec`'s own clone is not a plain copy.
impl Clone for TensorDesc {
    #[inline]
    fn clone(&self) -> Self {
        Self {
            element: self.element,
            shape: Sizes::from_slice(&self.shape),
            strides: Sizes::from_slice(&self.strides),
            offset: self.offset,
            reversed: self.reversed,
        }
    }
}

/// The text is short, since it is part of the autotuner's keys and of messages.
impl fmt::Debug for TensorDesc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.element, self.shape())?;
        if self.strides != row_major_strides(&self.shape) {
            write!(f, " with strides {:?}", self.strides())?;
        }
        if self.reversed != 0 {
            let reversed = (0..self.shape.len()).filter(|&dimension| self.is_reversed(dimension));
            write!(f, " reversed along {:?}", Vec::from_iter(reversed))?;
        }
        if self.offset > 0 {
            write!(f, " from {}", self.offset)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matrix() -> TensorDesc {
        TensorDesc::dense(ElementType::F32, &[10, 6]).unwrap()
    }

    #[test]
    fn the_offsets_of_nested_views_add_up() {
        let rows = matrix().narrowed(0, 2..8);
        let block = rows.narrowed(0, 1..3).narrowed(1, 4..6);
        assert_eq!(block.offset(), 3 * 6 + 4);
        assert_eq!(block.span(), 6 + 2);
        assert_eq!(rows.flattened().unwrap().narrowed(0, 5..9).offset(), 17);
    }

    #[test]
    fn a_view_with_gaps_cannot_be_reshaped() {
        let columns = matrix().narrowed(1, 0..3);
        let error = columns.flattened().unwrap_err();
        assert!(error.to_string().contains("has gaps"), "{error}");
        assert!(columns.narrowed(0, 4..5).flattened().is_ok());
    }

    #[test]
    fn an_empty_shape_is_held_to_the_limit_too() {
        assert_eq!(element_count(&[0, 1 << 31]).unwrap(), 0);
        assert!(element_count(&[0, 1 << 31, 2]).is_err());
        assert!(element_count(&[usize::MAX, usize::MAX]).is_err());
    }
}
