//! Elementwise arithmetic on tensors, which is gathered into a chain and run as one dispatch.

mod functions;
mod operators;
mod ranges;
mod typed;
mod untyped;

pub use typed::{Expr, IntoExpr, unrounded, untyped_expr};
pub use untyped::AnyExpr;
