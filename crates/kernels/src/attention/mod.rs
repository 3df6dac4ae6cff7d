//! Scaled dot-product attention, in one kernel that never stores the scores.

mod op;

#[doc(hidden)]
pub use op::{AttentionOp, AttentionParams};

use crate::array::pad;
use crate::{Error, Result, Tensor};
use wgsure_plan::Scalars;
use wgsure_runtime::internal::{View, desc, execute, profile};

const MAX_KEY_WIDTH: usize = 4_096;

/// The options of [`attention`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Attention<'a> {
    scale: Option<f32>,
    mask: Option<&'a Tensor>,
    is_causal: bool,
}

impl<'a> Attention<'a> {
    /// Starts with no mask, and a scale of 1 over the root of a key's width.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the factor of the scores.
    #[must_use]
    pub fn scale(self, scale: f32) -> Self {
        Self {
            scale: Some(scale),
            ..self
        }
    }

    /// Adds `mask`, broadcast to `[.., heads, queries, keys]`, to the scores. Minus infinity hides
    /// a key, so a mask of 0 and 1 becomes one by `keep.where_cond(0.0, f32::NEG_INFINITY)`.
    #[must_use]
    pub fn mask(self, mask: &'a Tensor) -> Self {
        Self {
            mask: Some(mask),
            ..self
        }
    }

    /// Hides from each query the keys that come after it. The last query stands at the last key, so
    /// new queries can attend to a longer cache.
    #[must_use]
    pub fn causal(self, is_causal: bool) -> Self {
        Self { is_causal, ..self }
    }
}

/// The sizes of one call.
struct Sizes {
    batch: usize,
    /// The heads of the keys.
    heads: usize,
    /// The heads of queries that share one of those.
    groups: usize,
    key_count: usize,
    key_width: usize,
    value_width: usize,
}

impl Sizes {
    fn new(queries: &[usize], keys: &[usize], values: &[usize]) -> Option<Self> {
        let [query_batch @ .., _, query_width] = queries else {
            return None;
        };
        let [key_batch @ .., key_count, key_width] = keys else {
            return None;
        };
        let (&value_width, value_rows) = values.split_last()?;
        let (&query_heads, batch) = query_batch.split_last().unwrap_or((&1, &[]));
        let (&heads, of_keys) = key_batch.split_last().unwrap_or((&1, &[]));
        let agree = queries.len() == keys.len()
            && batch == of_keys
            && query_width == key_width
            && *key_width > 0
            && value_rows == &keys[..keys.len() - 1]
            && query_heads.is_multiple_of(heads);
        agree.then(|| Self {
            batch: batch.iter().product(),
            heads,
            groups: query_heads / heads.max(1),
            key_count: *key_count,
            key_width: *key_width,
            value_width,
        })
    }

    /// Views a tensor with `groups` heads for each head of keys as the operation takes it.
    fn by_head(&self, tensor: &Tensor, groups: usize) -> Result<Tensor> {
        let &[.., rows, width] = tensor.shape() else {
            unreachable!("each operand has rows")
        };
        tensor.reshape([self.batch, self.heads, groups, rows, width])
    }

    /// Does the same for a mask of `scores`. An axis that it lacks keeps a size of 1, since the
    /// scores may be more than a tensor can hold.
    fn mask_by_head(&self, mask: &Tensor, scores: &[usize]) -> Result<Tensor> {
        let mut pairs = mask.shape().iter().rev().zip(scores.iter().rev());
        if mask.shape().len() > scores.len() || pairs.any(|(&own, &size)| own != 1 && own != size) {
            return Err(Error::Shape(format!(
                "a mask of shape {:?} does not broadcast to the scores, of shape {scores:?}",
                mask.shape()
            )));
        }
        let mut shape = vec![1; scores.len().max(3) - mask.shape().len()];
        shape.extend(mask.shape());
        let (own_batch, &[heads, rows, columns]) =
            shape.split_last_chunk().expect("it has three axes");
        let [heads, groups] = if heads == 1 {
            [1, 1]
        } else {
            [self.heads, self.groups]
        };
        let mut mask = if is_reversed(mask) {
            mask.copy()?
        } else {
            mask.view()
        };
        let mut batch = 1;
        if own_batch.iter().any(|&size| size != 1) {
            mask = mask
                .broadcast_to([&scores[..own_batch.len()], &shape[own_batch.len()..]].concat())?;
            batch = self.batch;
        }
        mask.reshape([batch, heads, groups, rows, columns])
    }
}

