//! Products of row-major matrices, linear systems and least squares.

pub(crate) mod gemv;
pub(crate) mod gram;
mod halves;
mod lstsq;
mod matmul;
pub(crate) mod sizes;
mod solve;
pub(crate) mod thin;
mod wide;

pub use gemv::{Gemv, gemv, gemv_into};
pub use lstsq::{Fit, lstsq, lstsq_async};
pub use matmul::{Matmul, dense, matmul, matmul_into, matmul_tn};
pub use solve::{solve, solve_async, solve_positive_definite, solve_positive_definite_async};
pub use thin::normal_equations;
