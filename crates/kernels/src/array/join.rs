//! Tensors that are put together from others, each by a copy into a view of the result.

use super::side_by_side;
use crate::{Element, Error, Index, Number, Result, Tensor};
use std::borrow::Borrow;
use wgsure_plan::{axis_of, new_axis_of};
use wgsure_runtime::internal::{desc, output};

fn first<T>(tensors: &[impl Borrow<Tensor<T>>]) -> Result<&Tensor<T>> {
    match tensors.first() {
        Some(tensor) => Ok(tensor.borrow()),
        None => Err(Error::Argument(
            "there are no tensors to join; give at least one".into(),
        )),
    }
}

/// Joins `tensors` along `axis`. Their other sizes must be the same.
///
/// ```
/// use wgsure::array::{concat, stack};
///
/// let gpu = wgsure::Gpu::new()?;
/// let a = gpu.tensor(&[1, 2], [2])?;
/// let b = gpu.tensor(&[3, 4], [2])?;
/// assert_eq!(concat(&[&a, &b], 0)?.to_vec()?, [1, 2, 3, 4]);
/// assert_eq!(stack(&[&a, &b], 1)?.to_vec()?, [1, 3, 2, 4]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn concat<T: Element>(
    tensors: &[impl Borrow<Tensor<T>>],
    axis: impl Index,
) -> Result<Tensor<T>> {
    let first = first(tensors)?;
    let axis = axis_of(first.shape(), axis)?;
    let mut shape = first.shape().to_vec();
    shape[axis] = 0;
    for (number, tensor) in tensors.iter().enumerate() {
        let other = tensor.borrow().shape();
        let differs = |dimension: usize| dimension != axis && other[dimension] != shape[dimension];
        if other.len() != shape.len() || (0..shape.len()).any(differs) {
            return Err(Error::Shape(format!(
                "tensor {number} has the shape {other:?} and the first has {:?}, but they may differ only along axis {axis}",
                first.shape()
            )));
        }
        shape[axis] = shape[axis].saturating_add(other[axis]);
    }
    if let [_, second] = tensors
        && side_by_side::suits(first, second.borrow())
    {
        let rows = shape[..axis].iter().product();
        return side_by_side::joined(first, second.borrow(), rows)?.reshape(shape);
    }
    let joined = output(first.gpu(), &shape)?;
    let mut start = 0;
    for tensor in tensors {
        let end = start + tensor.borrow().shape()[axis];
        joined
            .slice_axis(axis, start..end)?
            .assign(tensor.borrow())?;
        start = end;
    }
    Ok(joined)
}

/// Joins `tensors`, which have one shape, along a new `axis`.
pub fn stack<T: Element>(
    tensors: &[impl Borrow<Tensor<T>>],
    axis: impl Index,
) -> Result<Tensor<T>> {
    let first = first(tensors)?;
    let axis = new_axis_of(first.shape(), axis)?;
    let mut layers = Vec::new();
    for (number, tensor) in tensors.iter().enumerate() {
        desc(tensor.borrow())
            .require_shape(&format!("tensor {number}, like the first,"), first.shape())?;
        layers.push(tensor.borrow().unsqueeze(axis)?);
    }
    concat(&layers, axis)
}

/// Surrounds `tensor` with `value`. `widths` holds the counts before and after each of its axes.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let x = gpu.tensor(&[1, 2], [1, 2])?;
/// assert_eq!(wgsure::array::pad(&x, &[[0, 0], [1, 2]], 9)?.to_vec()?, [9, 1, 2, 9, 9]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn pad<T: Number>(tensor: &Tensor<T>, widths: &[[usize; 2]], value: T) -> Result<Tensor<T>> {
    if widths.len() != tensor.shape().len() {
        return Err(Error::Shape(format!(
            "a tensor of shape {:?} needs one pair of widths for each axis, not {widths:?}",
            tensor.shape()
        )));
    }
    let padded_size = |(&size, &[before, after]): (&usize, &[usize; 2])| {
        size.saturating_add(before).saturating_add(after)
    };
    let shape = Vec::from_iter(tensor.shape().iter().zip(widths).map(padded_size));
    let padded = output(tensor.gpu(), &shape)?;
    // The borders are filled one axis at a time, so that nothing is written twice.
    let mut inside = padded.reshape(&shape)?;
    for (axis, &[before, _]) in widths.iter().enumerate() {
        let end = before + tensor.shape()[axis];
        inside.slice_axis(axis, ..before)?.assign(value)?;
        inside.slice_axis(axis, end..)?.assign(value)?;
        inside = inside.slice_axis(axis, before..end)?;
    }
    inside.assign(tensor)?;
    Ok(padded)
}
