//! Stable sorts along one axis.
//!
//! Keys that are equal keep their order, in a descending sort too. The two zeros are equal. Every
//! NaN is greater than any number, so NaNs come last in an ascending order and first in a
//! descending one.

mod op;

#[doc(hidden)]
pub use op::{Payload, SortOp};

use crate::array::{concat, take_along_axis};
use crate::lines::{finished, widened};
use crate::{Element, Error, Index, Number, Result, Tensor};
use wgsure_plan::{Scalars, axis_of};
use wgsure_runtime::internal::{AnyExpr, AnyTensor, View, desc, execute_all, output, profile};

/// Fewer keys than this are sorted at once, since the memory that parts would save is not worth
/// their dispatches.
const MANY_KEYS: usize = 1 << 20;

/// The direction of a sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// The least key comes first.
    Ascending,
    /// The greatest key comes first.
    Descending,
}

/// Returns `keys`, sorted along `axis`.
///
/// ```
/// use wgsure::sort::{Order, sort};
///
/// let gpu = wgsure::Gpu::new()?;
/// let keys = gpu.tensor(&[3, -1, 2], [3])?;
/// assert_eq!(sort(&keys, 0, Order::Ascending)?.to_vec()?, [-1, 2, 3]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn sort<K: Number>(keys: &Tensor<K>, axis: impl Index, order: Order) -> Result<Tensor<K>> {
    let rows = Rows::new(keys, axis)?;
    rows.restore(&rows.sort(vec![rows.gather(keys)?], order, Payload::None)?[0])
}

/// Returns the indices along `axis` that would sort `keys`.
///
/// ```
/// use wgsure::sort::{Order, argsort};
///
/// let gpu = wgsure::Gpu::new()?;
/// let depths = gpu.tensor(&[0.5f32, 2.0, 0.5], [3])?;
/// assert_eq!(argsort(&depths, 0, Order::Descending)?.to_vec()?, [1, 0, 2]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn argsort<K: Number>(keys: &Tensor<K>, axis: impl Index, order: Order) -> Result<Tensor<u32>> {
    let axis = axis_of(keys.shape(), axis)?;
    let indices_of = |keys: &Tensor<K>| {
        let rows = Rows::new(keys, axis)?;
        let indices = rows
            .sort(vec![rows.gather(keys)?], order, Payload::Indices)?
            .remove(1);
        rows.restore(&indices)
    };
    // Lines that must be gathered first would take five times their memory, so they go in halves.
    let others = (0..keys.shape().len()).filter(|&other| other != axis);
    let widest = others.max_by_key(|&other| keys.shape()[other]);
    let are_rows = keys.swap_axes(axis, -1)?.is_contiguous();
    let Some(widest) = widest.filter(|_| !are_rows && keys.len() >= MANY_KEYS) else {
        return indices_of(keys);
    };
    let indices = output(keys.gpu(), keys.shape())?;
    let size = keys.shape()[widest];
    for half in [0..size / 2, size / 2..size] {
        let part = indices_of(&keys.slice_axis(widest, half.clone())?)?;
        indices.slice_axis(widest, half)?.assign(&part)?;
    }
    Ok(indices)
}

/// Returns what [`sort`] and [`argsort`] give, for the price of one.
///
/// ```
/// use wgsure::sort::{Order, sort_with_indices};
///
/// let gpu = wgsure::Gpu::new()?;
/// let (keys, indices) = sort_with_indices(&gpu.tensor(&[3, 1, 2], [3])?, 0, Order::Ascending)?;
/// assert_eq!((keys.to_vec()?, indices.to_vec()?), (vec![1, 2, 3], vec![1, 2, 0]));
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn sort_with_indices<K: Number>(
    keys: &Tensor<K>,
    axis: impl Index,
    order: Order,
) -> Result<(Tensor<K>, Tensor<u32>)> {
    let rows = Rows::new(keys, axis)?;
    let sorted = rows.sort(vec![rows.gather(keys)?], order, Payload::Indices)?;
    Ok((rows.restore(&sorted[0])?, rows.restore(&sorted[1])?))
}

/// Sorts `keys` along `axis`, and moves each of `values`, which have the same shape, with its key.
///
/// ```
/// use wgsure::sort::{Order, sort_pairs};
///
/// let gpu = wgsure::Gpu::new()?;
/// let keys = gpu.tensor(&[2u32, 1, 2], [3])?;
/// let values = gpu.tensor(&[0.1f32, 0.2, 0.3], [3])?;
/// let (_, values) = sort_pairs(&keys, &values, 0, Order::Ascending)?;
/// assert_eq!(values.to_vec()?, [0.2, 0.1, 0.3]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn sort_pairs<K: Number, V: Element>(
    keys: &Tensor<K>,
    values: &Tensor<V>,
    axis: impl Index,
    order: Order,
) -> Result<(Tensor<K>, Tensor<V>)> {
    desc(values).require_shape("the values", keys.shape())?;
    if size_of::<V>() != size_of::<u32>() {
        let (sorted, indices) = sort_with_indices(keys, axis, order)?;
        return Ok((sorted, take_along_axis(values, &indices, axis)?));
    }
    let rows = Rows::new(keys, axis)?;
    let sorted = rows.sort(
        vec![rows.gather(keys)?, rows.gather(values)?],
        order,
        Payload::Values,
    )?;
    Ok((rows.restore(&sorted[0])?, rows.restore(&sorted[1])?))
}

