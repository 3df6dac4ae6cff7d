//! Stream compaction: the elements that a mask keeps, in their order.

use super::scatter::ScatterOp;
use crate::scan::cumsum;
use crate::{Element, Error, IntoExpr, Result, Tensor};
use wgsure_plan::axis_of;
use wgsure_runtime::internal::desc;

/// Moves the slices along the first axis of `values` whose `mask` is not 0 to the front, and fills the
/// rest with zeros. It also returns their count, which stays on the device, so it waits for nothing.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let x = gpu.tensor(&[5, -1, 7, -2], [4])?;
/// let (kept, count) = wgsure::array::compact(&x, x.gt(0))?;
/// assert_eq!((kept.to_vec()?, count.to_scalar()?), (vec![5, 7, 0, 0], 2));
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn compact<T: Element>(
    values: &Tensor<T>,
    mask: impl IntoExpr<u32>,
) -> Result<(Tensor<T>, Tensor<u32>)> {
    let gpu = values.gpu();
    let length = values.shape()[axis_of(values.shape(), 0)?];
    let is_kept = mask.into_expr().ne(0);
    if is_kept.shape()? != [length] {
        return Err(Error::Shape(format!(
            "the mask needs one element for each of the {length} along the first axis, not the shape {:?}",
            is_kept.shape()?
        )));
    }
    if length == 0 {
        return Ok((values.copy()?, gpu.zeros([])?));
    }
    // It is stored, since two kernels might round the arithmetic of a mask differently.
    let is_kept = is_kept.eval()?;
    let counts = cumsum(&is_kept, 0)?;
    let places = is_kept.where_cond(&counts - 1, u32::MAX).eval()?;
    let count = counts.slice_axis(0, -1)?.copy()?;
    drop((is_kept, counts));
    Ok((
        ScatterOp::new(false).run(&gpu.zeros(values.shape())?, &places, values, 0)?,
        count,
    ))
}

/// Returns the elements of `values` whose `mask`, of the same shape, is not 0, as one row. It waits
/// for their count, which gives the result its shape.
///
/// ```
/// use wgsure::array::{extract, flatnonzero};
///
/// let gpu = wgsure::Gpu::new()?;
/// let x = gpu.tensor(&[5, -1, 7, -2], [2, 2])?;
/// assert_eq!(extract(&x, x.lt(0))?.to_vec()?, [-1, -2]);
/// assert_eq!(flatnonzero(x.lt(0))?.to_vec()?, [1, 3]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn extract<T: Element>(values: &Tensor<T>, mask: impl IntoExpr<u32>) -> Result<Tensor<T>> {
    let mask = mask.into_expr().eval()?;
    desc(&mask).require_shape("the mask", values.shape())?;
    let (kept, count) = compact(&values.flatten()?, mask.flatten()?)?;
    kept.first_rows(count.to_scalar()? as usize)?.copy()
}

/// Returns the row-major positions at which `mask` is not 0. It waits as [`extract`] does.
pub fn flatnonzero(mask: impl IntoExpr<u32>) -> Result<Tensor<u32>> {
    let mask = mask.into_expr().eval()?.flatten()?;
    extract(&mask.gpu().arange(0, mask.len() as u32, 1)?, mask)
}