fn is_reversed(tensor: &Tensor) -> bool {
    (0..tensor.shape().len()).any(|axis| desc(tensor).is_reversed(axis))
}

/// Returns `tensor`, or a copy, with rows of aligned vec4s. A width that is no multiple of 4 gets
/// zeros.
fn in_vec4s(tensor: &Tensor) -> Result<Tensor> {
    let view = desc(tensor);
    let last = view.shape().len() - 1;
    let is_aligned =
        |axis: usize| view.shape()[axis] == 1 || view.strides()[axis].is_multiple_of(4);
    let width = view.shape()[last];
    // The rows of one head must fit a binding together, which those of a wider tensor may not.
    let head_bytes = 4 * view.shape()[last - 1] * view.strides()[last - 1];
    let suits = width.is_multiple_of(4)
        && view.strides()[last] == 1
        && view.offset().is_multiple_of(4)
        && (0..last).all(is_aligned)
        && !is_reversed(tensor)
        && head_bytes as u64 <= profile(tensor.gpu()).max_binding_bytes / 2;
    if suits {
        return Ok(tensor.view());
    }
    let mut widths = vec![[0; 2]; last + 1];
    widths[last][1] = width.next_multiple_of(4) - width;
    pad(tensor, &widths, 0.0)
}

/// Returns `softmax(scale * Q Kᵀ + mask) V` for each head.
///
/// `queries` are `[.., heads, queries, width]`, `keys` are `[.., key heads, keys, width]`, and
/// `values` differ from the keys in their width at most. With fewer key heads, each serves that
/// many neighbouring heads of queries. Views, such as the filled part of a cache, are read in
/// place. A query that sees no key gives zeros.
///
/// ```
/// use wgsure::attention::{Attention, attention};
///
/// let gpu = wgsure::Gpu::new()?;
/// let queries = gpu.zeros([1, 2, 4])?;
/// let values = gpu.tensor(&[2.0, 4.0], [1, 2, 1])?;
/// let output = attention(&queries, &queries, &values, &Attention::new().causal(true))?;
/// assert_eq!(output.to_vec()?, [2.0, 3.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn attention(
    queries: &Tensor,
    keys: &Tensor,
    values: &Tensor,
    options: &Attention<'_>,
) -> Result<Tensor> {
    let Some(sizes) = Sizes::new(queries.shape(), keys.shape(), values.shape()) else {
        return Err(Error::Shape(format!(
            "queries {:?}, keys {:?} and values {:?} do not fit: they must be [.., heads, queries, width], \
             [.., key heads, keys, width] and [.., key heads, keys, any width], with one batch, a width above 0 and \
             heads that are a multiple of the key heads",
            queries.shape(),
            keys.shape(),
            values.shape()
        )));
    };
    if sizes.key_width > MAX_KEY_WIDTH {
        return Err(Error::TooLarge(format!(
            "a key's width of {} is past the limit of {MAX_KEY_WIDTH}",
            sizes.key_width
        )));
    }
    let rows = &queries.shape()[..queries.shape().len() - 1];
    let scores = [rows, &[sizes.key_count]].concat();
    let mask = options
        .mask
        .map(|mask| sizes.mask_by_head(mask, &scores))
        .transpose()?;
    let shape = [rows, &[sizes.value_width]].concat();
    if queries.is_empty() || values.is_empty() {
        return queries.gpu().zeros(shape);
    }
    let mut inputs = vec![
        sizes.by_head(&in_vec4s(queries)?, sizes.groups)?,
        sizes.by_head(&in_vec4s(keys)?, 1)?,
        sizes.by_head(&in_vec4s(values)?, 1)?,
    ];
    inputs.extend(mask);
    let scale = options
        .scale
        .unwrap_or((sizes.key_width as f32).sqrt().recip());
    let op = AttentionOp::new(options.is_causal);
    let output: Tensor = execute(
        queries.gpu(),
        &op,
        inputs.iter().map(View::from),
        &Scalars::new().float("scale", scale),
    )?;
    output
        .slice_axis(-1, ..sizes.value_width)?
        .contiguous()?
        .reshape(shape)
}
