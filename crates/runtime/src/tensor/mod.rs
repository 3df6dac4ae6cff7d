//! Tensors, their views, and the copies between those.

mod copy;
mod handle;
mod structs;
mod views;

pub use handle::{AnyTensor, Tensor, constant, desc, output, table, tensor_from_fn, untyped};
pub use structs::Structs;
