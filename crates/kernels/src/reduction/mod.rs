//! Sums, extremes, moments and norms over any axes.
//!
//! Each takes a tensor or an [`Expr`], whose arithmetic runs within the reduction. The axes are one
//! index, an array of them, or `..` for all; in [`Keep`] they stay, with a size of 1.
//!
//! ```
//! use wgsure::Keep;
//! use wgsure::reduction::{max, sum};
//!
//! let gpu = wgsure::Gpu::new()?;
//! let x = gpu.tensor(&[1, 2, 3, 4, 5, 6], [2, 3])?;
//! assert_eq!(sum(&x * &x, ..)?.to_scalar()?, 91);
//! assert_eq!((&x - max(&x, Keep(-1))?).to_vec()?, [-2, -1, 0, -2, -1, 0]);
//! # Ok::<(), wgsure::Error>(())
//! ```

mod op;

#[doc(hidden)]
pub use op::ReduceOp;

use crate::lines::{Combine, Operands, finished};
use crate::{Axes, Error, Expr, Float, IntoExpr, Keep, Number, Result, Tensor};
use std::fmt::Display;
use wgsure_plan::{Chain, are_kept, axes_of};
use wgsure_runtime::internal::{AnyTensor, unrounded, untyped_expr};

/// The axes of one reduction.
struct Reduction {
    axes: Vec<usize>,
    /// The number of values that each result is made of.
    count: usize,
    output_shape: Vec<usize>,
}

impl Reduction {
    fn new(shape: &[usize], axes: &impl Axes) -> Result<Self> {
        let numbers = axes_of(shape, axes)?;
        let mut output_shape = Vec::new();
        for (axis, &size) in shape.iter().enumerate() {
            if !numbers.contains(&axis) {
                output_shape.push(size);
            } else if are_kept(axes) {
                output_shape.push(1);
            }
        }
        let count = numbers.iter().map(|&axis| shape[axis]).product();
        Ok(Self {
            axes: numbers,
            count,
            output_shape,
        })
    }

    /// Fails unless each result has more than `fewest` values. A message calls it `what`.
    fn require_more_than(&self, fewest: usize, what: impl Display) -> Result<()> {
        if self.count > fewest {
            return Ok(());
        }
        Err(Error::Shape(format!(
            "the axes {:?} hold {} values, too few to have {what}",
            self.axes, self.count
        )))
    }

    /// Returns the results in the type that `T` is computed in.
    fn run<T: Number>(&self, values: &Expr<T>, combine: Combine) -> Result<AnyTensor> {
        let operands = Operands::new(values, Chain::MAX_INPUTS)?;
        if operands.shape().contains(&0) {
            let identity = operands
                .gpu()
                .full(u32::from(combine == Combine::Product), &self.output_shape)?;
            return untyped_expr(&identity.cast::<T>())?.evaluate(operands.chain.result_type());
        }
        let results = op::reduce(&operands, &self.axes, combine)?;
        Ok(results.viewed(results.desc().reshaped(&self.output_shape)?))
    }

    /// Returns the sums of `values`, for an expression that finishes them.
    fn sums(&self, values: &Expr) -> Result<Tensor> {
        self.run(values, Combine::Sum)?.typed()
    }
}

/// Returns the sums over `axes`. A sum of nothing is 0, and one of integers wraps around.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let x = gpu.tensor(&[1, 2, 3, 4], [2, 2])?;
/// assert_eq!(wgsure::reduction::sum(&x, 0)?.to_vec()?, [4, 6]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn sum<T: Number>(values: impl IntoExpr<T>, axes: impl Axes) -> Result<Tensor<T>> {
    let values = values.into_expr();
    finished(&Reduction::new(values.shape()?, &axes)?.run(&values, Combine::Sum)?)
}

/// Returns the products over `axes`. A product of nothing is 1, and one of integers wraps around.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let x = gpu.arange(1u32, 6, 1)?;
/// assert_eq!(wgsure::reduction::prod(&x, ..)?.to_scalar()?, 120);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn prod<T: Number>(values: impl IntoExpr<T>, axes: impl Axes) -> Result<Tensor<T>> {
    let values = values.into_expr();
    finished(&Reduction::new(values.shape()?, &axes)?.run(&values, Combine::Product)?)
}

