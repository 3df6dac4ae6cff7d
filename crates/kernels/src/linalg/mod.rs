//! Products of row-major matrices, linear systems and least squares.

pub(crate) mod gemv;
pub(crate) mod gram;
mod lstsq;
pub(crate) mod matmul;
mod solve;
mod wide;

pub use gemv::{Gemv, gemv, gemv_into};
pub use lstsq::{Fit, lstsq};
pub use matmul::{Matmul, dense, matmul, matmul_into, matmul_tn};
pub use solve::{solve, solve_positive_definite};
