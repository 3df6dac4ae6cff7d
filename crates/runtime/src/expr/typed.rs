//! The public expression, and what can be an operand of one.

use super::untyped::AnyExpr;
use crate::tensor::{Tensor, untyped};
use crate::{Element, Error, Result};
use std::marker::PhantomData;
use wgsure_plan::half::f16;
use wgsure_plan::{ElementType, Float, Function, Number};

/// Elementwise arithmetic that has not run yet. Operators and functions on tensors give one, and
/// [`eval`](Self::eval) runs all of it as one dispatch, with no tensor in between.
///
/// ```
/// # let gpu = wgsure_runtime::Gpu::new()?;
/// let a = gpu.tensor(&[1.0f32, -2.0, 3.0, -4.0], [2, 2])?;
/// let b = gpu.tensor(&[10.0, 1.0], [2])?;
/// let y = (&a * &b + 1.0).relu().eval()?;
/// assert_eq!(y.to_vec()?, [11.0, 0.0, 31.0, 0.0]);
/// # Ok::<(), wgsure_runtime::Error>(())
/// ```
///
/// Shapes broadcast as in NumPy. An operator cannot return an error, so the expression keeps it for
/// whatever runs it. Values of `f16` are computed in `f32`, and rounded only where they are stored,
/// compared or cast.
///
/// It reads its tensors when it runs. If their memory was written in between, through any view,
/// that is an error.
#[derive(Debug)]
#[must_use = "an expression runs only when it is evaluated, assigned or reduced"]
pub struct Expr<T = f32> {
    pub(super) untyped: Result<AnyExpr>,
    element: PhantomData<T>,
}

/// An operand of arithmetic on `T`: a tensor, an [`Expr`], a reference to either, or a scalar.
pub trait IntoExpr<T> {
    /// Returns it as an expression.
    fn into_expr(self) -> Expr<T>;
}

/// Returns the chain and the operands of `expr`, or the error that it holds.
pub fn untyped_expr<T>(expr: &Expr<T>) -> Result<&AnyExpr> {
    expr.untyped.as_ref().map_err(Error::clone)
}

/// Returns the `f32` in which an expression of floats is computed, with no rounding.
pub fn unrounded<T: Float>(expr: Expr<T>) -> Expr {
    Expr::new(expr.untyped)
}

impl<T> Expr<T> {
    pub(super) fn new(untyped: Result<AnyExpr>) -> Self {
        Self {
            untyped,
            element: PhantomData,
        }
    }

    pub(super) fn apply<const N: usize>(
        function: Function,
        operands: [Result<AnyExpr>; N],
    ) -> Self {
        let operands: Result<Vec<AnyExpr>> = operands.into_iter().collect();
        Self::new(operands.and_then(|operands| AnyExpr::apply(function, operands)))
    }

    pub(super) fn unary<U>(self, function: Function) -> Expr<U> {
        Expr::apply(function, [self.untyped])
    }

    pub(super) fn binary<U>(self, function: Function, other: impl IntoExpr<T>) -> Expr<U> {
        Expr::apply(function, [self.untyped, other.into_expr().untyped])
    }
}

impl<T: Number> Expr<T> {
    /// Returns a scalar, which must be a value of the type that `T` is computed in.
    pub(super) fn scalar(value: f64) -> Self {
        let value_type = ElementType::of::<T>().computed();
        let bits = match value_type {
            ElementType::I32 => value as i32 as u32,
            ElementType::U32 => value as u32,
            _ => (value as f32).to_bits(),
        };
        Self::new(Ok(AnyExpr::of_scalar(bits, value_type)))
    }

    /// Rounds values of `f16` as a store would, for a step whose result is of another type.
    pub(super) fn stored(self) -> Self {
        let is_stored = matches!(&self.untyped, Ok(expr) if expr.chain().is_copy());
        if ElementType::of::<T>() != ElementType::F16 || is_stored {
            return self;
        }
        self.unary(Function::ToF16)
    }

    pub(super) fn compare(self, function: Function, other: impl IntoExpr<T>) -> Expr<u32> {
        self.stored().binary(function, other.into_expr().stored())
    }

    /// Returns the shape of its result, or the error that it holds.
    pub fn shape(&self) -> Result<&[usize]> {
        Ok(untyped_expr(self)?.shape())
    }

    /// Runs it, and returns the result in a new tensor.
    pub fn eval(&self) -> Result<Tensor<T>> {
        untyped_expr(self)?
            .evaluate(ElementType::of::<T>())?
            .into_typed()
    }

    /// Runs it, and downloads the result.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.eval()?.to_vec()
    }
}

impl Expr {
    /// Stands for the result of a matrix product or a convolution, in an expression that is given
    /// to that operation as its epilogue.
    pub fn output() -> Self {
        Self::new(Ok(AnyExpr::of_given(ElementType::F32)))
    }
}

impl<T: Element> Tensor<T> {
    /// Writes `value` to every element, in place. It is a tensor, an expression or a scalar, and is
    /// broadcast to this shape. It may read the elements that it writes.
    ///
    /// ```
    /// # let gpu = wgsure_runtime::Gpu::new()?;
    /// # use wgsure_runtime::s;
    /// let mut cache = gpu.zeros::<f32>([2, 3])?;
    /// cache.slice(s![.., 1])?.assign(&gpu.tensor(&[1.0, 2.0], [2])?)?;
    /// cache.assign(&cache * 2.0)?;
    /// assert_eq!(cache.to_vec()?, [0.0, 2.0, 0.0, 0.0, 4.0, 0.0]);
    /// # Ok::<(), wgsure_runtime::Error>(())
    /// ```
    pub fn assign(&mut self, value: impl IntoExpr<T>) -> Result<()> {
        value.into_expr().untyped?.assign_to(untyped(self))
    }
}

impl<T> Clone for Expr<T> {
    fn clone(&self) -> Self {
        Self::new(self.untyped.clone())
    }
}

impl<T> IntoExpr<T> for Expr<T> {
    fn into_expr(self) -> Self {
        self
    }
}

impl<T> IntoExpr<T> for &Expr<T> {
    fn into_expr(self) -> Expr<T> {
        self.clone()
    }
}

impl<T: Element> IntoExpr<T> for &Tensor<T> {
    fn into_expr(self) -> Expr<T> {
        Expr::new(Ok(AnyExpr::of_tensor(untyped(self))))
    }
}

impl<T: Element> IntoExpr<T> for Tensor<T> {
    fn into_expr(self) -> Expr<T> {
        (&self).into_expr()
    }
}

impl<T: Number> IntoExpr<T> for T {
    fn into_expr(self) -> Expr<T> {
        Expr::scalar(self.into())
    }
}

/// Arithmetic does not round an `f32` that meets `f16`.
impl IntoExpr<f16> for f32 {
    fn into_expr(self) -> Expr<f16> {
        Expr::scalar(self.into())
    }
}