/// Returns the greatest value over `axes`, or NaN if there is one. The axes must not be empty.
///
/// ```
/// use wgsure::reduction::{max, min};
///
/// let gpu = wgsure::Gpu::new()?;
/// let x = gpu.tensor(&[3, 9, 7, 1], [2, 2])?;
/// assert_eq!(max(&x, -1)?.to_vec()?, [9, 7]);
/// assert_eq!(min(&x, ..)?.to_scalar()?, 1);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn max<T: Number>(values: impl IntoExpr<T>, axes: impl Axes) -> Result<Tensor<T>> {
    extreme(&values.into_expr(), &axes, Combine::Maximum)
}

/// Returns the least value over `axes`, or NaN if there is one. The axes must not be empty.
pub fn min<T: Number>(values: impl IntoExpr<T>, axes: impl Axes) -> Result<Tensor<T>> {
    extreme(&values.into_expr(), &axes, Combine::Minimum)
}

fn extreme<T: Number>(values: &Expr<T>, axes: &impl Axes, combine: Combine) -> Result<Tensor<T>> {
    let reduction = Reduction::new(values.shape()?, axes)?;
    reduction.require_more_than(0, "a minimum or a maximum")?;
    finished(&reduction.run(values, combine)?)
}

/// Returns the index of the first greatest value over `axes`, or of the first NaN. Over several
/// axes it counts in row-major order, with the axes as the tensor has them.
///
/// ```
/// use wgsure::reduction::{argmax, argmin};
///
/// let gpu = wgsure::Gpu::new()?;
/// let x = gpu.tensor(&[3, 9, 9, 7, 1, 4], [2, 3])?;
/// assert_eq!(argmax(&x, -1)?.to_vec()?, [1, 0]);
/// assert_eq!(argmin(&x, ..)?.to_scalar()?, 4);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn argmax<T: Number>(values: impl IntoExpr<T>, axes: impl Axes) -> Result<Tensor<u32>> {
    index_of_extreme(&values.into_expr(), axes, Combine::Maximum)
}

/// Does as [`argmax`] for the least value.
pub fn argmin<T: Number>(values: impl IntoExpr<T>, axes: impl Axes) -> Result<Tensor<u32>> {
    index_of_extreme(&values.into_expr(), axes, Combine::Minimum)
}

fn index_of_extreme<T: Number>(
    values: &Expr<T>,
    axes: impl Axes,
    combine: Combine,
) -> Result<Tensor<u32>> {
    let reduction = Reduction::new(values.shape()?, &axes)?;
    // Two kernels might round one expression differently, and then no value would equal the
    // extreme.
    let values = &stored(values)?;
    let extremes = extreme(values, &Keep(&reduction.axes), combine)?;
    let mut index_shape = vec![1; values.shape()?.len()];
    for &axis in &reduction.axes {
        index_shape[axis] = values.shape()?[axis];
    }
    let indices = extremes
        .gpu()
        .arange(0, reduction.count as u32, 1)?
        .reshape(index_shape)?;
    let is_extreme = values.eq(&extremes) | values.ne(values);
    min(is_extreme.where_cond(indices, u32::MAX), axes)
}

/// Returns an expression that only reads a tensor, with the values of `values`.
fn stored<T: Number>(values: &Expr<T>) -> Result<Expr<T>> {
    let untyped = untyped_expr(values)?;
    if untyped.chain().is_copy() {
        return Ok(values.clone());
    }
    Ok(values.eval()?.into_expr())
}

/// Returns the means over `axes`, which must not be empty.
///
/// ```
/// use wgsure::reduction::{mean, std, var};
///
/// let gpu = wgsure::Gpu::new()?;
/// let x = gpu.tensor(&[1.0f32, 1.0, 5.0, 5.0], [4])?;
/// assert_eq!(mean(&x, ..)?.to_scalar()?, 3.0);
/// assert_eq!(var(&x, .., 0)?.to_scalar()?, 4.0);
/// assert_eq!(std(&x, .., 0)?.to_scalar()?, 2.0);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn mean<T: Float>(values: impl IntoExpr<T>, axes: impl Axes) -> Result<Tensor<T>> {
    let values = unrounded(values.into_expr());
    let reduction = Reduction::new(values.shape()?, &axes)?;
    reduction.require_more_than(0, "a mean")?;
    (reduction.sums(&values)? / reduction.count as f32)
        .cast()
        .eval()
}

