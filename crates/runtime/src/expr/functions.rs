//! The elementwise functions, each of which is a method of both tensors and expressions.
//! `docs/arrays.md` gives their accuracy.

use super::typed::{Expr, IntoExpr};
use crate::tensor::Tensor;
use wgsure_plan::{ElementType, Float, Function, Integer, Number};

/// Defines each function on `Expr<T>` and on `Tensor<T>`. Its first parameter is the receiver, as
/// an expression, and its result type is that of the elements.
macro_rules! methods {
    ([$($generics:tt)*] $element:ty; $(
        $(#[$doc:meta])*
        fn $name:ident$(<$other:ident>)?($x:ident $(, $parameter:ident: $type:ty)*) -> $result:ty $body:block
    )*) => {
        impl<$($generics)*> Expr<$element> {$(
            $(#[$doc])*
            pub fn $name$(<$other: Number>)?(&self $(, $parameter: $type)*) -> Expr<$result> {
                let $x = self.clone();
                $body
            }
        )*}

        impl<$($generics)*> Tensor<$element> {$(
            #[doc = concat!("Does as [`Expr::", stringify!($name), "`].")]
            pub fn $name$(<$other: Number>)?(&self $(, $parameter: $type)*) -> Expr<$result> {
                self.into_expr().$name($($parameter),*)
            }
        )*}
    };
}

methods! {
    [T: Number] T;
    /// Converts each element as Rust's `as` does: a float is truncated and saturates, and a NaN
    /// becomes 0. A conversion to `f16` rounds to the nearest.
    ///
    /// ```
    /// # let gpu = wgsure_runtime::Gpu::new()?;
    /// let x = gpu.tensor(&[-1.5f32, 2.9, 1e10], [3])?;
    /// assert_eq!(x.cast::<i32>().to_vec()?, [-1, 2, i32::MAX]);
    /// # Ok::<(), wgsure_runtime::Error>(())
    /// ```
    fn cast<U>(x) -> U {
        let from = ElementType::of::<T>();
        match ElementType::of::<U>() {
            to if to == from => Expr::new(x.untyped),
            to if to == from.computed() => Expr::new(x.stored().untyped),
            ElementType::I32 => x.stored().unary(Function::ToI32),
            ElementType::U32 => x.stored().unary(Function::ToU32),
            ElementType::F16 => x.cast::<f32>().unary(Function::ToF16),
            _ => x.unary(Function::ToF32),
        }
    }
    /// Returns the size of each element.
    fn abs(x) -> T { x.unary(Function::Abs) }
    /// Returns -1, 0 or 1 by the sign of each element. A NaN stays one.
    fn sign(x) -> T { x.unary(Function::Sign) }
    /// Returns each element times itself.
    fn square(x) -> T { &x * &x }
    /// Returns the lesser of each pair, or NaN if either is one.
    fn minimum(x, other: impl IntoExpr<T>) -> T { x.binary(Function::Minimum, other) }
    /// Returns the greater of each pair, or NaN if either is one.
    fn maximum(x, other: impl IntoExpr<T>) -> T { x.binary(Function::Maximum, other) }
    /// Limits each element to the range from `low` to `high`. A NaN stays one.
    fn clip(x, low: impl IntoExpr<T>, high: impl IntoExpr<T>) -> T { x.maximum(low).minimum(high) }
    /// Returns 0 in place of each negative element.
    fn relu(x) -> T { x.maximum(Expr::scalar(0.0)) }
    /// Returns 1 where the two are equal, and else 0. A NaN equals nothing.
    fn eq(x, other: impl IntoExpr<T>) -> u32 { x.compare(Function::Equal, other) }
    /// Returns 1 where the two are not equal, and else 0.
    fn ne(x, other: impl IntoExpr<T>) -> u32 { x.compare(Function::NotEqual, other) }
    /// Returns 1 where this is less than `other`, and else 0.
    fn lt(x, other: impl IntoExpr<T>) -> u32 { x.compare(Function::Less, other) }
    /// Returns 1 where this is at most `other`, and else 0.
    fn le(x, other: impl IntoExpr<T>) -> u32 { x.compare(Function::LessEqual, other) }
    /// Returns 1 where this is greater than `other`, and else 0.
    fn gt(x, other: impl IntoExpr<T>) -> u32 { other.into_expr().lt(x) }
    /// Returns 1 where this is at least `other`, and else 0.
    fn ge(x, other: impl IntoExpr<T>) -> u32 { other.into_expr().le(x) }
}

methods! {
    [] u32;
    /// Returns `on_true` where this mask is not 0, and else `on_false`. It is NumPy's `where`.
    ///
    /// ```
    /// # let gpu = wgsure_runtime::Gpu::new()?;
    /// let x = gpu.tensor(&[1.0f32, -2.0], [2])?;
    /// let leaky = x.gt(0.0).where_cond(&x, &x * 0.25);
    /// assert_eq!(leaky.to_vec()?, [1.0, -0.5]);
    /// # Ok::<(), wgsure_runtime::Error>(())
    /// ```
    fn where_cond<U>(mask, on_true: impl IntoExpr<U>, on_false: impl IntoExpr<U>) -> U {
        let operands = [mask.untyped, on_true.into_expr().untyped, on_false.into_expr().untyped];
        Expr::apply(Function::Where, operands)
    }
    /// Returns 1 where this mask is 0, and else 0.
    fn logical_not(mask) -> u32 { mask.eq(0) }
}

methods! {
    [T: Integer] T;
    /// Flips every bit. There is no operator `!`, since on a mask it would leave every element
    /// true.
    fn bitwise_not(x) -> T { x.unary(Function::BitNot) }
    /// Divides and rounds down, as NumPy's `//` does. A divisor of 0 gives 0.
    fn floor_divide(x, divisor: impl IntoExpr<T>) -> T { x.binary(Function::FloorDivide, divisor) }
    /// Returns what [`floor_divide`](Self::floor_divide) leaves, which has the divisor's sign.
    fn remainder(x, divisor: impl IntoExpr<T>) -> T { x.binary(Function::FloorRemainder, divisor) }
}

methods! {
    [T: Float] T;
    /// Returns 1 for each NaN, and else 0.
    fn is_nan(x) -> u32 { x.unary(Function::IsNan) }
    /// Returns 0 for each NaN or infinity, and else 1.
    fn is_finite(x) -> u32 { x.stored().unary(Function::IsFinite) }
    /// Rounds down.
    fn floor(x) -> T { x.unary(Function::Floor) }
    /// Rounds up.
    fn ceil(x) -> T { x.unary(Function::Ceil) }
    /// Rounds to the nearest whole number, or the even one of two.
    fn round(x) -> T { x.unary(Function::Round) }
    /// Rounds towards 0.
    fn trunc(x) -> T { x.unary(Function::Trunc) }
    /// Returns the square root.
    fn sqrt(x) -> T { x.unary(Function::Sqrt) }
    /// Returns 1 over the square root.
    fn rsqrt(x) -> T { x.unary(Function::Rsqrt) }
    /// Returns e to the power of each element.
    fn exp(x) -> T { x.unary(Function::Exp) }
    /// Returns 2 to the power of each element.
    fn exp2(x) -> T { x.unary(Function::Exp2) }
    /// Returns `exp(x) - 1`, accurately near 0 too.
    fn expm1(x) -> T { x.unary(Function::Expm1) }
    /// Returns the natural logarithm.
    fn log(x) -> T { x.unary(Function::Log) }
    /// Returns the logarithm to base 2.
    fn log2(x) -> T { x.unary(Function::Log2) }
    /// Returns the logarithm to base 10.
    fn log10(x) -> T { x.unary(Function::Log10) }
    /// Returns `log(1 + x)`, accurately near 0 too.
    fn log1p(x) -> T { x.unary(Function::Log1p) }
    /// Returns the sine, accurately at any size of angle.
    fn sin(x) -> T { x.unary(Function::Sin) }
    /// Returns the cosine, accurately at any size of angle.
    fn cos(x) -> T { x.unary(Function::Cos) }
    /// Returns the tangent.
    fn tan(x) -> T { x.unary(Function::Tan) }
    /// Returns the arcsine.
    fn asin(x) -> T { x.unary(Function::Asin) }
    /// Returns the arccosine.
    fn acos(x) -> T { x.unary(Function::Acos) }
    /// Returns the arctangent.
    fn atan(x) -> T { x.unary(Function::Atan) }
    /// Returns the hyperbolic tangent.
    fn tanh(x) -> T { x.unary(Function::Tanh) }
    /// Returns the error function.
    fn erf(x) -> T { x.unary(Function::Erf) }
    /// Returns `1 / (1 + exp(-x))`.
    fn sigmoid(x) -> T { x.unary(Function::Sigmoid) }
    /// Returns `log(1 + exp(x))`.
    fn softplus(x) -> T { x.unary(Function::Softplus) }
    /// Returns `x * sigmoid(x)`.
    fn silu(x) -> T { x.unary(Function::Silu) }
    /// Returns `x * (1 + erf(x / sqrt(2))) / 2`.
    fn gelu(x) -> T { x.unary(Function::Gelu) }
    /// Returns the approximation to [`gelu`](Self::gelu) by `tanh`, which GPT-2 uses.
    fn gelu_tanh(x) -> T { x.unary(Function::GeluTanh) }
    /// Raises each element to a power, with the special cases of C's `pow`.
    fn pow(x, exponent: impl IntoExpr<T>) -> T { x.binary(Function::Pow, exponent) }
    /// Returns the angle of the point whose y is this and whose x is `across`.
    fn atan2(x, across: impl IntoExpr<T>) -> T { x.binary(Function::Atan2, across) }
    /// Returns 1 over each element.
    fn recip(x) -> T { Expr::<T>::scalar(1.0) / x }
    /// Returns `slope * x` in place of each negative element.
    fn leaky_relu(x, slope: f32) -> T { x.lt(Expr::scalar(0.0)).where_cond(&x * Expr::scalar(slope.into()), &x) }
    /// Returns `alpha * (exp(x) - 1)` in place of each negative element.
    fn elu(x, alpha: f32) -> T {
        x.lt(Expr::scalar(0.0)).where_cond(x.expm1() * Expr::scalar(alpha.into()), &x)
    }
}
