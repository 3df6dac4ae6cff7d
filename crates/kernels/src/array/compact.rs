//! Stream compaction: the elements that a mask keeps, in their order.

use super::scatter::ScatterOp;
use crate::scan::cumsum;
use crate::{Element, Expr, IntoExpr, Result, Tensor, s};
use wgsure_plan::{ElementType, TensorDesc, axis_of};
use wgsure_runtime::internal::output;

/// Where the elements that a mask keeps go.
struct Places {
    /// The place of each element that is kept, and one that is out of range for each other.
    places: Tensor<u32>,
    count: Tensor<u32>,
}

impl Places {
    /// Takes the elements of `mask`, of any shape, in row-major order.
    fn new(mask: &Expr<u32>) -> Result<Self> {
        let counts = if mask.shape()?.len() == 1 {
            cumsum(mask.ne(0), 0)?
        } else {
            cumsum(mask.ne(0).eval()?.flatten()?, 0)?
        };
        let gpu = counts.gpu();
        let places = output(gpu, counts.shape())?;
        if counts.is_empty() {
            return Ok(Self {
                places,
                count: gpu.zeros([])?,
            });
        }
        // An element is kept where the count rises. A first count of 0 wraps around to be out of
        // range.
        let before = counts.slice(s![..-1])?;
        places.slice(s![..1])?.assign(counts.slice(s![..1])? - 1)?;
        places.slice(s![1..])?.assign(
            counts
                .slice(s![1..])?
                .ne(&before)
                .where_cond(&before, u32::MAX),
        )?;
        Ok(Self {
            places,
            count: counts.slice(s![-1])?.copy()?,
        })
    }

    /// Returns `values` at their places in `base`.
    fn fill<T: Element>(&self, base: &Tensor<T>, values: &Tensor<T>) -> Result<Tensor<T>> {
        ScatterOp::new(false).run(base, &self.places, values, 0)
    }

    /// Waits for the count, and returns just the kept elements of `values`.
    fn extract<T: Element>(&self, values: &Tensor<T>) -> Result<Tensor<T>> {
        // Every element of the base is replaced, so it needs no memory of its own.
        let base = values.first_rows(self.count.to_scalar()? as usize)?;
        self.fill(&base, values)
    }
}

/// Moves the slices along the first axis of `values` whose `mask` is not 0 to the front, and fills
/// the rest with zeros. It also returns their count, which stays on the device, so it waits for
/// nothing.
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
    let length = values.shape()[axis_of(values.shape(), 0)?];
    let mask = mask.into_expr();
    require_shape(&mask, &[length])?;
    let places = Places::new(&mask)?;
    Ok((
        places.fill(&values.gpu().zeros(values.shape())?, values)?,
        places.count,
    ))
}

fn require_shape(mask: &Expr<u32>, shape: &[usize]) -> Result<()> {
    TensorDesc::dense(ElementType::U32, mask.shape()?)?.require_shape("the mask", shape)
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
    let mask = mask.into_expr();
    require_shape(&mask, values.shape())?;
    Places::new(&mask)?.extract(&values.flatten()?)
}

/// Returns the row-major positions at which `mask` is not 0. It waits as [`extract`] does.
pub fn flatnonzero(mask: impl IntoExpr<u32>) -> Result<Tensor<u32>> {
    let places = Places::new(&mask.into_expr())?;
    places.extract(
        &places
            .count
            .gpu()
            .arange(0, places.places.len() as u32, 1)?,
    )
}