/// Returns the variances over `axes`: the sum of the squared distances from the mean, over the
/// count less `ddof`. That is 0 for a population and 1 for a sample, and must be less than the
/// count.
pub fn var<T: Float>(values: impl IntoExpr<T>, axes: impl Axes, ddof: usize) -> Result<Tensor<T>> {
    variance(&unrounded(values.into_expr()), &axes, ddof)?
        .cast()
        .eval()
}

/// Returns the square root of [`var`].
pub fn std<T: Float>(values: impl IntoExpr<T>, axes: impl Axes, ddof: usize) -> Result<Tensor<T>> {
    variance(&unrounded(values.into_expr()), &axes, ddof)?
        .sqrt()
        .cast()
        .eval()
}

/// Returns `values` less their means over `axes`. A large mean is known only to its last place,
/// which may be much beside their spread, so the mean of what is left is taken off too.
pub(crate) fn centred(values: &Expr, axes: &[usize]) -> Result<Expr> {
    let roughly = values - mean(values, Keep(axes))?;
    Ok(&roughly - mean(&roughly, Keep(axes))?)
}

fn variance(values: &Expr, axes: &impl Axes, ddof: usize) -> Result<Expr> {
    let reduction = Reduction::new(values.shape()?, axes)?;
    reduction.require_more_than(ddof, format_args!("a variance with a ddof of {ddof}"))?;
    let distances = centred(values, &reduction.axes)?;
    Ok(reduction.sums(&distances.square())? / (reduction.count - ddof) as f32)
}

/// Returns the vector norms of order `p` over `axes`: 1 for the sum of the sizes, 2 for the length,
/// and infinity for the greatest size. `p` must be above 0. As in NumPy, the powers may overflow.
///
/// ```
/// use wgsure::reduction::norm;
///
/// let gpu = wgsure::Gpu::new()?;
/// let x = gpu.tensor(&[3.0f32, -4.0], [2])?;
/// assert_eq!(norm(&x, .., 1.0)?.to_scalar()?, 7.0);
/// assert_eq!(norm(&x, .., f32::INFINITY)?.to_scalar()?, 4.0);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn norm<T: Float>(values: impl IntoExpr<T>, axes: impl Axes, p: f32) -> Result<Tensor<T>> {
    let sizes = unrounded(values.into_expr()).abs();
    let reduction = Reduction::new(sizes.shape()?, &axes)?;
    match p {
        1.0 => finished(&reduction.run(&sizes, Combine::Sum)?),
        2.0 => reduction.sums(&sizes.square())?.sqrt().cast().eval(),
        f32::INFINITY => finished(&reduction.run(&sizes, Combine::Maximum)?),
        _ if p > 0.0 => reduction.sums(&sizes.pow(p))?.pow(p.recip()).cast().eval(),
        _ => Err(Error::Argument(format!(
            "the order of a norm must be above 0, not {p}"
        ))),
    }
}

/// Returns the sums of the products along the last axis, which both must have with one size. Other
/// axes broadcast, as in NumPy's `vecdot`.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let x = gpu.tensor(&[1, 2, 3], [3])?;
/// assert_eq!(wgsure::reduction::dot(&x, &x)?.to_scalar()?, 14);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn dot<T: Number>(a: impl IntoExpr<T>, b: impl IntoExpr<T>) -> Result<Tensor<T>> {
    let a = a.into_expr();
    let b = b.into_expr();
    if a.shape()?.last() != b.shape()?.last() {
        return Err(Error::Shape(format!(
            "a dot product needs last axes of one size, not the shapes {:?} and {:?}",
            a.shape()?,
            b.shape()?
        )));
    }
    sum(a * b, -1)
}
