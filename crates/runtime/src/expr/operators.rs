//! Rust's operators on tensors and expressions.
//!
//! Integers wrap around. Their `/` and `%` truncate as Rust's do, and give 0 for a divisor of 0 as
//! NumPy's do.

use super::typed::{Expr, IntoExpr};
use crate::tensor::Tensor;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Rem, Shl, Shr, Sub};
use wgsure_plan::half::f16;
use wgsure_plan::{Function, Integer, Number};

/// Implements a binary operator with a tensor or an expression on the left, and with each of the
/// listed scalars on the left of one.
macro_rules! binary {
    ($trait:ident, $method:ident, $function:ident, $bound:ident, [$($scalar:ty => $element:ty),*]) => {
        binary!(@left $trait, $method, $function, $bound, Tensor<T>, &Tensor<T>, Expr<T>, &Expr<T>);
        $(binary!(@right $trait, $method, $function, $scalar, $element,
            Tensor<$element>, &Tensor<$element>, Expr<$element>, &Expr<$element>);)*
    };
    (@left $trait:ident, $method:ident, $function:ident, $bound:ident, $($left:ty),*) => {$(
        impl<T: $bound, R: IntoExpr<T>> $trait<R> for $left {
            type Output = Expr<T>;

            fn $method(self, right: R) -> Expr<T> {
                IntoExpr::<T>::into_expr(self).binary(Function::$function, right)
            }
        }
    )*};
    (@right $trait:ident, $method:ident, $function:ident, $scalar:ty, $element:ty, $($right:ty),*) => {$(
        impl $trait<$right> for $scalar {
            type Output = Expr<$element>;

            fn $method(self, right: $right) -> Expr<$element> {
                IntoExpr::<$element>::into_expr(self).binary(Function::$function, right)
            }
        }
    )*};
}

macro_rules! negation {
    ($($operand:ty),*) => {$(
        impl<T: Number> Neg for $operand {
            type Output = Expr<T>;

            fn neg(self) -> Expr<T> {
                IntoExpr::<T>::into_expr(self).unary(Function::Negate)
            }
        }
    )*};
}

binary!(Add, add, Add, Number, [f32 => f32, f32 => f16, i32 => i32, u32 => u32]);
binary!(Sub, sub, Subtract, Number, [f32 => f32, f32 => f16, i32 => i32, u32 => u32]);
binary!(Mul, mul, Multiply, Number, [f32 => f32, f32 => f16, i32 => i32, u32 => u32]);
binary!(Div, div, Divide, Number, [f32 => f32, f32 => f16, i32 => i32, u32 => u32]);
binary!(Rem, rem, Remainder, Integer, [i32 => i32, u32 => u32]);
binary!(BitAnd, bitand, BitAnd, Integer, [i32 => i32, u32 => u32]);
binary!(BitOr, bitor, BitOr, Integer, [i32 => i32, u32 => u32]);
binary!(BitXor, bitxor, BitXor, Integer, [i32 => i32, u32 => u32]);
binary!(Shl, shl, ShiftLeft, Integer, [i32 => i32, u32 => u32]);
binary!(Shr, shr, ShiftRight, Integer, [i32 => i32, u32 => u32]);
negation!(Tensor<T>, &Tensor<T>, Expr<T>, &Expr<T>);
