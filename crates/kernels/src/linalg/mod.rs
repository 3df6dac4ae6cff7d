//! Products of row-major matrices, linear systems and least squares.

mod double_double;
mod exact_gram;
mod gemv;
mod lstsq;
mod matmul;
mod normal_equations;
mod regression;
mod solve;

pub use gemv::{Gemv, gemv, gemv_f16, gemv_f16_into, gemv_into};
pub use lstsq::{Fit, lstsq, lstsq_async};
pub use matmul::{Matmul, dense, matmul, matmul_f16, matmul_f16_into, matmul_into, matmul_tn};
pub use normal_equations::normal_equations;
pub use regression::{FTest, LinearModel, Regression, RowSink, TTest};
pub use solve::{solve, solve_async, solve_positive_definite, solve_positive_definite_async};
#[doc(hidden)]
pub use {
    exact_gram::ExactGramOp,
    gemv::{GemvOp, GemvParams},
    matmul::{MatmulOp, MatmulParams, ThinParams},
    normal_equations::NormalEquationsOp,
    solve::{BalanceOp, FactorOp, Method, Route, Solved, SubstituteOp, WideProductOp, solve_by},
};