/// Returns the first `k` of what [`sort_with_indices`] gives: in a descending order, the `k`
/// greatest keys and their indices.
///
/// ```
/// use wgsure::sort::{Order, top_k};
///
/// let gpu = wgsure::Gpu::new()?;
/// let (best, indices) = top_k(&gpu.tensor(&[4, 9, 1, 7], [4])?, 2, 0, Order::Descending)?;
/// assert_eq!((best.to_vec()?, indices.to_vec()?), (vec![9, 7], vec![1, 3]));
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn top_k<K: Number>(
    keys: &Tensor<K>,
    k: usize,
    axis: impl Index,
    order: Order,
) -> Result<(Tensor<K>, Tensor<u32>)> {
    let number = axis_of(keys.shape(), axis)?;
    let length = keys.shape()[number];
    if k > length {
        return Err(Error::Shape(format!(
            "an axis of {length} keys has no top {k}; ask for fewer"
        )));
    }
    // To sort all the keys at once would take four times their memory. So many keys are taken a
    // stretch at a time, behind the best so far, which keeps equal ones in order.
    let is_worth_cutting = keys.len() >= MANY_KEYS && k <= length / 4;
    let stretch = if is_worth_cutting {
        length.div_ceil(6)
    } else {
        length
    };
    let first_k = |(sorted, indices): (Tensor<K>, Tensor<u32>)| {
        let count = k.min(sorted.shape()[number]);
        Result::<_>::Ok((
            sorted.slice_axis(axis, ..count)?.copy()?,
            indices.slice_axis(axis, ..count)?.copy()?,
        ))
    };
    let mut best = first_k(sort_with_indices(
        &keys.slice_axis(axis, ..stretch)?,
        axis,
        order,
    )?)?;
    for start in (stretch..length).step_by(stretch.max(1)) {
        let end = length.min(start + stretch);
        let more_keys = keys.slice_axis(axis, start..end)?;
        let mut line_shape = vec![1; keys.shape().len()];
        line_shape[number] = end - start;
        let more_indices = keys
            .gpu()
            .arange(start as u32, end as u32, 1)?
            .reshape(line_shape)?
            .broadcast_to(more_keys.shape())?;
        let candidates = concat(&[best.0, more_keys], axis)?;
        best = first_k(sort_pairs(
            &candidates,
            &concat(&[best.1, more_indices], axis)?,
            axis,
            order,
        )?)?;
    }
    Ok(best)
}

/// The lines along one axis of a tensor, as the rows of a matrix.
struct Rows {
    axis: usize,
    /// The tensor's shape once the axis has changed places with the last.
    swapped_shape: Vec<usize>,
    rows: usize,
    length: usize,
}

impl Rows {
    fn new<T: Element>(tensor: &Tensor<T>, axis: impl Index) -> Result<Self> {
        let axis = axis_of(tensor.shape(), axis)?;
        let swapped_shape = tensor.swap_axes(axis, -1)?.shape().to_vec();
        Ok(Self {
            axis,
            rows: swapped_shape[..swapped_shape.len() - 1].iter().product(),
            length: tensor.shape()[axis],
            swapped_shape,
        })
    }

    /// Returns the matrix, with `f32` in place of `f16`.
    fn gather<T: Element>(&self, tensor: &Tensor<T>) -> Result<AnyTensor> {
        widened(
            &tensor
                .swap_axes(self.axis, -1)?
                .reshape([self.rows, self.length])?,
        )
    }

    /// Undoes [`gather`](Self::gather).
    fn restore<T: Element>(&self, matrix: &AnyTensor) -> Result<Tensor<T>> {
        finished::<T>(matrix)?
            .reshape(&self.swapped_shape)?
            .swap_axes(self.axis, -1)?
            .contiguous()
    }

    /// Returns the outputs of a [`SortOp`] on `inputs`, whose rows may be longer than a binding.
    fn sort(
        &self,
        inputs: Vec<AnyTensor>,
        order: Order,
        payload: Payload,
    ) -> Result<Vec<AnyTensor>> {
        let gpu = inputs[0].gpu().clone();
        let mut op = SortOp {
            is_descending: order == Order::Descending,
            payload,
        };
        let longest = profile(&gpu).max_binding_bytes as usize / size_of::<u32>();
        if self.length <= longest {
            return execute_all(&gpu, &op, inputs.iter().map(View::from), &Scalars::new());
        }
        let mut sources = inputs;
        if payload == Payload::Indices {
            let indices = gpu.arange(0, self.length as u32, 1)?;
            sources.push(indices.broadcast_to([self.rows, self.length])?.into());
            op.payload = Payload::Values;
        }
        let mut outputs = Vec::new();
        for source in &sources {
            outputs.push(AnyExpr::of_tensor(source).evaluate(source.desc().element())?);
        }
        // This is an insertion sort of blocks, in which a step sorts two neighbours as one. That
        // keeps equal keys in order, and takes a time that grows with the square of the number of
        // blocks.
        let block = longest / 2;
        for newest in 1..self.length.div_ceil(block) {
            for first in (0..newest).rev() {
                let columns = first * block..((first + 2) * block).min(self.length);
                let pair_of =
                    |whole: &AnyTensor| whole.viewed(whole.desc().narrowed(1, columns.clone()));
                let pairs = Vec::from_iter(outputs.iter().map(pair_of));
                let sorted = execute_all(&gpu, &op, pairs.iter().map(View::from), &Scalars::new())?;
                for (pair, sorted) in pairs.iter().zip(&sorted) {
                    pair.copy_from(sorted)?;
                }
            }
        }
        Ok(outputs)
    }
}
