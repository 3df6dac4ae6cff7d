//! Shapes, and the limits that keep arithmetic on them from overflowing.

use crate::Result;
use crate::error::{ensure, error};
use smallvec::{SmallVec, smallvec};

/// The size along each axis, or a list of axes.
pub type Shape = SmallVec<[usize; 6]>;

/// The library's views have at most this many axes.
pub const MAX_RANK: usize = 32;
/// Indices are `i32` on the device, so each element's position must be one.
pub const MAX_ELEMENTS: usize = i32::MAX as usize;

/// Returns the number of elements, or an error if `shape` is past a limit. The sizes of an empty
/// shape count too, so the product of any of the sizes of a checked shape is within the limit.
pub fn checked_len(shape: &[usize]) -> Result<usize> {
    ensure!(
        shape.len() <= MAX_RANK,
        TooLarge,
        "a tensor of {} axes is past the limit of {MAX_RANK}",
        shape.len()
    );
    let span = shape
        .iter()
        .fold(1, |span: usize, &size| span.saturating_mul(size.max(1)));
    ensure!(
        span <= MAX_ELEMENTS,
        TooLarge,
        "a tensor of shape {shape:?} is past the limit of {MAX_ELEMENTS} elements"
    );
    Ok(shape.iter().product())
}

/// Returns a size or a count that a model states. The product of two such cannot overflow.
pub fn size(stated: i64) -> Result<usize> {
    ensure!(stated >= 0, Invalid, "a size or a count cannot be {stated}");
    ensure!(
        stated <= MAX_ELEMENTS as i64,
        TooLarge,
        "a size of {stated} is past the limit of {MAX_ELEMENTS}"
    );
    Ok(stated as usize)
}

/// Does as [`size`] for each.
pub fn sizes(stated: &[i64]) -> Result<Shape> {
    stated.iter().copied().map(size).collect()
}

/// Returns `axis`, which may count from the end, as one of `rank` axes.
pub fn axis(axis: i64, rank: usize) -> Result<usize> {
    from_start(axis, rank)
        .ok_or_else(|| error!(Invalid, "a tensor of {rank} axes has no axis {axis}"))
}

/// Does as [`axis`] for each, and fails if two are the same.
pub fn axes(listed: &[i64], rank: usize) -> Result<Shape> {
    let mut axes = Shape::new();
    for &listed_axis in listed {
        let number = axis(listed_axis, rank)?;
        ensure!(
            !axes.contains(&number),
            Invalid,
            "axis {number} is given twice"
        );
        axes.push(number);
    }
    Ok(axes)
}

/// Returns `index`, which may count from the end, if it is one of `size` places.
fn from_start(index: i64, size: usize) -> Option<usize> {
    let counted = if index < 0 {
        index + size as i64
    } else {
        index
    };
    usize::try_from(counted).ok().filter(|&place| place < size)
}

/// Does as [`from_start`] for the index of an element, with an error for one outside the axis.
pub fn position(index: i64, size: usize) -> Result<usize> {
    from_start(index, size).ok_or_else(|| {
        error!(
            Index,
            "the index {index} lies outside an axis of size {size}"
        )
    })
}

/// Returns the shape that NumPy's rule gives to both.
pub fn broadcast(first: &[usize], second: &[usize]) -> Result<Shape> {
    let mut shape = with_rank(first, second.len());
    for (size, &other) in shape.iter_mut().rev().zip(second.iter().rev()) {
        ensure!(
            *size == other || *size == 1 || other == 1,
            Invalid,
            "the shapes {first:?} and {second:?} do not broadcast"
        );
        if *size == 1 {
            *size = other;
        }
    }
    Ok(shape)
}

/// Returns `shape` with first axes of size 1, so that it has at least `rank`.
pub fn with_rank(shape: &[usize], rank: usize) -> Shape {
    let mut longer: Shape = smallvec![1; rank.saturating_sub(shape.len())];
    longer.extend_from_slice(shape);
    longer
}

/// Returns `shape` with `sizes` in place of the size of `axis`.
pub fn replaced(shape: &[usize], axis: usize, sizes: &[usize]) -> Shape {
    joined(&[&shape[..axis], sizes, &shape[axis + 1..]])
}

/// Returns the sizes of all of `parts`, in order.
pub fn joined(parts: &[&[usize]]) -> Shape {
    let mut shape = Shape::new();
    for part in parts {
        shape.extend_from_slice(part);
    }
    shape
}

/// Returns the row-major stride of each axis.
pub fn strides(shape: &[usize]) -> Shape {
    let mut strides: Shape = smallvec![1; shape.len()];
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis] * shape[axis];
    }
    strides
}
